"""Streams of the first release, which pickled their private attributes."""

from __future__ import annotations

from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from robustelm._fitting.estimate import Estimate
from robustelm._fitting.rows import mean_weight
from robustelm._fitting.streams.intake import Intake
from robustelm._fitting.streams.learner import Learner
from robustelm._fitting.streams.plan import Plan
from robustelm._fitting.streams.tracker import Tracker
from robustelm._fitting.streams.watch import Log
from robustelm._input.data import Data
from robustelm._input.encoded import Encoded
from robustelm._model.features import Features
from robustelm._settings.methods import Method


class Attributes(SimpleNamespace):
    """Stands in for an estimate or a tracker."""


class Tracking(NamedTuple):
    """Stands in for the tracker's settings, which the stream has too."""

    intercept: bool
    forget: float
    window: int
    threads: int


def _with_defaults(method: Method) -> Method:
    """Give Auto its settings. It had none, so pickle restores it without calling anything."""
    return type(method)(**method.get_params())


def _learner(old: Attributes, rows: int, plan: Plan) -> Learner:
    fields, unit = vars(old.estimate).copy(), 1.0
    if old.recent and plan.options.method._is_automatic():
        unit = mean_weight(Data.join_targets([data for data, _ in old.recent])[1])
    fields["method"] = _with_defaults(fields["method"])
    features = Features.of_numbers(fields.pop("network"), fields.pop("names"))
    estimate = Estimate(features=features, weight_unit=unit, errors=fields.pop("noise"), **fields)
    recent = tuple(
        estimate.residuals_of(Encoded.as_they_are(data), values) for data, values in old.recent
    )
    champion = Tracker(
        estimate, old.sums / unit, old.remembered, recent, old.uncalibrated, bool(old.suspects)
    )
    # The latest rows were kept, and start the sample. The others are known only by their sums.
    blocks = (*old.recent, *old.suspects)
    log = tuple(
        Log.of(data, estimate.weigh(Encoded.as_they_are(data), plan.options.threads))._replace(
            residuals=residuals
        )
        for data, residuals in blocks
    )
    kept = sum(data.rows for data, _ in blocks)
    return Learner(plan, champion, rows, log=log, unsampled=kept, due_at=rows + old.remembered)


def migrated_intake(old: dict[str, Any]) -> Intake:
    """Return the state of such a stream."""
    first, options = old["_first"], old["_options"]
    options = options._replace(method=_with_defaults(options.method))
    options = options if first is None else options._replace(missing="refuse")
    plan, held = Plan.of(options, old["_forget"], old["_warmup"]), list(old["_held"])
    if old["_plain_rows"]:
        layout = [
            (name, array.dtype, array.shape[1:]) for name, array in zip("Xy", first, strict=False)
        ]
        rows = np.frombuffer(old["_plain_rows"], layout)
        held.append(first._replace(X=rows["X"].copy(), y=rows["y"].copy(), weights=None))
    held = [rows._replace(flat=first.flat, names=first.names) for rows in held]
    intake = Intake(plan, first, None, tuple(held), old["_held_rows"])
    learned = old["_rows"] - old["_held_rows"]
    if old["_tracker"] is None:  # in a warm-up: its first, or that after a change
        return replace(intake, earlier_rows=learned)
    return replace(intake, learner=_learner(old["_tracker"], learned, plan))
