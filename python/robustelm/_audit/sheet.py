"""The caller's table: which of its columns can be judged, and how their values are written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

import numpy as np

from robustelm._audit.spread import decimal_step
from robustelm._input.arrays import column_label, is_sparse
from robustelm._input.data import Data
from robustelm._input.disguises import disguise_warning
from robustelm._input.frame import Frame, as_frame
from robustelm._input.reading import is_row, read
from robustelm._input.row_numbers import counts_rows
from robustelm._input.structure import Structure, structured
from robustelm._input.values import DATES, DURATIONS, NUMBERED, NUMBERS, TEXT, ZONED_DATES
from robustelm._support.text import excerpt, shortened
from robustelm._types import Array, Table
from robustelm._warnings import InputWarning, warn

FEWEST_VALUES = 20
_MOST_UNIQUE = 0.5  # the share of a column's cells whose level occurs nowhere else
_DAY = 86_400

COUNTER = "it numbers the rows"


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table as it was given."""

    frame: Frame
    names: tuple[Any, ...]  # positions, for an array
    index: Any  # pandas' labels of the rows, or None
    digits: int  # that the numbers can hold
    structure: Structure | None = None  # the groups and times, if there are any
    # A file's text in columns of numbers or dates, by row and column. The frame has gaps there.
    unread: dict[tuple[int, int], str] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, groups: Table = None, time: Table = None) -> Sheet:
        """Read and check a table."""
        if isinstance(table, (str, bytes)) or hasattr(table, "__fspath__"):
            raise TypeError(
                f"table must be a table, not the path {excerpt(table)}; read the file first, or "
                "use the command `robustelm audit FILE`"
            )
        if is_sparse(table) or is_row(table):
            raise TypeError(f"table must be a frame or a dense array, not a {type(table).__name__}")
        matrix, names = read(table) if isinstance(table, np.ndarray) else read(table, "table")
        if 0 in matrix.shape:
            raise ValueError(f"table has {matrix.shape[0]} rows and {matrix.shape[1]} columns")
        names = names or tuple(range(matrix.shape[1]))
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise ValueError(f"table has {count} columns named {excerpt(name)}; rename them")
        index = table.index if hasattr(table, "iloc") else None
        rows = Data.of(matrix, np.zeros(len(matrix)), None)._replace(names=names, name="table")
        structure = structured(rows, table, groups, time, None).structure
        digits = 7 if matrix.dtype.itemsize == 4 else 12
        return cls(as_frame(matrix), names, index, digits, structure)

    def places(self, columns: Any) -> list[int]:
        """Return the positions of some named columns, or of all."""
        if columns is None:
            return list(range(len(self.names)))
        places = {name: at for at, name in enumerate(self.names)}
        listed = isinstance(columns, Iterable) and not isinstance(columns, str)
        if not (columns := list(columns) if listed else [columns]):
            raise ValueError("columns is empty; leave it out to judge every column")
        if unknown := [name for name in columns if name not in places]:
            raise ValueError(
                f"columns has {excerpt(unknown[0])}, but the table's are {excerpt(self.names)}"
            )
        return sorted({places[name] for name in columns})

    def objection(self, at: int, loud: bool) -> str:
        """Return why a column can't be judged from its rows, or "" if it can."""
        kind, values, levels = self.frame.column(at)
        known = values[np.isfinite(values)]
        if len(known) < FEWEST_VALUES:
            return f"it has fewer than {FEWEST_VALUES} values" if len(known) else "it is empty"
        if known.min() == known.max():
            return "it has one value only"
        if not levels:
            counting = kind == NUMBERS and counts_rows(known, self.names[at])
            return COUNTER if counting else ""
        counts = np.bincount(known.astype(np.intp), minlength=len(levels))
        warning = disguise_warning(levels, counts) if kind == TEXT else ""
        if warning and loud:
            warn(f"table's {column_label(at, self.names)} {warning}", InputWarning)
        if np.count_nonzero(counts == 1) > _MOST_UNIQUE * len(known):
            return f"it {warning.split(',')[0]}" if warning else "it holds names or free text"
        return ""

    def row_name(self, row: int) -> str:
        """Return what the caller knows a row by."""
        return shortened(str(row if self.index is None else self.index[row]), 40)

    def rounded(self, at: int, values: Array) -> Array:
        """Return values rounded as a column's are, to no more digits than its spread needs."""
        kind, column, levels = self.frame.column(at)
        if levels:
            return values
        column = column[:: len(column) // 20_000 + 1]
        distinct = np.unique(column[np.isfinite(column)])
        if kind != NUMBERS:
            step = next((step for step in (_DAY, 60, 1) if not (distinct % step).any()), 1e-3)
            return np.asarray(np.rint(values / step) * step)
        spread = np.subtract(*np.quantile(distinct, [0.75, 0.25])) if len(distinct) else 0
        step = max(decimal_step(distinct), spread / 1e4)
        return (
            np.round(values, -int(np.floor(np.log10(step) + 1e-9))) + 0.0
            if step > 1e-300
            else values
        )

    def natives(self, at: int, values: Array) -> list[Any]:
        """Return values of a column as Python's numbers, text, dates or durations."""
        kind, _, levels = self.frame.column(at)
        known = np.flatnonzero(~np.isnan(values))
        natives = np.full(len(values), None)
        if levels:
            labels = [_as_number(each) for each in levels] if kind == NUMBERED else levels
            natives[known] = np.array(labels, object)[values[known].astype(np.intp)]
        elif kind == NUMBERS:
            natives[known] = values[known]
        else:
            ticks = np.rint(values[known] * 1e3).astype(np.int64)
            natives[known] = ticks.astype("m8[ms]" if kind == DURATIONS else "M8[ms]").astype(
                object
            )
        if kind == ZONED_DATES:
            return [
                each.replace(tzinfo=timezone.utc) if isinstance(each, datetime) else each
                for each in natives
            ]
        return list(natives)

    def cell(self, row: int, at: int) -> str:
        """Return one cell as text."""
        return self.unread.get((row, at)) or self.written(at, self.frame.values[row, at])

    def written(self, at: int, value: float) -> str:
        """Return one value of a column as text, which is empty if it is missing."""
        kind, _, levels = self.frame.column(at)
        if np.isnan(value):
            return ""
        if levels:
            return levels[int(value)]
        if kind in (DATES, ZONED_DATES):
            moment = np.datetime64(round(value), "s")
            text = np.datetime_as_string(moment, "s" if value % _DAY else "D").replace("T", " ")
            return str(text) + " UTC" * (kind == ZONED_DATES)
        if kind == DURATIONS:
            return str(self.natives(at, np.array([value]))[0])
        return (
            f"{value + 0.0:.0f}"
            if abs(value) < 1e16 and value % 1 == 0
            else f"{value:.{self.digits}g}"
        )


def _as_number(level: str) -> float:
    return int(level) if level.lstrip("-").isdigit() else float(level)
