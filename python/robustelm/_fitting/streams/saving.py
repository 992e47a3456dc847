"""A stream's state as plain values, which is what it is pickled as."""

from __future__ import annotations

from collections import UserString
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from robustelm._fitting.estimate import Estimate
from robustelm._fitting.residuals import Residuals
from robustelm._fitting.rows import Sample
from robustelm._fitting.streams.contest import Contest
from robustelm._fitting.streams.intake import Intake
from robustelm._fitting.streams.learner import Learner
from robustelm._fitting.streams.plan import Plan
from robustelm._fitting.streams.regions import Condition, Region
from robustelm._fitting.streams.tracker import Tracker
from robustelm._fitting.streams.trail import Trail
from robustelm._fitting.streams.watch import Log, Spell, Symptoms
from robustelm._input.arrays import is_sparse, text_names
from robustelm._input.data import Data
from robustelm._input.frame import Frame
from robustelm._input.levels import levels_from, levels_state
from robustelm._support.state import Reader, State
from robustelm._types import Array, Table

Part = TypeVar("Part")

# The fields that are plain values already, under the names that they have in the state.
_TRACKER = ("sums", "remembered", "uncalibrated", "in_burst")
_SAMPLE = ("keys", "numbers", "capacity", "rows_seen", "mean_weight", "has_gaps")
_CONTEST = ("rows_left", "outvoted", "wins_ties", "sizes")
_LEARNER = ("rows", "inherited", "unsampled", "challenged_at", "tuned_at", "tunings")
_SCHEDULE = ("due_at", "patience")
_INTAKE = ("held_rows", "hides_gaps", "complaint", "earlier_rows", "weight_divisor")
_PLAIN = (np.ndarray, bool, int, float, str, type(None))


def _fields(thing: object, names: tuple[str, ...]) -> State:
    return {name: getattr(thing, name) for name in names}


def _read_fields(reader: Reader, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: reader.field(name, *_PLAIN) for name in names}


def _maybe(thing: Part | None, state_of: Callable[[Part], State]) -> State | None:
    return None if thing is None else state_of(thing)


def _read_maybe(reader: Reader, name: str, read: Callable[[Reader], Part]) -> Part | None:
    return read(reader.part(name)) if reader.has(name) else None


def _inputs_state(X: Table) -> State:
    if isinstance(X, Frame):
        return {"values": X.values, "kinds": X.kinds, "columns": list(map(levels_state, X.levels))}
    if is_sparse(X):
        return {"values": X.data, "ids": X.indices, "starts": X.indptr, "shape": X.shape}
    return {"values": np.asarray(X)}


def _read_inputs(reader: Reader) -> Table:
    values: Array = reader.field("values", np.ndarray)
    if reader.has("kinds"):
        if reader.has("levels"):  # format 2
            levels = tuple(map(tuple, reader.items("levels", list)))
        else:
            levels = tuple(map(levels_from, reader.parts("columns")))
        return Frame(values, tuple(reader.items("kinds", str)), levels)
    if reader.has("ids"):
        from scipy.sparse import csr_matrix

        arrays = values, reader.field("ids", np.ndarray), reader.field("starts", np.ndarray)
        return csr_matrix(arrays, shape=tuple(reader.items("shape", int)))
    return values


def _rows_state(data: Data) -> State:
    return {
        "X": _inputs_state(data.X),
        **_fields(data, ("y", "weights", "flat")),
        "names": None if data.names is None else list(map(str, data.names)),
        "has_text_names": text_names(data.names) is not None,
    }


def _read_rows(reader: Reader) -> Data:
    # Labels of other types are compared as text, but a model doesn't report them as names.
    label = str if reader.field("has_text_names", bool) else UserString
    names = tuple(map(label, reader.items("names", str))) if reader.has("names") else None
    fields = _read_fields(reader, ("y", "weights", "flat"))
    return Data(_read_inputs(reader.part("X")), names=names, **fields)


def _tracker_state(tracker: Tracker) -> State:
    return {
        "estimate": tracker.estimate.state(),
        "recent": [part.state() for part in tracker.recent],
        **_fields(tracker, _TRACKER),
    }


def _read_tracker(reader: Reader) -> Tracker:
    estimate = Estimate.from_state(reader.part("estimate"))
    recent = tuple(Residuals.from_state(part, estimate.dtype) for part in reader.parts("recent"))
    return Tracker(estimate, recent=recent, **_read_fields(reader, _TRACKER))


def _spell_state(spell: Spell) -> State:
    return {
        "conditions": [
            {"column": column, "range": np.array([low, high]), "level": level}
            for column, low, high, level in spell.region.conditions
        ],
        **_fields(spell, ("since", "contested")),
    }


def _read_condition(reader: Reader) -> Condition:
    low, high = reader.field("range", np.ndarray).tolist()
    return Condition(reader.field("column", int), low, high, reader.field("level", str, type(None)))


def _read_spell(reader: Reader) -> Spell:
    region = Region(tuple(map(_read_condition, reader.parts("conditions"))))
    return Spell(region, **_read_fields(reader, ("since", "contested")))


def _sample_state(sample: Sample) -> State:
    return {"rows": _rows_state(sample.data), **_fields(sample, _SAMPLE)}


def _read_sample(reader: Reader) -> Sample:
    return Sample(_read_rows(reader.part("rows")), **_read_fields(reader, _SAMPLE))


def _contest_state(contest: Contest) -> State:
    return {"challenger": _tracker_state(contest.challenger), **_fields(contest, _CONTEST)}


def _read_contest(reader: Reader) -> Contest:
    return Contest(_read_tracker(reader.part("challenger")), **_read_fields(reader, _CONTEST))


def _log_state(log: Log) -> State:
    return {"rows": _rows_state(log.rows), **_fields(log, ("residuals", "rejected"))}


def _read_log(reader: Reader) -> Log:
    return Log(_read_rows(reader.part("rows")), **_read_fields(reader, ("residuals", "rejected")))


def _learner_state(learner: Learner) -> State:
    return {
        "champion": _tracker_state(learner.champion),
        "sample": _maybe(learner.sample, _sample_state),
        "log": list(map(_log_state, learner.log)),
        "spell": _maybe(learner.spell, _spell_state),
        "symptoms": None if learner.symptoms is None else np.array(learner.symptoms),
        "contest": _maybe(learner.contest, _contest_state),
        "trail": _maybe(learner.trail, Trail._asdict),
        "welcomes": learner.welcomes,
        **_fields(learner, _LEARNER + _SCHEDULE),
    }


def _read_learner(reader: Reader, plan: Plan) -> Learner:
    symptoms = reader.field("symptoms", np.ndarray, type(None))
    return Learner(
        plan,
        _read_tracker(reader.part("champion")),
        sample=_read_maybe(reader, "sample", _read_sample),
        log=tuple(map(_read_log, reader.parts("log"))),
        spell=_read_maybe(reader, "spell", _read_spell),
        symptoms=None if symptoms is None else Symptoms(*symptoms.tolist()),
        contest=_read_maybe(reader, "contest", _read_contest),
        trail=_read_maybe(reader, "trail", lambda part: Trail(**_read_fields(part, Trail._fields))),
        welcomes=reader.field("welcomes", int) if reader.has("welcomes") else 0,
        **_read_fields(reader, _LEARNER + _SCHEDULE),
    )


def intake_state(intake: Intake) -> State:
    """Return the state of a stream whose plain rows are gathered."""
    return {
        "plan": intake.plan.state(),
        "examples": _maybe(intake.examples, _rows_state),
        "learner": _maybe(intake.learner, _learner_state),
        "held": [_rows_state(Data.join(intake.held))] if intake.held else [],
        **_fields(intake, _INTAKE),
    }


def read_intake(reader: Reader) -> Intake:
    """Rebuild a stream's state."""
    plan = Plan.from_state(reader.part("plan"))
    return Intake(
        plan,
        _read_maybe(reader, "examples", _read_rows),
        _read_maybe(reader, "learner", lambda part: _read_learner(part, plan)),
        tuple(map(_read_rows, reader.parts("held"))),
        **_read_fields(reader, _INTAKE),
    )
