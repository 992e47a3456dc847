"""The interface of the compiled modules, _core_baseline and its siblings."""

from collections.abc import Callable
from typing import Any

import numpy as np

from robustelm._fitting.estimate import Estimate
from robustelm._model.network import Network
from robustelm._model.noise import Noise
from robustelm._model.posterior import Posterior
from robustelm._types import Array, CoreInputs

version: str
isa: str
compiler: str
eigen: str
openmp: bool

class Factorisation:
    def judge(self, y: Array, residuals: Array, weights: Array | None, /) -> dict[str, Any]: ...
    def posterior(self) -> dict[str, Any]: ...

class Predictor:
    def __init__(
        self, network: Network, coef: Array, dtype: np.dtype[Any], flat: bool, /
    ) -> None: ...
    def predict(self, X: CoreInputs, threads: int, /) -> Array: ...
    def transform(self, X: CoreInputs, threads: int, /) -> Array: ...

def available_threads() -> int: ...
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
def search(
    data: tuple[CoreInputs, Array, Array | None],
    validation: tuple[CoreInputs, Array, Array | None] | tuple[()],
    options: dict[str, Any],
    grid: list[dict[str, Any]],
    folds: list[tuple[Array, Array]],
    robust: bool,
    advance: Callable[[], object] | None,
    /,
) -> tuple[Array, int]: ...
def spreads(noise: Noise, levels: Array, leverages: Array, /) -> Array: ...
def outlier_probabilities(
    noise: Noise, residuals: Array, levels: Array, leverages: Array, /
) -> Array: ...
def leverages(network: Network, posterior: Posterior, X: CoreInputs, threads: int, /) -> Array: ...
