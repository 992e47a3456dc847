"""A short description of a model, as text and as HTML."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from robustelm._input.treatment import Column
from robustelm._support.text import label
from robustelm._types import Array

MOST_COLUMNS = 30
_LEAST_TELLING_SENSITIVITY = 0.1

# Inline and without colours of its own, so that it suits any notebook, light or dark.
_CELL = "padding:2px 16px 2px 0;text-align:left;vertical-align:top"
_BAR = "display:inline-block;height:0.7em;margin-right:6px;background:#4c8fd6;width:{:.0f}px"


def sensitivity_facts(sensitivity: float | None, errors: str) -> dict[str, str]:
    """Return the line that says how many such errors would be found."""
    if sensitivity is None:
        return {}
    line = f"{sensitivity:.0%} of {errors} would be flagged"
    if sensitivity < _LEAST_TELLING_SENSITIVITY:
        line += ", so it can't tell whether there are any"
    return {"sensitivity": line}


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _html_row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f'<{tag} style="{_CELL}">{cell}</{tag}>' for cell in cells) + "</tr>"


def _html_table(rows: Iterable[str]) -> str:
    return f'<table style="border-collapse:collapse;margin:6px 0">{"".join(rows)}</table>'


class Summary(NamedTuple):
    """What a model says of itself."""

    title: str
    facts: dict[str, str]
    columns: tuple[Column, ...]

    def _column_rows(self, columns: Sequence[Column]) -> list[list[str]]:
        return [
            [label(name), kind, f"{role}: {reason}" if reason else role]
            for name, kind, role, reason in columns[:MOST_COLUMNS]
        ]

    def _rest(self) -> list[str]:
        count = len(self.columns) - MOST_COLUMNS
        return [f"and {count:,} more in .columns"] if count > 0 else []

    def text(self) -> str:
        """Return lines for a terminal."""
        lines = [self.title, *_aligned(list(self.facts.items()))]
        if any(column.role != "number" or column.reason for column in self.columns):
            rest = [f"  {line}" for line in self._rest()]
            lines += [
                "",
                *_aligned([["column", "holds", "role"], *self._column_rows(self.columns)]),
                *rest,
            ]
        return "\n".join(lines)

    def html(self, importances: Array) -> str:
        """Return a fragment for a notebook. All text in it is escaped."""
        from html import escape

        heads, order = ["column", "holds", "role", "importance"], range(len(self.columns))
        # Of too many columns to show, the most important.
        shown = sorted(sorted(order, key=lambda at: -importances[at])[:MOST_COLUMNS])
        rows = [
            list(map(escape, row)) for row in self._column_rows([self.columns[at] for at in shown])
        ]
        for row, share in zip(rows, importances[shown], strict=True):
            row.append(f'<span style="{_BAR.format(100 * share)}"></span>{share:.0%}')
        facts = (_html_row("td", map(escape, fact)) for fact in self.facts.items())
        columns = (_html_row("th", heads), *(_html_row("td", row) for row in rows))
        rest = "".join(f"{line}, none of them more important" for line in self._rest())
        tables = _html_table(facts) + _html_table(columns) + rest
        return f"<div><strong>{escape(self.title)}</strong>{tables}</div>"
