"""The model of the errors for every method but Auto, and for Auto in format 1."""

from __future__ import annotations

import math
from dataclasses import dataclass

from robustelm._io.state import Versioned
from robustelm._support.state import Reader, State
from robustelm._types import Array, read_only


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
