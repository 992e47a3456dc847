"""Decides whether labelled rows that are at hand are fitted in memory or by passes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from robustelm._fitting.arrays import needs_passes, sample_of_slices, slices_of
from robustelm._fitting.chunks import Source
from robustelm._fitting.classify_in_memory import Classified, classify_in_memory
from robustelm._fitting.faults import careless_groups
from robustelm._fitting.in_memory import Task
from robustelm._fitting.label_passes import classify_by_passes
from robustelm._fitting.memory import Needs
from robustelm._fitting.progress import share_bar
from robustelm._fitting.verified import verified_of
from robustelm._input.data import Data
from robustelm._input.labels import Labels
from robustelm._model.classifier import Classifier
from robustelm._model.labels import LabelSolution
from robustelm._settings.options import Options
from robustelm._support.memory import require_memory
from robustelm._support.text import excerpt
from robustelm._types import Array

_ADVICE = "use fewer rows, classes or nodes"


def for_labels(options: Options, classes: Array, counted: Array) -> Options:
    """Return the options of a classifier, whose rows of positive weight have `counted` codes."""
    if not options.method._traits.self_tuning or options.method._given().get("family"):
        raise ValueError(
            f"labels are fitted by Auto() or Auto(effort=...); got {excerpt(options.method)}"
        )
    if counted.min() == counted.max():
        among = "" if len(classes) == 1 else " among the rows of positive weight"
        only = excerpt(classes.tolist()[counted[0]])
        raise ValueError(f"y has only one class{among}, {only}; at least two are needed")
    return options._replace(classes=len(classes))


def _by_passes(data: Data, labels: Labels, options: Options, progress: bool) -> Classified:
    """Fit in slices, and read them once more for the solution's per-row fields."""
    source = Source(lambda: slices_of(data), options, progress, labelled=False)
    sample = sample_of_slices(source, data)
    fit, judging = classify_by_passes(sample, labels.classes, source.sums, options)
    parts: list[Array] = []
    source.read("judging", lambda chunk: parts.append(judging.probabilities(chunk)))
    probabilities, present, pilot = np.concatenate(parts), data.present, fit.classifier.solution
    # The cells have seen the sampled rows, but the pilot judged them unseen.
    probabilities[np.flatnonzero(present)[sample.numbers]] = pilot.probabilities
    solution = LabelSolution._of(
        pilot.confusion, pilot.objective, probabilities, labels.codes, present, verified_of(data)
    )
    return fit._replace(classifier=replace(fit.classifier, solution=solution))


def _as_given(
    data: Data, labels: Labels, options: Options, on_disk: bool, progress: bool
) -> Classified:
    task = f"classifying {data.rows:,} rows into {options.classes:,} classes"
    if needs_passes(data, options, on_disk):
        require_memory(32.0 * data.rows * options.classes, task, _ADVICE)  # the probabilities
        return _by_passes(data, labels, options, progress)
    require_memory(
        Needs.of_rows(options.for_core(), data.rows, data).total(data.rows), task, _ADVICE
    )
    with share_bar(progress, "classify") as report:
        return classify_in_memory(
            data, labels.classes, Task.of(data, options._replace(progress=report))
        )


def fit_labels(
    data: Data, labels: Labels, options: Options, on_disk: bool = False, progress: bool = False
) -> Classified:
    """Carry out `classify`, on rows whose target is the labels' codes."""
    options = options.for_inputs(data.require_rows().X)
    options = for_labels(options, labels.classes, labels.codes[data.present])

    def roughly(sample: Data, rough: Options) -> Classifier:
        task = Task.of(sample, rough._replace(classes=options.classes), quiet=True)
        return classify_in_memory(sample, labels.classes, task).classifier

    rest, faults = careless_groups(data, options, roughly)
    fit = _as_given(rest, labels, options, on_disk, progress)
    solution = fit.classifier.solution._with_faults(faults)
    return fit._replace(classifier=replace(fit.classifier, solution=solution))
