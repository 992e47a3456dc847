"""Dask's partitions of X, y and the weights, paired so that their rows match. Needs Dask."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, pairwise, takewhile
from typing import Any

import numpy as np
from dask.base import is_dask_collection
from dask.core import get_dependencies
from dask.delayed import delayed
from dask.utils import key_split

from robustelm._warnings import InputWarning, warn

_UNORDERED_STEPS = {"diskshuffle", "p2pshuffle", "hashjoinp2p"}
_ONE_FRAME = "put them in one DataFrame, persist that, and then take its columns"


def is_dask_frame(table: Any) -> bool:
    """Return whether a Dask collection is a DataFrame or a Series, and not an array."""
    return hasattr(type(table), "divisions")


def by_rows(table: Any, name: str, dimensions: tuple[int, ...]) -> Any:
    """Return a Dask collection whose partitions are whole rows."""
    if not is_dask_collection(table) or not hasattr(table, "ndim"):
        raise TypeError(f"{name} must be a Dask array or DataFrame; got {type(table).__name__}")
    if table.ndim not in dimensions:
        raise ValueError(
            f"{name} must be {dimensions[-1]}-D at most; it is {table.ndim}-D"
            if table.ndim > dimensions[-1]
            else f"{name} must be 2-D, rows by columns"
        )
    if is_dask_frame(table) or table.ndim == 1 or table.numblocks[1] == 1:
        return table
    return table.rechunk({1: -1})


def _parts(table: Any) -> list[Any]:
    # The optimiser gives each collection a copy of its own of the steps that they share. Two copies
    # of a shuffle order the rows differently, and two of a Parquet reader cut them differently.
    parts = table.to_delayed(optimize_graph=False)
    return list(parts if is_dask_frame(table) else parts.ravel())


def _lengths(table: Any, parts: list[Any]) -> tuple[int, ...]:
    if is_dask_frame(table) or np.isnan(table.shape[0]):
        return tuple(delayed(list)(list(map(delayed(len), parts))).compute())
    return tuple(table.chunks[0])


def _joined(cuts: list[tuple[int, int]], *parts: Any) -> Any:
    """Join pieces in their own kind of table, which keeps their index and their missing values."""
    pieces = [
        getattr(part, "iloc", part)[start:stop]
        for part, (start, stop) in zip(parts, cuts, strict=True)
    ]
    pieces = [piece for piece in pieces if len(piece)] or pieces  # an empty one may be of any type
    if hasattr(pieces[0], "iloc"):
        import pandas as pd  # Dask's arrays work without it

        return pd.concat(pieces)
    return (np.ma if any(map(np.ma.isMaskedArray, pieces)) else np).concatenate(pieces)


def _recut(parts: list[Any], lengths: tuple[int, ...], wanted: tuple[int, ...]) -> list[Any]:
    """Return the same rows in partitions of the wanted lengths."""
    starts = np.cumsum([0, *lengths[:-1]])
    recut = []
    for begin, end in pairwise(accumulate(wanted, initial=0)):
        first = int(np.searchsorted(starts, begin, side="right")) - 1
        used = range(first, max(int(np.searchsorted(starts, end)), first + 1))
        cuts = [(max(begin - int(starts[at]), 0), end - int(starts[at])) for at in used]
        recut.append(delayed(_joined)(cuts, *(parts[at] for at in used)))
    return recut


def _shuffles(parts: list[Any]) -> set[str]:
    """Return the names of the steps behind some partitions that leave rows in no fixed order."""
    names = {key[0] if isinstance(key, tuple) else key for key in parts[0].dask}
    return {name for name in names if key_split(name).lower() in _UNORDERED_STEPS}


def _branchings(parts: list[Any], others: list[Any]) -> Iterator[frozenset[Any]]:
    """Yield for each partition the last tasks behind it that are behind the others too."""
    graph, shared = dict(parts[0].dask), set(others[0].dask)
    for part in parts:
        keys = {part.key}
        while own := keys - shared:
            keys = (keys & shared).union(*(get_dependencies(graph, key) for key in own))
        yield frozenset(keys)


def _are_cut_alike(X: Any, inputs: list[Any], table: Any, parts: list[Any]) -> bool:
    """Return whether that is clear without reading the rows to count them."""
    if not (is_dask_frame(X) and is_dask_frame(table) and X.divisions == table.divisions):
        return False
    if X.known_divisions:
        return True
    # Columns of one frame branch off at its partitions: a different one for each of theirs.
    pairs = zip(_branchings(inputs, parts), _branchings(parts, inputs), strict=True)
    return len(set(takewhile(lambda pair: pair[0] and pair[0] == pair[1], pairs))) == len(parts)


def _matching(X: Any, inputs: list[Any], table: Any, name: str) -> list[Any]:
    """Return y's or the weights' partitions, cut where those of X are."""
    if table is None:
        return [None] * len(inputs)
    table = by_rows(table, name, (1, 2))
    parts = _parts(table)
    if (own := _shuffles(parts)) and (others := _shuffles(inputs)) and own.isdisjoint(others):
        warn(
            f"X and {name} come from separate shuffles, which may order their rows differently; "
            + _ONE_FRAME,
            InputWarning,
        )
    if _are_cut_alike(X, inputs, table, parts):
        return parts
    wanted, lengths = _lengths(X, inputs), _lengths(table, parts)
    if sum(lengths) != sum(wanted):
        raise ValueError(f"{name} has {sum(lengths)} rows, but X has {sum(wanted)}")
    return parts if lengths == wanted else _recut(parts, lengths, wanted)


def paired(X: Any, y: Any, sample_weight: Any = None) -> list[tuple[Any, ...]]:
    """Return each partition's delayed X, y and weights. What they share is computed once."""
    X = by_rows(X, "X", (2,))
    inputs = _parts(X)
    if y is None:
        raise TypeError("y must be a Dask array or DataFrame; got None")
    targets = _matching(X, inputs, y, "y")
    weights = _matching(X, inputs, sample_weight, "sample_weight")
    return list(zip(inputs, targets, weights, strict=True))


def _index_difference(X: Any, other: Any) -> int | None:
    """Return None for equal indexes, else the difference of hashes that ignore the order."""
    if not (hasattr(X, "iloc") and hasattr(other, "iloc")) or X.index.equals(other.index):
        return None
    from pandas.util import hash_pandas_object

    own, others = (int(hash_pandas_object(part.index).to_numpy().sum()) for part in (X, other))
    return own - others


def index_differences(partitions: list[tuple[Any, ...]]) -> dict[str, list[Any]]:
    """Return the delayed argument of `warn_of_order`."""
    return {
        name: [delayed(_index_difference)(parts[0], parts[at]) for parts in partitions]
        for at, name in ((1, "y"), (2, "sample_weight"))
        if partitions[0][at] is not None
    }


def warn_of_order(differences: dict[str, list[int | None]]) -> None:
    """Warn if an index is X's in another order, within partitions or across them."""
    for name, found in differences.items():
        unequal = [each for each in found if each is not None]
        if unequal and sum(unequal) % 2**64 == 0:
            warn(
                f"{name}'s index is X's in another order, but rows are matched by position; "
                + _ONE_FRAME,
                InputWarning,
            )
