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
# A column that is this telling, and has so many odd cells, needs no support from the others.
_PLAIN, _FEWEST_PLAIN = 0.7, 8
_NAMED = slice(Cause.PLACEHOLDER, None)


class Evidence(NamedTuple):
    """How likely some cells are, as sound and as each kind of error, over that as copies."""

    standing: Array  # no likelihood: the share of the column that would suit the row worse
    sound: Array
    errors: Array  # (cells, WEIGHED)

    def odds(self, rates: Array) -> Array:
        """Return the log-odds that each cell is wrong, if the rest of its row is right."""
        return np.asarray(np.log(self.errors @ rates) - np.log(self.sound + 1e-300))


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


class _Copies(NamedTuple):
    """What one column says of its rate of copied values."""

    estimate: float = 0.0  # may be negative, so that it averages out
    least: float = 0.0
    telling: float = 0.0  # the share of copies that are plainly odd here

    @classmethod
    def of(cls, real: Evidence, decoys: Evidence, named: Array) -> _Copies:
        """Count the cells that suit their rows as badly as made copies do, at two depths.

        Copies are as dense at one depth as at the other, whereas a sound tail thins out.
        """
        if np.count_nonzero(poor := decoys.sound < 0.5) <= 20:
            return cls()
        odd = real.sound < 0.5
        unnamed = real.sound[odd] / (real.sound[odd] + real.errors[odd] @ named)
        room = len(odd) * poor.mean()  # the cells that would be poor if all were copies

        def densities(made: Array, seen: Array) -> list[float]:
            depths = np.quantile(made[poor], [0.5, 0.8], method="lower")
            return [
                unnamed[seen[odd] <= at].sum() / room / np.mean(made[poor] <= at) for at in depths
            ]

        # Depth by likelihood favours strata that chance left clean; by standing, the hard ones.
        both = np.array(
            [densities(decoys.sound, real.sound), densities(decoys.standing, real.standing)]
        )
        deep, shallow = both.mean(axis=0)
        telling = float(np.mean(decoys.sound < 0.05 + min(2 * deep, 0.2)))
        thinning = max(shallow - deep - np.sqrt(2 * deep / room), 0)  # beyond chance
        plain = telling > _PLAIN and deep * room / 2 >= _FEWEST_PLAIN
        least = min(deep, shallow) - 2 * thinning if plain else 0.0
        return cls(2 * deep - shallow, least, telling)  # as much again would thin out further down


def _copy_rates(columns: list[_Copies]) -> Array:
    estimates, least, telling = np.array(columns).T
    weights = telling**2
    pooled = max(weights @ estimates.clip(-0.01, 0.02) / (weights.sum() + 0.1), 0)
    say = (1 - _POOLED) * weights
    return np.asarray(np.maximum(say * estimates.clip(0) + (1 - say) * pooled, least))


def table_rates(evidence: list[tuple[Evidence, Evidence]], known: Array, numeric: Array) -> Array:
    """Return each column's rates, from its cells and decoys, and the errors `known` already.

    A column also takes after the others, because one table is kept with one degree of care.
    """
    own = np.array([named_rates(real) for real, _ in evidence])
    copies = [_Copies.of(*each, named) for each, named in zip(evidence, own, strict=True)]
    own += known.clip(max=_MOST_KNOWN)
    pooled = np.median(own[numeric], axis=0) if numeric.any() else LEAST
    rates = np.maximum((1 - _POOLED) * own + _POOLED * pooled, own - _MOST_KNOWN)
    rates[:, Cause.COPIED] = _copy_rates(copies)
    rates[:, Cause.UNEXPLAINED] += _STRAYS * pooled[_NAMED].sum()
    return np.asarray(np.maximum(rates, LEAST))
