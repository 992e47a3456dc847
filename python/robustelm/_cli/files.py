"""A file's cells, under their header and beside their row numbers."""

from __future__ import annotations

import codecs
import csv
import io
import unicodedata
from argparse import Namespace
from collections import Counter
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd
import python_calamine

from robustelm._support.text import excerpt

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ENCODINGS = ["utf_8", "utf_8_sig", "utf_16", "utf_16_le", "utf_32", "cp1252"]
_SEPARATORS = [",", ";", "\t", "|"]
_SNIFFED_LINES, _LONGEST_CELL = 200, 2**31 - 1


class Notes(NamedTuple):
    """How a file was read."""

    source: str = ""  # for the summary
    decimal: str | None = None  # the mark that the format implies, where the values don't tell


def _text(path: Path, encoding: str | None) -> Any:
    try:
        choices = [codecs.lookup(encoding).name] if encoding else _ENCODINGS
    except LookupError:
        raise ValueError(f"--encoding {excerpt(encoding)} is not known") from None
    match = charset_normalizer.from_path(path, cp_isolation=choices, threshold=10).best()
    if match is None:
        tried = encoding or "Unicode or Windows-1252"
        raise ValueError(f"{path} is not text in {tried}; name its encoding with --encoding")
    return match


def _delimited(path: Path, options: Namespace) -> tuple[list[list[str]], Notes]:
    text = _text(path, options.encoding)
    lines = io.StringIO(unicodedata.normalize("NFC", str(text)), newline=None).readlines()
    if damaged := next((row for row, line in enumerate(lines, 1) if "\0" in line), 0):
        raise ValueError(f"line {damaged} of {path} holds a zero byte, so it isn't plain text")
    separator = "\t" if options.separator in ("tab", r"\t") else options.separator
    if separator is None:
        dialect = clevercsv.Detector().detect("".join(lines[:_SNIFFED_LINES]), _SEPARATORS)
        if dialect is None and any(map(str.strip, lines)):
            raise ValueError(f"can't tell what separates the cells of {path}; give --separator")
        separator = getattr(dialect, "delimiter", "") or ";"  # one column may hold commas
    if len(separator) != 1:
        raise ValueError(f"--separator must be one character or 'tab'; got {excerpt(separator)}")
    csv.field_size_limit(_LONGEST_CELL)
    rows: list[list[str]] = []
    try:
        rows.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise ValueError(
            f"row {len(rows) + 1} of {path} has a stray quotation mark ({error})"
        ) from None
    source = "" if text.encoding.startswith(("ascii", "utf")) else f", as {text.encoding}"
    return rows, Notes(source, "point" if separator == "," else None)


def _workbook(path: Path, sheet: str | None) -> tuple[list[list[Any]], Notes]:
    try:
        with path.open("rb") as file:
            book = python_calamine.CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if sheet is not None and sheet not in names:
            raise ValueError(f"--sheet is {excerpt(sheet)}, but the sheets are {excerpt(names)}")
        sheet = sheet or next(
            (name for name in names if book.get_sheet_by_name(name).height > 1), names[0]
        )
        rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    except python_calamine.CalamineError as error:
        raise ValueError(f"{path} is not a workbook that can be read: {error}") from None
    return rows, Notes(
        f" from the sheet {excerpt(sheet)}; --sheet chooses another" if len(names) > 1 else ""
    )


def _names(header: pd.Series) -> list[str]:
    """Return a name for each column, which is its own."""
    names, seen = [], Counter[str]()
    for at, cell in header.items():
        whole = isinstance(cell, float) and cell.is_integer()
        name = (
            f"column {at + 1}"
            if pd.isna(cell)
            else " ".join(str(int(cell) if whole else cell).split())
        )
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _stripped(cells: pd.Series) -> pd.Series:
    """Return cells without the spaces around them, and missing if nothing is left."""
    codes, distinct = pd.factorize(cells)
    clean = [(each.strip() or None) if isinstance(each, str) else each for each in distinct]
    return pd.Series(np.array([*clean, None], object)[codes], cells.index, object)


def _under_header(rows: list[list[Any]], header: int | None) -> pd.DataFrame:
    """Return the table among some rows. Its header is the first that is nearly as full."""
    columns = dict(enumerate(zip_longest(*rows)))
    grid = pd.DataFrame(columns, range(1, len(rows) + 1), dtype=object).apply(_stripped)
    filled = grid.notna().sum(axis=1)
    if not filled.any():
        raise ValueError("the file is empty")
    if header is None:
        header = int((filled > 0.7 * filled[filled > 0].median()).idxmax())
        numbers = pd.to_numeric(
            grid.loc[header].dropna().astype(str).str.replace(",", "."), errors="coerce"
        )
        if numbers.notna().mean() > 0.5:
            raise ValueError(
                f"row {header} looks like values, not the columns' names; give their row with "
                "--header-row, or --header-row 0 if there is none"
            )
    elif not 0 <= header <= len(grid):
        raise ValueError(f"--header-row is {header}, but the file has {len(grid)} rows")
    names = grid.loc[header] if header else pd.Series(None, grid.columns, object)
    body = grid[(grid.index > header) & (filled > 0)]
    if (named := names.notna()).any():  # printed lists repeat their header
        body = body[(body.loc[:, named] != names[named]).any(axis=1)]
    if not len(body):
        raise ValueError(f"the file has no rows under its header, which is row {header}")
    used = named | body.notna().any()
    return body.loc[:, used].set_axis(_names(names[used]), axis=1)


def _require_aligned(rows: list[list[str]], table: pd.DataFrame) -> None:
    """Raise if a few rows have more cells than the others, which shifts their values."""
    lengths = np.fromiter(map(len, rows), np.intp)[table.index - 1]
    usual = int(np.bincount(lengths).argmax())
    for row in table.index[lengths > usual]:
        if any(map(str.strip, rows[row - 1][max(usual, len(rows[table.index[0] - 2])) :])):
            raise ValueError(
                f"row {row} has {len(rows[row - 1])} cells, but most have {usual}; put quotation "
                "marks around a value that holds the separator, or give --separator"
            )


def read_cells(options: Namespace) -> tuple[pd.DataFrame, Notes]:
    """Return a file's table, whose index is each row's number in a spreadsheet."""
    path = options.file
    if not path.is_file():
        raise ValueError(f"{path} is not a file")
    if path.suffix.lower() in (".parquet", ".pq"):
        table = pd.read_parquet(path)
        table = table.reset_index(drop=table.index.names == [None]).rename(columns=str)
        return table.set_axis(range(2, len(table) + 2)), Notes()
    if path.suffix.lower() in _WORKBOOKS:
        rows, notes = _workbook(path, options.sheet)
        return _under_header(rows, options.header_row), notes
    rows, notes = _delimited(path, options)
    table = _under_header(rows, options.header_row)
    _require_aligned(rows, table)
    return table, notes
