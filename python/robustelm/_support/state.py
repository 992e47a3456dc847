"""States, the plain values that an object is saved and pickled as, and their checked reading.

A state is a dict of None, Booleans, numbers, text, numeric arrays, and lists and dicts of these.
A class that is saved has ``state() -> State`` and a class method ``from_state(reader, ...)``.
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from robustelm._support.text import excerpt
from robustelm._types import Array, read_only

State: TypeAlias = dict[str, Any]


class Reader:
    """Hands out the parts of a state that may be damaged, or raises ValueError with the cause."""

    def __init__(self, state: State, path: str = "") -> None:
        self._state, self._path = state, path

    def has(self, name: str) -> bool:
        """Return whether an optional part is there, and isn't None."""
        return self._state.get(name) is not None

    def require(self, holds: Any, name: str, fault: str = "is out of range") -> None:
        """Raise an error about one part unless the condition holds."""
        if not holds:
            raise ValueError(f"its {self._path + name!r} {fault}")

    def field(self, name: str, *types: type) -> Any:
        """Return a plain value of exactly one of these types. A tuple comes back as a list."""
        found = name in self._state and type(self._state[name]) in types
        self.require(found, name, "is missing or of the wrong type")
        return self._state[name]

    def choice(self, name: str, *choices: str) -> str:
        """Return one of several words."""
        word: str = self.field(name, str)
        self.require(word in choices, name, f"must be one of {choices}; got {excerpt(word)}")
        return word

    def items(self, name: str, *types: type) -> list[Any]:
        """Return a list of plain values, each of exactly one of these types."""
        values: list[Any] = self.field(name, list)
        self.require(set(map(type, values)) <= set(types), name, "has items of the wrong type")
        return values

    def number(
        self, name: str, low: float = -math.inf, high: float = math.inf, finite: bool = True
    ) -> float:
        """Return a number from `low` to `high`."""
        value = np.asarray(self.field(name, float, int, np.ndarray))
        self.require(value.shape == () and value.dtype.kind in "fiu", name, "is not a number")
        self.require(np.isfinite(value) or not finite, name, "is not finite")
        self.require(low <= value <= high, name, f"is {value}, not from {low} to {high}")
        return float(value)

    def array(self, name: str, *shape: int | None, dtype: Any = None, finite: bool = True) -> Array:
        """Return a read-only array of that shape, in which None is any length.

        It holds `dtype`, or by default float32 or float64; and never NaN.
        """
        array: Array = self.field(name, np.ndarray)
        typed = array.dtype.char in "fd" if dtype is None else array.dtype == dtype
        self.require(typed, name, f"holds {array.dtype}, which is the wrong type")
        lengths = zip(shape, array.shape, strict=False)
        fits = array.ndim == len(shape) and all(want in (None, got) for want, got in lengths)
        wanted = tuple("any" if length is None else length for length in shape)
        self.require(fits, name, f"has shape {array.shape}, not {wanted}")
        sound = np.isfinite(array) if finite else ~np.isnan(array)
        self.require(sound.all(), name, "holds values that are not finite")
        return read_only(array)

    def part(self, name: str) -> Reader:
        """Return the reader of a nested state."""
        return Reader(self.field(name, dict), f"{self._path}{name}/")

    def parts(self, name: str) -> list[Reader]:
        """Return the readers of a list of nested states."""
        states = enumerate(self.items(name, dict))
        return [Reader(state, f"{self._path}{name}/{at}/") for at, state in states]
