"""The out-of-core fit: passes over chunks that can be produced again."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from robustelm._fitting.estimate import require_pass_method
from robustelm._fitting.passes import fit_by_passes, sample_chunk
from robustelm._fitting.progress import progress_bar
from robustelm._fitting.rows import Sample
from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._settings.options import Options
from robustelm._support.randomness import generator
from robustelm._types import Array

Chunks: TypeAlias = Callable[[], Iterable[tuple[Any, ...]]]

# Samples wait to be merged until they are this many, or hold as many rows as one can.
_MOST_WAITING = 1_024


@contextmanager
def blaming(label: str, first_row: int = 0) -> Iterator[None]:
    """Make an error about a chunk name the chunk, and count its rows from the start of the data."""
    try:
        yield
    except (TypeError, ValueError) as error:
        message = re.sub(r"(?<=at row )\d+", lambda row: str(first_row + int(row[0])), str(error))
        error.args = (label + message,)
        raise


def _as_data(chunk: Any) -> Data:
    if isinstance(chunk, Data):
        return chunk
    if not isinstance(chunk, (tuple, list)) or len(chunk) not in (2, 3):
        raise TypeError(f"expected (X, y) or (X, y, sample_weight); got {type(chunk).__name__}")
    return Data.of(*chunk)


class Source:
    """Reads the chunks, and checks that they agree with each other and from pass to pass.

    AutoErrors name the chunk if it is `labelled`.
    """

    def __init__(self, chunks: Chunks, options: Options, progress: bool, labelled: bool) -> None:
        self.chunks, self.options = chunks, options
        self.progress, self.labelled = progress, labelled
        self.first: Data | None = None
        self.rows: int | None = None
        self.passes = 0

    def read(self, title: str, use: Callable[[Data], None]) -> None:
        """Hand each chunk to a function."""
        rows = 0
        with progress_bar(self.progress, title, "row", self.rows) as advance:
            if not isinstance(chunks := self.chunks(), Iterable):
                raise TypeError(f"chunks() must return an iterator; got {type(chunks).__name__}")
            for number, chunk in enumerate(chunks):
                with blaming(f"in chunk {number}, " if self.labelled else "", rows):
                    data = _as_data(chunk)
                    self.first = self.first or data.take(slice(0)).copy()
                    use(data.require_like(self.first))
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
        """Read the chunks for the first time."""
        random, missing = generator(self.options.seed), self.options.missing
        samples: list[Sample] = []
        seen = 0

        def add(data: Data) -> None:
            nonlocal seen
            rows = data.require_legal(missing).without_zero_weights(missing)
            samples.append(sample_chunk(rows, random, self.options, seen))
            seen += rows.rows
            waiting = sum(sample.data.rows for sample in samples[1:])
            if len(samples) > _MOST_WAITING or waiting >= samples[0].capacity:
                samples[:] = [Sample.merge(*samples)]

        self.read("sampling", add)
        if not self.rows:
            raise ValueError("chunks() gave no rows")
        return Sample.merge(*samples)

    def sums(self, step: Any) -> Array:
        """Make one pass, and add up what the step's `sums` gives for each chunk."""
        total: Any = 0.0

        def add(data: Data) -> None:
            nonlocal total
            total += step.sums(data.without_zero_weights(self.options.missing))

        self.passes += 1
        self.read(f"pass {self.passes}", add)
        return np.asarray(total)


def fit_over_chunks(chunks: Chunks, options: Options, progress: bool) -> Model:
    """Carry out `fit_chunks`."""
    require_pass_method(options.method)
    if not callable(chunks):
        raise TypeError(
            "chunks must be a function that returns a fresh iterator of (X, y) at each call; "
            f"got {type(chunks).__name__}"
        )
    source = Source(chunks, options, progress, labelled=True)
    return fit_by_passes(source.sample(), source.sums, options).model
