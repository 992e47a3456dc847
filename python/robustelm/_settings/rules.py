"""The legal values of settings and scalar arguments."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from robustelm._support.text import excerpt
from robustelm._types import Array


class Rule(NamedTuple):
    """What a value must be: in words, by type, and by range."""

    description: str
    types: tuple[type, ...]
    holds: Callable[[Any], bool] = lambda _: True
    automatic: bool = False

    def or_auto(self) -> Rule:
        """Return the same rule, with "auto" allowed."""
        return self._replace(description=f"{self.description}, or 'auto'", automatic=True)

    def check(self, name: str, value: Any) -> None:
        """Raise an error that names the argument, unless the value is legal."""
        if self.automatic and is_auto(value):
            return
        typed = isinstance(value, self.types) and (bool in self.types or type(value) is not bool)
        if not (typed and self.holds(value)):
            error = ValueError if typed or isinstance(value, str) else TypeError
            raise error(f"{name} must be {self.description}; got {excerpt(value)}")


def is_auto(value: object) -> bool:
    """Return whether a setting is left to the library."""
    return isinstance(value, str) and value == "auto"


def one_of(*choices: str | None) -> Rule:
    """Return the rule for a choice among names."""
    listed = ", ".join(map(repr, choices))
    return Rule(f"one of {listed}", (str, type(None)), choices.__contains__)


# The built-in types come first because testing for an abstract one is slow.
_REAL, _WHOLE = (float, int, Real), (int, Integral)

FLAG = Rule("True or False", (bool, np.bool_))
COUNT = Rule("a whole number of at least 1", _WHOLE, lambda value: 1 <= value < 2**62)
COUNT_OR_ZERO = Rule("a whole number of at least 0", _WHOLE, lambda value: 0 <= value < 2**62)
SEED = Rule(
    "a whole number of at least 0, a NumPy generator or None", _WHOLE, lambda value: value >= 0
)
POSITIVE = Rule("a positive, finite number", _REAL, lambda value: 0 < value < float("inf"))
POSITIVE_OR_INFINITE = Rule("a positive number or inf", _REAL, lambda value: float(value) > 1e-300)
TOLERANCE = Rule("a finite number of at least 0", _REAL, lambda value: 0 <= value < float("inf"))
SHARE = Rule("a share in (0, 1]", _REAL, lambda value: 0 < value <= 1)
OPEN_SHARE = Rule("a share in (0, 1)", _REAL, lambda value: 0 < value < 1)
ERROR_SHARE = Rule("a share from 0 to below a half", _REAL, lambda value: 0 <= value < 0.5)


def as_shares(name: str, values: Any) -> Array:
    """Return one or more numbers that are each above 0 and below 1."""
    if np.ndim(values) != 1 or not len(values):
        raise ValueError(
            f"{name} must be a list of shares, such as [0.1, 0.9]; got {excerpt(values)}"
        )
    for value in values:
        OPEN_SHARE.check(f"each of {name}", value)
    return np.array(values, np.float64)
