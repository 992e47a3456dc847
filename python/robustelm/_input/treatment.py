"""The role that one column was given, and how a model reports it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._input.levels import levels_from, levels_state
from robustelm._input.lexicon import Lexicon
from robustelm._input.terms import Term
from robustelm._input.values import KINDS, WITH_LEVELS
from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._types import Array

ROLES = NUMBER, DATE, INDICATORS, TARGET_ENCODING, WORDS, LEFT_OUT = (
    "number",
    "date",
    "indicators",
    "target encoding",
    "words",
    "left out",
)


class Treatment(NamedTuple):
    """What a column held, and what is made of it."""

    kind: str
    role: str
    reason: str = ""
    levels: tuple[str, ...] = ()  # sorted
    had_gaps: bool = True  # whether a missing level is one that was learned
    unmet: float = 0.0  # the share of the training rows whose level no other fold had

    @property
    def has_lookups(self) -> bool:
        """Whether the column's terms are looked up by its level."""
        return self.kind in WITH_LEVELS and self.role not in (WORDS, LEFT_OUT)

    def state(self) -> State:
        """Return what is saved."""
        return {**self._asdict(), **levels_state(self.levels)}

    @classmethod
    def from_state(cls, reader: Reader) -> Treatment:
        """Return the treatment that was saved."""
        levels = levels_from(reader)
        kind, role = reader.choice("kind", *KINDS), reader.choice("role", *ROLES)
        treatment = cls(kind, role, reader.field("reason", str), levels)
        if not reader.has("unmet"):  # format 2
            return treatment
        had_gaps, unmet = reader.field("had_gaps", bool), reader.number("unmet", 0, 1)
        return treatment._replace(had_gaps=had_gaps, unmet=unmet)


class Outcome(NamedTuple):
    """What is learned of one column."""

    treatment: Treatment | None  # None for complete numbers
    terms: list[Term]
    warning: str = ""
    code: Term | None = None  # for the cell layer
    codes: int = 0  # how many it has
    effects: int = 0  # how many of the first terms are a level's effect on the targets
    unmet: Array = np.empty(0, bool)  # the training rows for which those know nothing
    is_wordy: bool = False  # whether its words are worth reading
    lexicon: Lexicon | None = None


@public
class Column(NamedTuple):
    """How a model uses one of its input columns: an item of ``model.columns``.

    Attributes
    ----------
    name : str, or int for a table without names
    kind : str
        What the column held, such as "numbers", "text" or "dates".
    role : {"number", "date", "indicators", "target encoding", "words", "left out"}
    reason : str
        Why it was left out, or else what is made of it, with its most telling words.
    """

    name: str | int
    kind: str
    role: str
    reason: str
