"""How common each kind of error is in each column."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._audit.causes import WEIGHED, Cause
from robustelm._types import Array

# What is assumed of a table that shows no errors, in the order of `Cause`.
LEAST = np.array([1e-4, 3e-5, 3e-5, 3e-5, 1e-5, 1e-5])
_MOST_KNOWN = 0.003  # a large pattern is one event, and says little of other cells
_POOLED = 0.7  # the say that the other columns have in a column's rates
_STRAYS = 0.1  # errors of no known kind, for each one of a known kind
_MOST_COPIES = 0.1  # a column with many more is one that its inputs don't predict
_NAMED = slice(Cause.PLACEHOLDER, None)
_COPIES_IN_FLOOR = 0.9


class Evidence(NamedTuple):
    """How likely some cells are, as sound and as each kind of error, over that as copies.

    `sound` was learned from all cells, so it can't be much lower than the rate of copies.
    """

    sound: Array
    errors: Array  # (cells, WEIGHED)

    def odds(self, rates: Array) -> Array:
        """Return the log-odds that each cell is wrong, if the rest of its row is right."""
        copies = _COPIES_IN_FLOOR * np.minimum(rates[Cause.COPIED], self.sound)
        return np.asarray(np.log(self.errors @ rates) - np.log(self.sound - copies + 1e-300))


def named_rates(evidence: Evidence) -> Array:
    """Return the rates of the errors that leave a mark, such as an extra zero; copies get 0."""
    cells, rates = len(evidence.sound), np.append([0, LEAST[1]], np.full(WEIGHED - 2, 1e-3))
    telling = evidence.errors[:, 1:].sum(axis=1) > evidence.sound
    errors, sound = evidence.errors[telling], evidence.sound[telling]
    for _ in range(12):
        shares = errors * rates / (sound + errors @ rates)[:, None]
        # Only clear cases count, and the first is free, so that a sound tail can't convict itself.
        counts = (shares * shares.sum(axis=1, keepdims=True) ** 2).sum(axis=0)
        rates[_NAMED] = (np.maximum(counts - 1, 0) / cells + LEAST)[_NAMED]
    return rates


def copy_rate(real: Evidence, decoys: Array, named: Array) -> tuple[float, float]:
    """Return the rate of copied values, and how well this column can measure it.

    Decoys are made copies. Real cells that suit their rows as badly as the worst decoys do are
    copies if they are spread as those are, and a sound tail if they thin out.
    """
    telling = float(np.mean(decoys < 0.05) ** 2)
    if len(poor := decoys[decoys < 0.5]) <= 20:
        return 0.0, telling
    unnamed = real.sound / (real.sound + real.errors @ named)
    worst, bad = np.quantile(poor, [0.5, 0.8], method="lower")
    inner = max(unnamed[real.sound <= worst].sum() - 0.5, 0) / np.mean(decoys <= worst)
    outer = (unnamed[real.sound <= bad].sum() + 0.5) / np.mean(decoys <= bad)
    floor = inner / len(unnamed)
    return floor * min(inner / outer, 1) ** 2 / (1 + (floor / _MOST_COPIES) ** 4), telling


def table_rates(evidence: list[tuple[Evidence, Array]], known: Array, numeric: Array) -> Array:
    """Return each column's rates, from its cells and decoys, and the errors `known` already.

    A column also takes after the others, because one table is kept with one degree of care.
    """
    own = np.array([named_rates(real) for real, _ in evidence])
    copies = (copy_rate(*each, named) for each, named in zip(evidence, own, strict=True))
    own[:, Cause.COPIED], telling = np.array(list(copies)).T
    own += known.clip(max=_MOST_KNOWN)
    pooled = np.median(own[numeric], axis=0) if numeric.any() else LEAST.copy()
    pooled[Cause.COPIED] = np.average(own[:, Cause.COPIED].clip(max=0.02), weights=telling + 1e-3)
    rates = (1 - _POOLED) * own + _POOLED * pooled
    rates[:, Cause.UNEXPLAINED] += _STRAYS * pooled[_NAMED].sum()
    return np.asarray(np.maximum(rates, LEAST))
