"""What cpp/bindings/bind_passes.cpp and bind_streams.cpp define."""

from typing import Any

import numpy as np

from robustelm._model.posterior import Posterior
from robustelm._types import Array, CoreInputs

def accumulate(
    estimate: dict[str, Any],
    X: CoreInputs,
    y: Array,
    weights: Array | None,
    decays: Array | None,
    threads: int,
    /,
) -> tuple[Array, tuple[Array, Array, Array, Array]]: ...
def weigh_rows(
    estimate: dict[str, Any], X: CoreInputs, y: Array, threads: int, /
) -> tuple[Array, Array, Array, Array]: ...
def solve_sums(
    estimate: dict[str, Any], sums: Array, with_posterior: bool, threads: int, /
) -> tuple[Array, float, float, dict[str, Any]]: ...
def sums_behind(estimate: dict[str, Any], posterior: Posterior, /) -> Array: ...
def summarise_residuals(
    method: dict[str, Any],
    y: Array,
    residuals: Array,
    weights: Array | None,
    dtype: np.dtype[Any],
    /,
) -> tuple[float, float]: ...
def find_region(
    values: Array, codes: list[bool], scores: Array, /
) -> tuple[list[tuple[int, float, float]], float]: ...
def plain_row(
    X: Array, y: Array, columns: int, outputs: int, single: bool, limit: float, /
) -> bytes: ...
