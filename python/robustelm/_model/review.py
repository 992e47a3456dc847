"""The table of rows to look at, in the caller's own kind."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustelm._input.reading import is_frame
from robustelm._model.judgement import Judgement
from robustelm._types import Array, Table


def table_like(X: Table, columns: dict[str, Array], order: Array) -> Any:
    """Return the columns' rows in that order, after their positions, in a table of X's kind."""
    columns = {"row": order, **{name: values[order] for name, values in columns.items()}}
    if not is_frame(X):
        table = np.empty(len(order), [(name, values.dtype) for name, values in columns.items()])
        for name, values in columns.items():
            table[name] = values
        return table
    import narwhals

    backend = narwhals.get_native_namespace(narwhals.from_native(X))
    frame = narwhals.from_dict(columns, backend=backend).to_native()
    return frame.set_axis(X.index[order]) if hasattr(X, "iloc") else frame


def review_table(X: Table, observed: Array, judged: Judgement) -> Any:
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
