"""The columns of pandas, Polars and Arrow frames."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from robustelm._input.arrays import Names, as_matrix, column_label, pandas_numbers, text_names
from robustelm._input.frame import Frame
from robustelm._input.raw_column import RawColumn, of_levels, of_objects, of_values
from robustelm._input.values import (
    DATES,
    DURATIONS,
    NUMBERS,
    ZONED_DATES,
    Unreadable,
    read_value,
    seconds,
)
from robustelm._types import FLOAT32, FLOAT64, Table

_FIRST_ROWS = 1_024


def _of_pandas(series: Any) -> RawColumn:
    """Read a column with pandas' own calls: narwhals knows no sparse or mixed ones."""
    dtype = series.dtype
    if dtype.kind in "biuf":
        plain = isinstance(dtype, np.dtype)
        return RawColumn(NUMBERS, series.to_numpy() if plain else pandas_numbers(series, [dtype]))
    if dtype.name == "category":
        return of_levels(series.array.codes, dtype.categories.tolist())
    if dtype.kind in "mM" and isinstance(dtype, np.dtype):
        return RawColumn(DATES if dtype.kind == "M" else DURATIONS, seconds(series.to_numpy()))
    if getattr(dtype, "tz", None) is not None:
        return RawColumn(ZONED_DATES, seconds(series.dt.tz_convert(None).to_numpy()))
    if hasattr(dtype, "pyarrow_dtype"):
        return _of_arrow(series.array.__arrow_array__())
    try:
        codes, distinct = series.array.factorize()
    except TypeError:  # lists and the like can't be hashed; reading each value names the first
        return of_values(series.tolist())
    return of_objects(codes, distinct.to_numpy(object).tolist(), may_repeat=False)


def _of_arrow(column: Any) -> RawColumn:
    from robustelm._input.arrow import raw_column

    return raw_column(column)


def _factorised(series: Any) -> tuple[Any, list[Any]]:
    import narwhals.stable.v2 as nw

    series = series.cast(nw.String)
    if series.head(_FIRST_ROWS).n_unique() > _FIRST_ROWS / 2:  # a dict is quicker for free text
        places: dict[Any, int] = {None: -1}
        codes = [places.setdefault(text, len(places) - 1) for text in series.to_list()]
        return np.array(codes), list(places)[1:]
    distinct = series.drop_nulls().unique().to_list()
    if not distinct:
        return np.full(len(series), -1), distinct
    found = series.replace_strict(distinct, list(range(len(distinct))), return_dtype=nw.Int32)
    return found.fill_null(-1).to_numpy(), distinct


def _of_narwhals(series: Any) -> RawColumn:
    import narwhals.stable.v2 as nw

    if hasattr(getattr(series.to_native(), "dtype", None), "ext_name"):  # Polars only carries it
        return _of_arrow(series.to_native().to_arrow())
    dtype = series.dtype
    if dtype == nw.Boolean or dtype.is_integer() or dtype.is_float():
        # Polars would make small integers float32.
        as_it_is = dtype == nw.Float32 or dtype in (nw.Int64, nw.UInt64)
        return RawColumn(NUMBERS, (series if as_it_is else series.cast(nw.Float64)).to_numpy())
    if dtype == nw.Date:
        return RawColumn(DATES, seconds(series.cast(nw.Datetime("ms")).to_numpy()))
    if dtype == nw.Datetime:
        return RawColumn(ZONED_DATES if dtype.time_zone else DATES, seconds(series.to_numpy()))
    if dtype == nw.Duration:
        return RawColumn(DURATIONS, seconds(series.to_numpy()))
    if dtype == nw.String:
        return of_objects(*_factorised(series), may_repeat=False)
    if dtype in (nw.Categorical, nw.Enum):
        return of_levels(*_factorised(series))
    if dtype.is_nested():
        read_value(next(iter(series.drop_nulls().head(1).to_list()), None))
    return of_values(series.to_list())


def _gathered(
    columns: Iterable[Any], read: Callable[[Any], RawColumn], names: Names, name: str
) -> Table:
    """Return the columns as a matrix if all are numbers, and else as a frame."""
    raw: list[RawColumn] = []
    try:
        raw.extend(map(read, columns))
    except Unreadable as error:
        raise TypeError(
            f"{name}'s {column_label(len(raw), names)} holds {error}; a column must hold numbers, "
            "text, categories, dates or durations"
        ) from None
    if any(column.kind != NUMBERS for column in raw):
        return Frame.of(raw)
    single = all(column.values.dtype == FLOAT32 for column in raw)
    values = [column.values for column in raw]
    return np.array(values, FLOAT32 if single else FLOAT64, ndmin=2).T


def read_row(row: Any, name: str) -> tuple[Table, Names]:
    """Return a dict as a table of one row, and its keys."""
    names = tuple(row)
    try:
        return _gathered(([value] for value in row.values()), of_values, names, name), names
    except TypeError as error:
        raise TypeError(f"a dict is one row, but {error}") from None


def as_narwhals(frame: Table) -> Any:
    """Return an eager frame as narwhals sees it, or None if it is of an unknown library."""
    import narwhals.stable.v2 as nw

    if hasattr(frame, "num_rows"):  # Arrow's RecordBatch is no narwhals frame
        return nw.from_arrow(frame, backend="pyarrow")
    frame = nw.from_native(frame, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def frame_labels(frame: Table) -> Names:
    """Return the column labels of an eager frame of a known library, and else None."""
    if hasattr(frame, "iloc"):
        return None if hasattr(type(frame), "compute") else tuple(frame.columns.tolist())
    known = as_narwhals(frame)
    return None if known is None else tuple(known.columns)


def frame_columns(frame: Table, chosen: list[int]) -> Table:
    """Return some columns of such a frame, without reading any."""
    return (
        frame.iloc[:, chosen]
        if hasattr(frame, "iloc")
        else as_narwhals(frame)[:, chosen].to_native()
    )


def read_frame(frame: Table, name: str) -> tuple[Table, Names]:
    """Return a frame as a matrix or a `Frame`, and its column labels."""
    if hasattr(type(frame), "collect") or hasattr(type(frame), "compute"):
        raise TypeError(
            f"{name} is a lazy {type(frame).__name__}; compute it first, or use robustelm.dask"
        )
    if hasattr(frame, "iloc"):
        names, dtypes = tuple(frame.columns.tolist()), frame.dtypes.tolist()
        if all(dtype.kind in "biuf" for dtype in dtypes):
            return pandas_numbers(frame, dtypes), names
        return _gathered((series for _, series in frame.items()), _of_pandas, names, name), names

    if (known := as_narwhals(frame)) is None:
        return as_matrix(frame, name), text_names(tuple(frame.columns))
    if not (names := tuple(known.columns)):
        return np.empty(known.shape), names
    if known.implementation.is_pyarrow():
        return _gathered(known.to_native().columns, _of_arrow, names, name), names
    return _gathered(known.iter_columns(), _of_narwhals, names, name), names
