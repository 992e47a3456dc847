"""One tuned layer and the sums behind its coefficients, and what a block of rows does to them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robustelm._fitting.estimate import Estimate
from robustelm._fitting.in_memory import Task
from robustelm._fitting.residuals import Residuals, Weighed
from robustelm._fitting.rows import mean_weight
from robustelm._fitting.streams.plan import Plan
from robustelm._input.data import Data
from robustelm._input.encoded import Encoded
from robustelm._model.model import Model
from robustelm._types import Array

# A block is an eighth of what the stream remembers, so the fit is never much out of date.
_FEWEST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 32, 1_024
# A block is a burst if more of it is far from the fit than 40 % of outliers could explain.
_FAR, _BURST_SHARE = 2.5, 0.7
# A row is rejected if the method gives it less than this factor.
_LEAST_FACTOR = 0.25
# SuBER with keep=1 drops nothing, but clean first rows don't promise clean later ones.
_MOST_CHOSEN_KEEP = 0.999


@dataclass(frozen=True, eq=False)
class Tracker:
    """Immutable, so that a failed update can't leave it half changed."""

    estimate: Estimate
    sums: Array
    remembered: float  # the rows in the sums, as decayed
    recent: tuple[Residuals, ...] = ()  # of the latest blocks in the sums
    uncalibrated: int = 0  # rows since the noise was last measured
    in_burst: bool = False  # the last block was kept out of the sums

    @classmethod
    def tuned(
        cls, rows: Data, decays: Array | None, plan: Plan, quiet: bool, routine: bool = False
    ) -> tuple[Tracker, Weighed]:
        """Tune on raw rows as `fit` would, and start the sums with them."""
        options = plan.options
        task = Task.of(rows, plan.tuning(routine), quiet)
        estimate = Estimate.of(
            task.fit(sampled=True, quiet=quiet), options, mean_weight(rows.weights)
        )
        # The method as it was asked for, with the tuning's values in place of "auto".
        chosen = estimate.method.get_params()
        if "keep" in chosen:
            chosen["keep"] = min(chosen["keep"], _MOST_CHOSEN_KEEP)
        chosen.update(options.method._given())
        estimate = replace(estimate, method=options.method._with_choices(chosen))
        recent: tuple[Residuals, ...] = ()
        if estimate.auto_errors is None:  # Auto's were learned out of fold, which is better
            recent = (estimate.residuals(task.seen, options.threads),)
            estimate = estimate.summarised(*recent)
        sums, weighed = estimate.accumulate(task.seen, options.threads, decays)
        remembered = rows.rows if decays is None else float(decays.sum())
        return cls(estimate, sums, remembered, recent), weighed

    @classmethod
    def resuming(cls, model: Model, weight: float, plan: Plan) -> Tracker:
        """Start from a model whose rows, of that mean weight, are gone."""
        estimate, residuals = Estimate.of(model, plan.options, weight), model.solution.residuals
        remembered = plan.window
        if residuals is not None:
            remembered, residuals = len(residuals), residuals.reshape(len(residuals), -1)
            estimate = estimate.summarised(Residuals(residuals, residuals, None, model.dtype))
        else:
            estimate = replace(estimate, cut=_FAR * estimate.deviation)
        return cls(estimate, estimate.sums_behind(model), remembered)

    @property
    def block_rows(self) -> int:
        """The size of the next block. It never depends on how the caller cuts the rows."""
        return min(max(int(self.remembered) // 8, _FEWEST_BLOCK_ROWS), _MOST_BLOCK_ROWS)

    def encoded(self, rows: Data, plan: Plan) -> Encoded:
        """Check and encode raw rows."""
        return self.estimate.features.encoding.encode(rows, plan.options.threads)

    def added(self, raw: Data, plan: Plan) -> tuple[Tracker, Weighed]:
        """Weigh raw rows against the estimate, and add them to the sums unless they are a burst."""
        estimate, rows = self.estimate, self.encoded(raw, plan)
        sums, weighed = estimate.accumulate(rows, plan.options.threads, plan.decays(rows.rows))
        if plan.forget < 1 and estimate.method._traits.robust:
            far = sizes_of(weighed.residuals) > _FAR * estimate.deviation
            if np.count_nonzero(far) > _BURST_SHARE * len(far):  # it costs no memory either
                return replace(self, in_burst=True), weighed._replace(
                    factors=weighed.factors * ~far
                )
        decay = plan.forget**rows.rows
        sums += self.sums if decay == 1 else decay * self.sums
        recent = (*self.recent, estimate.residuals_of(rows, weighed.residuals, weighed.forecast))
        while sum(len(part.y) for part in recent[1:]) >= plan.window:
            recent = recent[1:]
        remembered = decay * self.remembered + plan.mass(rows.rows)
        return Tracker(estimate, sums, remembered, recent, self.uncalibrated + rows.rows), weighed

    def solved(self, plan: Plan) -> Tracker:
        """Bring the coefficients up to date with the sums, and now and then the noise too."""
        if self.in_burst:
            return self
        estimate = self.estimate.solved(self.sums, plan.options.threads)[0]
        # The longer the memory, the less the latest rows can change.
        if self.uncalibrated < min(max(plan.window // 2, self.remembered // 4), 4 * plan.window):
            return replace(self, estimate=estimate)
        return replace(
            self, estimate=estimate.calibrated(Residuals.join(self.recent)), uncalibrated=0
        )

    def model(self, plan: Plan) -> Model:
        """Return the model that solves the sums."""
        residuals = Residuals.join(self.recent) if self.estimate.errors is None else None
        return self.estimate.model(self.sums, residuals, plan.options.threads)


def sizes_of(residuals: Array) -> Array:
    """Return the norm of each row's residuals, without overflow."""
    return np.asarray(np.hypot.reduce(np.abs(residuals), axis=1))


def rejected(weighed: Weighed) -> Array:
    """Return which rows the method gave little or no weight."""
    return weighed.factors < _LEAST_FACTOR
