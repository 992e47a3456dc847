"""The hidden layers as a transformer."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from robustelm import _native
from robustelm._fitting.memory import Needs
from robustelm._input.arrays import as_matrix, float_type, for_core
from robustelm._input.data import Data
from robustelm._model.network import Network
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Ridge
from robustelm._settings.options import Options, as_threads
from robustelm._support.memory import require_features_fit, require_memory
from robustelm._types import Array, Seed, Table
from robustelm.sklearn._base import all_or_nothing, checked_inputs


class RandomFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Scales the inputs and passes them through random hidden layers.

    The features are those of `robustelm.fit` with the same arguments and any method but `Auto`.

    Parameters
    ----------
    hidden, random_state, n_threads
        As in `robustelm.fit`.
    dtype : {float32, float64}, optional
        Of the features. Default float32 for float32 X.

    Attributes
    ----------
    network_ : robustelm.Network
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had column names.
    """

    def __init__(
        self,
        hidden: Hidden | None = None,
        *,
        dtype: Any = None,
        random_state: Seed = 0,
        n_threads: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.dtype = dtype
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Table, y: Table = None) -> RandomFeatures:
        """Learn the scaling from X, of shape (n_rows, n_features), and draw the layers."""
        options = Options.of(
            Ridge(), self.hidden, True, self.dtype, None, self.random_state, self.n_threads
        )
        with all_or_nothing(self):
            X = checked_inputs(self, X, reset=True)
            data = Data.of(X, np.zeros(X.shape[0])).require_finite()
            options = options.for_inputs(data.X)
            needs = Needs.of(options.for_core(), 1, X.shape[1], 1)
            require_memory(needs.fixed, f"drawing {needs.features:,} features", "use fewer nodes")
            self.network_ = Network(
                **_native.core.draw_network(*data.for_core(), options.for_core())
            )
            self._n_features_out = needs.features
        return self

    def transform(self, X: Table) -> Array:
        """Return the features, of shape (n_rows, n_hidden)."""
        X = as_matrix(checked_inputs(self, X, reset=False))
        dtype = float_type(X.dtype if self.dtype is None else np.dtype(self.dtype))
        require_features_fit(X.shape[0], self._n_features_out, dtype)
        no_coef = np.zeros((1, self._n_features_out + 1))
        projector = _native.core.Predictor(self.network_, no_coef, dtype, True)
        return projector.transform(for_core(X), as_threads(self.n_threads))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        kept = ["float64", "float32"] if self.dtype is None else [np.dtype(self.dtype).name]
        tags.transformer_tags.preserves_dtype = kept
        return tags
