"""The out-of-core fit: passes over chunks that the caller can produce again."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from robustelm._fitting.driver import fit_by_passes
from robustelm._fitting.estimate import Estimate, require_pass_method
from robustelm._fitting.progress import progress_bar
from robustelm._fitting.sample import Sample
from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._settings.options import Options
from robustelm._types import Array

Chunks: TypeAlias = Callable[[], Iterable[tuple[Any, ...]]]

# Samples wait to be merged until they are this many, or hold as many rows as one can.
_MOST_WAITING = 1_024


@contextmanager
def _counting_from(first_row: int, label: str) -> Iterator[None]:
    """Make an error about a chunk name the chunk, and count its rows from the start of the data."""
    try:
        yield
    except (TypeError, ValueError) as error:
        message = re.sub(r"(?<=at row )\d+", lambda row: str(first_row + int(row[0])), str(error))
        raise (TypeError if isinstance(error, TypeError) else ValueError)(label + message) from None


class _Source:
    """Reads the chunks, and checks that they agree with each other and from pass to pass."""

    def __init__(self, chunks: Chunks, options: Options, progress: bool, labelled: bool) -> None:
        self.chunks, self.options = chunks, options
        self.progress, self.labelled = progress, labelled
        self.first: Data | None = None
        self.rows: int | None = None
        self.passes = 0

    def _checked(self, chunk: Any) -> Data:
        if not isinstance(chunk, (tuple, list)) or len(chunk) not in (2, 3, 7):
            raise TypeError(f"expected (X, y) or (X, y, sample_weight); got {type(chunk).__name__}")
        data = chunk if isinstance(chunk, Data) else Data.of(*chunk)
        if self.first is None:
            self.first = data.take(slice(0)).copy()
        data.require_like(self.first)
        return data

    def _read(self, title: str, use: Callable[[Data], None]) -> None:
        rows = 0
        with progress_bar(self.progress, title, "row", self.rows) as advance:
            for number, chunk in enumerate(self.chunks()):
                with _counting_from(rows, f"in chunk {number}, " if self.labelled else ""):
                    data = self._checked(chunk)
                    use(data.positive())
                rows += data.rows
                if advance:
                    advance(data.rows)
        if self.rows not in (None, rows):
            raise ValueError(
                f"chunks() gave {self.rows:,} rows at first and then {rows:,}; "
                "it must return a fresh iterator over the same rows at each call"
            )
        self.rows = rows

    def sample(self) -> Sample:
        random = np.random.default_rng(self.options.seed)
        samples: list[Sample] = []

        def add(data: Data) -> None:
            samples.append(Sample.of(data.require_finite(), random, self.options))
            waiting = sum(sample.data.rows for sample in samples[1:])
            if len(samples) > _MOST_WAITING or waiting >= samples[0].capacity:
                samples[:] = [Sample.merge(*samples)]

        self._read("sampling", add)
        if not self.rows:
            raise ValueError("chunks() gave no rows")
        return Sample.merge(*samples)

    def sums(self, estimate: Estimate) -> Array:
        total: list[Array] = []

        def add(data: Data) -> None:
            if data.rows:
                total[:] = [sum(total, estimate.accumulate(data, self.options.threads)[0])]

        self.passes += 1
        self._read(f"pass {self.passes}", add)
        return total[0]


def fit_over_chunks(
    chunks: Chunks, options: Options, progress: bool = False, labelled: bool = True
) -> Model:
    """Carry out `fit_chunks`. Errors name the chunk if it is `labelled`."""
    require_pass_method(options.method)
    if not callable(chunks):
        raise TypeError(
            "chunks must be a function that returns a fresh iterator of (X, y) at each call; "
            f"got {type(chunks).__name__}"
        )
    source = _Source(chunks, options, progress, labelled)
    return fit_by_passes(source.sample(), source.sums, options)
