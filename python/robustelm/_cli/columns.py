"""Turning a file's cells into numbers and dates. What is ambiguous is never guessed."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from robustelm._input.disguises import looks_like
from robustelm._support.text import excerpt

_MOSTLY = 0.8  # a column with fewer numbers or dates than this is text
_MISSING = {
    "n/a",
    "n.a.",
    "na",
    "nan",
    "null",
    "none",
    "nil",
    "-",
    "--",
    "\u2013",
    "\u2014",
    "?",
    ".",
    "#n/a",
    "\\n",
    "<na>",
    "nat",
}
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_SYMBOLS = r"[$€£¥₹%]|\b(?:USD|EUR|GBP|CHF)\b"

Unread = dict[tuple[int, int], str]  # the text of a cell, by its row and column


class _Column:
    """The different values of a column, so that each is read once."""

    def __init__(self, name: str, cells: pd.Series) -> None:
        self.name, self._rows = name, cells.index
        self.codes, distinct = pd.factorize(cells.astype(object))
        self.values = pd.Series(distinct, dtype=object)
        self.text = pd.Series([str(each) for each in distinct], dtype="str")
        self.is_text = np.array([isinstance(each, str) for each in distinct], bool)
        self.missing = self.text.str.lower().isin(_MISSING).to_numpy()
        self._counts = np.bincount(self.codes + 1, minlength=len(distinct) + 1)[1:] * ~self.missing

    def mostly(self, chosen: Any) -> bool:
        return bool(self._counts[np.asarray(chosen, bool)].sum() > _MOSTLY * self._counts.sum())

    def is_read(self, readings: dict[str, pd.Series]) -> bool:
        return any(self.mostly(each.notna()) for each in readings.values())

    def expanded(self, values: pd.Series) -> pd.Series:
        return values.reindex(self.codes).set_axis(self._rows)

    def example(self, chosen: Any) -> str:
        code = int(np.argmax(chosen))
        row = self._rows[np.argmax(self.codes == code)]
        return f"{excerpt(self.text[code])} in row {row} of {excerpt(self.name)}"


def _readings(column: _Column) -> dict[str, pd.Series]:
    """Return the values as numbers under each decimal mark, with NaN for those that aren't."""
    text = column.text.str.replace(_SYMBOLS, "", regex=True).str.replace("\u2212", "-").str.strip()
    text = text.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True).str.replace(
        r"^([-+]) ", r"\1", regex=True
    )
    native, readings = pd.to_numeric(column.text.where(~column.is_text), errors="coerce"), {}
    for name, (mark, other) in _MARKS.items():
        group = f"[{other} '\u2019\u00a0\u202f]"
        whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
        valid = text.str.fullmatch(rf"[-+]?(?:{whole}(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?|[iI]nf)")
        plain = (
            text.where(valid & column.is_text)
            .str.replace(group, "", regex=True)
            .str.replace(mark, ".")
        )
        readings[name] = pd.to_numeric(plain, errors="coerce").astype(float).fillna(native)
    return readings


def _lead(readings: dict[str, pd.Series]) -> int:
    """Return how many more values are numbers with a decimal point than with a comma."""
    return int(readings["point"].count() - readings["comma"].count())


def _numbers(
    column: _Column, readings: dict[str, pd.Series], mark: str | None, forced: bool
) -> pd.Series:
    if not forced and (lead := _lead(readings)):
        return readings["point" if lead > 0 else "comma"]
    if mark is None and (differ := (readings["point"] - readings["comma"]).abs() > 0).any():
        raise ValueError(
            f"{column.example(differ)} may have a decimal mark or a thousands separator; say which "
            "with --decimal point or --decimal comma"
        )
    return readings[mark or "point"]


def _date_readings(column: _Column) -> dict[str, pd.Series]:
    """Return the dates that the values are in each order, and NaT where they are none."""
    text = column.text.where(
        [
            looks_like("dates", each) or not own
            for each, own in zip(column.text, column.is_text, strict=True)
        ]
    )
    if column.mostly(clock := text.str.fullmatch(r"\d\d?:\d\d(:\d\d)?(\.\d+)?", na=False)):
        times = pd.to_timedelta(
            text.where(clock).str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True), errors="coerce"
        )
        return {"day-first": times, "month-first": times}
    parts = text.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float)

    def read(text: pd.Series, **how: Any) -> pd.Series:
        return (
            pd.to_datetime(text, errors="coerce", utc=True, **how)
            .dt.tz_localize(None)
            .dt.as_unit("us")
        )

    plain = read(text.where(parts[0].isna()), format="ISO8601")
    plain = plain.fillna(
        read(text.where(parts[0].isna() & plain.isna() & column.is_text), format="mixed")
    )
    return {
        order: plain.fillna(
            read(text.where(parts[month] <= 12), format="mixed", dayfirst=bool(month))
        )
        for order, month in (("day-first", 1), ("month-first", 0))
    }


def _dates(column: _Column, readings: dict[str, pd.Series], order: str | None) -> pd.Series:
    if order is None:
        days, months = readings.values()
        only_days, only_months = days.notna() & months.isna(), months.notna() & days.isna()
        fewer, more = sorted([only_days.sum(), only_months.sum()])
        if (
            10 * fewer >= more
            and (differ := days.notna() & months.notna() & (days != months)).any()
        ):
            raise ValueError(
                f"{column.example(differ)} may have the day or the month first; say which with "
                "--dates day-first or --dates month-first"
            )
        order = "day-first" if only_days.sum() >= only_months.sum() else "month-first"
    return readings[order]


def typed(
    cells: pd.DataFrame, mark: str | None, order: str | None, forced: bool
) -> tuple[pd.DataFrame, Unread]:
    """Return a table of numbers, dates and text, and the cells that aren't of their column's kind.

    The decimal `mark` is for columns that the file leaves in doubt, unless it is `forced` on all.
    """
    columns = {
        at: _Column(name, own)
        for at, (name, own) in enumerate(cells.items())
        if own.dtype == object or isinstance(own.dtype, pd.StringDtype)
    }
    readings = {at: _readings(column) for at, column in columns.items()}
    numeric = {at: both for at, both in readings.items() if columns[at].is_read(both)}
    leads = {np.sign(_lead(both)) for both in numeric.values()} - {0}
    if not forced and len(leads) == 1:
        mark = "point" if leads == {1} else "comma"
    table, unread = cells.copy(), Unread()
    for at, column in columns.items():
        if at in numeric:
            values = _numbers(column, numeric[at], mark, forced)
        elif column.is_read(dates := _date_readings(column)):
            values = _dates(column, dates, order)
        else:
            table[column.name] = column.expanded(column.text)
            continue
        table[column.name] = column.expanded(values)
        lost = np.append(values.isna() & ~column.missing, False)[column.codes]
        unread |= {(int(row), at): column.text[column.codes[row]] for row in np.flatnonzero(lost)}
    return table, unread
