"""The function that audits a table."""

from __future__ import annotations

from typing import Any

from robustelm._audit.findings import Findings
from robustelm._audit.inspection import Inspection
from robustelm._audit.result import Audit, audit_of
from robustelm._audit.sheet import Sheet
from robustelm._audit.workers import working
from robustelm._settings.options import Options
from robustelm._types import Seed, Table


def inspect(sheet: Sheet, chosen: list[int], options: Options, progress: bool) -> Findings:
    """Audit some columns of a table that has been read."""
    with working(options.threads, progress) as workers:
        return Inspection(sheet, chosen, options.seed, workers).run()


def audit(
    table: Table,
    columns: Any = None,
    groups: Table = None,
    time: Table = None,
    *,
    random_state: Seed = 0,
    n_threads: int | None = None,
    progress: bool = False,
) -> Audit:
    """Find the wrong cells of a table, by judging each from the rest of its row.

    Parameters
    ----------
    table : table or array-like of shape (n_rows, n_columns)
        A pandas, Polars or Arrow table may hold text, categories, dates and missing values. It is
        never changed.
    columns : list of names, optional
        The columns to report on, or their positions in an array. Default all. The others are still
        used to judge them.
    groups, time : str or array-like of shape (n_rows,), optional
        As in `fit`. Each column of numbers is then also searched for faulty groups and spells.
    random_state, n_threads, progress
        As in `fit`. Columns are judged in parallel.

    Returns
    -------
    Audit
    """
    options = Options.of(None, random_state=random_state, n_threads=n_threads)
    sheet = Sheet.of(table, groups, time)
    return audit_of(table, sheet, inspect(sheet, sheet.places(columns), options, progress))
