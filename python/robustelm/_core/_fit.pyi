"""What cpp/bindings/bind_fit.cpp defines."""

from typing import Any

import numpy as np

from robustelm._core._predict import Predictor
from robustelm._types import Array, CoreInputs

class Factorisation:
    def judge(self, y: Array, residuals: Array, weights: Array | None, /) -> dict[str, Any]: ...
    def posterior(self) -> dict[str, Any]: ...

class FitResult:
    """Each dict holds the keywords of the Python class that wraps it."""

    network: dict[str, Any]
    chosen: dict[str, Any]  # the values for the method's "auto" settings
    coef: Array  # (outputs, features + 1)
    residuals: Array
    weights: Array
    objective: Array
    converged: bool
    interpolates: bool
    factorisation: Factorisation
    outlier_share: float
    trace: dict[str, float]
    # Auto's.
    penalties: Array
    head: dict[str, Any] | None
    # Auto's, for amounts.
    errors: dict[str, Any] | None
    rows: dict[str, Array] | None
    # Auto's, for labels.
    confusion: Array | None
    probabilities: Array | None

class SmallFit:
    def rows(self) -> tuple[Array, Array, bool]: ...
    def result(self) -> FitResult: ...
    def coef(self) -> Array: ...
    def predictor(self) -> Predictor: ...

def require_finite(X: CoreInputs, name: str, /) -> None: ...
def fit(
    X: CoreInputs, y: Array, weights: Array | None, options: dict[str, Any], /
) -> FitResult: ...
def fit_if_small(
    X: Array, y: Array, options: dict[str, Any], /
) -> tuple[SmallFit, bool, bool] | None: ...
def draw_network(
    X: CoreInputs, y: Array, weights: Array | None, options: dict[str, Any], /
) -> dict[str, Any]: ...
def judge_residuals(
    y: Array, residuals: Array, weights: Array | None, dtype: np.dtype[Any], /
) -> dict[str, Any]: ...
