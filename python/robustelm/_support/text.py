"""Quoting users' values in messages."""

from __future__ import annotations

import reprlib

_LONGEST = 120

_brief = reprlib.Repr()
_brief.maxlevel, _brief.maxstring, _brief.maxother = 2, 60, 60


def excerpt(value: object) -> str:
    """Return the value as `repr` would, on one line, and cut short if it is long."""
    try:
        text = _brief.repr(value)
    except ValueError:  # Python refuses to write out an integer of thousands of digits
        text = f"<a very large {type(value).__name__}>"
    text = " ".join(line.strip() for line in text.splitlines())
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."


def label(name: object) -> str:
    """Return a name as it is if that is short and printable, or else as an excerpt."""
    text = str(name)
    return text if 0 < len(text) <= 40 and text.isprintable() else excerpt(text)


def figure(number: float) -> str:
    """Return a number to about four digits, without an exponent if it is of an everyday size."""
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.4g}"


def counted(count: int, noun: str) -> str:
    """Return a count and its noun, such as "1 cell" or "1,200 cells"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, longest: int) -> str:
    """Return text on one line, cut short if it is long."""
    if not (line := text[: longest + 1]).isprintable():
        line = "".join(each if each.isprintable() else " " for each in line)
    return line if len(line) <= longest else f"{line[: longest - 1]}…"
