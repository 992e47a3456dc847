"""The result of an audit."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustelm._audit.causes import ALL_WORDS
from robustelm._audit.findings import Findings
from robustelm._audit.patterns import Pattern
from robustelm._audit.report.page import as_document, report
from robustelm._audit.report.sentences import overview
from robustelm._audit.sheet import Sheet
from robustelm._audit.sources import ColumnFault
from robustelm._input.values import NUMBERS
from robustelm._model.review import table_of
from robustelm._support.files import replacing
from robustelm._support.public import public
from robustelm._types import Array, Table


@public
@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The wrong cells of a table. Print it for a summary; a notebook shows the report.

    Attributes
    ----------
    cells : table of the audited table's kind, or a structured array
        The flagged cells and then the next most doubtful, with ``row`` (a position), ``column``,
        ``observed``, ``expected``, ``probability`` and ``cause``. A cell is flagged if its
        probability is over a half, and only then has a cause.
    columns : table of the same kind
        A line for each column: ``column``, ``kind``, ``flagged`` (a count), ``cause`` (the
        commonest), ``sensitivity`` (the share of values copied from other rows that would be
        flagged) and ``skipped`` (why it wasn't judged, or empty).
    faults : tuple of ColumnFault
        The faulty groups and spells, if ``groups`` or ``time`` was given. Their cells are flagged.
    patterns : tuple of Pattern
        What no single cell shows, such as a placeholder or duplicate rows.
    """

    cells: Any
    columns: Any
    faults: tuple[ColumnFault, ...]
    patterns: tuple[Pattern, ...]
    _text: str
    _html: str

    def to_html(self, path: str | os.PathLike[str], title: str = "Audit of a table") -> None:
        """Write the report, as one file that opens offline. It quotes rows of the table.

        Parameters
        ----------
        path : str or path
            A file that is there is replaced, once the new one is whole.
        title : str
        """
        with replacing(path) as file:
            file.write(as_document(self._html, title).encode("utf-8", "replace"))

    def _repr_html_(self) -> str:
        return self._html

    def __repr__(self) -> str:
        return self._text


def _names(table: Table, sheet: Sheet) -> Array:
    if all(type(name) is int for name in sheet.names):
        return np.array(sheet.names)
    names = np.fromiter(sheet.names, object, len(sheet.names))
    return names if hasattr(table, "iloc") else names.astype(str)


def _values(table: Table, sheet: Sheet, found: Findings, columns: Array, values: Array) -> Array:
    """Return cells of many columns as numbers if all are, else as objects for pandas, or text."""
    if all(sheet.frame.kinds[at] == NUMBERS or why for at, why in found.objections.items()):
        return values
    mixed = np.empty(len(values), object)
    for at in np.unique(columns):
        own = values[columns == at]
        as_text = (sheet.written(at, value) for value in own)
        mixed[columns == at] = sheet.natives(at, own) if hasattr(table, "iloc") else [*as_text]
    return mixed


def _cells(table: Table, sheet: Sheet, found: Findings) -> Any:
    flagged = found.flagged
    rows, columns = cells = found.ranked(flagged | ~np.isnan(found.expected))
    lines = {
        "row": rows,
        "column": _names(table, sheet)[columns],
        "observed": _values(table, sheet, found, columns, sheet.frame.values[cells]),
        "expected": _values(table, sheet, found, columns, found.expected[cells]),
        "probability": found.probability[cells],
        "cause": np.array([*ALL_WORDS, ""])[np.where(flagged[cells], found.cause[cells], -1)],
    }
    return table_of(table, lines, rows)


def _columns(table: Table, sheet: Sheet, found: Findings) -> Any:
    chosen = list(found.objections)
    tallies = [found.tally(at) for at in chosen]
    lines = {
        "column": _names(table, sheet)[chosen],
        "kind": np.array(sheet.frame.kinds)[chosen],
        "flagged": np.array([sum(count for _, count in tally) for tally in tallies]),
        "cause": np.array([tally[0][0] if tally else "" for tally in tallies]),
        "sensitivity": found.sensitivity[chosen],
        "skipped": np.array(list(found.objections.values())),
    }
    return table_of(table, lines)


def audit_of(table: Table, sheet: Sheet, found: Findings) -> Audit:
    """Return what the caller gets. It keeps nothing of the table but what it shows."""
    summary = overview(sheet, found)
    return Audit(
        _cells(table, sheet, found),
        _columns(table, sheet, found),
        tuple(found.faults),
        tuple(found.patterns),
        summary.text(),
        report(sheet, found, summary),
    )
