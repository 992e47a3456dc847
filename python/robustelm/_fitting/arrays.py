"""Decides whether rows that are at hand are fitted in memory or by passes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustelm._fitting.chunks import Source
from robustelm._fitting.faults import fit_around_faults
from robustelm._fitting.in_memory import fit_in_memory
from robustelm._fitting.memory import Needs
from robustelm._fitting.passes import FEWEST_SAMPLE_ROWS, Passed, fit_by_passes
from robustelm._fitting.rows import Sample
from robustelm._fitting.verified import verified_of
from robustelm._input.data import Data
from robustelm._model.conclusion import Conclusion, OutOfFold, Tally
from robustelm._model.forecast import forecast_of
from robustelm._model.model import Model
from robustelm._settings.options import Options
from robustelm._support.memory import SURELY_AVAILABLE, available_memory, in_units
from robustelm._support.randomness import generator
from robustelm._types import Array

_MEMMAP_BYTES = 256e6
_CHUNK_VALUES = 2**21
_LEAST_VERIFIED = 32


def _budget(needed: float, options: Options, on_disk: bool) -> float:
    if options.max_memory is not None:
        return options.max_memory
    if needed <= SURELY_AVAILABLE or not options.method._traits.by_passes:
        return np.inf
    return min(available_memory() / 2, _MEMMAP_BYTES if on_disk else np.inf)


def _judged(chunk: Data, last: Passed, threads: int) -> tuple[Array, ...]:
    """Return raw rows' residuals, the method's weights, which are flagged, and the causes."""
    rows, errors = last.encode(chunk, threads), last.model.solution._conclusion.errors
    residuals, factors, forecast = last.estimate.weigh(rows, threads)
    means = rows.y - residuals if forecast is None else forecast.means
    expected = forecast_of(errors, rows.for_core()[0], means, np.zeros(rows.rows), threads)
    *_, probability, causes = expected.judge(rows.y, 0.5)
    flagged = factors == 0 if last.estimate.method._traits.drops_rows else probability > 0.5
    return residuals, factors, flagged, causes.astype(np.uint8)


def slices_of(data: Data) -> Iterator[Data]:
    """Yield the rows in parts that take little memory to encode."""
    step = max(1_024, _CHUNK_VALUES // max(data.X.shape[1], 32))
    return (data.take(slice(start, start + step)) for start in range(0, data.rows, step))


def sample_of_slices(source: Source, data: Data) -> Sample:
    """Sample these rows from their source. Verified rows are evidence, so a few are always in."""
    sample, verified = source.sample(), verified_of(data)
    if verified is None:
        return sample
    places = np.flatnonzero(data.present)
    others = np.setdiff1d(np.flatnonzero(verified[places]), sample.numbers)
    wanted = _LEAST_VERIFIED - np.count_nonzero(verified[places[sample.numbers]])
    added = generator(source.options.seed).permutation(others)[: max(wanted, 0)]
    keys = np.full(len(added), -np.inf)
    more = replace(sample, data=data.take(places[added]), keys=keys, numbers=added, rows_seen=0)
    return Sample.merge(sample, more)


def _fit_by_passes(data: Data, options: Options, progress: bool) -> Model:
    """Fit in slices, and read them once more for the solution's per-row fields."""
    source = Source(lambda: slices_of(data), options, progress, labelled=False)
    last = fit_by_passes(sample_of_slices(source, data), source.sums, options)
    model, pilot, numbers = last.model, last.pilot, last.sampled
    errors, parts = model.solution._conclusion.errors, []
    source.read("judging", lambda chunk: parts.append(_judged(chunk, last, options.threads)))
    residuals, weights, outliers, causes = map(np.concatenate, zip(*parts, strict=True))
    present = data.present
    # The cells have seen the sampled rows, but the pilot judged them unseen.
    if isinstance(pending := pilot.solution._pending, OutOfFold):
        sampled, judged = np.flatnonzero(present)[numbers], pending.verdicts(0.5, options.threads)
        weights[sampled], outliers[sampled] = 1 - judged.probability, judged.flagged
        causes[sampled] = judged.cause
    if (verified := verified_of(data)) is not None:
        outliers &= ~verified
    outliers &= present
    solution = replace(
        model.solution,
        residuals=residuals[:, 0] if data.flat else residuals,
        weights=weights * present,
        _pending=Conclusion(errors, outliers, Tally.of(int(present.sum()), causes[outliers])),
    )
    return replace(model, solution=solution)


def needs_passes(data: Data, options: Options, on_disk: bool) -> bool:
    """Return whether the rows outgrow their memory. X isn't read, so a memmap stays on disk."""
    if data.rows <= FEWEST_SAMPLE_ROWS and options.max_memory is None:
        return False
    needs = Needs.of_rows(options.for_inputs(data.X).for_core(), data.rows, data)
    needed = needs.total(data.rows)
    # Passes save nothing where the rows aren't what takes the memory.
    if data.rows <= needs.features or needed <= _budget(needed, options, on_disk):
        return False
    if not options.method._traits.by_passes:
        raise MemoryError(
            f"{options.method._name} needs all {data.rows:,} rows in memory, about "
            f"{in_units(needed)}, but max_memory is {options.max_memory:,}"
        )
    return True


def fit_rows(data: Data, options: Options, on_disk: bool = False, progress: bool = False) -> Model:
    """Carry out `fit`."""
    return fit_around_faults(
        data, options, lambda rest: fit_as_given(rest, options, on_disk, progress)
    )


def fit_as_given(data: Data, options: Options, on_disk: bool, progress: bool) -> Model:
    """Fit the rows with no search for faults."""
    options = options.for_inputs(data.require_rows().X)
    way = _fit_by_passes if needs_passes(data, options, on_disk) else fit_in_memory
    return way(data, options, progress)
