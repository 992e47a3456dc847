"""The model of the errors for every method but Auto, and for Auto in format 1."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from robustelm._io.state import Versioned
from robustelm._support.state import Reader, State
from robustelm._types import Array, read_only


@dataclass(frozen=True, eq=False)
class SimpleErrors(Versioned):
    """A mixture of sound rows and outliers; cpp/simple_errors/ has the formulas."""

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

    def reaches(self, coverage: float | Array) -> Array:
        """Return how many spreads hold that share of each output's sound residuals."""
        shares = np.linspace(0, 1, self.quantiles.shape[1])
        return np.array([np.interp(coverage, shares, output) for output in self.quantiles])

    def signed_reaches(self, shares: Array) -> Array:
        """Return the residuals' quantiles in spreads, of shape (outputs, shares)."""
        return np.asarray(np.sign(shares - 0.5) * self.reaches(np.abs(2 * shares - 1)))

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
    def _from_state(cls, reader: Reader) -> SimpleErrors:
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
