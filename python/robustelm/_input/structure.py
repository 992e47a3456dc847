"""What the caller knows of the rows: their groups, their times, and which are verified."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from robustelm import _native
from robustelm._input.frame import Frame
from robustelm._input.levels import quantity_of
from robustelm._input.raw_column import RawColumn, of_levels, of_objects, pick
from robustelm._input.reading import is_frame, read, require_aligned
from robustelm._input.values import (
    CATEGORIES,
    EXACT_INTEGERS,
    NUMBERED,
    NUMBERS,
    WITH_LEVELS,
    Unreadable,
    is_missing,
    seconds,
)
from robustelm._support.text import excerpt
from robustelm._types import Array, Table

if TYPE_CHECKING:
    from robustelm._input.data import Data

# A fit that leaves one group or time out must still see how two others differ.
_FEWEST_BLOCKS = 3


@dataclass(frozen=True, eq=False)
class Structure:
    """Each array has a value for each row, and is None if its argument wasn't given."""

    groups: Array | None  # codes from 0, in the order of the groups' values; a missing one is last
    times: Array | None  # float64; dates and durations are in seconds
    verified: Array | None
    named: tuple[int | None, int | None]  # the columns of X that groups and time named, if they did
    _given_groups: Table
    _given_times: Table
    _places: Array  # of these rows in the caller's columns

    @classmethod
    def of(cls, data: Data, X: Table, groups: Table, time: Table, verified: Table) -> Structure:
        """Read and check the arguments that came with `data`, which was read from X."""
        named = _position(groups, "groups", X, data), _position(time, "time", X, data)
        groups, time = (
            groups if named[0] is None else X[groups],
            time if named[1] is None else X[time],
        )
        structure = cls(
            None if groups is None else _group_codes(groups, _column(groups, "groups", data)),
            None if time is None else _times(_column(time, "time", data)),
            None if verified is None else _mask(_column(verified, "verified", data)),
            named,
            groups,
            time,
            np.arange(data.rows),
        )
        require_aligned(X, data.X, groups=groups, time=time, verified=verified)
        if structure.is_blocked:
            structure.require_blocks(data.require_rows().present, _FEWEST_BLOCKS, "the folds need")
        return structure

    @property
    def is_blocked(self) -> bool:
        """Whether there are groups or times, which then decide the folds."""
        return self.groups is not None or self.times is not None

    def group_at(self, row: int) -> Any:
        """Return a row's group as the caller gave it, or None if it is missing."""
        value = _value_at(self._given_groups, int(self._places[row]))
        return None if is_missing(value) else value

    def time_at(self, row: int) -> Any:
        """Return a row's time as the caller gave it."""
        return _value_at(self._given_times, int(self._places[row]))

    def take(self, rows: Array | slice) -> Structure:
        """Return that of some of the rows."""
        return self._with([None if each is None else each[rows] for each in self._arrays()])

    @staticmethod
    def join(parts: Sequence[Any]) -> Structure:
        """Return that of several parts of one table, one after the other."""
        columns = zip(*(part._arrays() for part in parts), strict=True)
        first: Structure = parts[0]
        return first._with([None if each[0] is None else np.concatenate(each) for each in columns])

    def _arrays(self) -> tuple[Array | None, ...]:
        return self.groups, self.times, self.verified, self._places

    def _with(self, arrays: list[Any]) -> Structure:
        groups, times, verified, places = arrays
        return replace(self, groups=groups, times=times, verified=verified, _places=places)

    def _by_groups(self, present: Array) -> bool:
        """Return whether whole groups make the folds. A few series are cut by time instead."""
        if self.groups is None or self.times is None:
            return self.groups is not None
        return len(np.unique(self.groups[present])) >= _native.core.encoding_folds

    def require_blocks(self, present: Array, count: int, who: str) -> None:
        """Raise unless the rows that are `present` have enough groups or times for that many."""
        values, what = (
            (self.groups, "groups") if self._by_groups(present) else (self.times, "times")
        )
        assert values is not None
        if (found := len(np.unique(values[present]))) < count:
            among = "" if present.all() else " among the rows of positive weight"
            raise ValueError(
                f"too few {what}: {who} at least {count} different ones, to leave some out, but "
                f"there {'is' if found == 1 else 'are'} {found}{among}"
            )

    def folds(self, present: Array, count: int = 0) -> Array | None:
        """Return each row's fold, or None if no groups or times divide the rows.

        The folds have about as many `present` rows each. By default they are the core's eight, of
        which some may be empty.
        """
        if not self.is_blocked:
            return None
        count = count or _native.core.encoding_folds
        if self._by_groups(present):
            assert self.groups is not None
            folds = _dealt(np.bincount(self.groups, present), count)[self.groups]
        else:
            assert self.times is not None
            folds = _in_blocks(self.times, present, count)
        return folds.astype(np.min_scalar_type(count - 1)) if folds[present].any() else None


def _dealt(sizes: Array, count: int) -> Array:
    """Return each group's fold: the largest go first, to the folds in turn and back again."""
    turns, places = np.divmod(np.argsort(np.argsort(-sizes, kind="stable")), count)
    return np.where(turns % 2, count - 1 - places, places)


def _in_blocks(times: Array, present: Array, count: int) -> Array:
    """Return each row's stretch of time. Equal times share one."""
    distinct, sizes = np.unique(times[present], return_counts=True)
    count = min(count, len(distinct))
    middles, order = np.cumsum(sizes) - sizes / 2, np.arange(1, count)
    starts = np.searchsorted(middles, order * sizes.sum() / count)
    # A time that holds many of the rows must leave no stretch empty.
    starts = order + np.maximum.accumulate(np.clip(starts - order, 0, len(distinct) - count))
    return np.searchsorted(distinct[starts], times, side="right")


def structured(data: Data, X: Table, groups: Table, time: Table, verified: Table) -> Data:
    """Return rows that were read from X with those of the three arguments that were given."""
    if groups is None and time is None and verified is None:
        return data
    return data._replace(structure=Structure.of(data, X, groups, time, verified))


def refuse_structure(way: str, groups: Table, time: Table, verified: Table) -> None:
    """Raise if a `way` of fitting that never has all rows at once was given one of the three."""
    reasons = {
        "groups": (groups, "a group is judged from all of its rows at once"),
        "time": (time, "a spell is judged from all the rows before and after it"),
        "verified": (verified, "the errors are learned from a sample that may hold none of them"),
    }
    for name, (value, reason) in reasons.items():
        if value is not None:
            raise ValueError(
                f"{way} can't take {name}=, because {reason}; pass the whole table to "
                "robustelm.fit or robustelm.classify, with max_memory if it is large"
            )


def _position(argument: Table, name: str, X: Table, data: Data) -> int | None:
    """Return which column of X the argument names, or None if it is no name."""
    if not np.isscalar(argument):
        return None
    label, labels = excerpt(argument), data.names if is_frame(X) else None
    if labels is None:
        raise ValueError(
            f"{name}={label} names a column, but X has no column names; pass the column's values"
        )
    if (found := labels.count(argument)) != 1:
        problem = f"names {found} columns" if found else "is not a column"
        raise ValueError(f"{name}={label} {problem} of X, whose columns are {excerpt(labels)}")
    return labels.index(argument)


def _as_objects(column: Table) -> list[Any]:
    for method in ("to_pylist", "tolist", "to_list"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def _value_at(column: Table, place: int) -> Any:
    if column is None:
        return None
    value = (column.iloc if hasattr(column, "iloc") else column)[place]
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        return value.item()
    return value.as_py() if hasattr(value, "as_py") else value


def _as_frame(column: Table, name: str) -> Table:
    """Return a column of pandas, Polars or Arrow as a frame of its own library, or else None."""
    if hasattr(column, "to_frame"):
        return column.to_frame()
    if hasattr(column, "to_pylist"):
        import pyarrow  # type: ignore[import-untyped]

        return pyarrow.table({name: column})
    return None


def _read(column: Table, name: str) -> RawColumn:
    if (frame := _as_frame(column, name)) is not None:
        matrix = read(frame, name)[0]
        if matrix.shape[1] != 1:
            raise ValueError(f"{name} must be one column, but has {matrix.shape[1]}")
        return matrix.column(0) if isinstance(matrix, Frame) else RawColumn(NUMBERS, matrix[:, 0])
    if (
        isinstance(column, np.ndarray)
        and column.dtype.kind in "biufmM"
        and not np.ma.is_masked(column)
    ):
        array = np.asarray(column)
        return RawColumn(NUMBERS, seconds(array) if array.dtype.kind in "mM" else array)
    values = _as_objects(column)
    try:
        return of_objects(*_factorised(values))
    except (Unreadable, TypeError) as error:
        raise TypeError(f"{name} must have one plain value for each row: {error}") from None


def _factorised(values: list[Any]) -> tuple[Array, list[Any]]:
    places: dict[Any, int] = {}
    return np.array([places.setdefault(each, len(places)) for each in values], np.intp), [*places]


def _column(column: Table, name: str, data: Data) -> RawColumn:
    """Read one value for each row."""
    shape: Any = getattr(column, "shape", (len(column),) if hasattr(column, "__len__") else ())
    if len(shape) != 1 or isinstance(column, (str, bytes, set, dict)):
        found = f"shape {shape}" if len(shape) > 1 else excerpt(column)
        either = "" if name == "verified" else "name one column, or "
        raise ValueError(f"{name} must {either}have one value for each row; got {found}")
    if shape[0] != data.rows:
        raise ValueError(f"{name} has {shape[0]} rows, but {data.name} has {data.rows}")
    return _read(column, name)


def _group_codes(given: Table, column: RawColumn) -> Array:
    values = column.values
    if column.kind == NUMBERS and (np.abs(values, dtype=float) >= EXACT_INTEGERS).any():
        column = of_levels(*_factorised(_as_objects(given)))  # long ids would collide as floats
        values = column.values
    if column.levels:
        ranks = np.argsort(sorted(range(len(column.levels)), key=column.levels.__getitem__))
        values = pick(ranks, np.fmax(values, -1).astype(np.intp))
    return np.asarray(np.unique(values, return_inverse=True)[1])


def _times(column: RawColumn) -> Array:
    kind, values, levels = column
    if (gaps := np.isnan(values)).any():
        raise ValueError(
            f"time is missing at row {gaps.argmax()}; leave out such rows, or fill in their times"
        )
    if kind == CATEGORIES and all(quantities := list(map(quantity_of, levels))):
        values = pick([each[1] for each in quantities if each], values.astype(np.intp))
    elif kind == NUMBERED:
        values = pick(list(map(float, levels)), values.astype(np.intp))
    elif kind in WITH_LEVELS:
        raise TypeError(
            f"time must hold dates or numbers, but holds {kind} such as "
            f"{excerpt(levels[int(values[0])])}; convert it, for example with pandas.to_datetime"
        )
    if (endless := np.isinf(values)).any():
        raise ValueError(f"time is infinite at row {endless.argmax()}")
    return np.array(values, np.float64)


def _mask(column: RawColumn) -> Array:
    rule = "verified must be True or False for each row"
    if column.kind != NUMBERS:
        raise TypeError(f"{rule}, but holds {column.kind}")
    if (other := (column.values != 0) & (column.values != 1)).any():
        value = column.values[row := other.argmax()]
        raise ValueError(f"{rule}, but is {'missing' if np.isnan(value) else value} at row {row}")
    return np.asarray(column.values == 1)
