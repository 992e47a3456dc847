"""What matters in an audit, in plain sentences."""

from __future__ import annotations

import textwrap
from typing import NamedTuple

import numpy as np

from robustelm._audit.findings import BLIND, Findings
from robustelm._audit.patterns import Pattern
from robustelm._audit.sheet import Sheet
from robustelm._support.text import counted, excerpt, label

_MOST_NAMES, _MOST_LINES, _MOST_PRINTED = 12, 60, 10


class Line(NamedTuple):
    """A sentence or two on one subject."""

    subject: str
    text: str
    at: int | None = None  # the column, if it has flagged cells


class Overview(NamedTuple):
    """The start of the report."""

    headline: str
    parts: dict[str, list[Line]]

    def text(self) -> str:
        """Return it for a terminal."""
        lines = [self.headline]
        for heading, part in self.parts.items():
            lines += ["", heading]
            for subject, text, _ in _cut(part, _MOST_PRINTED):
                whole = f"{subject}: {text}" if subject else text
                lines += textwrap.wrap(whole, 100, initial_indent="  ", subsequent_indent="    ")
        return "\n".join(lines)


def _cut(lines: list[Line], most: int) -> list[Line]:
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], Line("", f"There are {len(lines) - most + 1:,} more.")]


def _listed(items: list[str]) -> str:
    if len(items) > _MOST_NAMES:
        items = [*items[: _MOST_NAMES - 1], f"{len(items) - _MOST_NAMES + 1:,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]


def on_cell(sheet: Sheet, found: Findings, row: int, at: int) -> str:
    """Return a sentence on a wrong cell, to follow the name of its row."""
    is_text, expected = bool(sheet.frame.levels[at]), found.expected[row, at]
    value = (
        excerpt(sheet.cell(row, at))
        if is_text or (row, at) in sheet.unread
        else sheet.cell(row, at)
    )
    if np.isnan(expected):
        return f"has {value}."
    better = (
        excerpt(sheet.written(at, expected)) if is_text else f"about {sheet.written(at, expected)}"
    )
    return f"has {value}, where the rest of the row suggests {better}."


def _on_column(sheet: Sheet, found: Findings, row: int, at: int) -> Line:
    tally = found.tally(at)
    count = sum(each for _, each in tally)
    causes = tally[0][0] if len(tally) == 1 else "; ".join(f"{n:,} {why}" for why, n in tally)
    worst = f"Row {sheet.row_name(row)} {on_cell(sheet, found, row, at)}"
    return Line(label(sheet.names[at]), f"{counted(count, 'cell')} ({causes}). {worst}", at)


def _on_pattern(pattern: Pattern) -> Line:
    where = f" in {_listed([label(name) for name in pattern.columns])}" if pattern.columns else ""
    kind = pattern.kind if pattern.flagged or not where else f"possible {pattern.kind}"
    return Line(f"{kind.capitalize()}{where}", pattern.description)


def _on_limits(sheet: Sheet, found: Findings) -> list[Line]:
    reasons: dict[str, list[str]] = {}
    for at, objection in found.objections.items():
        if objection:
            reasons.setdefault(f"Not judged, because {objection}.", []).append(
                label(sheet.names[at])
            )
    blind = [
        label(sheet.names[at])
        for at, objection in found.objections.items()
        if not objection and found.sensitivity[at] < BLIND
    ]
    weak = "A wrong value that is ordinary for the column would most likely go unnoticed."
    lines = [Line(_listed(blind), weak)] if blind else []
    return lines + [Line(_listed(names), reason) for reason, names in reasons.items()]


def overview(sheet: Sheet, found: Findings) -> Overview:
    """Return which columns have wrong cells, how many, of what kind, and where it can't tell."""
    rows, columns = found.ranked(found.flagged)
    troubled, worst, counts = np.unique(columns, return_index=True, return_counts=True)
    judged = sum(not objection for objection in found.objections.values())
    scope = f"{counted(len(sheet.frame), 'row')} and {counted(judged, 'column')}"
    if len(rows):
        verb = "looks" if len(rows) == 1 else "look"
        verdict = (
            f"{counted(len(rows), 'cell')} in {counted(len(troubled), 'column')} {verb} wrong."
        )
    else:
        verdict = "No cell looks wrong."
    patterns = sorted(found.patterns, key=lambda pattern: -len(pattern.rows))
    parts = {
        "Wrong cells": [
            _on_column(sheet, found, rows[worst[k]], int(troubled[k]))
            for k in np.lexsort((worst, -counts))
        ],
        "Faulty sources and spells": [
            Line(label(fault.column), f"{fault} ({counted(len(fault.rows), 'cell')}).")
            for fault in sorted(found.faults, key=lambda fault: -len(fault.rows))
        ],
        "Patterns among them": [_on_pattern(each) for each in patterns if each.flagged],
        "Not flagged, but worth a look": [
            _on_pattern(each) for each in patterns if not each.flagged
        ],
        "Where the audit can't tell": _on_limits(sheet, found),
    }
    headline = (
        f"{verdict} The audit judged {scope}."
        if judged or len(rows)
        else "No column could be judged."
    )
    return Overview(headline, {key: _cut(part, _MOST_LINES) for key, part in parts.items() if part})
