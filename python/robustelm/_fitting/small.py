"""The short way for small arrays, whose checks and wrapping would outlast their fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._fitting.diagnosis import warn_interpolating, warn_unconverged
from robustelm._input.encoded import Encoded
from robustelm._input.encoding import Encoding
from robustelm._model.assemble import model_of
from robustelm._model.model import Model
from robustelm._settings.options import Options
from robustelm._types import Array, Table, float_type, read_only

if TYPE_CHECKING:
    from robustelm._core import Predictor, SmallFit


class _Unwrapped(NamedTuple):
    """The core's result, with its own copy of the rows."""

    fit: SmallFit
    options: Options
    dtype: np.dtype[np.floating]

    def predictor(self) -> Predictor:
        return self.fit.predictor()

    def coef(self) -> Array:
        return read_only(self.fit.coef().astype(self.dtype, copy=False))

    def wrapped(self) -> Model:
        X, y, flat = self.fit.rows()
        rows, encoding = Encoded(X, y, None, flat), Encoding.identity(X.shape[1])
        options = self.options._replace(dtype=self.dtype)
        return model_of(self.fit.result(), encoding, rows, rows, options)


def fit_if_small(X: Table, y: Table, options: Options) -> Model | None:
    """Fit unweighted arrays that need no encoding, no tuning and no estimate of memory.

    Returns None for all else, bad values included, and so leaves every error to `fit_rows`.
    """
    if not (type(X) is type(y) is np.ndarray and options.max_memory is None):
        return None
    if options.missing == "allow" or options.method._traits.self_tuning:
        return None
    settings = options.for_core()
    dtype = settings["dtype"] = float_type(X.dtype) if options.dtype is None else options.dtype
    if (outcome := _native.core.fit_if_small(X, y, settings)) is None:
        return None
    result, converged, interpolates = outcome
    if interpolates:
        warn_interpolating(options.method)
    if not converged:
        warn_unconverged(options.method)
    return Model._deferred(_Unwrapped(result, options, dtype))
