"""The fit by passes: tune on a sample, then reweight and solve over all the rows until settled."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from robustelm._fitting.diagnosis import warn_unconverged
from robustelm._fitting.estimate import Estimate
from robustelm._fitting.in_memory import Task
from robustelm._fitting.memory import Needs
from robustelm._fitting.residuals import Residuals
from robustelm._fitting.rows import Sample, mean_weight, weight_divisor
from robustelm._input.data import Data
from robustelm._input.encoded import Encoded
from robustelm._input.learning import Replay
from robustelm._model.model import Model
from robustelm._settings.options import Options
from robustelm._types import Array

# A pass that moves the fit by less than this share of the noise is the last. What is still to come
# would change the test error by about the square of it.
SETTLED = 0.02
MOST_AUTO_PASSES = 30
# Fewer rows tune badly, whatever max_memory says. More gain nothing that the passes don't, unless
# there are cells, which see no other rows.
FEWEST_SAMPLE_ROWS, _MOST_SAMPLE_ROWS = 4_096, 32_768
_SAMPLE_BYTES, _CELL_SAMPLE_BYTES = 128e6, 256e6
_SUMS_HELD = 5  # the total, a chunk's, the last pass's, and their copies in the core
# Auto's errors are learned again, once the passes have made them smaller, on this many other rows.
_UNSEEN_ROWS = 4_096


def sample_chunk(
    data: Data, random: np.random.Generator, options: Options, first: int = 0
) -> Sample:
    """Sample a chunk of positive weights, once it is clear that there is room for the passes."""
    needs = Needs.of_rows(options.for_inputs(data.X).for_core(), _MOST_SAMPLE_ROWS, data)
    needs.require_sums(_SUMS_HELD, "fitting by passes")
    if options.has_cells(data.y.shape[1]):
        room, most = options.max_memory or _CELL_SAMPLE_BYTES, 2.0**53
    else:
        room, most = min(options.max_memory or np.inf, _SAMPLE_BYTES), _MOST_SAMPLE_ROWS
    rows = max((room - needs.fixed) / needs.per_row, FEWEST_SAMPLE_ROWS, 4 * needs.features)
    unseen = _UNSEEN_ROWS if options.method._traits.self_tuning and not options.classes else 0
    return Sample.of(data, random, int(min(rows, most)) + unseen, first)


class Summing(Protocol):
    """An estimate of amounts or of labels."""

    def sums(self, rows: Encoded, threads: int) -> Array:
        """Return the sums of encoded rows of positive weight."""


class Pass(NamedTuple):
    """All that is needed to read a chunk of raw rows, here or on a worker."""

    encode: Replay
    estimate: Summing
    threads: int
    weight_divisor: float = 1.0

    def sums(self, data: Data) -> Array | float:
        """Return the sums of rows whose weights are positive."""
        if not data.rows:
            return 0.0
        rows = self.encode(data.with_weights_over(self.weight_divisor), self.threads)
        return self.estimate.sums(rows, self.threads)


class Passed(NamedTuple):
    """What the passes came to."""

    model: Model
    encode: Replay
    estimate: Estimate  # with the model's coefficients
    pilot: Model
    sampled: Array  # the numbers of the pilot's rows


def _tuning_task(sample: Sample, options: Options) -> Task:
    data = sample.data
    # A given C is meant for all the rows, so each sampled row counts for those that it stands for.
    # A chosen C is a belief about the coefficients, which more rows don't change.
    if sample.rows_seen > data.rows and options.method._has_given_ridge:
        weights = data.weights_or_ones
        factor = sample.rows_seen / data.rows * (sample.mean_weight / mean_weight(weights))
        data = data._replace(weights=weights * factor)
    return Task.of(data, options._replace(missing="allow") if sample.has_gaps else options)


def _without_rows(model: Model) -> Model:
    conclusion = model.solution._conclusion._replace(outliers=None)
    solution = replace(model.solution, residuals=None, weights=None, _pending=conclusion)
    return replace(model, solution=solution)


def _has_settled(before: Residuals, after: Residuals, estimate: Estimate) -> bool:
    # Bounded, so that a few rows with wild inputs don't keep the passes going.
    moved = np.minimum(np.abs(after.values - before.values) / estimate.deviation, 1)
    return bool(np.mean(moved**2) <= SETTLED**2)


def _recalibrated(estimate: Estimate, rows: Encoded, threads: int) -> Estimate:
    values, _, forecast = estimate.weigh(rows, threads)
    return estimate.calibrated(estimate.residuals_of(rows, values, forecast))


def fit_by_passes(sample: Sample, sums_of: Callable[[Pass], Array], options: Options) -> Passed:
    """Fit the rows that `sample` was drawn from, and that `sums_of` makes one pass over."""
    threads, method = options.threads, options.method
    divisor = weight_divisor(sample.require_rows().mean_weight, method)
    sample = replace(
        sample,
        data=sample.data.with_weights_over(divisor),
        mean_weight=sample.mean_weight / divisor,
    )
    unseen = None
    if method._traits.self_tuning and sample.rows_seen > sample.data.rows:
        unseen, sample = (
            sample.data.take(slice(-_UNSEEN_ROWS, None)),
            sample.take(slice(-_UNSEEN_ROWS)),
        )
    task = _tuning_task(sample, options)
    pilot, encode = task.fit(sampled=True), task.learned.replay(sample.data)
    rows = task.seen._replace(weights=sample.data.weights)
    estimate = Estimate.of(pilot, options, sample.mean_weight)
    if method._traits.self_tuning and unseen is None:  # no row has more to say
        return Passed(_without_rows(pilot), encode, estimate, pilot, sample.numbers)

    residuals = estimate.residuals(rows, threads)
    estimate = estimate.summarised(residuals)
    history: list[float] = []
    while True:
        sums = sums_of(Pass(encode, estimate, threads, divisor))
        following, objective = estimate.solved(sums, threads)
        before, residuals = residuals, following.residuals(rows, threads)
        settled = not method._traits.robust or (
            not method._runs_every_step and _has_settled(before, residuals, estimate)
        )
        if settled or len(history) + 1 == (method._max_steps or MOST_AUTO_PASSES):
            break
        history.append(objective)
        estimate = following.summarised(residuals)

    if not settled:
        warn_unconverged(method)
    following, evidence = following.summarised(residuals), residuals if unseen is None else None
    # The fit has seen these rows' groups and neighbours, so only the pilot speaks for new ones.
    if unseen is not None and not task.options.blocked:
        following = _recalibrated(following, encode(unseen, threads), threads)
        estimate = replace(estimate, errors=following.errors)
    steps = history if method._traits.robust else None
    model = estimate.model(sums, evidence, threads, steps, settled)
    return Passed(model, encode, following, pilot, sample.numbers)
