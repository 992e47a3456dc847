"""Fitting, predicting and reviewing on Dask arrays and DataFrames. Needs the ``dask`` extra."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from robustelm._extras import needs_extra
from robustelm._fitting.classify import for_labels
from robustelm._fitting.estimate import require_pass_method
from robustelm._fitting.label_passes import classify_by_passes
from robustelm._fitting.passes import fit_by_passes
from robustelm._input.labels import Labels, require_classes
from robustelm._input.structure import refuse_structure
from robustelm._model.classifier import Classifier
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Auto, Method
from robustelm._settings.options import Options, as_threads
from robustelm._types import Array, Missing, Seed

with needs_extra("dask"):
    import dask.array
    from dask.delayed import delayed

    from robustelm._fitting.dask_passes import Passes, Step, labels_seen
    from robustelm._fitting.partitions import (
        by_rows,
        index_differences,
        is_dask_frame,
        paired,
        warn_of_order,
    )

__all__ = ["classify", "fit", "predict", "review"]


def fit(
    X: Any,
    y: Any,
    method: Method | None = None,
    *,
    hidden: Hidden | None = None,
    sample_weight: Any = None,
    intercept: bool = True,
    dtype: Any = None,
    max_memory: float | None = None,
    random_state: Seed = 0,
    n_threads: int | None = None,
    missing: Missing = "auto",
    groups: None = None,
    time: None = None,
    verified: None = None,
) -> Model:
    """Fit on the current Dask scheduler, in a few passes, as `robustelm.fit_chunks` does.

    Only the tuning sample and one set of sums for each pass reach the client. Each pass computes X
    and y again. If that is dear, persist the DataFrame that holds both and then take its columns.
    Persisted apart, each runs its own copy of a shuffle or a merge, and their rows no longer match.

    Parameters
    ----------
    X : Dask array or DataFrame of shape (n_rows, n_features)
    y : Dask array, Series or DataFrame of shape (n_rows,) or (n_rows, n_outputs)
        Rows are matched by position, not by index. Columns of one DataFrame stay matched
        through any shuffle or merge.
    method : Auto, Ridge, RESELM, SuBER or IRLS, optional
    sample_weight : Dask array or Series of shape (n_rows,), optional
    hidden, intercept, dtype, max_memory, random_state, n_threads, missing
        As in `robustelm.fit_chunks`. ``n_threads`` is for each task.
    groups, time, verified
        Refused: they need all the rows at once, which `robustelm.fit` has.

    Returns
    -------
    robustelm.Model
    """
    options = Options.of(
        method, hidden, intercept, dtype, max_memory, random_state, n_threads, missing
    )
    refuse_structure("robustelm.dask.fit", groups, time, verified)
    require_pass_method(options.method)
    source = Passes(paired(X, y, sample_weight), options)
    return fit_by_passes(source.sample(), source.sums, options).model


def classify(
    X: Any,
    y: Any,
    method: Auto | None = None,
    *,
    hidden: Hidden | None = None,
    sample_weight: Any = None,
    dtype: Any = None,
    max_memory: float | None = None,
    random_state: Seed = 0,
    n_threads: int | None = None,
    missing: Missing = "auto",
    groups: None = None,
    time: None = None,
    verified: None = None,
) -> Classifier:
    """Fit labels on the current Dask scheduler, in a few passes, as `fit` does amounts.

    Parameters
    ----------
    X : Dask array or DataFrame of shape (n_rows, n_features)
    y : Dask array or Series of shape (n_rows,)
        Labels, as in `robustelm.classify`. A partition need not have every class.
    method : Auto, optional
    hidden, sample_weight, dtype, max_memory, random_state, n_threads, missing
        As in `fit`.
    groups, time, verified
        Refused: they need all the rows at once, which `robustelm.classify` has.

    Returns
    -------
    robustelm.Classifier
        Its solution has no per-row fields; `review` finds the doubtful rows.
    """
    options = Options.of(method, hidden, True, dtype, max_memory, random_state, n_threads, missing)
    refuse_structure("robustelm.dask.classify", groups, time, verified)
    partitions = paired(X, y, sample_weight)
    classes, counted, rows = labels_seen(partitions)
    if not len(counted):
        raise ValueError("there are no rows, or sample_weight is zero for every row")
    require_classes(classes, rows, categorical=True)
    options = for_labels(options, classes, Labels.of(counted).among(classes).codes)
    source = Passes(partitions, options, classes)
    passed = classify_by_passes(source.sample(), classes, source.sums, options)
    return passed.with_totals(source.sums(passed.judging)).classifier


def _checked_inputs(model: Model | Classifier, X: Any, n_threads: int | None) -> Any:
    if not isinstance(model, (Model, Classifier)):
        raise TypeError(
            f"model must be a robustelm.Model or Classifier; got {type(model).__name__}"
        )
    as_threads(n_threads)
    X = by_rows(X, "X", (2,))
    names = tuple(X.columns) if is_dask_frame(X) else None
    model._features.encoding.require_columns(len(names) if names else X.shape[1], names)
    return X


def _no_predictions(model: Model | Classifier) -> Array:
    if isinstance(model, Classifier):
        return model.classes[:0]
    return np.empty((0, *model.coef.shape[1:]), model.dtype)


def _pandas_type(model: Model | Classifier) -> Any:
    """Return the type of a column of predictions. Of no labels, pandas couldn't infer it."""
    import pandas as pd  # Dask's arrays work without it

    return pd.Series(model.classes).dtype if isinstance(model, Classifier) else model.dtype


def _with_index(model: Model | Classifier, values: Array, index: Any) -> Any:
    import pandas as pd

    kind = pd.Series if values.ndim == 1 else pd.DataFrame
    return kind(values, index=index, dtype=_pandas_type(model))


def _predict(model: Model | Classifier, n_threads: int | None, part: Any) -> Any:
    values = model.predict(part, n_threads=n_threads)
    return _with_index(model, values, part.index) if hasattr(part, "iloc") else values


def predict(model: Model | Classifier, X: Any, *, n_threads: int | None = None) -> Any:
    """Predict lazily, one partition at a time.

    Parameters
    ----------
    model : robustelm.Model or robustelm.Classifier
    X : Dask array or DataFrame of shape (n_rows, n_features)
    n_threads : int, optional
        For each task.

    Returns
    -------
    Dask array, Series or DataFrame of shape (n_rows,) or (n_rows, n_outputs)
        An array for an array; for a DataFrame, a Series or DataFrame with the same index.
    """
    X = _checked_inputs(model, X, n_threads)
    step, empty = Step(_predict, model, n_threads), _no_predictions(model)
    outputs = empty.shape[1:]
    if is_dask_frame(X):
        return X.map_partitions(step, meta=_with_index(model, empty, X._meta.index))
    return dask.array.map_blocks(  # type: ignore[no-untyped-call]
        step,
        X,
        chunks=(X.chunks[0], *((count,) for count in outputs)),
        drop_axis=[] if outputs else 1,
        meta=empty,
    )


def _review(
    judge: Callable[..., Any], types: dict[str, Any], _number: int, X: Any, y: Any, first: int
) -> Any:
    import pandas as pd

    table = pd.DataFrame(judge(X, y))
    return table.assign(row=table["row"] + first).astype({**types, "cause": "string"})


def _first_rows(lengths: list[int], differences: dict[str, list[int | None]]) -> Array:
    warn_of_order(differences)
    return np.cumsum([0, *lengths])


def review(
    model: Model | Classifier,
    X: Any,
    y: Any,
    *,
    coverage: float = 0.9,
    n_threads: int | None = None,
) -> Any:
    """Judge rows lazily, as the model's own ``review`` does.

    Parameters
    ----------
    model : robustelm.Model or robustelm.Classifier
    X, y
        As in `fit`.
    coverage : float
        The share of sound targets that should lie between ``low`` and ``high``. A classifier
        has no such range.
    n_threads : int, optional
        For each task.

    Returns
    -------
    Dask DataFrame
        With the partitions of X, each sorted with its most doubtful row first; call
        ``nlargest(n, "probability")`` for the most doubtful of all. A DataFrame's index is kept,
        and ``row`` is the position among all the rows.
    """
    with needs_extra("dask"):
        from dask.dataframe import from_delayed

    X = _checked_inputs(model, X, n_threads)
    judge, types = partial(model.review, n_threads=n_threads), {}
    if isinstance(model, Model):
        judge = partial(judge, coverage=coverage)
    else:
        types = dict.fromkeys(("observed", "expected"), _pandas_type(model))
    step, partitions = Step(_review, judge, types), paired(X, y)
    lengths = [delayed(len)(targets) for _, targets, _ in partitions]
    firsts = delayed(_first_rows)(
        lengths, index_differences(partitions) if is_dask_frame(X) else {}
    )
    tables = step.on_each([(*parts[:2], firsts[at]) for at, parts in enumerate(partitions)])
    no_inputs = X._meta if is_dask_frame(X) else np.empty((0, X.shape[1]))
    meta = step(0, no_inputs, _no_predictions(model), 0)
    return from_delayed(tables, meta, verify_meta=False)
