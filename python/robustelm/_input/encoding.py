"""What a model knows of its columns, and how it turns them into numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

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
from robustelm._input.horizon import Horizon
from robustelm._input.levels import LevelIndex
from robustelm._input.lexicon import Lexicon, Texts
from robustelm._input.libraries import frame_columns, frame_labels
from robustelm._input.reading import (
    fitted_positions,
    gaps_by_column,
    is_frame,
    is_row,
    numbers_of,
    read,
    require_columns,
    require_values,
)
from robustelm._input.row import RowReader
from robustelm._input.terms import Step, Terms
from robustelm._input.treatment import LEFT_OUT, NUMBER, WORDS, Column, Treatment
from robustelm._input.unknown import Unknown
from robustelm._input.values import NUMBERS
from robustelm._support.lazy import lazy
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
    lexicons: dict[int, Lexicon] = field(default_factory=dict)  # of the columns whose words count
    tells_unknown: bool = True  # False if it was first saved in format 2, whose intervals stay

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
        """Raise unless the fitted columns are among these."""
        if fitted_positions(names, self.names) is None:
            require_columns(count, names, self.n_columns, self.names)

    def fitted_columns(self, X: Table) -> Table:
        """Return a frame or a dict without its other columns, which may hold anything."""
        if is_row(X):
            return self._row_reader.fitted(X)
        chosen = fitted_positions(frame_labels(X), self.names) if is_frame(X) else None
        return X if chosen is None else frame_columns(X, chosen)

    def apply(self, X: Table, threads: int = 0) -> CoreInputs:
        """Check and encode anything that a caller may pass as X."""
        if type(X) is list:
            X = as_matrix(X)
        if type(X) is np.ndarray and X.shape[1:] == self._unchecked_shape:
            # The core refuses what isn't finite as it reads.
            ready = (X.dtype is FLOAT64 or X.dtype is FLOAT32) and X.flags.aligned
            return X if ready else for_core(as_matrix(X))
        if is_row(X):
            return self._apply_row(self._row_reader.fitted(X), threads)
        return self._apply_table(X, *read(self.fitted_columns(X)), threads)

    def _apply_row(self, row: Mapping[str, Any], threads: int) -> Array:
        numbers = self._row_reader.read(row)
        if self.terms is None:
            return numbers
        Z: Array = self.terms.apply(numbers, threads)
        for at, lexicon in self.lexicons.items():
            is_unseen = at in self._indexes and numbers[0, at] == self._indexes[at].unseen
            scores = lexicon.scores((self._row_reader.text(row, at),), threads)
            self._write_scores(Z, at, scores, slice(int(is_unseen)))
        return Z

    def _write_scores(self, Z: Array, at: int, scores: Array, unseen: Array | slice) -> None:
        own, lent = self.word_terms[at]
        Z[:, own] = scores
        if lent.size:
            Z[unseen, lent[0] : lent[-1] + 1] += scores[unseen] @ self.lexicons[at].loadings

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
        matrix, names = self._as_fitted(matrix, names), self.names or names
        complete = require_values(matrix, names, self.takes_missing, ignored=self._optional)
        if self.terms is None or (complete and self.is_identity):
            return numbers_of(matrix)
        return self.apply_unchecked(matrix, threads, quiet)

    def _as_fitted(self, matrix: Table, names: Names) -> Table:
        """Return the fitted columns, in their order and of their kinds."""
        if (chosen := fitted_positions(names, self.names)) is None:
            require_columns(matrix.shape[1], names, self.n_columns, self.names)
        else:
            matrix = matrix.of_columns(chosen) if isinstance(matrix, Frame) else matrix[:, chosen]
        if self.is_numeric and not isinstance(matrix, Frame):
            return matrix
        frame, names = as_frame(matrix), self.names or names
        # Polars and Parquet have no categories of dates or durations, and give them as plain ones.
        plain = [
            at for at, known in self._indexes.items() if frame.kinds[at] in known.kinds - {NUMBERS}
        ]
        return (frame.with_categories(plain) if plain else frame).as_kinds(self.kinds, names)

    def _warn_if_no_level_is_known(self, frame: Frame, positions: dict[int, Array]) -> None:
        for at, found in positions.items():
            if at in self.lexicons or self.treatments[at].unmet > 0.5:  # new levels are expected
                continue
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
        positions = self._positions(matrix)
        if not quiet:
            self._warn_if_no_level_is_known(matrix, positions)
        Z = self.terms.for_levels(positions).apply(numbers_of(matrix), threads)
        for at, lexicon in self.lexicons.items():
            distinct, codes = Texts.of(matrix, at, self.names)
            unseen = self._is_unseen(matrix, at, positions[at]) if at in positions else slice(0)
            self._write_scores(Z, at, lexicon.scores(distinct, threads)[codes], unseen)
        return Z

    def _positions(self, frame: Frame) -> dict[int, Array]:
        """Return where each column's levels are among the fitted ones."""
        return {
            at: np.fromiter(map(known.position, frame.levels[at]), np.intp)
            for at, known in self._indexes.items()
        }

    def _is_unseen(self, frame: Frame, at: int, positions: Array) -> Array:
        return np.asarray(np.append(positions == self._indexes[at].unseen, False)[frame.codes(at)])

    @property
    def may_meet_unknown(self) -> bool:
        """Whether a row that `apply` takes can hold anything new."""
        is_plain = self.terms is None or (self.is_identity and not self.takes_missing)
        return self.tells_unknown and not is_plain

    def unknown(self, X: Table) -> Unknown:
        """Return what is new to the model in rows that `apply` has taken."""
        if not self.may_meet_unknown:
            return Unknown({}, {})
        if is_row(X):
            numbers = self._row_reader.read(self._row_reader.fitted(X))
            unseen = {at: numbers[:, at] == each.unseen for at, each in self._indexes.items()}
        else:
            matrix = self._as_fitted(*read(self.fitted_columns(X)))
            numbers, positions = numbers_of(matrix), self._positions(matrix)
            unseen = {at: self._is_unseen(matrix, at, each) for at, each in positions.items()}
        lacking = {at: (1 - self.treatments[at].unmet) * rows for at, rows in unseen.items()}
        for at, rows in gaps_by_column(numbers).items():
            if at not in self.takes_gaps_in:
                lacking[at] = lacking.get(at, 0.0) + rows
        beyond = {at: each.beyond(numbers[:, at]) for at, each in self.horizons.items()}
        return Unknown(
            *({at: a for at, a in each.items() if a.any()} for each in (lacking, beyond))
        )

    @lazy
    def takes_gaps_in(self) -> frozenset[int]:
        """The columns in which a gap is nothing new."""
        assert self.terms is not None
        marked = self.terms.sources[self.terms.steps == Step.CONSTANT].tolist()
        learned = (at for at in self._indexes if self.treatments[at].had_gaps)
        return frozenset([*marked, *learned, *np.flatnonzero(self._optional).tolist()])

    @lazy
    def horizons(self) -> dict[int, Horizon]:
        """Those of the date columns that have a trend."""
        assert self.terms is not None
        return {
            int(self.terms.sources[term]): Horizon(*self.terms.horizon_of(term).tolist())
            for term in np.flatnonzero(self.terms.steps == Step.TREND).tolist()
        }

    @lazy
    def word_terms(self) -> dict[int, tuple[Array, Array]]:
        """For each lexicon, the places in Z of its scores, and of what its loadings add to."""
        assert self.terms is not None
        return {
            at: (
                self.terms.of_column(at, Step.WORDS),
                self.terms.of_column(at, Step.LOOKUP)[: lexicon.loadings.shape[1]],
            )
            for at, lexicon in self.lexicons.items()
        }

    @lazy
    def _unchecked_shape(self) -> tuple[int] | None:
        return (self.n_columns,) if self.is_identity and not self.takes_missing else None

    @lazy
    def _optional(self) -> Array:
        """Whether each column may always be missing."""
        roles = (self.treatments.get(at, _AS_IT_IS).role for at in range(self.n_columns))
        return np.array([role in (WORDS, LEFT_OUT) for role in roles])

    @lazy
    def _indexes(self) -> dict[int, LevelIndex]:
        return {
            at: LevelIndex(treatment.levels)
            for at, treatment in self.treatments.items()
            if treatment.has_lookups
        }

    @lazy
    def _row_reader(self) -> RowReader:
        free_text = frozenset(self.lexicons) - frozenset(self._indexes)
        return RowReader(self.names, self.kinds, self._indexes, free_text, self.takes_missing)
