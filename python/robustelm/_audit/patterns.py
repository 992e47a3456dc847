"""What no single cell shows."""

from __future__ import annotations

from typing import Any, NamedTuple

from robustelm._audit.causes import Cause
from robustelm._support.public import public
from robustelm._support.text import counted
from robustelm._types import Array

PLACEHOLDER, CLUSTER, SPELLING, SWAP, DUPLICATES = (
    "placeholder",
    "far cluster",
    "misspelling",
    "swapped columns",
    "duplicate rows",
)
DISPUTE = "dispute"  # two columns that disagree in a group or a spell


@public
class Pattern(NamedTuple):
    """Something that several cells or rows show together: an item of `Audit.patterns`.

    Attributes
    ----------
    kind : str
        "placeholder", "far cluster", "misspelling", "swapped columns", "duplicate rows", or a
        "dispute" between two columns throughout a group or a spell.
    columns : tuple
        The names of the columns. It is empty for duplicate rows.
    rows : ndarray of int, of shape (n,)
        Positions in the table, ascending. Of duplicates, all but the first.
    flagged : bool
        Whether the cells are flagged. If not, the table can't tell whether they are wrong.
    description : str
        What was seen, in a sentence or two.
    """

    kind: str
    columns: tuple[Any, ...]
    rows: Array
    flagged: bool
    description: str


class Suspicion(NamedTuple):
    """Some values of one column that are suspect wherever they occur."""

    kind: str
    at: int
    values: Array
    description: str  # in which the first {cells} stands for their count
    cause: Cause | None = None  # None if they may well be right
    meant: float | None = None  # the value that they stand for, if it is known
    hidden: bool = False  # from the column's models, though they may be right

    def described(self, count: int) -> str:
        """Return the description, given how many of the table's cells hold the values."""
        return self.description.replace("{cells}", counted(count, "cell"), 1)
