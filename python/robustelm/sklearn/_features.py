"""The hidden layers as a transformer."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from robustelm import _native
from robustelm._fitting.memory import Needs
from robustelm._input.arrays import column_label, for_core
from robustelm._input.data import Data
from robustelm._input.frame import Frame
from robustelm._input.labels import Labels, holds_labels
from robustelm._input.learning import learn_encoding
from robustelm._input.reading import MOST_INDICATORS, is_row, read, require_aligned
from robustelm._model.features import Features
from robustelm._model.network import Network
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Ridge
from robustelm._settings.options import Options, as_threads
from robustelm._support.memory import require_features_fit, require_memory
from robustelm._types import FLOAT64, Array, CoreInputs, Missing, Seed, Table, float_type
from robustelm._warnings import InputWarning, warn
from robustelm.sklearn._base import TableEstimator, all_or_nothing, checked_inputs


def _with_targets(X: Table, y: Table) -> tuple[Data, int]:
    """Return the rows, and the number of classes in y. It is read only if a column needs it."""
    matrix, names = read(X)
    levels = matrix.levels if isinstance(matrix, Frame) else ()
    many = [at for at, each in enumerate(levels) if len(each) > MOST_INDICATORS]
    if many and y is None:
        label = column_label(many[0], names)
        warn(f"X's {label} has many levels, and is left out unless y is given", InputWarning)
    if not many or y is None:
        return Data.of(matrix, np.zeros(matrix.shape[0]), names=names), 0
    require_aligned(X, matrix, y=y)
    if not holds_labels(y):
        return Data.of(matrix, y, names=names), 0
    classes, codes = Labels.of(y)
    return Data.of(matrix, codes, names=names), len(classes)


class RandomFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TableEstimator):  # type: ignore[misc]
    """Encodes and scales the inputs, and passes them through random hidden layers.

    The features are those of `robustelm.fit` with the same arguments and any method but `Auto`.
    Only a category of many levels needs y. `fit_transform` then keeps each row's target out of its
    own features, so it differs from `fit` followed by `transform`.

    Parameters
    ----------
    hidden, missing, random_state, n_threads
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
        missing: Missing = "auto",
        dtype: Any = None,
        random_state: Seed = 0,
        n_threads: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.missing = missing
        self.dtype = dtype
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Table, y: Table = None) -> RandomFeatures:
        """Learn to encode and scale X, of shape (n_rows, n_features), and draw the layers."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Table, y: Table = None) -> Array:
        """Fit, and return the training rows' features, of shape (n_rows, n_hidden)."""
        Z = self._fit(X, y)
        return self._features_of(for_core(Z), Z.shape[0], Z.dtype)

    def transform(self, X: Table) -> Array:
        """Return the features, of shape (n_rows, n_hidden)."""
        X, threads = checked_inputs(self, X, reset=False), as_threads(self.n_threads)
        if is_row(X):
            return self._features_of(self._features.encoding.apply(X), 1, FLOAT64)
        matrix, names = read(X)
        Z = self._features.encoding.apply_rows(matrix, names, threads)
        return self._features_of(for_core(Z), Z.shape[0], matrix.dtype)

    @property
    def network_(self) -> Network:
        """The scaling and the hidden layers."""
        check_is_fitted(self)
        return self._features.network

    def _fit(self, X: Table, y: Table) -> Table:
        """Fit, and return the encoded training rows."""
        options = Options.of(
            Ridge(),
            self.hidden,
            dtype=self.dtype,
            random_state=self.random_state,
            n_threads=self.n_threads,
            missing=self.missing,
        )
        with all_or_nothing(self):
            raw, classes = _with_targets(checked_inputs(self, X, reset=True), y)
            learned = learn_encoding(raw, self.missing, classes=classes, threads=options.threads)
            settings = options.for_inputs(raw.X).for_core()
            needs = Needs.of(settings, 1, learned.encoding.width, 1)
            require_memory(needs.fixed, f"drawing {needs.features:,} features", "use fewer nodes")
            network = Network(**_native.core.draw_network(*learned.rows.for_core(), settings))
            self._features = Features(learned.encoding, network)
            self._n_features_out = needs.features
        return learned.rows.Z

    def _features_of(self, inputs: CoreInputs, rows: int, given: np.dtype[Any]) -> Array:
        dtype = float_type(given if self.dtype is None else np.dtype(self.dtype))
        require_features_fit(rows, self._n_features_out, dtype)
        no_coef = np.zeros((1, self._n_features_out + 1))
        projector = _native.core.Predictor(self._features.network, no_coef, dtype, True)
        return projector.transform(inputs, as_threads(self.n_threads))

    def _from_format_1(self, attributes: dict[str, Any]) -> dict[str, Any]:
        if "network_" in attributes:
            attributes["_features"] = Features.of_numbers(attributes.pop("network_"))
        return super()._from_format_1(attributes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        kept = ["float64", "float32"] if self.dtype is None else [np.dtype(self.dtype).name]
        tags.transformer_tags.preserves_dtype = kept
        return tags
