"""The report as HTML. It has no scripts, loads nothing, and escapes all of the table's text."""

from __future__ import annotations

from html import escape
from importlib import resources

import numpy as np

from robustelm._audit.causes import ALL_WORDS
from robustelm._audit.findings import Findings
from robustelm._audit.report.pictures import picture
from robustelm._audit.report.sentences import Line, Overview, on_cell
from robustelm._audit.report.similar import SimilarRows
from robustelm._audit.sheet import Sheet
from robustelm._support.text import counted, label, shortened
from robustelm._types import Array

_MOST_FINDINGS, _MOST_IN_COLUMN, _OPEN, _MOST_ALIKE = 300, 30, 3, 2
_MOST_COLUMNS, _MOST_ROWS_NAMED, _LONGEST_CELL = 40, 200, 40
_MOST_BYTES = 3_000_000  # no column is begun beyond this, and one takes under 1.8 MB
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_SIMILAR = '<tr><td class="aside" colspan="{}">Similar rows that look sound</td></tr>'
_HOW = (
    "Each cell was compared with what the rest of its row suggests, by models that had not seen "
    "that row. A flagged cell is more likely wrong than right, but a rare true value can look the "
    "same. Check it against its source before you change it."
)


def _safe(text: str) -> str:
    return escape(shortened(text, _LONGEST_CELL))


def _item(line: Line) -> str:
    subject = f"<b><bdi>{escape(line.subject)}</bdi></b>"
    subject = subject if line.at is None else f'<a href="#relm-column-{line.at}">{subject}</a>'
    return f"<li>{f'{subject}: ' if line.subject else ''}{escape(line.text)}</li>"


class _Sections:
    """Writes the part of the report on each troubled column."""

    def __init__(self, sheet: Sheet, found: Findings) -> None:
        self._sheet, self._found = sheet, found
        self._similar = SimilarRows(sheet.frame, found)

    def _line(self, row: int, columns: list[int], kind: str) -> str:
        sheet, cells = self._sheet, []
        for at in columns:
            text = _safe(sheet.cell(row, at))
            marked = f"<mark>{text}</mark>" if self._found.probability[row, at] > 0.5 else text
            cells.append(f"<td>{marked}</td>")
        return f'<tr class="{kind}"><th>{_safe(sheet.row_name(row))}</th>{"".join(cells)}</tr>'

    def _finding(self, row: int, at: int) -> str:
        sheet, found = self._sheet, self._found
        first = [at, *np.flatnonzero(found.probability[row] > 0.5), *found.inputs.get(at, [])]
        columns = list(dict.fromkeys([*first, *range(len(sheet.names))]))[:_MOST_COLUMNS]
        heads = "".join(f"<th>{_safe(str(sheet.names[each]))}</th>" for each in columns)
        lines = [f"<tr><th>Row</th>{heads}</tr>", self._line(row, columns, "flagged")]
        if len(similar := self._similar(row, at)):
            lines.append(_SIMILAR.format(len(columns) + 1))
            lines += [self._line(other, columns, "similar") for other in similar]
        sentence = on_cell(sheet, found, row, at)
        chance = f"{min(found.probability[row, at], 0.99):.0%} likely wrong"
        return (
            f'<div class="finding"><p><b>Row {escape(sheet.row_name(row))}</b> {escape(sentence)} '
            f'<span class="cause">{ALL_WORDS[found.cause[row, at]]}</span> '
            f'<span class="aside">{chance}</span></p>'
            f'<div class="rows"><table>{"".join(lines)}</table></div></div>'
        )

    def _varied(self, rows: Array, at: int, most: int) -> Array:
        """Return the first rows, with few of any one value or fault, to leave room for others."""
        values = self._sheet.frame.values[rows, at]
        for fault in self._found.faults:
            if fault.column == self._sheet.names[at]:
                values[np.isin(rows, fault.rows)] = self._sheet.frame.values[fault.rows[0], at]
        order = np.argsort(values, kind="stable")
        turns = np.empty(len(rows), np.intp)
        turns[order] = np.arange(len(rows)) - np.searchsorted(values[order], values[order])
        return np.asarray(rows[turns < _MOST_ALIKE][:most])

    def column(self, at: int, rows: Array, most: int) -> str:
        """Return the section on a column, whose flagged rows are given, most doubtful first."""
        sheet, shown = self._sheet, self._varied(rows, at, most)
        findings = [self._finding(row, at) for row in shown]
        parts = [
            f'<h2 id="relm-column-{at}"><bdi>{escape(label(sheet.names[at]))}</bdi> '
            f'<span class="aside">{counted(len(rows), "flagged cell")}</span></h2>',
            picture(sheet, at, self._found.probability[:, at] > 0.5),
            *findings[:_OPEN],
        ]
        if rest := findings[_OPEN:]:
            parts.append(
                f"<details><summary>Show {len(rest)} more</summary>{''.join(rest)}</details>"
            )
        if len(others := np.setdiff1d(rows, shown)):
            named = ", ".join(_safe(sheet.row_name(row)) for row in others[:_MOST_ROWS_NAMED])
            beyond = len(others) - _MOST_ROWS_NAMED
            more = f" and {beyond:,} more" if beyond > 0 else ""
            parts.append(f'<p class="aside">Also flagged, by row: {named}{more}.</p>')
        return f"<section>{''.join(parts)}</section>"


def report(sheet: Sheet, found: Findings, summary: Overview) -> str:
    """Return the report as an element that carries its own style, for a file or a notebook."""
    style = resources.files(__package__).joinpath("style.css").read_text("utf-8")
    parts = [f"<style>{style}</style>", f'<p class="headline">{summary.headline}</p>']
    for heading, lines in summary.parts.items():
        parts.append(f"<h2>{escape(heading)}</h2><ul>{''.join(map(_item, lines))}</ul>")
    troubled = [
        line.at for lines in summary.parts.values() for line in lines if line.at is not None
    ]
    rows, columns = found.ranked(found.flagged)
    sections, size = _Sections(sheet, found), 0
    most = min(_MOST_FINDINGS // max(len(troubled), 1), _MOST_IN_COLUMN)
    for at in troubled:
        if size > _MOST_BYTES:
            parts.append("<p>The other columns are left out, to keep this report small.</p>")
            break
        parts.append(sections.column(at, rows[columns == at], most))
        size += len(parts[-1].encode("utf-8", "replace"))
    numbering = "" if sheet.index is not None else " Rows are counted from 0."
    parts.append(f'<p class="aside note">{_HOW}{numbering}</p>')
    return f'<div class="relm-audit">{"".join(parts)}</div>'


def as_document(report: str, title: str) -> str:
    """Return a whole page."""
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta name="color-scheme" content="light dark"><title>{escape(title)}</title></head>'
        f'<body><div class="relm-audit"><h1>{escape(title)}</h1></div>{report}</body></html>\n'
    )
