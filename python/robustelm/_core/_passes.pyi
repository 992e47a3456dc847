"""What cpp/bindings/bind_passes.cpp defines."""

from typing import Any

import numpy as np

from robustelm._fitting.estimate import Estimate
from robustelm._types import Array, CoreInputs

def accumulate(
    estimate: Estimate, X: CoreInputs, y: Array, weights: Array | None, threads: int, /
) -> tuple[Array, Array]: ...
def solve_sums(
    estimate: Estimate, sums: Array, with_posterior: bool, threads: int, /
) -> tuple[Array, float, float, dict[str, Any]]: ...
def summarise_residuals(
    method: dict[str, Any],
    y: Array,
    residuals: Array,
    weights: Array | None,
    dtype: np.dtype[Any],
    /,
) -> tuple[float, float]: ...
