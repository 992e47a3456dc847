"""Judging the rows that a model is fitted on, each by a fit that hasn't seen it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robustelm._fitting.arrays import fit_as_given, needs_passes, slices_of
from robustelm._fitting.classify import fit_labels
from robustelm._fitting.faults import judge_around_faults
from robustelm._fitting.in_memory import fit_in_memory
from robustelm._fitting.verified import verified_of
from robustelm._input.data import Data
from robustelm._input.labels import Labels
from robustelm._input.training import Training
from robustelm._model.conclusion import OutOfFold
from robustelm._model.labels import Doubts
from robustelm._model.model import Model
from robustelm._model.verdicts import Verdicts
from robustelm._settings.options import Options
from robustelm._types import Array

_REFITS = 4


def _as_new(model: Model, data: Data, options: Options, coverage: float) -> Verdicts:
    inputs = model._features.encoding.apply(data.X, options.threads)
    return model._forecast(data.X, inputs, options.threads).judge(data.y, coverage)


def _out_of_fold(data: Data, options: Options, coverage: float, progress: bool) -> Verdicts:
    """Return what one fit with cells made of each row without seeing it."""
    model = fit_in_memory(data, options, progress)
    pending = model.solution._pending
    assert isinstance(pending, OutOfFold)
    judged = pending.verdicts(coverage, options.threads)
    if pending.present is None:
        return judged
    places = np.flatnonzero(pending.present), np.flatnonzero(~pending.present)
    return Verdicts.joined(
        [judged, _as_new(model, data.take(places[1]), options, coverage)], places
    )


def refits(
    data: Data, options: Options, on_disk: bool = False, progress: bool = False
) -> Iterator[tuple[Array, Model]]:
    """Yield the mask of each part of the rows, and a fit to the others. A fold is in one part."""
    parts = Training(data, 0, options.threads).folds % _REFITS
    if len(np.unique(parts[data.present])) < 2:
        raise ValueError("at least two different rows are needed, to judge each by the others")
    by_passes = needs_passes(data, options, on_disk)
    for part in np.unique(parts):
        held_out = parts == part
        if by_passes:  # taking the other rows would read them into memory
            others = data._replace(weights=data.weights_or_ones * ~held_out)
        else:
            others = data.take(np.flatnonzero(~held_out))
        yield held_out, fit_as_given(others, options, on_disk, progress)


def _by_refitting(
    data: Data, options: Options, coverage: float, on_disk: bool, progress: bool
) -> Verdicts:
    places, verdicts = [], []
    for held_out, model in refits(data, options, on_disk, progress):
        start = 0
        for chunk in slices_of(data):
            rows = np.flatnonzero(held_out[start : start + chunk.rows])
            if rows.size:
                places.append(start + rows)
                verdicts.append(_as_new(model, chunk.take(rows), options, coverage))
            start += chunk.rows
    return Verdicts.joined(verdicts, places)


def judge_rows(
    data: Data, options: Options, coverage: float, on_disk: bool = False, progress: bool = False
) -> Verdicts:
    """Carry out `review` for amounts."""
    if data.require_legal(options.missing).has_gaps():
        options = options._replace(missing="allow")  # the only gap may be in a row that is left out

    def judge(rest: Data) -> Verdicts:
        if options.has_cells(rest.y.shape[1]) and not needs_passes(rest, options, on_disk):
            return _out_of_fold(rest, options, coverage, progress)
        return _by_refitting(rest, options, coverage, on_disk, progress)

    judged = judge_around_faults(data, options, judge)
    if (verified := verified_of(data)) is None:
        return judged
    return judged._replace(probability=np.where(verified, 0.0, judged.probability))


def doubt_labels(
    data: Data, labels: Labels, options: Options, on_disk: bool = False, progress: bool = False
) -> Doubts:
    """Carry out `review` for labels."""
    if data.structure is not None and data.structure.is_blocked:
        options = options._replace(max_memory=np.inf)  # passes would see every group
    solution = fit_labels(data, labels, options, on_disk, progress).classifier.solution
    assert solution.probabilities is not None
    doubts = Doubts.of(solution.probabilities, labels.codes, solution.confusion, verified_of(data))
    return doubts.with_faults(solution.faults)
