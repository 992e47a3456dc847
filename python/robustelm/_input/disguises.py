"""Noticing numbers and dates that are stored as text. They are named, and never parsed."""

from __future__ import annotations

import re

import numpy as np

from robustelm._support.text import excerpt
from robustelm._types import Array

_MOST_INSPECTED = 64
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


def disguise_warning(levels: tuple[str, ...], counts: Array) -> str:
    """Return a warning if most of a text column's values look like numbers or dates."""
    common = np.argsort(-counts, kind="stable")[:_MOST_INSPECTED]
    values = [levels[code] for code in common if counts[code]]
    for kind, (pattern, remedy) in _DISGUISES.items():
        like = [value for value in values if re.fullmatch(pattern, value[:64].strip(), re.I)]
        if 2 * len(like) > len(values):
            odd = next((value for value in values if value not in like), None)
            return (
                f"is text that looks like {kind}, such as {excerpt(like[0])}"
                + ("" if odd is None else f", beside values such as {excerpt(odd)}")
                + f". No format is guessed: convert it with {remedy}, or make it categorical if "
                "these are labels"
            )
    return ""
