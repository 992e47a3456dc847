"""The table of rows to look at, in the caller's own kind."""

from __future__ import annotations

from datetime import date, time, timedelta
from numbers import Number
from typing import Any

import numpy as np

from robustelm._input.libraries import as_narwhals
from robustelm._input.reading import is_frame
from robustelm._model.verdicts import Verdicts
from robustelm._types import Array, Table


def _portable(values: Array) -> Any:
    """Return a column as Polars and Arrow take it. Labels of a type that they lack become text."""
    if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] not in ("ms", "us", "ns"):
        return values if values.dtype == "M8[D]" else values.astype(f"{values.dtype.kind}8[ms]")
    if values.dtype.kind != "O" or not values.size:
        return values
    if isinstance(values[0], (str, bytes, Number, date, time, timedelta)):
        return values.tolist()
    return list(map(str, values))


def table_of(X: Table, columns: dict[str, Array], rows: Array | None = None) -> Any:
    """Return columns as a table of X's kind. In pandas, it gets the index of those rows of X."""
    indexed = hasattr(X, "iloc")
    # pandas may repeat a column's name, which narwhals refuses.
    known = as_narwhals(X.iloc[:0, :0] if indexed else X) if is_frame(X) else None
    if known is None:
        length = len(next(iter(columns.values())))
        table = np.empty(length, [(name, values.dtype) for name, values in columns.items()])
        for name, values in columns.items():
            table[name] = values
        return table
    if not indexed:
        columns = {name: _portable(values) for name, values in columns.items()}
    frame = known.from_dict(columns, backend=known.implementation).to_native()
    return frame.set_axis(X.index[rows]) if indexed and rows is not None else frame


def table_like(X: Table, columns: dict[str, Array], order: Array) -> Any:
    """Return the columns' rows in that order, after their positions, in a table of X's kind."""
    ordered = {name: values[order] for name, values in columns.items()}
    return table_of(X, {"row": order, **ordered}, order)


def review_table(X: Table, observed: Array, judged: Verdicts) -> Any:
    """Return the review of targets of shape (rows, outputs), most doubtful row first."""
    rows, output = np.arange(len(observed)), judged.misses(observed).argmax(axis=1)
    columns = {
        **({"output": output} if observed.shape[1] > 1 else {}),
        "observed": observed[rows, output],
        "expected": judged.expected[rows, output],
        "low": judged.low[rows, output],
        "high": judged.high[rows, output],
        "probability": judged.probability,
        "cause": judged.cause_names(),
    }
    return table_like(X, columns, judged.ranking(observed))
