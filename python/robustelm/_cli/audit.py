"""`robustelm audit`, from the file to its outputs."""

from __future__ import annotations

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import pandas as pd

from robustelm._audit.api import inspect
from robustelm._audit.result import audit_of
from robustelm._audit.sheet import Sheet
from robustelm._cli.columns import Unread, typed
from robustelm._cli.files import read_cells
from robustelm._cli.spreadsheet import write_findings
from robustelm._settings.options import Options
from robustelm._support.text import counted, excerpt, label


def _require_writable(output: Path, source: Path) -> None:
    if output.exists() and output.samefile(source):
        raise ValueError(f"--output {output} is the file to audit; choose another name")
    if not output.resolve().parent.is_dir():
        raise ValueError(f"--output {output} is in a folder that doesn't exist")


def _column_names(given: list[str], names: tuple[str, ...], flag: str) -> list[str]:
    """Return the names that a flag was given, apart or joined by commas."""
    wanted = [
        part.strip() for each in given for part in ([each] if each in names else each.split(","))
    ]
    if unknown := [name for name in wanted if name not in names]:
        known = ", ".join(map(label, names[:50]))
        raise ValueError(f"{flag} has {excerpt(unknown[0])}, but the file's columns are {known}")
    return wanted


def _one_column(table: pd.DataFrame, name: str | None, flag: str) -> str | None:
    if name is not None and len(_column_names([name], tuple(table), f"--{flag}")) > 1:
        raise ValueError(f"--{flag} takes one column; got {excerpt(name)}")
    return name


def read_table(options: Namespace) -> tuple[pd.DataFrame, Unread, str]:
    """Return the file's table, the cells that couldn't be read, and a remark on its source."""
    cells, notes = read_cells(options)
    forced = options.decimal is not None
    return *typed(cells, options.decimal or notes.decimal, options.dates, forced), notes.source


def audit_file(options: Namespace) -> int:
    """Print the summary and write the outputs. Return the number of flagged cells."""
    table, unread, source = read_table(options)
    for output in options.output:
        _require_writable(output, options.file)
    groups, time = (_one_column(table, getattr(options, flag), flag) for flag in ("groups", "time"))
    if time is not None and len(gaps := table.index[table[time].isna()]):
        raise ValueError(f"--time is {excerpt(time)}, but row {gaps[0]} has no time there")
    sheet = replace(Sheet.of(table, groups, time), unread=unread)
    columns = options.columns and _column_names(options.columns, sheet.names, "--columns")
    found = inspect(sheet, sheet.places(columns), Options.of(None), sys.stderr.isatty())
    audit = audit_of(table, sheet, found)
    for output in options.output:
        if output.suffix.lower() == ".csv":
            write_findings(output, sheet, found)
        else:
            audit.to_html(output, f"Audit of {options.file.name}")
    print(f"Read {counted(len(table), 'row')} of {counted(table.shape[1], 'column')}{source}.")
    print(audit)
    if options.output:
        print(f"\nWrote {' and '.join(map(str, options.output))}.")
    return int(found.flagged.sum())
