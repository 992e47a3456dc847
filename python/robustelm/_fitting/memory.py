"""What each way of fitting needs of memory, as the core reports it."""

from __future__ import annotations

from typing import Any, NamedTuple

from robustelm import _native
from robustelm._input.arrays import is_sparse
from robustelm._input.data import Data
from robustelm._input.encoded import Encoded
from robustelm._input.reading import expected_width
from robustelm._support.memory import SURELY_AVAILABLE, require_memory

# For each row and class: three sets of eight folds, and about ten matrices of scores.
_BYTES_PER_SCORE = 210
_BYTES_PER_PAIR_OF_CLASSES = 120


class Needs(NamedTuple):
    """Bytes; cpp/fit/memory.hpp says what each field holds."""

    features: int
    per_row: float
    fixed: float
    sums: float
    one_pass: float
    outputs: int

    @classmethod
    def of(
        cls, settings: dict[str, Any], rows: int, columns: int, outputs: int, sparse: bool = False
    ) -> Needs:
        """Estimate from the encoded shapes, and the options as the core reads them."""
        needs = cls(*_native.core.memory_need(settings, rows, columns, outputs, sparse), outputs)
        if not (classes := settings.get("classes")):
            return needs
        return needs._replace(
            per_row=needs.per_row + _BYTES_PER_SCORE * (1 if classes == 2 else classes),
            fixed=needs.fixed + _BYTES_PER_PAIR_OF_CLASSES * classes**2,
        )

    @classmethod
    def of_rows(cls, settings: dict[str, Any], rows: int, like: Data | Encoded) -> Needs:
        """Estimate for that many rows like these, which may be raw or encoded."""
        X = like.Z if isinstance(like, Encoded) else like.X
        return cls.of(settings, rows, expected_width(X), like.y.shape[1], is_sparse(X))

    def total(self, rows: int) -> float:
        """Return the bytes needed to fit that many rows in memory."""
        return self.fixed + rows * self.per_row

    def require_rows(self, rows: int) -> None:
        """Raise MemoryError unless that many rows can be fitted in memory."""
        if (size := self.total(rows)) > SURELY_AVAILABLE:
            task = f"fitting {rows:,} rows with {self._shape()}"
            require_memory(size, task, "use fewer nodes, outputs or rows")

    def require_sums(self, held: int, task: str) -> None:
        """Raise MemoryError unless there is room to make and solve sums while some are `held`."""
        size = self.one_pass + held * self.sums
        require_memory(size, f"{task} with {self._shape()}", "use fewer nodes or outputs")

    def _shape(self) -> str:
        outputs = f" and {self.outputs:,} outputs" if self.outputs > 1 else ""
        return f"{self.features:,} features{outputs}"
