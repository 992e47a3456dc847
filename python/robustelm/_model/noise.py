"""What a fit has learnt about its errors, and its verdict on the training rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from robustelm import _native
from robustelm._io.state import Versioned
from robustelm._model.judgement import UNEXPLAINED, Judgement
from robustelm._support.state import Reader, State
from robustelm._types import Array, read_only

if TYPE_CHECKING:
    from robustelm._core import Factorisation


@dataclass(frozen=True, eq=False)
class Noise(Versioned):
    """A mixture of sound rows and outliers; cpp/likelihood/noise_model.hpp gives the formulas."""

    tail: float
    share: float
    span: float
    upward: float
    low: float
    high: float
    deviation: float
    scales: Array  # (levels,)
    quantiles: Array  # (outputs, shares)

    def __post_init__(self) -> None:
        read_only(self.scales)
        read_only(self.quantiles)

    def _state(self) -> State:
        return {
            "tail": self.tail,
            "share": self.share,
            "span": self.span,
            "upward": self.upward,
            "low": self.low,
            "high": self.high,
            "deviation": self.deviation,
            "scales": self.scales,
            "quantiles": self.quantiles,
        }

    @classmethod
    def _from_state(cls, reader: Reader) -> Noise:
        scales, quantiles = reader.array("scales", None), reader.array("quantiles", None, None)
        reader.require(scales.size and (scales > 0).all(), "scales")
        reader.require(quantiles.size and (quantiles >= 0).all(), "quantiles")
        return cls(
            tail=reader.number("tail", 1, 100),
            share=reader.number("share", 0, 1),
            span=reader.number("span", math.ulp(0)),
            upward=reader.number("upward", 0, 1),
            low=reader.number("low"),
            high=reader.number("high"),
            deviation=reader.number("deviation", 0),
            scales=scales,
            quantiles=quantiles,
        )


class NoiseForecast(NamedTuple):
    """A `Forecast` under `Noise`, which has symmetric intervals and knows no causes."""

    noise: Noise
    expected: Array
    leverages: Array

    def interval(self, coverage: float) -> tuple[Array, Array]:
        """Return the ends of ranges that hold that share of the sound targets."""
        noise, expected, leverages = self
        shares = np.linspace(0, 1, noise.quantiles.shape[1])
        reaches = [np.interp(coverage, shares, output) for output in noise.quantiles]
        spreads = _native.core.spreads(noise, expected[:, 0], leverages)
        half = np.outer(spreads, reaches).astype(expected.dtype)
        return expected - half, expected + half

    def probability(self, observed: Array) -> Array:
        """Return the probability that each row's targets are wrong."""
        noise, expected, leverages = self
        residuals = observed - expected
        return _native.core.outlier_probabilities(noise, residuals, expected[:, 0], leverages)

    def judge(self, observed: Array, coverage: float) -> Judgement:
        """Return all of the above."""
        cause = np.full(len(observed), UNEXPLAINED)
        return Judgement(self.expected, *self.interval(coverage), self.probability(observed), cause)


class Verdict(NamedTuple):
    """The noise, and which training rows are outliers under it."""

    noise: Noise
    outliers: Array | None

    @classmethod
    def of(cls, fields: dict[str, Any], present: Array | None) -> Verdict:
        """Wrap the core's result. `present` marks the rows that it saw, if not all."""
        outliers = fields["beliefs"] < 0.5
        if present is not None:
            outliers, seen = np.zeros(len(present), bool), outliers
            outliers[present] = seen
        return cls(Noise(**fields["noise"]), outliers)


class Evidence(Protocol):
    """What a verdict can be reached from later, so that a fit doesn't pay for one unasked."""

    def judge(self) -> Verdict:
        """Fit the noise to the residuals."""


class TrainingRows(NamedTuple):
    """The evidence of a fit in memory."""

    factorisation: Factorisation
    y: Array  # (rows, outputs), of the rows that the core saw
    residuals: Array
    sample_weights: Array | None
    present: Array | None
    kept: Array | None  # SuBER's weights: it has its own idea of an outlier

    def judge(self) -> Verdict:
        """Fit the noise to the residuals."""
        fields = self.factorisation.judge(self.y, self.residuals, self.sample_weights)
        if self.kept is not None:
            fields["beliefs"] = self.kept > 0
        return Verdict.of(fields, self.present)
