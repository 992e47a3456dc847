"""The command's arguments and exit codes."""

from __future__ import annotations

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from robustelm import __version__
from robustelm._extras import needs_extra

SUCCESS, FINDINGS, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def _output(name: str) -> Path:
    if Path(name).suffix.lower() not in (".html", ".htm", ".csv"):
        raise argparse.ArgumentTypeError(f"{name!r} must end in .html or .csv")
    return Path(name)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("robustelm", description="Find what is wrong in a table.")
    parser.add_argument("--version", action="version", version=__version__)
    audit = parser.add_subparsers(required=True, metavar="COMMAND").add_parser(
        "audit",
        help="find the wrong cells of a file",
        description="Judge each cell from the rest of its row, and print a summary.",
        epilog="The exit code is 0 for success, 1 for findings if they fail, and 2 for bad input.",
    )
    add = audit.add_argument
    add("file", type=Path, metavar="FILE", help="a CSV, TSV, Parquet or Excel file")
    add(
        "-o",
        "--output",
        type=_output,
        action="append",
        default=[],
        metavar="PATH",
        help="write the report (.html) or the flagged cells (.csv); may be repeated",
    )
    add("--columns", nargs="+", metavar="NAME", help="report only on these")
    add("--groups", metavar="NAME", help="a column whose values, such as shops, may be wrong whole")
    add("--time", metavar="NAME", help="a column of dates or numbers, to find faulty spells by")
    add("--fail-on-findings", action="store_true", help="exit with 1 if any cell is flagged")
    add = audit.add_argument_group("reading the file, where it is ambiguous").add_argument
    add("--sheet", metavar="NAME", help="of a workbook; default the first")
    add("--header-row", type=int, metavar="ROW", help="the row of the columns' names; 0 for none")
    add("--separator", metavar="CHARACTER", help="between the cells of a row, or 'tab'")
    add("--encoding", metavar="NAME", help="if it isn't Unicode or Windows-1252, such as cp1251")
    add("--decimal", choices=("point", "comma"), help="the decimal mark")
    add("--dates", choices=("day-first", "month-first"), help="what 01/02/2024 means")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with needs_extra("cli"):
            from robustelm._cli.audit import audit_file
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they speak of Python; the summary says what matters
            flagged = audit_file(options)
    except (ImportError, MemoryError, OSError, TypeError, ValueError) as error:
        print(f"robustelm: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return FINDINGS if flagged and options.fail_on_findings else SUCCESS
