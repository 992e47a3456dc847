"""What a pass needs to know of a classifier, and the Newton step from one estimate to the next."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustelm import _native
from robustelm._input.encoded import Encoded
from robustelm._model.features import Features
from robustelm._model.labels import class_logits, softmax
from robustelm._model.posterior import Posterior
from robustelm._settings.methods import Auto
from robustelm._types import FLOAT64, Array


@dataclass(frozen=True, eq=False)
class LabelEstimate:
    """Only the smooth layer's coefficients move. The cells and the confusion are held fixed."""

    features: Features
    coef: Array  # (logits, features + 1), with the intercept last
    penalties: Array
    confusion: Array
    dtype: np.dtype[Any]
    intercept: bool
    shift: Array  # sums are taken about these two
    centre: Array
    damping: float  # a factor on each row's curvature

    @classmethod
    def of(
        cls,
        features: Features,
        coef: Array,
        posterior: Posterior,
        penalties: Array,
        confusion: Array,
        dtype: np.dtype[Any],
        damping: float = 1,
    ) -> LabelEstimate:
        """Start from a fit. It counts a weight of 1 as one row."""
        centre, intercept = coef[:, :-1] @ posterior.mean + coef[:, -1], posterior.base > 0
        return cls(
            features, coef, penalties, confusion, dtype, intercept, posterior.mean, centre, damping
        )

    def _for_core(self) -> dict[str, Any]:
        head = self.features.head
        return {
            **vars(self),
            "network": self.features.network,
            "head": None if head is None else head.state(),
            "method": Auto()._given(),
            "weight_unit": 1.0,
            "deviation": 1.0,  # this and the cut are for rules that labels have no use for
            "cut": np.inf,
        }

    def probabilities(self, rows: Encoded, threads: int) -> Array:
        """Return each true class's, of shape (rows, classes)."""
        predictor = self.features.predictor(self.coef, self.dtype)
        return softmax(class_logits(predictor.predict(rows.for_core()[0], threads).astype(FLOAT64)))

    def sums(self, rows: Encoded, threads: int) -> Array:
        """Return the sums of encoded rows, whose target is the labels' codes."""
        return _native.core.accumulate(self._for_core(), *rows.for_core(), None, threads)[0]

    def sums_behind(self, posterior: Posterior) -> Array:
        """Return sums that this estimate solves, from the posterior that it is `of`."""
        return _native.core.sums_behind(self._for_core(), posterior)

    def solved(self, sums: Array, threads: int) -> tuple[LabelEstimate, float, Posterior]:
        """Return the next estimate, the summed cost of this one, and the next one's posterior."""
        coef, cost, _, arrays = _native.core.solve_sums(self._for_core(), sums, True, threads)
        return replace(self, coef=coef), cost, Posterior(**arrays)
