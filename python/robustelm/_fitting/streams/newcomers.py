"""Finds the rows of a level that a stream's layer wasn't tuned on, such as a new shop's."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from robustelm._fitting.rows import Sample
from robustelm._fitting.streams.watch import Log
from robustelm._types import Array

# A level is learned from this many rows, and was known if the sample had half as many.
_ENOUGH_ROWS = 16
# Its rows lean if their mean residual, clipped at two deviations, is this far from the others'.
_LEAN, _CLIP = 0.5, 2


def newcomers(log: Log, sampled: Callable[[], Sample | None], tuned_at: int) -> Array:
    """Mark the log's rows whose level came after that row, and is predicted badly."""
    marked, frame, sampled = np.zeros(log.rows.rows, bool), log.rows.X, cache(sampled)
    scale = max(log.error(), 1e-300)
    leans = np.clip(log.residuals, -_CLIP * scale, _CLIP * scale) / scale
    leans -= np.median(leans, axis=0)
    for at in (at for at, levels in enumerate(frame.levels) if levels):
        codes = frame.codes(at) + 1
        counts = np.bincount(codes)
        sums = np.abs([np.bincount(codes, lean) for lean in leans.T]).max(axis=0)
        leaning = (counts >= _ENOUGH_ROWS) & (sums > np.maximum(_LEAN * counts, 4 * counts**0.5))
        if not leaning[1:].any() or (sample := sampled()) is None:
            continue
        earlier = sample.data.X
        known = np.bincount(earlier.codes(at)[sample.numbers < tuned_at] + 1)[1:]
        old = {earlier.levels[at][code] for code in np.flatnonzero(known >= _ENOUGH_ROWS // 2)}
        for code in np.flatnonzero(leaning[1:]):
            if frame.levels[at][code] not in old:
                marked |= codes == code + 1
    return marked
