"""What a model knows of its columns, and how it turns them into numbers."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from robustelm._input.arrays import (
    Names,
    as_matrix,
    column_label,
    for_core,
    refuse_masked,
    text_names,
)
from robustelm._input.data import Data
from robustelm._input.encoded import Encoded
from robustelm._input.frame import Frame, as_frame
from robustelm._input.levels import LevelIndex
from robustelm._input.reading import (
    is_row,
    numbers_of,
    read,
    require_columns,
    require_values,
)
from robustelm._input.row import RowReader
from robustelm._input.terms import Terms
from robustelm._input.treatment import LEFT_OUT, NUMBER, Column, Treatment
from robustelm._input.values import NUMBERS
from robustelm._support.lazy import lazy
from robustelm._support.state import Reader, State
from robustelm._support.text import excerpt
from robustelm._types import FLOAT32, FLOAT64, Array, CoreInputs, Table, read_only
from robustelm._warnings import InputWarning, warn

_AS_IT_IS = Treatment(NUMBERS, NUMBER)
# A server's few rows may all have new levels with nothing amiss.
_FEWEST_ROWS_TO_WARN_OF = 5


@dataclass(frozen=True, eq=False, repr=False)
class Encoding:
    """The map from the caller's columns to the finite matrix Z that the core reads."""

    n_columns: int
    names: tuple[str, ...] | None  # labels of any type, as text
    has_text_names: bool
    takes_missing: bool = False
    treatments: dict[int, Treatment] = field(default_factory=dict)  # of all but complete numbers
    terms: Terms | None = None  # None if Z is always X
    levels: tuple[int, ...] = ()  # the number in each code column; those come last in Z

    @classmethod
    def identity(cls, n_columns: int, names: Names = None) -> Encoding:
        """Return the encoding of complete columns of numbers."""
        texts = None if names is None else tuple(map(str, names))
        return cls(n_columns, texts, text_names(names) is not None)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names, unless no label was text."""
        return self.names if self.has_text_names else None

    @property
    def is_identity(self) -> bool:
        """Whether complete rows stay as they are."""
        return not self.treatments

    @lazy
    def is_numeric(self) -> bool:
        """Whether every column holds numbers."""
        return all(treatment.kind == NUMBERS for treatment in self.treatments.values())

    @property
    def width(self) -> int:
        """The number of columns of Z."""
        return self.n_columns if self.terms is None else len(self.terms.sources)

    @lazy
    def sources(self) -> Array:
        """The caller's column behind each column of Z."""
        return read_only(np.arange(self.n_columns) if self.terms is None else self.terms.sources)

    @property
    def columns(self) -> tuple[Column, ...]:
        """What became of each of the caller's columns."""
        return tuple(
            Column(self.names[at] if self.names else at, *self.treatments.get(at, _AS_IT_IS)[:3])
            for at in range(self.n_columns)
        )

    @lazy
    def kinds(self) -> dict[int, str]:
        """The kind of each column that isn't left out, by its position."""
        treatments = (self.treatments.get(at, _AS_IT_IS) for at in range(self.n_columns))
        return {at: each.kind for at, each in enumerate(treatments) if each.role != LEFT_OUT}

    def refusing_missing(self) -> Encoding:
        """Return the same encoding, for a model that refuses missing inputs."""
        return replace(self, takes_missing=False)

    def require_columns(self, count: int, names: Names) -> None:
        """Raise unless the columns are the fitted ones."""
        require_columns(count, names, self.n_columns, self.names)

    def apply(self, X: Table, threads: int = 0) -> CoreInputs:
        """Check and encode anything that a caller may pass as X."""
        if type(X) is list:
            X = as_matrix(X)
        if type(X) is np.ndarray and X.shape[1:] == self._unchecked_shape:
            # The core refuses what isn't finite as it reads.
            ready = (X.dtype is FLOAT64 or X.dtype is FLOAT32) and X.flags.aligned
            return X if ready else for_core(as_matrix(X))
        if is_row(X):
            row = self._row_reader.read(X)
            return row if self.terms is None else self.terms.apply(row, threads)
        return self._apply_table(X, *read(X), threads)

    def apply_data(self, X: Table, data: Data, threads: int = 0) -> CoreInputs:
        """Do the same without reading X again, when `data` has been made from it."""
        return (
            self.apply(X, threads)
            if is_row(X)
            else self._apply_table(X, data.X, data.names, threads)
        )

    def encode(self, data: Data, threads: int = 0) -> Encoded:
        """Check and encode raw rows that the encoding wasn't learned from."""
        return Encoded.of(data, self.apply_rows(data.X, data.names, threads, quiet=True))

    def _apply_table(self, X: Table, matrix: Table, names: Names, threads: int) -> CoreInputs:
        if not self.takes_missing:
            refuse_masked(X, "X")
        return for_core(self.apply_rows(matrix, names, threads, quiet=isinstance(X, Frame)))

    def apply_rows(
        self, matrix: Table, names: Names, threads: int = 0, quiet: bool = False
    ) -> Table:
        """Check and encode what `read` gave, as an array or a sparse matrix.

        A fit's own rows are encoded `quiet`ly: a part of them may well have only new levels.
        """
        self.require_columns(matrix.shape[1], names)
        names = self.names or names
        if isinstance(matrix, Frame) or not self.is_numeric:
            matrix = self._as_fitted(as_frame(matrix), names)
        complete = require_values(matrix, names, self.takes_missing, ignored=self._left_out)
        if self.terms is None or (complete and self.is_identity):
            return numbers_of(matrix)
        return self.apply_unchecked(matrix, threads, quiet)

    def _as_fitted(self, frame: Frame, names: Names) -> Frame:
        # Polars and Parquet have no categories of dates or durations, and give them as plain ones.
        plain = [
            at for at, known in self._indexes.items() if frame.kinds[at] in known.kinds - {NUMBERS}
        ]
        return (frame.with_categories(plain) if plain else frame).as_kinds(self.kinds, names)

    def _warn_if_no_level_is_known(self, frame: Frame, positions: dict[int, Array]) -> None:
        for at, found in positions.items():
            known, values = found < self._indexes[at].unseen, frame.values[:, at]
            if known.all() or np.count_nonzero(~np.isnan(values)) < _FEWEST_ROWS_TO_WARN_OF:
                continue
            if (levels := self.treatments[at].levels) and not np.append(known, False)[
                frame.codes(at)
            ].any():
                # The words are the same at each call, so Python shows them once.
                warn(
                    f"X's {column_label(at, self.names)} has none of the levels that were "
                    f"fitted, such as {excerpt(str(levels[0]))}, so every row counts as the "
                    "average level",
                    InputWarning,
                )

    def apply_unchecked(self, matrix: Table, threads: int, quiet: bool = True) -> Table:
        """Encode rows that are known to be legal, and of the fitted kinds."""
        assert self.terms is not None
        positions = {
            at: np.fromiter(map(known.position, matrix.levels[at]), np.intp)
            for at, known in self._indexes.items()
        }
        if not quiet:
            self._warn_if_no_level_is_known(matrix, positions)
        return self.terms.for_levels(positions).apply(numbers_of(matrix), threads)

    @lazy
    def _unchecked_shape(self) -> tuple[int] | None:
        return (self.n_columns,) if self.is_identity and not self.takes_missing else None

    @lazy
    def _left_out(self) -> Array:
        left_out = np.zeros(self.n_columns, bool)
        left_out[[at for at, each in self.treatments.items() if each.role == LEFT_OUT]] = True
        return left_out

    @lazy
    def _indexes(self) -> dict[int, LevelIndex]:
        return {
            at: LevelIndex(treatment.levels)
            for at, treatment in self.treatments.items()
            if treatment.has_lookups
        }

    @lazy
    def _row_reader(self) -> RowReader:
        return RowReader(self.names, self.kinds, self._indexes, self.takes_missing)

    def state(self) -> State:
        """Return what is saved."""
        return {
            "columns": self.n_columns,
            "names": None if self.names is None else list(self.names),
            "has_text_names": self.has_text_names,
            "takes_missing": self.takes_missing,
            "treatments": [{"column": at, **each.state()} for at, each in self.treatments.items()],
            "terms": None if self.terms is None else self.terms._asdict(),
            "levels": list(self.levels),
        }

    @classmethod
    def from_state(cls, reader: Reader) -> Encoding:
        """Return the encoding that was saved."""
        count = reader.field("columns", int)
        names = tuple(reader.items("names", str)) if reader.has("names") else None
        reader.require(count > 0 and (names is None or len(names) == count), "columns")
        parts = reader.parts("treatments")
        treatments = {part.field("column", int): Treatment.from_state(part) for part in parts}
        reader.require(all(0 <= at < count for at in treatments), "treatments")
        takes_missing, levels = reader.field("takes_missing", bool), reader.items("levels", int)
        terms = None
        if treatments or takes_missing or levels or reader.has("terms"):
            sizes = {at: len(each.levels) for at, each in treatments.items() if each.has_lookups}
            terms = Terms.from_state(reader.part("terms"), count, sizes)
            # Every column is used or is known to be left out, which bounds their number too.
            reader.require(len({*terms.sources.tolist(), *treatments}) == count, "columns")
            reader.require(treatments or len(terms.sources) == count, "terms")
            reader.require(terms.end_in_codes(levels, sizes), "levels")
        has_text_names = reader.field("has_text_names", bool)
        return cls(count, names, has_text_names, takes_missing, treatments, terms, tuple(levels))
