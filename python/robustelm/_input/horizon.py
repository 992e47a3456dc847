"""What stands in for a date beyond the training rows.

A model may do anything where it has seen no rows. That includes the last date's trend beside a
later season, since the two have only ever moved together. So a later date becomes a training date:
the last one, or the same day of the last year, whichever the targets show to be more like it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._input.study import Leftover
from robustelm._types import Array

DAY = 86_400.0
YEAR = 365.2425 * DAY
_FAR = 1e300  # a model file's table holds no infinity
_PLACEHOLDER_DISTANCE = 10  # in interquartile ranges of the distinct dates
_MOST_BINS, _FEWEST_BINS, _ROWS_IN_A_BIN = 128, 12, 8


class Horizon(NamedTuple):
    """The first six are as in cpp/encoding/terms.hpp."""

    first: float
    last: float
    before: float
    after: float
    near: float
    cycle: float
    earliest: float  # of the training dates, apart from placeholders such as 9999-12-31
    latest: float

    @classmethod
    def held(cls, times: Array, sample: Array, cycle: float) -> Horizon:
        """Return the horizon that repeats the last cycle of these times, or stops at the last."""
        low, high = np.quantile(np.unique(sample), [0.25, 0.75], method="nearest")
        reach = _PLACEHOLDER_DISTANCE * (high - low) or np.inf
        early, late = times < low - reach, times > high + reach
        usual = times[~early & ~late]
        first, last = float(usual.min()), float(usual.max())
        before, after = times[early].max(initial=-_FAR), times[late].min(initial=_FAR)
        return cls(first, last, float(before), float(after), _FAR, cycle, first, last)

    @property
    def span(self) -> float:
        """The time that the training rows cover."""
        return self.latest - self.earliest

    @property
    def unit(self) -> float:
        """The span, or a day if all dates are equal."""
        return self.span or DAY

    @property
    def goes_on(self) -> bool:
        """Whether it is that of a steady trend."""
        return self.last > self.latest

    def beyond(self, times: Array) -> Array:
        """Return each time's distance from the training rows, as a share of their span."""
        distances = np.fmax(np.fmax(times - self.latest, self.earliest - times), 0)
        known = (times <= self.before) | (times >= self.after)
        return np.asarray(np.where(known, 0, distances) / self.unit)

    def going_on(self) -> Horizon:
        """Return the horizon of a steady trend, which goes on for half of the span again."""
        first, last = self.earliest - self.span / 2, self.latest + self.span / 2
        return self._replace(first=first, last=last, cycle=0.0)


class Series:
    """The mean of what the other columns leave of the target, in equal stretches of time."""

    def __init__(self, times: Array, leftover: Leftover, horizon: Horizon) -> None:
        inside = (times >= horizon.earliest) & (times <= horizon.latest)
        times, (residuals, weights) = times[inside], (each[inside] for each in leftover)
        count = int(np.clip(len(times) // _ROWS_IN_A_BIN, 1, _MOST_BINS))
        self.span, self.step = horizon.span, horizon.unit / count
        offsets = times - horizon.earliest
        bins = np.minimum(offsets // self.step, count - 1).astype(np.intp)
        totals = np.bincount(bins, weights, count)
        self.bins = np.flatnonzero(totals > 1e-3)
        safe = np.maximum(totals, 1e-3)
        means = np.bincount(bins, weights * residuals, count) / safe
        self.means, self.totals = means[self.bins], totals[self.bins]
        self.offsets = (np.bincount(bins, weights * offsets, count) / safe)[self.bins]
        freedom = max(totals.sum() - len(self.bins), 1)
        self.noise = float(np.sum(weights * (residuals - means[bins]) ** 2) / freedom)

    def _unexplained(self, columns: list[Array]) -> tuple[float, Array]:
        """Return the variance of the rows' level that a fit leaves, beyond chance; and the fit."""
        roots = np.sqrt(self.totals)
        design = np.transpose(columns) * roots[:, None]
        coef = np.linalg.lstsq(design, self.means * roots, rcond=None)[0]
        squares = np.sum((design @ coef - self.means * roots) ** 2)
        return float((squares - self.noise * (len(roots) - len(columns))) / self.totals.sum()), coef

    def is_steady(self, seasonal: bool) -> bool:
        """Return whether the level follows one straight trend, apart from its seasons."""
        if len(self.bins) < _FEWEST_BINS:
            return False
        place, turns = self.offsets / self.span - 0.5, 2 * np.pi * self.offsets / YEAR
        harmonics = range(1, 1 + seasonal * (2 if self.span < 2 * YEAR else 4))
        flat = [place**0, *(wave(k * turns) for k in harmonics for wave in (np.sin, np.cos))]
        if len(self.bins) < 2 * (len(flat) + 3):
            return False
        moving, bent = self._unexplained(flat)[0], self._unexplained([*flat, place])[0]
        rough = self._unexplained([*flat, place, place**2, place**3])[0]
        chance = self.noise * np.sqrt(2 * len(self.bins)) / self.totals.sum()
        trend, doubt = moving - bent, 3 * chance
        # Under two years, a model can use the seasons to follow any wobble, and then strays far.
        wobble = 0 if seasonal and self.span < 2 * YEAR else 0.02 * trend
        return bool(trend > 2 * doubt and bent < doubt + 0.1 * trend and rough < doubt + wobble)

    def near(self) -> float:
        """Return up to what distance the level differs less than it does from year to year."""
        lags = np.abs(np.subtract.outer(self.bins, self.bins)).ravel()
        pairs = 1 / np.add.outer(1 / self.totals, 1 / self.totals).ravel()
        changes = np.subtract.outer(self.means, self.means).ravel() ** 2
        squares, weights = np.bincount(lags, pairs * changes), np.bincount(lags, pairs)
        if not (known := np.flatnonzero(weights)[1:]).size:
            return 0.0
        off = np.abs(known - YEAR / self.step)
        yearly = known[off <= off.min() + 1]
        typical = squares[yearly].sum() / weights[yearly].sum()
        # If the latest level is far from that of a year before, the last year is a poor guide.
        is_late = np.maximum.outer(self.bins, self.bins).ravel() >= 0.95 * self.bins[-1]
        if (latest := is_late & np.isin(lags, yearly)).any():
            typical = max(typical, np.average(changes[latest], weights=pairs[latest]))
        shorter = known[known < yearly.min()]
        worse = shorter[squares[shorter] / weights[shorter] > 0.8 * typical]
        # At lags of nearly a year the two must agree, whichever is better.
        is_held = shorter.size and not (worse.size and worse[0] < 0.75 * yearly.min())
        return _FAR if is_held else float(worse[0] - 0.5 if worse.size else 0) * self.step
