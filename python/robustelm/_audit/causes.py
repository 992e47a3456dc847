"""The ways in which a cell can be wrong."""

from enum import IntEnum

from robustelm._model.faults import FAULT_CAUSES


class Cause(IntEnum):
    """The first six are weighed against each other for every number."""

    COPIED = 0
    UNEXPLAINED = 1
    PLACEHOLDER = 2
    TOO_LARGE = 3
    TOO_SMALL = 4
    SIGN = 5
    FAR = 6
    OTHER_LEVEL = 7
    MISSPELT = 8
    SWAPPED = 9
    UNREAD = 10


WEIGHED = Cause.SIGN + 1

# Where `review` has the same cause, these are its words.
WORDS = {
    Cause.COPIED: "likely another row's value",
    Cause.UNEXPLAINED: "unexplained",
    Cause.PLACEHOLDER: "a placeholder",
    Cause.TOO_LARGE: "too large by a power of ten",
    Cause.TOO_SMALL: "too small by a power of ten",
    Cause.SIGN: "the wrong sign",
    Cause.FAR: "far from all other values",
    Cause.OTHER_LEVEL: "likely another class",
    Cause.MISSPELT: "a misspelling",
    Cause.SWAPPED: "swapped with another column",
    Cause.UNREAD: "text among numbers or dates",
}
ALL_WORDS = tuple(dict.fromkeys([*map(WORDS.__getitem__, Cause), *FAULT_CAUSES]))
