"""Classes by a regression on a column of 0 and 1 for each.

It serves a `partial_fit` that starts from nothing, which is a stream, and the published methods.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from robustelm._fitting.review import refits
from robustelm._input.data import Data
from robustelm._input.treatment import TARGET_ENCODING, WORDS
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method, Ridge
from robustelm._settings.options import Options
from robustelm._types import Array

# The scores differ by about 1 between a guess and certainty, and logits by about this much.
SHARPNESS = 8.0
_LAYER = Hidden(1_000, "relu", scaling="standard", direct=True)


def settings(method: Method | None, hidden: Hidden | None) -> dict[str, Any]:
    """Return the regression's method and layer."""
    # Auto's model of the errors is of amounts, and a target of 0 or 1 is none.
    tunes = method is None or method._traits.self_tuning
    layer = _LAYER if hidden is None else hidden._copy(cells="auto")
    return {"method": Ridge() if tunes else method, "hidden": layer}


def rows_of(data: Data, classes: int) -> Data:
    """Return rows whose target is a class's code as rows with a target for each class."""
    targets = (data.y == np.arange(classes)).astype(float)
    return data._replace(y=targets, weights=data.weights_or_ones, flat=False)


def _by_folds(rows: Data, options: Options) -> Array:
    scores, options = np.empty_like(rows.y), options._replace(missing="allow")
    for test, model in refits(rows, options):
        scores[test] = model.predict(rows.X[test], n_threads=options.threads or None)
    return scores


def unseen_scores(model: Model, rows: Data, options: Options) -> Array:
    """Return what the model would predict for each of its rows if it hadn't seen that row.

    Leaving a row out of a ridge fit divides its residual by 1 - weight * leverage. That doesn't
    take its label out of the encoding of a category of many levels, which needs fits without it.
    So do groups and time.
    """
    if rows.blocks is not None or any(
        each.role in (TARGET_ENCODING, WORDS) for each in model.columns
    ):
        return _by_folds(rows, options)
    weights = rows.weights_or_ones / rows.weights_or_ones.max()
    weights = weights * (1 if model.solution.weights is None else model.solution.weights)
    base = model._posterior.base  # 1 over the total weight, as the fit counted it
    weights = weights / (base * weights.sum()) if base > 0 else weights * rows.weights_or_ones.max()
    threads = options.threads
    scores, leverages = model._expected(model._features.encoding.apply(rows.X, threads), threads)
    unseen: Array = rows.y - (rows.y - scores) / np.maximum(1 - weights * leverages, 1e-3)[:, None]
    return unseen
