"""Noticing numbers and dates that are stored as text. They are named, and never parsed."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from robustelm._support.text import excerpt
from robustelm._types import Array

_MOST_INSPECTED, _MOST_SEARCHED = 64, 100_000
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# For each kind that is often stored as text: what it looks like, and how to convert it.
_DISGUISES = {
    "dates": (
        r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{4}-\d\d"  # 2024-01-05, 5.1.24 or 2024-01
        rf"|([a-z]+, )?(\d\d?[- ]?)?{_MONTH}[- ]?(\d\d?,? )?\d\d+"  # 5 Jan 2024 or May 3, 2021
        r"|(?=\d\d?:))([ t,]*\d\d?:\d\d.{0,24})?",  # a time, after the day or by itself
        "pandas.to_datetime or Polars' str.to_datetime, with their format",
    ),
    "numbers": (
        r"[-+(\u2212]?[$€£¥₹]? ?[-+]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?\s?[%$€£)]?",
        "pandas.to_numeric or Polars' cast, once separators and placeholders are dealt with",
    ),
}


def looks_like(kind: str, value: str) -> bool:
    """Return whether a text looks like one of the "dates" or the "numbers"."""
    return bool(re.fullmatch(_DISGUISES[kind][0], value[:64].strip(), re.I))


def disguise_warning(levels: Sequence[str], counts: Array) -> str:
    """Return a warning if most of a text column's values look like numbers or dates."""
    by_count = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    common = [levels[code] for code in by_count[:_MOST_INSPECTED]]
    for kind, (_, remedy) in _DISGUISES.items():
        like = [value for value in common if looks_like(kind, value)]
        if 2 * len(like) > len(common):
            # Quote what most likely kept the column from being read: a separator, or a placeholder.
            example = max(like, key=lambda value: len(re.findall(r"[^\d.+-]", value)))
            others = (levels[code] for code in by_count[:_MOST_SEARCHED])
            odd = next((value for value in others if not looks_like(kind, value)), None)
            return (
                f"is text that looks like {kind}, such as {excerpt(example)}"
                + ("" if odd is None else f", beside values such as {excerpt(odd)}")
                + f". No format is guessed: convert it with {remedy}, or make it categorical if "
                "these are labels"
            )
    return ""
