"""A stream's whole state, and what a chunk does to it: rows wait here until they fill a block."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from robustelm import _native
from robustelm._fitting.memory import Needs
from robustelm._fitting.rows import mean_weight, weight_divisor
from robustelm._fitting.streams.guards import (
    HARMLESS_SIZE,
    examples_of,
    first_learner,
    gain_of,
    has_size_above,
    has_size_below,
)
from robustelm._fitting.streams.health import complaint_of
from robustelm._fitting.streams.learner import Learner
from robustelm._fitting.streams.plan import Plan
from robustelm._input.data import Data
from robustelm._input.frame import Frame
from robustelm._model.model import Model
from robustelm._support.lazy import lazy
from robustelm._types import FLOAT32, FLOAT64, Array, Missing

# The champion's, the challenger's, a block's, and those of the state that an error goes back to.
_SUMS_HELD = 5
# During the warm-up, automatic settings are chosen again only when the rows have grown this much.
_RETUNING_GROWTH, _ROWS_TUNED_EACH_TIME = 1.25, 64


@dataclass(frozen=True, eq=False)
class Intake:
    """Immutable but for `plain`, so that a stream changes in one assignment or not at all."""

    plan: Plan
    examples: Data | None = None  # every chunk must have their columns
    learner: Learner | None = None  # None during the warm-up
    held: tuple[Data, ...] = ()
    held_rows: int = 0
    hides_gaps: bool = False  # it takes missing inputs, but its model refuses them until one comes
    complaint: str | None = None  # the first and only warning about a rejected region
    earlier_rows: int = 0  # that a stream of the first release forgot when it started afresh
    weight_divisor: float = 1.0  # of every weight that comes in
    # Rows after the held ones that came one at a time: X's values and then y's, in float64.
    plain: bytearray = field(default_factory=bytearray, init=False)
    # Learners of the warm-up's first rows: the latest for each use, so that none evicts another.
    provisional: dict[str, Learner] = field(default_factory=dict)

    @classmethod
    def resuming(cls, plan: Plan, model: Model, weight: float) -> Intake:
        """Continue from a model of the plan's options, whose rows had that mean weight."""
        encoding = model._features.encoding
        missing: Missing = "allow" if encoding.takes_missing else "refuse"
        plan = plan._replace(options=plan.options._replace(dtype=model.dtype, missing=missing))
        X, y = np.empty((0, encoding.n_columns), model.dtype), np.empty((0, *model.coef.shape[1:]))
        examples = Data.of(X, y, names=encoding.feature_names)
        return cls(plan, examples, Learner.resuming(model, weight, plan))

    @property
    def rows(self) -> int:
        """The number of rows so far."""
        plain = len(self.plain) // self._row_bytes if self.plain else 0
        learned = 0 if self.learner is None else self.learner.rows
        return self.earlier_rows + learned + self.held_rows + plain

    @lazy
    def _block_rows(self) -> int:
        return self.plan.warmup if self.learner is None else self.learner.champion.block_rows

    @lazy
    def _row_bytes(self) -> int:
        assert self.examples is not None
        return int(8 * (self.examples.X.shape[1] + self.examples.y.shape[1]))

    @lazy
    def _limits(self) -> tuple[float, float]:
        """The sizes of values and of weights that the champion can't make overflow."""
        if self.learner is None:
            return HARMLESS_SIZE, HARMLESS_SIZE
        estimate = self.learner.champion.estimate
        gain = gain_of(estimate.features.network)
        return HARMLESS_SIZE / gain, HARMLESS_SIZE * estimate.weight_unit

    @property
    def _reads_numbers(self) -> bool:
        return self.learner is None or self.learner.champion.estimate.features.encoding.is_numeric

    @lazy
    def _plain_form(self) -> tuple[int, int, int, bool, float]:
        """The bytes that `plain` may hold, and the form of a row for it."""
        X = None if self.examples is None else self.examples.X
        if (
            type(X) is not np.ndarray
            or X.dtype not in (FLOAT32, FLOAT64)
            or not self._reads_numbers
            or self.weight_divisor != 1
        ):
            return 0, 0, 0, False, 0
        room = (self._block_rows - self.held_rows - 1) * self._row_bytes
        outputs = self._row_bytes // 8 - X.shape[1]
        return room, X.shape[1], outputs, X.dtype == FLOAT32, self._limits[0]

    def kept_plain_row(self, X: Array, y: Array) -> bool:
        """Keep one row if it is harmless and leaves its block unfilled; return whether it did."""
        room, columns, outputs, single, limit = self._plain_form
        plain = self.plain
        if len(plain) >= room:
            return False
        row = _native.core.plain_row(X, y, columns, outputs, single, limit)
        plain += row
        return bool(row)

    def gathered(self) -> Intake:
        """Return the same state, with the plain rows among the held ones."""
        if not self.plain:
            return self
        assert self.examples is not None
        values = np.frombuffer(bytes(self.plain)).reshape(-1, self._row_bytes // 8)
        X, y = np.hsplit(values, [self.examples.X.shape[1]])
        rows = self.examples._replace(X=X.astype(self.examples.X.dtype), y=y.copy(), weights=None)
        return replace(self, held=(*self.held, rows), held_rows=self.held_rows + len(y))

    def _begun(self, data: Data) -> Intake:
        """Return the state that a first chunk goes into."""
        options = self.plan.options.for_inputs(data.X)
        needs = Needs.of_rows(options.for_core(), self.plan.capacity, data)
        needs.require_sums(_SUMS_HELD, "a stream")
        automatic = options.missing == "auto"
        if automatic:  # complete numbers go on refusing gaps, as a model of them would
            raw = isinstance(data.X, Frame) or data.has_gaps()
            options = options._replace(missing="allow" if raw else "refuse")
        hides_gaps = automatic and options.missing == "allow"
        divisor = weight_divisor(mean_weight(data.weights), options.method)
        plan = self.plan._replace(options=options)
        return Intake(plan, examples_of(data), hides_gaps=hides_gaps, weight_divisor=divisor)

    def received(self, data: Data) -> Intake:
        """Return the state after a chunk, or raise if the chunk is bad."""
        intake = self.gathered() if self.examples is not None else self._begun(data)
        plan, examples, learner = intake.plan, intake.examples, intake.learner
        assert examples is not None
        data = data.require_like(examples).with_weights_over(intake.weight_divisor)
        quick = has_size_below(data, *intake._limits)
        data = data if quick else data.require_legal(plan.options.missing)
        data = data.without_zero_weights(plan.options.missing)._replace(
            flat=examples.flat, names=examples.names
        )
        if data.rows == 0:
            return self
        if isinstance(data.X, Frame) or isinstance(examples.X, Frame):
            examples = examples_of(Data.join([examples, data]))
        if learner and not (quick and intake._reads_numbers):
            learner.champion.encoded(data, plan)
        hides_gaps = intake.hides_gaps and not data.has_gaps()
        intake = replace(intake, examples=examples, hides_gaps=hides_gaps)._fed(data)
        # Values that overflow must fail now, not in the later call that would fill their block.
        is_checked = quick and intake.learner is learner
        if intake.held and not is_checked and has_size_above(intake.held[-1], *intake._limits):
            intake.model()
        return intake

    def _fed(self, data: Data) -> Intake:
        intake, start = self, 0
        while start < data.rows:
            stop = min(data.rows, start + max(intake._block_rows - intake.held_rows, 1))
            held = (*intake.held, data.take(slice(start, stop)).copy())
            count, start = intake.held_rows + stop - start, stop
            if count < intake._block_rows:
                return replace(
                    intake, held=held, held_rows=count, provisional=dict(intake.provisional)
                )
            block, learner = Data.join(held), intake.learner
            learner = learner.learned(block) if learner else first_learner(block, self.plan)
            complaint = intake.complaint or complaint_of(learner)
            intake = replace(
                intake, learner=learner, held=(), held_rows=0, complaint=complaint, provisional={}
            )
        return intake

    def _learner_of_first(self, count: int, use: str) -> Learner:
        """Return a learner that is tuned on the first rows of the warm-up."""
        if count == 0:
            raise ValueError("the stream has no rows yet; call update(X, y) first")
        if use not in self.provisional or self.provisional[use].rows != count:
            rows = Data.join(self.gathered().held).take(slice(count))
            self.provisional[use] = first_learner(rows, self.plan)
        return self.provisional[use]

    def early_learner(self) -> Learner:
        """Return the learner, or in the warm-up one that is tuned again as the rows double."""
        rows = self.rows - self.earlier_rows
        return self.learner or self._learner_of_first(2 ** rows.bit_length() // 2, "predict")

    def learner_and_rest(self) -> tuple[Learner, Data | None]:
        """Return a learner, which is provisional in the warm-up, and the rows that it lacks."""
        held = self.gathered().held
        if self.learner is not None:
            return self.learner, Data.join(held) if held else None
        count = rows = self.rows - self.earlier_rows
        if count > _ROWS_TUNED_EACH_TIME and self.plan.options.method._is_automatic():
            count = _ROWS_TUNED_EACH_TIME
            while int(count * _RETUNING_GROWTH) <= rows:
                count = int(count * _RETUNING_GROWTH)
        rest = Data.join(held).take(slice(count, None)) if count < rows else None
        return self._learner_of_first(count, "model"), rest

    def model(self) -> Model:
        """Return the fit to all rows so far."""
        learner, rest = self.learner_and_rest()
        try:
            tracker = (
                learner.champion if rest is None else learner.champion.added(rest, self.plan)[0]
            )
        except ValueError:
            if self.learner is not None:
                raise
            # A scaling of the first few rows may overflow on others, where one of all doesn't.
            tracker = self._learner_of_first(self.rows - self.earlier_rows, "all").champion
        model = tracker.model(self.plan)
        if not self.hides_gaps:
            return model
        features = replace(model._features, encoding=model._features.encoding.refusing_missing())
        return replace(model, _features=features)
