"""What a fit concluded about its errors and its training rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from robustelm._model.errors import Errors, Forecast
from robustelm._model.forecast import ErrorsForecast
from robustelm._model.judgement import ALL_CAUSES, Judgement
from robustelm._model.noise import Noise
from robustelm._support.state import Reader, State
from robustelm._support.text import figure
from robustelm._types import Array

if TYPE_CHECKING:
    from robustelm._core import Factorisation


def noise_state(noise: Noise | Errors) -> State:
    """Return the plain values that either model of the errors is saved as."""
    if isinstance(noise, Noise):
        return {"kind": "mixture", **noise._state()}
    return {"kind": "kinds of error", **noise.state()}


def noise_from_state(reader: Reader, outputs: int) -> Noise | Errors:
    """Rebuild either model of the errors of that many outputs."""
    if reader.choice("kind", "mixture", "kinds of error") == "mixture":
        reader.array("quantiles", outputs, None)
        return Noise._from_state(reader)
    reader.require(len(reader.parts("outputs")) == outputs, "outputs", f"are not {outputs}")
    return Errors.from_state(reader, outputs)


class Tally(NamedTuple):
    """The totals over the training rows. Unlike the rows' own results, they are saved."""

    rows: int
    flagged: dict[str, int]  # by cause
    error: Array | None  # (outputs,): the out-of-fold RMSE of the rows that aren't flagged

    @classmethod
    def of(cls, rows: int, causes: Array, error: Array | None = None) -> Tally:
        """Count the causes of the flagged rows."""
        counts = np.bincount(causes, minlength=len(ALL_CAUSES)).tolist()
        return cls(
            rows, {cause: n for cause, n in zip(ALL_CAUSES, counts, strict=True) if n}, error
        )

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


class Verdict(NamedTuple):
    """The noise, and which training rows are outliers under it. Old pickles give two fields."""

    noise: Noise | Errors
    outliers: Array | None
    tally: Tally | None = None

    def judge(self) -> Verdict:
        """Return itself: a verdict is its own evidence."""
        return self


class Evidence(Protocol):
    """What a verdict can be reached from later, so that a fit doesn't pay for one unasked."""

    def judge(self) -> Verdict:
        """Reach the verdict."""


def _among_all(flagged: Array, present: Array | None) -> Array:
    if present is None:
        return flagged
    outliers = np.zeros(len(present), bool)
    outliers[present] = flagged
    return outliers


class TrainingRows(NamedTuple):
    """The evidence of a fit in memory that left no model of its errors."""

    factorisation: Factorisation
    y: Array  # (rows, outputs), of the rows that the core saw
    residuals: Array
    sample_weights: Array | None
    present: Array | None  # marks those rows, if they aren't all
    kept: Array | None  # SuBER's weights: it has its own idea of an outlier

    def judge(self) -> Verdict:
        """Fit the noise to the residuals."""
        fields = self.factorisation.judge(self.y, self.residuals, self.sample_weights)
        flagged = fields["beliefs"] < 0.5 if self.kept is None else self.kept <= 0
        return Verdict(Noise(**fields["noise"]), _among_all(flagged, self.present))


class OutOfFold(NamedTuple):
    """The evidence of Auto: what it expected of each row without having seen it."""

    errors: Errors
    y: Array  # (rows, outputs), of the rows that the core saw
    present: Array | None
    rows: dict[str, Any]  # the core's "means", "widenings" and "causes"

    def judgement(self, coverage: float, threads: int) -> Judgement:
        """Return the result for each row that the core saw."""
        forecast = Forecast(self.rows["means"], self.rows["widenings"])
        interval = ErrorsForecast(self.errors, forecast, threads).interval(coverage)
        return Judgement.of_causes(forecast.means, *interval, self.rows["causes"])

    def judge(self) -> Verdict:
        """Flag the rows, and total them."""
        flagged = self.rows["causes"].sum(axis=1) > 0.5
        misses = (self.y - self.rows["means"])[~flagged]
        error = np.hypot.reduce(misses, axis=0, initial=0) / np.sqrt(max(len(misses), 1))
        tally = Tally.of(len(flagged), self.rows["causes"][flagged].argmax(axis=1), error)
        return Verdict(self.errors, _among_all(flagged, self.present), tally)
