"""What cpp/bindings/bind_predict.cpp defines."""

from typing import Any

import numpy as np

from robustelm._model.network import Network
from robustelm._model.posterior import Posterior
from robustelm._types import Array, CoreInputs

class Predictor:
    def __init__(
        self, network: Network, coef: Array, dtype: np.dtype[Any], flat: bool, /
    ) -> None: ...
    def predict(self, X: CoreInputs, threads: int, /) -> Array: ...
    def predict_if_ready(self, X: Array, threads: int, /) -> Array | None: ...
    def transform(self, X: CoreInputs, threads: int, /) -> Array: ...

def leverages(network: Network, posterior: Posterior, X: CoreInputs, threads: int, /) -> Array: ...

class HeadPredictor:
    def __init__(
        self,
        network: Network,
        coef: Array,
        head: dict[str, Any],
        dtype: np.dtype[Any],
        flat: bool,
        /,
    ) -> None: ...
    def predict(self, X: CoreInputs, threads: int, /) -> Array: ...
    def predict_if_ready(self, X: Array, threads: int, /) -> Array | None: ...
