"""Arrow's columns, read chunk by chunk: joined chunks may outgrow their codes or offsets."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.compute as pc  # type: ignore[import-untyped]

from robustelm._input.raw_column import RawColumn, of_levels, of_objects, of_values
from robustelm._input.values import DATES, DURATIONS, NUMBERS, ZONED_DATES, read_value, seconds
from robustelm._types import Array


def _is_of_pandas(kind: Any) -> bool:
    """Return whether these are bins or periods, which Arrow itself gives as dicts and counts."""
    return bool(getattr(kind, "extension_name", "").startswith("pandas."))


def _is_text(kind: Any) -> bool:
    return str(kind) in ("string", "large_string", "string_view")


def _unwrapped(column: Any) -> Any:
    """Return an array or a chunked one as chunks, without runs or an extension's wrapping."""
    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    kind = column.type
    if pa.types.is_run_end_encoded(kind):
        chunks = [pc.run_end_decode(chunk) for chunk in column.chunks]
        return _unwrapped(pa.chunked_array(chunks, kind.value_type))
    if isinstance(kind, pa.BaseExtensionType) and _is_text(kind.storage_type):
        return pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    return column


def _objects(column: Any) -> list[Any]:
    return list(column.to_pandas() if _is_of_pandas(column.type) else column.to_pylist())


def _codes(chunk: Any, first: int = 0) -> Array:
    codes = chunk.indices.cast("int64").fill_null(-1).to_numpy()
    return np.where(codes < 0, -1, codes + first) if first else np.asarray(codes)


def _dictionary(column: Any) -> tuple[Array, Any]:
    """Return the chunks' dictionaries end to end, and each row's position in them, or -1."""
    codes, parts, first = [np.empty(0, np.int64)], [pa.nulls(0, column.type.value_type)], 0
    for chunk in column.chunks:
        if not chunk.dictionary.equals(parts[-1]):
            first += len(parts[-1])
            parts.append(chunk.dictionary)
        codes.append(_codes(chunk, first))
    return np.concatenate(codes), _unwrapped(pa.chunked_array(parts))


def _factorised(column: Any) -> tuple[Array, list[Any]]:
    if not _is_text(column.type):
        return np.arange(len(column)), _objects(column)
    codes, distinct = _dictionary(column.cast(pa.large_string()).dictionary_encode())
    return codes, distinct.to_pylist()


def raw_column(column: Any) -> RawColumn:
    """Read a column of X."""
    column = _unwrapped(column)
    kind = column.type
    if pa.types.is_dictionary(kind):
        codes, values = _dictionary(column)
        inner, distinct = _factorised(values)
        return of_levels(np.append(inner, -1).take(codes), distinct)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return RawColumn(NUMBERS, column.to_numpy())
    if pa.types.is_boolean(kind):
        return RawColumn(NUMBERS, column.cast("float64").to_numpy())
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        zoned = getattr(kind, "tz", None)
        return RawColumn(ZONED_DATES if zoned else DATES, seconds(column.to_numpy()))
    if pa.types.is_duration(kind):
        return RawColumn(DURATIONS, seconds(column.to_numpy()))
    if _is_text(kind):
        return of_objects(*_factorised(column), may_repeat=False)
    if pa.types.is_nested(kind) and len(column):  # refused without converting all of it
        read_value(column[0].as_py())
    return of_values(_objects(column))


def to_numpy(column: Any) -> Array:
    """Return a column with NaN, NaT or None for every null. Arrow's own conversion loses some."""
    column = _unwrapped(column)
    kind = column.type
    if pa.types.is_dictionary(kind):
        codes, values = _dictionary(column)
        known = to_numpy(values)
        return (np.append(known.astype(object), [None]) if (codes < 0).any() else known).take(codes)
    if pa.types.is_primitive(kind) or _is_text(kind):
        return np.asarray(column)
    return np.fromiter(_objects(column), object, len(column))
