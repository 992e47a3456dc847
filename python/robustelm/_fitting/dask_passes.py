"""The passes of a fit, as tasks on Dask's partitions. Needs Dask."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.base import compute
from dask.delayed import delayed

from robustelm._fitting.chunks import blaming
from robustelm._fitting.partitions import index_differences, warn_of_order
from robustelm._fitting.passes import sample_chunk
from robustelm._fitting.rows import Sample
from robustelm._input.data import Data
from robustelm._input.labels import Labels, is_categorical, require_classes
from robustelm._input.targets import as_weights
from robustelm._settings.options import Options
from robustelm._support.randomness import generator
from robustelm._types import Array, Missing

_BRANCHES = 8


class Step:
    """A function with its first arguments, which Dask neither looks into nor tries to hash."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._call, self._token = partial(function, *arguments), uuid.uuid4().hex
        self.__name__ = function.__name__.strip("_")

    def __call__(self, *arguments: Any) -> Any:
        return self._call(*arguments)

    def __dask_tokenize__(self) -> str:
        return self._token

    def on_each(self, partitions: list[tuple[Any, ...]]) -> list[Any]:
        """Return the delayed calls on each partition's number and parts."""
        shared = delayed(self)  # one copy in the graph, however many partitions there are
        call = delayed(_on_partition)
        return [call(shared, number, *parts) for number, parts in enumerate(partitions)]


def _on_partition(step: Step, number: int, *parts: Any) -> Any:
    with blaming(f"in partition {number}, "):
        return step(number, *parts)


def _read(classes: Array | None, X: Any, y: Any, weights: Any) -> Data:
    """Return a partition's rows. With `classes`, their target is positions in those."""
    if classes is None:
        return Data.of(X, y, weights)
    return Labels.of(y).among(classes).with_inputs(X, y, weights)


def _sample(options: Options, classes: Array | None, number: int, *parts: Any) -> Sample:
    data = _read(classes, *parts).require_legal(options.missing)
    data = data.without_zero_weights(options.missing)
    return sample_chunk(data, generator(options.seed, number), options)


def _sums(step: Any, missing: Missing, classes: Array | None, _number: int, *parts: Any) -> Any:
    return step.sums(_read(classes, *parts).without_zero_weights(missing))


def _add(*sums: Any) -> Any:
    return sum(sums)


def _reduce(merge: Callable[..., Any], parts: list[Any]) -> Any:
    """Merge on the workers, in a tree whose shape fixes the order of the additions."""
    while len(parts) > 1:
        groups = range(0, len(parts), _BRANCHES)
        parts = [delayed(merge)(*parts[start : start + _BRANCHES]) for start in groups]
    return parts[0]


class Passes(NamedTuple):
    """Makes the passes over delayed rows. With `classes`, their targets are labels."""

    parts: list[tuple[Any, ...]]
    options: Options
    classes: Array | None = None

    def sample(self) -> Sample:
        each = Step(_sample, self.options, self.classes).on_each(self.parts)
        sample: Sample
        sample, differences = compute(_reduce(Sample.merge, each), index_differences(self.parts))  # type: ignore[no-untyped-call]
        warn_of_order(differences)
        return sample

    def sums(self, step: Any) -> Any:
        each = Step(_sums, step, self.options.missing, self.classes).on_each(self.parts)
        return _reduce(_add, each).compute()


class _Seen(NamedTuple):
    """The labels of some partitions."""

    classes: Array
    counted: Array  # those that a row of positive weight has
    rows: int

    @staticmethod
    def merge(*parts: _Seen) -> _Seen:
        parts = tuple(part for part in parts if part.rows) or parts[:1]  # else of any type
        classes, counted, rows = zip(*parts, strict=True)
        distinct = (Labels.of(np.concatenate(each)).classes for each in (classes, counted))
        return _Seen(next(distinct), next(distinct), sum(rows))


def _seen(_number: int, y: Any, weights: Any) -> _Seen:
    classes, codes = Labels.of(y)
    require_classes(classes, np.inf, is_categorical(y))  # before amounts are gathered as classes
    counted = codes if weights is None else codes[as_weights(weights, len(codes)) > 0]
    return _Seen(classes, classes[np.unique(counted)], len(codes))


def labels_seen(partitions: list[tuple[Any, ...]]) -> _Seen:
    """Gather the classes of all partitions, without reading X."""
    each = Step(_seen).on_each([parts[1:] for parts in partitions])
    seen: _Seen = _reduce(_Seen.merge, each).compute()
    return seen
