"""Keeps verified rows unflagged where the core doesn't know of them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from robustelm._input.data import Data
from robustelm._model.conclusion import Conclusion, OutOfFold, Pending, Tally
from robustelm._model.model import Model
from robustelm._types import Array


def verified_of(data: Data) -> Array | None:
    """Return the mask of the verified rows, if one was given."""
    return None if data.structure is None else data.structure.verified


class _Cleared(NamedTuple):
    pending: Pending
    verified: Array

    def conclude(self) -> Conclusion:
        errors, outliers, tally = self.pending.conclude()
        assert outliers is not None
        outliers = outliers & ~self.verified
        sensitivity = None if tally is None else tally.sensitivity
        return Conclusion(
            errors, outliers, Tally.of_flags(outliers)._replace(sensitivity=sensitivity)
        )


def without_verified_flags(model: Model, data: Data) -> Model:
    """Return a model that was fitted in memory to these rows, with no verified row flagged."""
    pending, verified = model.solution._pending, verified_of(data)
    if verified is None or isinstance(pending, OutOfFold):  # the core has seen to that
        return model
    return replace(model, solution=replace(model.solution, _pending=_Cleared(pending, verified)))
