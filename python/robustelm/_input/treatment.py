"""The role that one column was given, and how a model reports it."""

from __future__ import annotations

from typing import NamedTuple

from robustelm._input.levels import levels_from, levels_state
from robustelm._input.terms import Term
from robustelm._input.values import KINDS, WITH_LEVELS
from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._types import Array

ROLES = NUMBER, DATE, INDICATORS, TARGET_ENCODING, LEFT_OUT = (
    "number",
    "date",
    "indicators",
    "target encoding",
    "left out",
)


class Treatment(NamedTuple):
    """What a column held, and what is made of it."""

    kind: str
    role: str
    reason: str = ""
    levels: tuple[str, ...] = ()  # sorted

    @property
    def has_lookups(self) -> bool:
        """Whether the column's terms are looked up by its level."""
        return self.kind in WITH_LEVELS and self.role != LEFT_OUT

    def state(self) -> State:
        """Return what is saved."""
        return {**self._asdict(), **levels_state(self.levels)}

    @classmethod
    def from_state(cls, reader: Reader) -> Treatment:
        """Return the treatment that was saved."""
        levels = levels_from(reader)
        kind, role = reader.choice("kind", *KINDS), reader.choice("role", *ROLES)
        return cls(kind, role, reader.field("reason", str), levels)


class Outcome(NamedTuple):
    """What is learned of one column."""

    treatment: Treatment | None  # None for complete numbers
    terms: list[Term]
    warning: str = ""
    code: Term | None = None  # for the cell layer
    codes: int = 0  # how many it has
    out_of_fold: tuple[Array, ...] = ()  # the first terms' values for the training rows


@public
class Column(NamedTuple):
    """How a model uses one of its input columns: an item of ``model.columns``.

    Attributes
    ----------
    name : str, or int for a table without names
    kind : str
        What the column held, such as "numbers", "text" or "dates".
    role : {"number", "date", "indicators", "target encoding", "left out"}
    reason : str
        Why it was left out, or else what is made of it.
    """

    name: str | int
    kind: str
    role: str
    reason: str
