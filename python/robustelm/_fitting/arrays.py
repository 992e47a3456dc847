"""Decides whether arrays are fitted in memory or by passes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from robustelm._fitting.chunks import fit_over_chunks
from robustelm._fitting.estimate import PASS_METHODS
from robustelm._fitting.in_memory import fit_in_memory
from robustelm._fitting.memory import Needs
from robustelm._input.arrays import as_matrix, column_names, shaped_targets, shaped_weights
from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._settings.options import Options
from robustelm._support.memory import SURELY_AVAILABLE, available_memory, in_units
from robustelm._types import Table

_MEMMAP_BYTES = 256e6
_CHUNK_VALUES = 2**21


def _budget(X: Table, needed: float, options: Options) -> float:
    if options.max_memory is not None:
        return options.max_memory
    if needed <= SURELY_AVAILABLE or not isinstance(options.method, PASS_METHODS):
        return np.inf
    return min(available_memory() / 2, _MEMMAP_BYTES if isinstance(X, np.memmap) else np.inf)


def fit_arrays(X: Table, y: Table, sample_weight: Table, options: Options) -> Model:
    """Carry out `fit`. Until the way is chosen only shapes are read, so a memmap stays on disk."""
    matrix, names = as_matrix(X), column_names(X)
    rows, columns = matrix.shape
    targets = shaped_targets(y, rows)
    options = options.for_inputs(matrix)
    needs = Needs.of(options, rows, columns, 1 if targets.ndim == 1 else targets.shape[1])
    # Passes save nothing where the rows aren't what takes the memory.
    if rows <= needs.features or needs.total(rows) <= _budget(X, needs.total(rows), options):
        data = Data.of(matrix, targets, sample_weight)._replace(names=names)
        return fit_in_memory(data, options, needs=needs)
    if not isinstance(options.method, PASS_METHODS):
        raise MemoryError(
            f"{options.method._name} needs all {rows:,} rows in memory, about "
            f"{in_units(needs.total(rows))}, but max_memory is {options.max_memory:,}"
        )

    weights = None if sample_weight is None else shaped_weights(sample_weight, rows)
    step = max(1_024, _CHUNK_VALUES // max(columns, 32))

    def chunks() -> Iterator[tuple[Any, ...]]:
        for start in range(0, rows, step):
            part = slice(start, start + step)
            yield matrix[part], targets[part], None if weights is None else weights[part]

    return replace(fit_over_chunks(chunks, options, labelled=False), feature_names=names)
