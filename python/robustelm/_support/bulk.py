"""The range that holds a column's values, but for those that lie far from all the others."""

from __future__ import annotations

import numpy as np

from robustelm._types import Array


def _last_before_a_gap(ascending: Array, start: int, widths: float) -> float:
    with np.errstate(over="ignore"):
        far = (np.diff(ascending) > widths * (ascending[:-1] - ascending[0]))[start:]
    return float(ascending[start + far.argmax() if far.any() else -1])


def bulk(values: Array, widths: float) -> tuple[float, float]:
    """Return the ends of the bulk of some finite values.

    It grows from the middle half of the distinct values, and ends at a gap of that many times its
    own width. So a long tail belongs to it, and a code such as -999 doesn't, however common.
    """
    distinct = np.unique(values)
    quarter = (len(distinct) + 1) // 4 if len(distinct) > 3 else 0
    middle = len(distinct) - 1 - 2 * quarter
    low = -_last_before_a_gap(-distinct[::-1][quarter:], middle, widths)
    return low, _last_before_a_gap(distinct[quarter:], middle, widths)
