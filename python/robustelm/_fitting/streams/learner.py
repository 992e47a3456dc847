"""A tuned stream between blocks: the champion that predicts, and all that may replace it.

It keeps a sample of raw rows, rejected ones included, weighted by their age. From time to time a
challenger is tuned on that, and takes over if it predicts later rows better. So the old rows and
the new ones vote, and a change wins once its rows outweigh those that contradict it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robustelm._fitting.rows import Sample
from robustelm._fitting.streams.contest import Contest
from robustelm._fitting.streams.newcomers import newcomers
from robustelm._fitting.streams.plan import Plan
from robustelm._fitting.streams.tracker import Tracker
from robustelm._fitting.streams.trail import Trail
from robustelm._fitting.streams.watch import Log, Spell, Symptoms
from robustelm._input.data import Data
from robustelm._input.frame import Frame
from robustelm._model.model import Model
from robustelm._support.randomness import generator
from robustelm._types import Array

_FEWEST_TUNING_ROWS = 64
_SHORTEST_LOOK, _LONGEST_LOOK, _LONGEST_CONTEST = 128, 2_048, 4_096
# The wait for the next challenger, in memories, grows by a factor after each that loses: by the
# second if the sample has stopped growing and the champion's residuals show no pattern.
_BACKOFF, _CALM_BACKOFF = 3, 16
# In samples. With a short memory, this is what bounds the time spent on tuning.
_LONGEST_WAIT = 16
# A challenger knows nothing of an inherited model's rows, so new ones must outweigh those.
_NEW_PER_INHERITED = 4
# With a shorter half-life, the usual challengers learn a new level soon enough.
_SLOW_HALF_LIFE = 512


@dataclass(frozen=True, eq=False)
class Learner:
    """Immutable. Rows are numbered from 0, in the order of their arrival."""

    plan: Plan
    champion: Tracker
    rows: int = 0  # learned so far
    inherited: float = 0  # rows before those, of which there is no sample
    sample: Sample | None = None
    log: tuple[Log, ...] = ()  # the latest rows
    unsampled: int = 0  # how many of them came after the last look
    spell: Spell | None = None
    symptoms: Symptoms | None = None  # as they were at the last tuning
    contest: Contest | None = None
    challenged_at: int = 0
    due_at: float = 0  # when the next challenger is tuned, even without symptoms
    patience: int = 1  # the memories between those two
    tuned_at: int = 0  # when the champion took over
    tunings: int = 1
    trail: Trail | None = None
    welcomes: int = 0  # challengers for new levels that have lost to this champion

    @classmethod
    def tuned(cls, rows: Data, plan: Plan, quiet: bool = False) -> Learner:
        """Start from the rows of a warm-up."""
        champion, weighed = Tracker.tuned(rows, plan.decays(rows.rows), plan, quiet)
        log = (Log.of(rows, weighed),)
        trail = Trail.of(0, rows.y, weighed.residuals)
        return cls(plan, champion, rows.rows, log=log, unsampled=rows.rows, trail=trail).crowned()

    @classmethod
    def resuming(cls, model: Model, mean_weight: float, plan: Plan) -> Learner:
        """Start from a model that was fitted with the plan's options."""
        champion = Tracker.resuming(model, mean_weight, plan)
        return cls(plan, champion, inherited=champion.remembered)

    @property
    def half_life(self) -> float:
        """The number of the latest rows that weigh as much as all the others."""
        return self.plan.half_life(self.rows + self.inherited)

    @property
    def look(self) -> int:
        """The number of the latest rows on which the champion is judged."""
        return int(min(max(self.half_life, _SHORTEST_LOOK), _LONGEST_LOOK))

    def crowned(self) -> Learner:
        """Return the learner with a champion that has just taken over."""
        due_at = self.rows + self.champion.remembered
        return replace(self, tuned_at=self.rows, challenged_at=self.rows, due_at=due_at)

    def trail_with(self, rows: Data, residuals: Array) -> Trail:
        """Return the trail after the next rows."""
        later = Trail.of(self.rows, rows.y, residuals)
        return later if self.trail is None else self.trail.followed_by(later)

    def learned(self, block: Data) -> Learner:
        """Return the learner after a whole block."""
        champion, weighed = self.champion.added(block, self.plan)
        after = replace(
            self,
            champion=champion.solved(self.plan),
            rows=self.rows + block.rows,
            log=(*self.log, Log.of(block, weighed)),
            unsampled=self.unsampled + block.rows,
            trail=self.trail_with(block, weighed.residuals),
        )
        if self.contest is not None:
            # A burst says nothing of which fit is right, until it has lasted for a change.
            counts = not champion.in_burst or self.contest.outvoted is not None
            try:
                after = after._judged(self.contest.played(block, weighed, counts, self.plan))
            except ValueError:  # rows that the champion takes may overflow another layer
                after = replace(after, contest=None)
        if after._may_welcome(block):
            after = after._welcomed()
        return after._looked() if after._wants_a_look() else after

    def _judged(self, contest: Contest) -> Learner:
        won = contest.conclusion()
        if not won:
            return replace(self, contest=contest if won is None else None)
        sample = self._sample()
        if sample is not None and contest.outvoted is not None:
            sample = sample.without(np.isin(sample.numbers, contest.outvoted))
        return Learner(
            self.plan,
            contest.challenger,
            self.rows,
            self.inherited,
            sample,
            (self._with_challengers_residuals(contest),),
            tunings=self.tunings + 1,
            trail=self.trail,
        ).crowned()

    def _with_challengers_residuals(self, contest: Contest) -> Log:
        block = self.log[-1].rows
        encoded = contest.challenger.encoded(block, self.plan)
        return Log.of(block, contest.challenger.estimate.weigh(encoded, self.plan.options.threads))

    def _sample(self) -> Sample | None:
        """Return the sample of all the rows so far."""
        if not self.plan.retunes or not self.unsampled:
            return self.sample
        rows, first = Log.join(self.log).latest(self.unsampled).rows, self.rows - self.unsampled
        random = generator(self.plan.options.seed, first)
        sample = Sample.of(rows, random, self.plan.capacity, first, self.plan.forget)
        return sample if self.sample is None else Sample.merge(self.sample, sample)

    def _may_welcome(self, block: Data) -> bool:
        rest = _SHORTEST_LOOK * 4**self.welcomes if self.welcomes else 0
        return (
            isinstance(block.X, Frame)
            and self.half_life > _SLOW_HALF_LIFE
            and self.rows - self.challenged_at >= rest
            and not (self.welcomes and self.contest)
            and self.plan.retunes
            and not self.inherited
        )

    def _welcomed(self) -> Learner:
        """Challenge the champion at once, if a new level's rows are enough to learn it from."""
        log = Log.join(self.log)
        rows = np.flatnonzero(newcomers(log, self._sample, self.tuned_at))
        if not len(rows):
            return self
        # After a long life the sample takes few new rows, so it is given all of these.
        sample = self._sample()
        assert sample is not None
        rows = rows[~np.isin(self.rows - log.rows.rows + rows, sample.numbers)]
        data = Data.join([sample.data, log.rows.take(rows)])
        decays = np.append(sample.decays(self.rows, self.plan.forget), np.ones(len(rows)))
        after = replace(self, challenged_at=self.rows, welcomes=self.welcomes + 1)
        return after._with_challenger(data, decays)

    def _wants_a_look(self) -> bool:
        usual = min(max(self.half_life, _SHORTEST_LOOK) / 2, _LONGEST_LOOK)
        return self.unsampled >= usual or (self.plan.retunes and self._has_new_change())

    def _looked(self) -> Learner:
        """Sample the latest rows, see what the champion made of them, and maybe challenge it."""
        joined = replace(self, log=(Log.join(self.log),))
        log = joined.log[0].latest(self.look)
        spell = Spell.found(log, self.rows, self.spell)
        after = replace(self, sample=joined._sample(), log=(log,), unsampled=0, spell=spell)
        return after._challenged_if_due(log) if after._may_be_challenged() else after

    def _may_be_challenged(self) -> bool:
        old = self.inherited * self.plan.forget**self.rows
        return (
            self.sample is not None
            and self.rows >= _FEWEST_TUNING_ROWS
            and (self.plan.mass(self.rows) >= _NEW_PER_INHERITED * old or self._has_changed())
        )

    def _has_changed(self) -> bool:
        """Return whether a region's rejected rows now outweigh its earlier ones."""
        lasted = 0 if self.spell is None else self.rows - self.spell.since
        return lasted >= max(self.half_life, _FEWEST_TUNING_ROWS) and (
            self.plan.forget < 1 or not self.inherited
        )

    def _has_new_change(self) -> bool:
        return self.spell is not None and not self.spell.contested and self._has_changed()

    def _challenged_if_due(self, log: Log) -> Learner:
        if self.spell is not None and self._has_new_change():
            contested = replace(self, spell=self.spell._replace(contested=True))
            return contested._challenged(Symptoms.of(log), 1)
        if self.contest is not None or (self.champion.in_burst and not self._has_changed()):
            return self
        if self.rows >= self.due_at:
            assert self.sample is not None
            symptoms = Symptoms.of(log)
            is_calm = self.sample.is_full and not symptoms.has_pattern
            patience = self.patience * (_CALM_BACKOFF if is_calm else _BACKOFF)
            return self._challenged(symptoms, min(patience, _CALM_BACKOFF**2), is_calm)
        waited = self.rows - self.challenged_at
        if self.symptoms is None:
            return replace(self, symptoms=Symptoms.of(log)) if waited >= self.look else self
        is_rested = waited >= min(self.half_life, self.plan.capacity)
        if is_rested and (symptoms := Symptoms.of(log)).differ_from(self.symptoms):
            return self._challenged(symptoms, 1)
        return self

    def _challenged(self, symptoms: Symptoms, patience: int, routine: bool = False) -> Learner:
        """Tune a challenger. If it loses, the next is due after `patience` memories."""
        assert self.sample is not None
        memory = self.champion.remembered
        wait = min(patience * memory, max(_BACKOFF * memory, _LONGEST_WAIT * self.plan.capacity))
        after = replace(
            self,
            challenged_at=self.rows,
            due_at=self.rows + wait,
            patience=patience,
            symptoms=symptoms,
        )
        sample, decays = self.sample, self.sample.decays(self.rows, self.plan.forget)
        outvoted, everywhere = None, False
        if self.spell is not None and self._has_changed():
            dropped = self.spell.outvoted(sample, self.plan.forget)
            outvoted, everywhere = sample.numbers[dropped], not self.spell.region.conditions
            sample, decays = sample.without(dropped), decays[~dropped]
        return after._with_challenger(sample.data, decays, routine, outvoted, everywhere)

    def _with_challenger(
        self,
        rows: Data,
        decays: Array,
        routine: bool = False,
        outvoted: Array | None = None,
        everywhere: bool = False,
    ) -> Learner:
        try:
            challenger, _ = Tracker.tuned(rows, decays, self.plan, quiet=True, routine=routine)
        except (ValueError, MemoryError):  # the champion is none the worse for that
            return self
        length = int(min(max(self.half_life / 2, _SHORTEST_LOOK), _LONGEST_CONTEST))
        no_rows = np.empty((0, 2, rows.y.shape[1]))
        # A champion that rejects everything has stopped learning, so it has nothing to defend.
        return replace(self, contest=Contest(challenger, length, outvoted, everywhere, no_rows))
