"""Fitting and predicting on Dask arrays and DataFrames. Needs the ``dask`` extra."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from robustelm._extras import needs_extra
from robustelm._fitting.driver import fit_by_passes
from robustelm._fitting.estimate import Estimate, require_pass_method
from robustelm._fitting.sample import Sample
from robustelm._input.arrays import column_names, require_columns
from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._settings.options import Options, as_threads
from robustelm._types import Array, Seed

with needs_extra("dask"):
    import dask.array
    from dask.base import is_dask_collection
    from dask.delayed import delayed

__all__ = ["fit", "predict"]

_BRANCHES = 8


def _is_frame(table: Any) -> bool:
    return hasattr(table, "divisions")


def _by_rows(table: Any, name: str, dimensions: tuple[int, ...]) -> Any:
    """Return a Dask collection whose partitions are whole rows."""
    if not is_dask_collection(table) or not hasattr(table, "ndim"):
        raise TypeError(f"{name} must be a Dask array or DataFrame; got {type(table).__name__}")
    if table.ndim not in dimensions:
        raise ValueError(
            f"{name} must be {dimensions[-1]}-D at most; it is {table.ndim}-D"
            if table.ndim > dimensions[-1]
            else f"{name} must be 2-D, rows by columns"
        )
    if _is_frame(table) or table.ndim == 1 or table.numblocks[1] == 1:
        return table
    return table.rechunk({1: -1})


def _lengths(table: Any) -> tuple[int, ...]:
    if _is_frame(table):
        return tuple(table.map_partitions(len).compute())
    known = not np.isnan(table.chunks[0]).any()
    return tuple((table if known else table.copy().compute_chunk_sizes()).chunks[0])


def _partitions(X: Any, table: Any, name: str) -> list[Any]:
    """Return y's or the weights' partitions, cut where those of X are."""
    if table is None:
        return [None] * X.npartitions
    table = _by_rows(table, name, (1, 2))
    together = _is_frame(X) and _is_frame(table) and X.divisions == table.divisions
    if not together and (wanted := _lengths(X)) != (lengths := _lengths(table)):
        if sum(lengths) != sum(wanted):
            raise ValueError(f"{name} has {sum(lengths)} rows, but X has {sum(wanted)}")
        array = table.to_dask_array(lengths) if _is_frame(table) else table.copy()
        table = (array.compute_chunk_sizes() if np.isnan(array.shape[0]) else array).rechunk(
            {0: wanted}
        )
    return list(np.ravel(table.to_delayed()) if not _is_frame(table) else table.to_delayed())


def _checked(number: int, X: Any, y: Any, weights: Any) -> Data:
    try:
        return Data.of(X, y, weights).require_finite().positive()
    except (TypeError, ValueError) as error:
        raise type(error)(f"in partition {number}, {error}") from None


def _sample(options: Options, number: int, *arrays: Any) -> Sample:
    random = np.random.default_rng([options.seed, number])
    return Sample.of(_checked(number, *arrays), random, options)


def _sums(estimate: Estimate, threads: int, number: int, *arrays: Any) -> Array | float:
    data = _checked(number, *arrays)
    return estimate.accumulate(data, threads)[0] if data.rows else 0.0


def _add(*sums: Any) -> Any:
    return sum(sums)


def _reduce(merge: Callable[..., Any], parts: list[Any]) -> Any:
    """Merge on the workers, in a tree whose shape fixes the order of the additions."""
    while len(parts) > 1:
        groups = range(0, len(parts), _BRANCHES)
        parts = [delayed(merge)(*parts[start : start + _BRANCHES]) for start in groups]
    return parts[0].compute()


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
) -> Model:
    """Fit on the current Dask scheduler, in a few passes, as `robustelm.fit_chunks` does.

    Only the tuning sample and one set of sums for each pass reach the client. Each pass computes X
    and y again, so persist them if that is dear.

    Parameters
    ----------
    X : Dask array or DataFrame of shape (n_rows, n_features)
    y : Dask array, Series or DataFrame of shape (n_rows,) or (n_rows, n_outputs)
        Rows are matched by position, not by index.
    method : Auto, Ridge, RESELM, SuBER or IRLS, optional
    sample_weight : Dask array or Series of shape (n_rows,), optional
    hidden, intercept, dtype, max_memory, random_state, n_threads
        As in `robustelm.fit_chunks`. ``n_threads`` is for each task.

    Returns
    -------
    robustelm.Model
    """
    options = Options.of(method, hidden, intercept, dtype, max_memory, random_state, n_threads)
    require_pass_method(options.method)
    X = _by_rows(X, "X", (2,))
    inputs = X.to_delayed() if _is_frame(X) else X.to_delayed().ravel()
    columns = (inputs, _partitions(X, y, "y"), _partitions(X, sample_weight, "sample_weight"))
    chunks = list(enumerate(zip(*columns, strict=True)))

    def sums_of(estimate: Estimate) -> Any:
        shared = delayed(estimate, traverse=False)
        task = delayed(_sums)
        return _reduce(_add, [task(shared, options.threads, k, *chunk) for k, chunk in chunks])

    sample = delayed(partial(_sample, options))
    samples = [sample(number, *chunk) for number, chunk in chunks]
    return fit_by_passes(_reduce(Sample.merge, samples), sums_of, options)


def _predict(model: Model, n_threads: int | None, block: Any) -> Array:
    return model.predict(block, n_threads=n_threads)


def _predict_frame(model: Model, n_threads: int | None, frame: Any) -> Any:
    import pandas as pd

    values = model.predict(frame, n_threads=n_threads)
    return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index=frame.index)


def predict(model: Model, X: Any, *, n_threads: int | None = None) -> Any:
    """Predict lazily, one partition at a time.

    Parameters
    ----------
    model : robustelm.Model
    X : Dask array or DataFrame of shape (n_rows, n_features)
    n_threads : int, optional
        For each task.

    Returns
    -------
    Dask array, Series or DataFrame of shape (n_rows,) or (n_rows, n_outputs)
        An array for an array; for a DataFrame, a Series or DataFrame with the same index.
    """
    if not isinstance(model, Model):
        raise TypeError(f"model must be a robustelm.Model; got {type(model).__name__}")
    as_threads(n_threads)
    X = _by_rows(X, "X", (2,))
    require_columns(X, column_names(X), model.n_features, model.feature_names)
    if _is_frame(X):
        task = partial(_predict_frame, model, n_threads)
        return X.map_partitions(task, meta=task(X._meta))
    outputs = model.coef.shape[1:]
    return dask.array.map_blocks(  # type: ignore[no-untyped-call]
        partial(_predict, model, n_threads),
        X,
        chunks=(X.chunks[0], *((count,) for count in outputs)),
        drop_axis=[] if outputs else 1,
        meta=np.empty((0, *outputs), model.dtype),
    )
