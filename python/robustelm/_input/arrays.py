"""Turns anything like an array into one of real numbers that the core can read."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustelm._input.values import is_missing
from robustelm._support.text import excerpt
from robustelm._types import FLOAT32, FLOAT64, Array, CoreInputs, Table, float_type

# A table's column labels, which may be of any type.
Names = tuple[Any, ...] | None


_ADVICE_ON_OTHER_VALUES = {
    "X": "; pass text and dates in a DataFrame, or in a dict for one row",
    "y": "; convert numbers that are stored as text, or use classify for labels",
}


def is_sparse(table: Table) -> bool:
    """Return whether this is a SciPy sparse matrix or array."""
    return hasattr(type(table), "tocsr")


def text_names(names: Names) -> tuple[str, ...] | None:
    """Return the labels as text, unless none of them is text."""
    if names is None or not any(isinstance(name, str) for name in names):
        return None
    return tuple(map(str, names))


def column_label(at: int, names: Names) -> str:
    """Return how a message calls a column."""
    return f"column {at if names is None else excerpt(names[at])}"


def _place(index: tuple[Any, ...]) -> str:
    return ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False))


def _from_pandas(table: Table, name: str) -> Array:
    """Convert a frame or series whose missing values may be pandas' own."""
    columns = table.dtypes.items() if table.ndim == 2 else [(table.name, table.dtype)]
    for label, dtype in columns:
        if dtype.kind == "O":
            is_column = table.shape[1:] in ((), (1,))
            return to_numpy(table).astype(object) if is_column else np.asarray(table, dtype=object)
        if dtype.kind not in "biuf":
            raise TypeError(
                f"{name} must hold real numbers, but column {excerpt(label)} holds {dtype}"
            )
    return pandas_numbers(table, table.dtypes.tolist() if table.ndim == 2 else [table.dtype])


def pandas_numbers(table: Table, dtypes: list[Any]) -> Array:
    """Convert a frame or series of these numeric types: to float32 if all are, else to float64."""
    plain = (getattr(dtype, "subtype", dtype) for dtype in dtypes)  # a sparse type wraps one
    single = all(dtype.kind == "f" and dtype.itemsize == 4 for dtype in plain)
    return np.asarray(table.to_numpy(dtype=FLOAT32 if single else FLOAT64, na_value=np.nan))


def _not_numbers(name: str, found: str) -> TypeError:
    return TypeError(
        f"{name} must hold real numbers, {found}{_ADVICE_ON_OTHER_VALUES.get(name, '')}"
    )


def _from_objects(array: Array, name: str) -> Array:
    result = np.empty(array.shape)
    for index, value in np.ndenumerate(array):
        try:
            if isinstance(value, (str, bytes, complex, np.complexfloating)):
                raise TypeError
            result[index] = np.nan if is_missing(value) else float(value)
        except (TypeError, ValueError, OverflowError):
            found = f"but has {excerpt(value)} at {_place(index)}"
            raise _not_numbers(name, found if index else f"but is {excerpt(value)}") from None
    return result


def _with_mask(table: Table) -> Table:
    """Return a list of masked rows as one masked array, and anything else as it is."""
    rows = isinstance(table, (list, tuple)) and table and isinstance(table[0], np.ndarray)
    return np.ma.array(table) if rows and any(map(np.ma.is_masked, table)) else table


def refuse_masked(table: Table, name: str) -> None:
    """Raise for a masked entry, which converting to an array would silently unmask."""
    table = _with_mask(table)
    if hasattr(type(table), "filled") and np.ma.is_masked(table):
        place = _place(tuple(np.argwhere(table.mask)[0]))
        raise ValueError(f"{name} has a masked entry at {place}")


def is_arrow(table: Table) -> bool:
    """Return whether this is one of Arrow's tables or columns."""
    return type(table).__module__ == "pyarrow.lib" and hasattr(table, "take")


def to_numpy(table: Table) -> Array:
    """Return a column or a table of any library as an array, in which every gap is still one."""
    kind = getattr(table, "dtype", None)
    if hasattr(table, "iloc") and table.shape[1:] == (1,):
        return to_numpy(table.iloc[:, 0])[:, None]
    if hasattr(kind, "pyarrow_dtype"):
        table = (table.array if hasattr(table, "array") else table).__arrow_array__()
    elif hasattr(kind, "ext_name"):  # Polars only carries such a type, which is Arrow's
        table = table.to_arrow()
    if is_arrow(table):
        from robustelm._input import arrow

        if hasattr(table, "columns"):
            return np.array([arrow.to_numpy(column) for column in table.columns], ndmin=2).T
        return arrow.to_numpy(table)
    if hasattr(table, "to_series") and table.shape[1:] == (1,):  # Polars
        return to_numpy(table.to_series())[:, None]
    if type(kind).__name__ in ("Int128", "UInt128"):  # NumPy has no such type
        return np.array(table.to_list(), object)
    return np.asarray(table)


def as_numbers(table: Table, name: str) -> Array:
    """Return an array of real numbers of any type, without a copy where there is one already."""
    if type(table) is np.ndarray:
        array = table
    elif hasattr(table, "iloc"):
        array = _from_pandas(table, name)
    elif table is None or is_sparse(table):
        raise TypeError(f"{name} must be a dense array of numbers; got {type(table).__name__}")
    else:
        refuse_masked(table, name)
        try:
            array = to_numpy(table)
        except ValueError as error:
            raise ValueError(f"{name} is not a table with rows of one length: {error}") from None
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "O":
        return _from_objects(array, name)
    if array.dtype.kind in "UST":  # no example: NumPy may have made text of a number beside it
        raise _not_numbers(name, "not text values")
    example = f", such as {excerpt(array.flat[0].tolist())}" if array.size else ""
    if array.dtype.names:
        raise _not_numbers(name, f"not records{example}")
    raise TypeError(f"{name} must hold real numbers, not {array.dtype.name} values{example}")


def as_matrix(table: Table, name: str = "X") -> Table:
    """Return a 2-D array of real numbers, or a sparse matrix in CSR form. Masked is NaN."""
    table = _with_mask(table)
    if hasattr(type(table), "filled") and np.ma.is_masked(table):
        table = np.where(table.mask, np.nan, as_numbers(table.filled(0), name))
    matrix: Table = table if is_sparse(table) else as_numbers(table, name)
    if matrix.ndim != 2:
        hint = f"; use {name}.reshape(-1, 1) for one column or {name}.reshape(1, -1) for one row"
        if hasattr(table, "to_frame"):
            hint = f"; use {name}.to_frame() for one column, or a frame or a dict for one row"
        raise ValueError(
            f"{name} must be 2-D, rows by columns, but has shape {matrix.shape}"
            + (hint if matrix.ndim == 1 else "")
        )
    return _as_csr(matrix) if is_sparse(matrix) else matrix


def _as_csr(matrix: Table) -> Table:
    rows = matrix.tocsr()
    if rows.dtype.isnative:
        return rows
    # SciPy can hold values of the other byte order, but not slice or copy them.
    values = rows.data.astype(rows.dtype.newbyteorder("="))
    return type(rows)((values, rows.indices, rows.indptr), rows.shape)


def for_core_dense(matrix: Array) -> Array:
    """Return an array as aligned, native float32 or float64, with a copy only if it isn't."""
    dtype = float_type(matrix.dtype)
    return matrix if matrix.dtype == dtype and matrix.flags.aligned else matrix.astype(dtype)


def for_core(matrix: Table, name: str = "X") -> CoreInputs:
    """Return the result of `as_matrix` as the core reads it; it checks for NaN as it goes."""
    if type(matrix) is np.ndarray:
        return for_core_dense(matrix)
    values = as_numbers(matrix.data, name)
    return (
        np.require(values, float_type(values.dtype), ("C", "A")),
        np.require(matrix.indptr, np.int64, ("C", "A")),
        np.require(matrix.indices, np.int64, ("C", "A")),
        matrix.shape[1],
    )
