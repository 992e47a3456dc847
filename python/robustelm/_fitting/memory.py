"""What a fit will need of memory, and whether the process can have it."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from robustelm._settings.methods import Auto
from robustelm._settings.options import Options

# These mirror the core's choices, in cpp/features/network.hpp and cpp/tuning.
_DEFAULT_WIDTH, _MOST_DIRECT_INPUTS = 200, 1024


def _sample_rows(rows: int, columns: int) -> int:
    return min(rows, max(8192, rows // 8), 16384, max(1024, 2**22 // max(columns, 1)))


def _widest_automatic_layer(rows: int) -> int:
    return int(max(140, min(6 * rows**0.5, 3.8 * max(8192, _sample_rows(rows, 1)) ** 0.5)))


class Needs(NamedTuple):
    """Bytes, for a fit in memory."""

    features: int  # the number of columns of H
    per_row: float  # H and the vectors beside it
    fixed: float  # the layers and the linear system

    @classmethod
    def of(cls, options: Options, rows: int, columns: int, outputs: int) -> Needs:
        """Estimate from the shapes alone."""
        auto = isinstance(options.method, Auto)
        widths, features = [columns], columns
        if options.hidden is not None:
            given = options.hidden._given()
            default = _widest_automatic_layer(rows) if auto else _DEFAULT_WIDTH
            widths += map(int, given.get("widths", [default]))
            direct = given.get("direct", auto and columns <= _MOST_DIRECT_INPUTS)
            features = widths[-1] + (columns if direct else 0)
        layers = sum(a * b for a, b in pairwise(widths))
        steered = auto and len(widths) == 2 and "init" not in given
        dual = rows < features and not steered and getattr(options.method, "penalty", "l2") == "l2"
        side = rows if dual else features
        system = 2 * side * (side + (features if dual else 0))
        per_row = features * np.dtype(options.dtype).itemsize + 8 * (6 * outputs + 6)
        if auto:
            # The search holds three copies of its sample, and twice the layer as candidates.
            system += _sample_rows(rows, columns) * (3 * columns + 2 * features) + 12 * side**2
            layers *= 4
            per_row += 8 * 20
        elif options.method._needs_tuning():
            system += 3 * _sample_rows(rows, features) * features
        # A hundred rows of every layer are in flight at a time.
        return cls(features, per_row, 8.0 * (3 * layers + system + 100 * sum(widths)))

    def total(self, rows: int) -> float:
        """Return the bytes needed to hold that many rows."""
        return self.fixed + rows * self.per_row
