"""What a model can't know of some new rows."""

from __future__ import annotations

from typing import NamedTuple

from robustelm._types import Array


class Unknown(NamedTuple):
    """Arrays of shape (rows,), by the caller's column. A column with nothing unknown has none."""

    # From 0 to 1: the share of what the column usually tells that is lacking. It is 1 for a gap
    # where training had none. For an unseen level it is the share of the training rows whose own
    # level was known out of fold, since the errors of the others already include that lack.
    lacking: dict[int, Array]
    # How far the time lies outside the training rows, as a share of their span.
    beyond: dict[int, Array]
