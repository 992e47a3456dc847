"""Auto's likelihood for amounts, from the formulas of docs/targets.md and a model's saved state."""

from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np
from scipy.special import expit

# How many components each law of errors has.
VALUES, SHIFTS, RATIOS, LIMITS = 144, 128, 64, 96


def smoothstep(x: np.ndarray, start: float, end: float) -> np.ndarray:
    """Rise smoothly from 0 at the start to 1 at the end."""
    part = np.clip((x - start) / (end - start), 0, 1)
    return part**2 * (3 - 2 * part)


def broken_line(x: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate, and go straight on beyond the ends."""
    first, last = np.diff(values)[[0, -1]] / np.diff(knots)[[0, -1]]
    beyond = first * np.minimum(x - knots[0], 0) + last * np.maximum(x - knots[-1], 0)
    return np.interp(x, knots, values) + beyond


def triangles(position: np.ndarray, count: int) -> np.ndarray:
    """Return (rows, count): the heights of triangles on the whole numbers around 0."""
    return np.maximum(1 - np.abs(position[:, None] - (np.arange(count) - count // 2)), 0)


class Likelihood:
    """One output's error model, for rows with these predictions and factors on the noise."""

    def __init__(
        self, state: Mapping[str, np.ndarray], means: np.ndarray, widenings: np.ndarray
    ) -> None:
        self.saved = saved = SimpleNamespace(**state)
        level = self.scaled(means)

        def at_level(table: np.ndarray) -> np.ndarray:
            return np.interp(level, saved.levels, table)

        self.expected = level + at_level(saved.biases)
        self.usual_miss = at_level(saved.misses) * np.maximum(widenings, 1)
        self.centre = self.latent(level + at_level(saved.offsets)) + at_level(saved.shifts)
        self.scale = at_level(saved.scales) * widenings
        *self.rates, self.rest = map(at_level, saved.rates.reshape(-1, len(saved.levels)))

    def scaled(self, y: np.ndarray) -> np.ndarray:
        """Return v, in which the units of y are gone."""
        return (y - self.saved.centre) / self.saved.unit

    def latent(self, v: np.ndarray) -> np.ndarray:
        """Return T(v)."""
        return broken_line(v, self.saved.knots, self.saved.latents)

    def logit(self, v: np.ndarray) -> np.ndarray:
        """Return that of the share below v, of the sound targets that are no atom."""
        r = (self.latent(v) - self.centre) / self.scale
        a = r + self.saved.skew * (np.hypot(1, r) - 1)
        return a * (1 + a**2 / 4) ** np.where(a > 0, self.saved.high_tail, self.saved.low_tail)

    def half_cell(self, v: np.ndarray) -> np.ndarray:
        """Return the distance within which a target stands for all values."""
        return self.saved.step / 2 + 1e-6 * np.maximum(np.abs(v), 1)

    def is_atom(self, y: np.ndarray) -> np.ndarray:
        """Return (rows, atoms): whether each target is each atom."""
        return np.abs(y[:, None] - self.saved.atoms) <= 1e-6 * self.saved.unit

    def sound(self, y: np.ndarray) -> np.ndarray:
        """Return the probability of each target's cell, if it is sound."""
        saved, v = self.saved, self.scaled(y)
        low, high = self.logit(v - self.half_cell(v)), self.logit(v + self.half_cell(v))
        mass = np.where(low > 0, expit(-low) - expit(-high), expit(high) - expit(low))
        near = 1 / (1 + ((v - self.expected) / self.usual_miss / 4.5) ** 4)
        chance = self.rest * mass
        for j, rate in enumerate(self.rates):
            is_majority = j == saved.majority
            tolerance = near.clip(0.6) if is_majority else near * (1 - 0.2 * saved.isolations[j])
            chance += self.is_atom(y)[:, j] * rate * tolerance
        return chance

    def wrong(self, y: np.ndarray) -> np.ndarray:
        """Return (rows, components): the probability of each target's cell under each error."""
        saved, v = self.saved, self.scaled(y)
        half, miss = self.half_cell(v), v - self.expected
        far = smoothstep(np.abs(miss) / self.usual_miss, 1.3, 2.7)

        def free_law(x: np.ndarray, unit: float, step: float, count: int) -> np.ndarray:
            width = np.minimum(2 * half / np.hypot(x, unit) / step, 1)
            return (far * width)[:, None] * triangles(np.arcsinh(x / unit) / step, count)

        with np.errstate(divide="ignore", invalid="ignore"):
            log_ratio = np.nan_to_num(
                np.log(y / (saved.centre + saved.unit * self.expected)), nan=99
            )
            log_ratio = log_ratio.clip(-99, 99)
            slips = saved.has_one_sign * smoothstep(np.abs(log_ratio), 0.3, 0.6)
            log_width = np.nan_to_num(2 * half * saved.unit / np.abs(y) / 0.25).clip(0, 1e9)
        limits = saved.shift_unit * np.sinh(0.2 * np.arange(1, LIMITS + 1))
        amounts = 2 * half[:, None] * (np.abs(miss)[:, None] < limits) / limits
        above = smoothstep(miss / self.usual_miss, -2.5, 2.5)[:, None]
        is_atom = self.is_atom(y)
        below, atom_shares = np.split(saved.copied, [len(saved.knots)])
        copied = np.interp(v + half, saved.knots, below) - np.interp(v - half, saved.knots, below)
        wild = 2 * half / np.hypot(1, v) * 3 / (np.pi * (9 + np.arcsinh(v) ** 2))
        return np.column_stack(
            [
                free_law(v, 1, 0.4, VALUES),
                free_law(miss, saved.shift_unit, 0.3, SHIFTS),
                (far * np.minimum(slips * log_width, 1))[:, None]
                * triangles(log_ratio / 0.25, RATIOS),
                above * amounts,
                (1 - above) * amounts,
                copied + is_atom @ atom_shares,
                far * np.minimum(wild, 1),
                is_atom & (np.arange(len(saved.atoms)) != saved.majority),
            ]
        )

    def doubt(self, y: np.ndarray) -> np.ndarray:
        """Return the probability that each target is wrong."""
        chances = self.wrong(y)
        terms = chances * self.saved.weights[: chances.shape[1]]
        total = (1 - self.saved.weights.sum()) * self.sound(y) + terms.sum(axis=1)
        return terms @ (1 - self.saved.cleared[: chances.shape[1]]) / total
