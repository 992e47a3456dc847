"""What a fit concluded about its errors and its training rows."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from robustelm._model.auto_errors import AutoErrors, Forecast
from robustelm._model.forecast import AutoForecast, SimpleForecast
from robustelm._model.simple_errors import SimpleErrors
from robustelm._model.verdicts import ALL_CAUSES, TRIAL_SHARE, UNEXPLAINED, Verdicts
from robustelm._support.randomness import generator
from robustelm._support.state import Reader, State
from robustelm._support.text import figure
from robustelm._types import Array

if TYPE_CHECKING:
    from robustelm._core import Factorisation

_TRIAL_ROWS = 1_024


def errors_state(errors: SimpleErrors | AutoErrors) -> State:
    """Return the plain values that either model of the errors is saved as."""
    if isinstance(errors, SimpleErrors):
        return {"kind": "mixture", **errors._state()}
    return {"kind": "kinds of error", **errors.state()}


def errors_from_state(reader: Reader, outputs: int) -> SimpleErrors | AutoErrors:
    """Rebuild either model of the errors of that many outputs."""
    if reader.choice("kind", "mixture", "kinds of error") == "mixture":
        reader.array("quantiles", outputs, None)
        return SimpleErrors._from_state(reader)
    reader.require(len(reader.parts("outputs")) == outputs, "outputs", f"are not {outputs}")
    return AutoErrors.from_state(reader, outputs)


class Tally(NamedTuple):
    """The totals over the training rows. Unlike the rows' own results, they are saved."""

    rows: int
    flagged: dict[str, int]  # by cause
    error: Array | None  # (outputs,): the out-of-fold RMSE of the rows that aren't flagged
    sensitivity: float | None = None  # only under SimpleErrors, since AutoErrors has its own

    @classmethod
    def of(cls, rows: int, causes: Array, error: Array | None = None) -> Tally:
        """Count the causes of the flagged rows."""
        counts = np.bincount(causes, minlength=len(ALL_CAUSES)).tolist()
        return cls(
            rows, {cause: n for cause, n in zip(ALL_CAUSES, counts, strict=True) if n}, error
        )

    @classmethod
    def of_flags(cls, outliers: Array) -> Tally:
        """Count flags that have no causes."""
        return cls.of(len(outliers), np.full(np.count_nonzero(outliers), UNEXPLAINED))

    @classmethod
    def from_state(cls, reader: Reader) -> Tally:
        """Rebuild a tally from its fields."""
        rows, counts = int(reader.number("rows", 1, 2**62)), reader.part("flagged")
        flagged = {
            cause: int(counts.number(cause, 0, rows)) for cause in ALL_CAUSES if counts.has(cause)
        }
        return cls(
            rows,
            flagged,
            reader.array("error", None, finite=False) if reader.has("error") else None,
            reader.number("sensitivity", 0, 1) if reader.has("sensitivity") else None,
        )

    def facts(self) -> dict[str, str]:
        """Return lines for a model's summary."""
        total = sum(self.flagged.values())
        facts = {"rows": f"{self.rows:,}", "flagged": f"{total:,} ({total / self.rows:.1%})"}
        if set(self.flagged) != {"unexplained"}:
            for cause, count in sorted(self.flagged.items(), key=lambda item: -item[1]):
                facts[f"- {cause}"] = f"{count:,} ({count / self.rows:.1%})"
        if self.error is not None:
            sizes = ", ".join(map(figure, self.error[:4])) + ", ..." * (len(self.error) > 4)
            facts["out-of-fold error"] = f"{sizes} (RMSE of the other rows)"
        return facts


class Conclusion(NamedTuple):
    """The error model, and the training rows that it flags. Old pickles give two fields."""

    errors: SimpleErrors | AutoErrors
    outliers: Array | None
    tally: Tally | None = None

    def conclude(self) -> Conclusion:
        """Return itself: a conclusion is its own pending."""
        return self


class Pending(Protocol):
    """What a conclusion can be reached from later, so that a fit doesn't pay for one unasked."""

    def conclude(self) -> Conclusion:
        """Reach the conclusion."""


def _among_all(flagged: Array, present: Array | None) -> Array:
    if present is None:
        return flagged
    outliers = np.zeros(len(present), bool)
    outliers[present] = flagged
    return outliers


class InSample(NamedTuple):
    """The evidence of a fit in memory that left no model of its errors."""

    factorisation: Factorisation
    y: Array  # (rows, outputs), of the rows that the core saw
    residuals: Array
    sample_weights: Array | None
    present: Array | None  # marks those rows, if they aren't all
    kept: Array | None  # SuBER's weights: it has its own idea of an outlier

    def conclude(self) -> Conclusion:
        """Fit the error model to the residuals."""
        fields = self.factorisation.judge(self.y, self.residuals, self.sample_weights)
        flagged = fields["beliefs"] < 0.5 if self.kept is None else self.kept <= 0
        errors, outliers = SimpleErrors(**fields["noise"]), _among_all(flagged, self.present)
        tally = Tally.of_flags(outliers)._replace(sensitivity=self._sensitivity(errors, flagged))
        return Conclusion(errors, outliers, tally)

    def _sensitivity(self, errors: SimpleErrors, flagged: Array) -> float:
        """Give some rows the targets of others, and count the flags."""
        sound = np.flatnonzero(~flagged) if not flagged.all() else np.arange(len(flagged))
        rows, sources = generator().choice(sound, (2, _TRIAL_ROWS))
        trial = replace(errors, share=max(errors.share, TRIAL_SHARE))
        forecast = SimpleForecast(trial, self.y[rows] - self.residuals[rows], np.zeros(len(rows)))
        return float(np.mean(forecast.probability(self.y[sources]) > 0.5))


class OutOfFold(NamedTuple):
    """The evidence of Auto: what it expected of each row without having seen it."""

    errors: AutoErrors
    y: Array  # (rows, outputs), of the rows that the core saw
    present: Array | None
    rows: dict[str, Any]  # the core's "means", "widenings", "doubts" and "causes"

    def verdicts(self, coverage: float, threads: int) -> Verdicts:
        """Return the result for each row that the core saw."""
        forecast = Forecast(self.rows["means"], self.rows["widenings"])
        interval = AutoForecast(self.errors, forecast, threads).interval(coverage)
        return Verdicts(forecast.means, *interval, self.rows["doubts"], self.rows["causes"])

    def conclude(self) -> Conclusion:
        """Flag the rows, and total them."""
        flagged = self.rows["doubts"] > 0.5
        misses = (self.y - self.rows["means"])[~flagged]
        error = np.hypot.reduce(misses, axis=0, initial=0) / np.sqrt(max(len(misses), 1))
        tally = Tally.of(len(flagged), self.rows["causes"][flagged], error)
        return Conclusion(self.errors, _among_all(flagged, self.present), tally)
