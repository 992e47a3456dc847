"""The levels of a category: their text, their value, and how they are matched."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from robustelm._input.values import DURATIONS, NUMBERS, Unreadable, is_bin, is_real, read_value
from robustelm._support.state import Reader, State

WHOLE_IN_FLOAT32 = 2**23  # from here on, float32 has no fractions


class Level(str):
    """The text of a level that other libraries, zones or precisions write otherwise.

    All of those give it the same `key`: a kind of column, "=" and a value.
    """

    key: str


def with_key(text: str, key: str | None) -> str:
    """Return a level. Without a key it is known by its text alone."""
    if key is None:
        return text
    level = Level(text)
    level.key = key
    return level


def key_of(level: str) -> str | None:
    """Return a level's key, if it has one."""
    return level.key if type(level) is Level else None


def quantity_key(kind: str, number: float) -> str:
    """Return the key of a number, which float32 must not change; or of so many seconds."""
    if kind != NUMBERS:
        number = round(number, 9 if kind == DURATIONS else 6)
    elif abs(number) < WHOLE_IN_FLOAT32:
        number = float(np.float32(number))
    return f"{kind}={number + 0.0!r}"


def quantity_of(level: str) -> tuple[str, float] | None:
    """Return the kind and the seconds of a level that is a date or a duration."""
    kind, _, number = (key_of(level) or "").partition("=")
    return None if kind in ("", NUMBERS, "bins") else (kind, float(number))


def _key(value: Any) -> str | None:
    if is_bin(value):
        return f"bins={value.closed} {_key(value.left)} {_key(value.right)}"
    with suppress(Unreadable):
        kind, number = read_value(value)
        return kind and quantity_key(kind, number)
    return None


def level_of(value: Any) -> str:
    """Return the level of any value that isn't missing. Equal numbers have the same text."""
    if isinstance(value, str):
        return str.__str__(value)  # the value of a StrEnum or NumPy string, as a plain str
    if not is_real(value):
        return with_key(str(value), _key(value))
    if isinstance(value, Integral) or float(value).is_integer():
        return str(int(value))
    return with_key(repr(float(value)), _key(value))


def levels_state(levels: Sequence[str]) -> State:
    """Return what is saved of some levels."""
    keys = list(map(key_of, levels))
    return {"levels": list(map(str.__str__, levels)), "keys": keys if any(keys) else None}


def levels_from(reader: Reader) -> tuple[str, ...]:
    """Return the levels that were saved. Before format 3 they had no keys."""
    texts = reader.items("levels", str)
    reader.require(len(set(texts)) == len(texts), "levels", "has a level twice")
    if not reader.has("keys"):
        return tuple(texts)
    keys = reader.items("keys", str, type(None))
    reader.require(len(keys) == len(texts), "keys", "are not one for each level")
    return tuple(map(with_key, texts, keys))


class LevelIndex:
    """Finds a level by its text, or else by its key if only one level has that."""

    def __init__(self, levels: Iterable[str]) -> None:
        self.by_text = {level: position for position, level in enumerate(levels)}
        keyed = [(level.key, at) for level, at in self.by_text.items() if type(level) is Level]
        counts = Counter(key for key, _ in keyed)
        self.by_key = {key: position for key, position in keyed if counts[key] == 1}
        self.kinds = {key.partition("=")[0] for key in counts}
        self.unseen = len(self.by_text)

    def position(self, level: str) -> int:
        """Return a level's position, which is `unseen` if it isn't among these."""
        position = self.by_text.get(level, self.unseen)
        if position == self.unseen and type(level) is Level:
            return self.by_key.get(level.key, position)
        return position
