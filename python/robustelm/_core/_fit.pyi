"""What cpp/bindings/bind_fit.cpp defines."""

from typing import Any

import numpy as np

from robustelm._types import Array, CoreInputs

class Factorisation:
    def judge(self, y: Array, residuals: Array, weights: Array | None, /) -> dict[str, Any]: ...
    def posterior(self) -> dict[str, Any]: ...

def require_finite(X: CoreInputs, name: str, /) -> None: ...
def fit(
    X: CoreInputs, y: Array, weights: Array | None, options: dict[str, Any], /
) -> dict[str, Any]: ...
def draw_network(
    X: CoreInputs, y: Array, weights: Array | None, options: dict[str, Any], /
) -> dict[str, Any]: ...
def judge_residuals(
    y: Array, residuals: Array, weights: Array | None, dtype: np.dtype[Any], /
) -> dict[str, Any]: ...
