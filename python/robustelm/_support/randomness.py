"""Random numbers for choosing rows."""

from __future__ import annotations

import numpy as np

_OWN_STREAM = int.from_bytes(b"relm", "big")


def generator(seed: int = 0, part: int = 0) -> np.random.Generator:
    """Return a generator whose numbers no caller's own seed gives.

    With ``default_rng(0)``, a sample could be just the rows that the caller chose with it.
    """
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(_OWN_STREAM, part)))
