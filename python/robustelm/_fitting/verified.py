"""Keeps verified rows unflagged where the core doesn't know of them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._model.verdict import Evidence, OutOfFold, Verdict
from robustelm._types import Array


def verified_of(data: Data) -> Array | None:
    """Return the mask of the verified rows, if one was given."""
    return None if data.structure is None else data.structure.verified


class _Cleared(NamedTuple):
    evidence: Evidence
    verified: Array

    def judge(self) -> Verdict:
        noise, outliers, _ = self.evidence.judge()
        assert outliers is not None
        return Verdict(noise, outliers & ~self.verified)


def without_verified_flags(model: Model, data: Data) -> Model:
    """Return a model that was fitted in memory to these rows, with no verified row flagged."""
    evidence, verified = model.solution._evidence, verified_of(data)
    if verified is None or isinstance(evidence, OutOfFold):  # the core has seen to that
        return model
    return replace(model, solution=replace(model.solution, _evidence=_Cleared(evidence, verified)))
