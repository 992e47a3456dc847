"""The flagged cells as a CSV file that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path

from robustelm._audit.causes import ALL_WORDS
from robustelm._audit.findings import Findings
from robustelm._audit.sheet import Sheet
from robustelm._support.files import replacing

# A spreadsheet that expects semicolons or tabs starts a new cell after one, even inside quotes.
_FORMULA = re.compile(r"(^|[;,\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")


def _inert(text: str) -> str:
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)


def write_findings(path: Path, sheet: Sheet, found: Findings) -> None:
    """Write a line for each flagged cell, most doubtful first."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["row", "column", "observed", "expected", "probability", "cause"])
    for row, at in zip(*found.ranked(found.flagged), strict=True):
        line = (
            sheet.row_name(row),
            sheet.names[at],
            sheet.cell(row, at),
            sheet.written(at, found.expected[row, at]),
            f"{found.probability[row, at]:.3f}",
            ALL_WORDS[found.cause[row, at]],
        )
        writer.writerow(map(_inert, line))
    with replacing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig", "replace"))  # the mark tells Excel
