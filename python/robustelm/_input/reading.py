"""The one reader of X, and the checks of its columns and values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from robustelm import _native
from robustelm._input.arrays import (
    Names,
    as_matrix,
    column_label,
    for_core,
    is_sparse,
    refuse_masked,
)
from robustelm._input.frame import Frame
from robustelm._input.libraries import read_frame, read_row
from robustelm._input.values import DATES, NUMBERS, WITH_LEVELS, ZONED_DATES
from robustelm._support.text import excerpt
from robustelm._types import Array, Table
from robustelm._warnings import InputWarning, warn

MOST_INDICATORS = 12
_ENCODED_WIDTHS = dict.fromkeys((DATES, ZONED_DATES, *WITH_LEVELS), MOST_INDICATORS)


def is_frame(table: Table) -> bool:
    """Return whether this is a table with labelled columns, of any library."""
    return hasattr(type(table), "columns")


def is_row(table: Table) -> bool:
    """Return whether this is one row, as a dict."""
    return isinstance(table, Mapping) and not is_sparse(table)


def read(X: Table, name: str = "X") -> tuple[Table, Names]:
    """Return X as a 2-D array, a CSR matrix or a `Frame`, and its column labels if it has any.

    An array's values aren't read, so a memmap stays on disk.
    """
    if isinstance(X, Frame):
        return X, None
    if is_frame(X):
        return read_frame(X, name)
    if is_row(X):
        return read_row(X, name)
    if name != "X":  # only X may have gaps
        refuse_masked(X, name)
    return as_matrix(X, name), None


def expected_width(matrix: Table) -> int:
    """Return roughly how many columns the encoding will make of what `read` gave."""
    if not isinstance(matrix, Frame):
        return int(matrix.shape[1])
    return sum(_ENCODED_WIDTHS.get(kind, 1) for kind in matrix.kinds)


def numbers_of(matrix: Table) -> Table:
    """Return the array or sparse matrix behind what `read` gave."""
    return matrix.values if isinstance(matrix, Frame) else matrix


def require_numbers(matrix: Table, names: Names, name: str) -> Table:
    """Return what `read` gave, unless some column holds anything but numbers."""
    if isinstance(matrix, Frame):
        at = next(at for at, kind in enumerate(matrix.kinds) if kind != NUMBERS)
        found = f"{column_label(at, names)} holds {matrix.kinds[at]}"
        raise TypeError(f"{name} must hold real numbers, but {found}")
    return matrix


def is_finite(numbers: Table, name: str = "X") -> bool:
    """Return whether an array or a sparse matrix holds neither NaN nor infinity."""
    if type(numbers) is not np.ndarray:
        numbers = for_core(numbers, name)[0][:, None]
    elif numbers.dtype.kind != "f":
        return True
    try:  # the quickest scan, and it needs no memory
        _native.core.require_finite(for_core(numbers.T if numbers.flags.fnc else numbers), name)
    except ValueError:
        return False
    return True


def _first(numbers: Table, test: Any, ignored: Array | None = None) -> tuple[int, int] | None:
    """Return the row and the column of the first value that passes a test, if any does."""
    if is_sparse(numbers):
        entries = np.flatnonzero(test(numbers.data))
        entries = entries if ignored is None else entries[~ignored[numbers.indices[entries]]]
        if not entries.size:
            return None
        row = np.searchsorted(numbers.indptr, entries[0], side="right") - 1
        return int(row), int(numbers.indices[entries[0]])
    found = test(numbers) if ignored is None else test(numbers) & ~ignored
    return divmod(int(np.argmax(found)), numbers.shape[1]) if found.any() else None


def has_gaps(matrix: Table) -> bool:
    """Return whether some value is missing."""
    numbers = numbers_of(matrix)
    stored = numbers.data if is_sparse(numbers) else numbers
    return not is_finite(numbers) and bool(np.isnan(stored).any())


def gaps_by_column(numbers: Table) -> dict[int, Array]:
    """Return which rows are missing in each column of a matrix that has any gaps."""
    if is_finite(numbers):
        return {}
    if is_sparse(numbers):
        columns = np.unique(numbers.indices[np.isnan(numbers.data)])
        return dict(zip(columns.tolist(), np.isnan(numbers[:, columns].toarray()).T, strict=True))
    gaps = np.isnan(numbers)
    return {at: gaps[:, at] for at in np.flatnonzero(gaps.any(axis=0)).tolist()}


def infinity_error(row: int, column: int, names: Names, name: str = "X") -> ValueError:
    """Return the error for an infinite input."""
    return ValueError(f"{name} contains infinity at row {row}, {column_label(column, names)}")


def gap_error(row: int, column: int, names: Names, name: str = "X") -> ValueError:
    """Return the error for a missing input that isn't taken."""
    remedy = "fit with missing='allow' to take" if name == "X" else "leave out"
    place = f"row {row}, {column_label(column, names)}"
    return ValueError(f"{name} contains NaN at {place}: the value is missing; {remedy} such rows")


def require_values(
    matrix: Table, names: Names, gaps: bool, name: str = "X", ignored: Array | None = None
) -> bool:
    """Raise for infinity, and for a gap unless `gaps` are allowed or its column is `ignored`.

    Returns whether all values are finite.
    """
    numbers = numbers_of(matrix)
    if is_finite(numbers, name):
        return True
    infinity = _first(numbers, np.isinf)
    gap = None if gaps else _first(numbers, np.isnan, ignored)
    if gap and not (infinity and infinity < gap):
        raise gap_error(*gap, names, name)
    if infinity:
        raise infinity_error(*infinity, names, name)
    return False


def require_columns(count: int, names: Names, fitted_count: int, fitted_names: Names) -> None:
    """Raise unless the columns are the fitted ones. Labels of any type are compared as text."""
    if names is not None and fitted_names is not None and names != fitted_names:
        given, fitted = list(map(str, names)), list(map(str, fitted_names))
        if given != fitted:
            raise ValueError(f"X's columns differ from the fitted ones: {_change(given, fitted)}")
    if count != fitted_count:
        raise ValueError(f"X has {count} columns, but the model was fitted on {fitted_count}")


def fitted_positions(names: Names, fitted: Names) -> list[int] | None:
    """Return where the fitted columns are among others, or None if they needn't or can't be found.

    Labels that only count the columns can't tell an extra one from a fitted one.
    """
    if names is None or fitted is None or names == fitted:
        return None
    given = list(map(str, names))
    places, counts = {name: at for at, name in enumerate(given)}, Counter(given)
    if given == list(fitted) or len(set(fitted)) < len(fitted):
        return None
    if len(given) > len(fitted) and list(fitted) == list(map(str, range(len(fitted)))):
        return None
    return [places[name] for name in fitted] if all(counts[n] == 1 for n in fitted) else None


def _change(given: list[str], fitted: list[str]) -> str:
    missing, unseen = sorted(set(fitted) - set(given)), sorted(set(given) - set(fitted))
    if missing or unseen:
        return f"missing {excerpt(missing)}, unexpected {excerpt(unseen)}"
    for at, (name, wanted) in enumerate(zip(given, fitted, strict=False)):
        if name != wanted:
            return f"wrong order: column {at} is {excerpt(name)}, not {excerpt(wanted)}"
    return f"there are {len(given)}, not {len(fitted)}"


def _is_reordered(index: Any, other: Any) -> bool:
    if index.equals(other) or len(index) != len(other) or index.nlevels != other.nlevels:
        return False
    return bool(index.isin(other).all() and other.isin(index).all())


def require_aligned(X: Table, matrix: Table, **others: Table) -> None:
    """Object to targets or weights whose pandas index is X's in another order."""
    for name, other in others.items():
        if not (
            hasattr(X, "iloc") and hasattr(other, "iloc") and _is_reordered(X.index, other.index)
        ):
            continue
        message = (
            f"{name}'s index is X's in another order, but rows are matched by position: pass "
            f"{name}.loc[X.index] to match them by index, or {name}.to_numpy() if they are in order"
        )
        if isinstance(matrix, Frame) or has_gaps(matrix):
            raise ValueError(message)
        warn(message, InputWarning)  # programs that fit complete numeric frames must still run
