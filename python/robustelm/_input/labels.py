"""Class labels of any type, read as positions in an array of classes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from robustelm._input.arrays import refuse_masked, to_numpy
from robustelm._input.data import Data
from robustelm._input.disguises import disguise_warning
from robustelm._input.frame import Frame
from robustelm._input.reading import MOST_INDICATORS, is_frame, read, require_aligned
from robustelm._input.values import CATEGORIES, NUMBERED, is_missing, is_real
from robustelm._support.text import excerpt
from robustelm._types import Array, Table
from robustelm._warnings import InputWarning, warn

# Beyond this many classes, most rows must share their label with others.
_MANY_CLASSES = 100


def is_categorical(y: Table) -> bool:
    """Return whether y is a column of categories of any library, or a frame of only that."""
    if is_frame(y):
        matrix = read(y, "y")[0]
        return isinstance(matrix, Frame) and matrix.kinds in ((CATEGORIES,), (NUMBERED,))
    kind = getattr(y, "dtype", getattr(y, "type", None))  # Arrow's columns have a type
    kind = getattr(kind, "pyarrow_dtype", kind)
    return type(kind).__name__ in ("CategoricalDtype", "Categorical", "Enum", "DictionaryType")


def holds_labels(y: Table) -> bool:
    """Return whether y is one column of text, Booleans or categories, which aren't amounts."""
    if is_categorical(y):
        return True
    values = _as_array(y)
    if values.ndim == 0 or values.size != len(values):
        return False
    if values.dtype.kind != "O":
        return values.dtype.kind in "bUST"
    return isinstance(next((v for v in values.flat if not is_missing(v)), 0), (str, bool, np.bool_))


def warn_of_disguised_amounts(y: Table) -> None:
    """Warn if a column that would be taken for labels is many numbers or dates, stored as text."""
    classes, codes = Labels.of(y)
    is_text = (
        len(classes) > MOST_INDICATORS and isinstance(classes[0], str) and not is_categorical(y)
    )
    if is_text and (warning := disguise_warning(classes.tolist(), np.bincount(codes))):
        warn(f"y {warning}", InputWarning)


def warn_of_zeros_and_ones(y: Array) -> None:
    """Say that one column of only 0 and 1 is taken for amounts, though it may well be labels."""
    if y.shape[1] == 1 and y.min() == 0 and y.max() == 1 and np.isin(y, (0, 1)).all():
        warn(
            "y holds only 0 and 1, which are treated as amounts; to have them treated as labels, "
            "make y Boolean, text or categorical, as with y.astype(bool)",
            InputWarning,
        )


def _as_array(y: Table) -> Array:
    # NumPy would turn the NaN or the number in a list of text into text.
    return np.array(y, object) if isinstance(y, (list, tuple)) else to_numpy(y)


def _column(y: Table) -> Array:
    refuse_masked(y, "y")
    values = _as_array(y)
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        found = f"shape {values.shape}" if values.ndim or is_frame(y) else excerpt(y)
        raise ValueError(f"y must have one label for each row; got {found}")
    return values.reshape(-1)


def _require_present(missing: Array) -> None:
    if missing.any():
        raise ValueError(
            f"y contains NaN at row {missing.argmax()}, or another missing label; leave out such "
            "rows, or give them a class of their own"
        )


def _typed(distinct: list[Any]) -> Array:
    """Return sorted objects as an array: of NumPy's own type for numbers and Booleans."""
    if all(map(is_real, distinct)):
        return np.array(distinct)
    return np.fromiter(distinct, object, len(distinct))


def _of_objects(values: list[Any]) -> tuple[Array, Array]:
    try:
        distinct = list(dict.fromkeys(values))
    except TypeError as error:
        raise TypeError(f"y must have one label for each row, but holds an {error}") from None
    if any(map(is_missing, distinct)):
        _require_present(np.array([is_missing(value) for value in values]))
    try:
        distinct.sort()
    except TypeError:
        examples = {type(value): excerpt(value) for value in distinct}.values()
        raise TypeError(f"y mixes labels of different types: {', '.join(examples)}") from None
    positions = {value: at for at, value in enumerate(distinct)}
    return _typed(distinct), np.fromiter(map(positions.__getitem__, values), np.intp, len(values))


def require_classes(classes: Array, rows: float, categorical: bool) -> None:
    """Raise if the distinct labels of so many rows look like amounts or identifiers."""
    advice = "use fit for a target that is an amount"
    if classes.dtype.kind == "f" and not categorical:
        fractions = classes[np.isinf(classes) | (classes != np.round(classes))]
        if fractions.size:
            raise ValueError(
                f"y holds continuous values such as {fractions[0]}, not labels; {advice}, or "
                "make y text or categorical if these are classes"
            )
    if len(classes) > max(_MANY_CLASSES, rows / 2):
        raise ValueError(
            f"y has {len(classes):,} different values in {rows:,} rows, so they are "
            f"continuous values or identifiers, not classes; {advice}"
        )


class Labels(NamedTuple):
    """The distinct labels in order, and each row's position among them."""

    classes: Array
    codes: Array

    @classmethod
    def of(cls, y: Table) -> Labels:
        """Read one column of labels, of which none may be missing."""
        values = _column(y)
        if values.dtype.kind in "OT":
            return cls(*_of_objects(values.tolist()))
        if values.dtype.kind == "c":
            raise TypeError("y holds complex numbers, which are not labels")
        _require_present(values != values)
        classes, codes = np.unique(values, return_inverse=True)
        return cls(classes.astype(classes.dtype.newbyteorder("=")), codes)

    @classmethod
    def to_learn(cls, y: Table) -> Labels:
        """Read labels, and raise if they look like amounts or identifiers."""
        classes, codes = labels = cls.of(y)
        require_classes(classes, len(codes), classes.dtype.kind == "f" and is_categorical(y))
        return labels

    def among(self, classes: Array) -> Labels:
        """Return the same rows as positions in other classes, or raise for a label not in them."""
        known = {value: at for at, value in enumerate(classes.tolist())}
        positions = np.array([known.get(value, -1) for value in self.classes.tolist()], np.intp)
        codes = positions[self.codes]
        if (codes < 0).any():
            row = int(codes.argmin())
            raise ValueError(
                f"y has the label {excerpt(self.classes.tolist()[self.codes[row]])} at row {row}, "
                f"which is not in the classes {excerpt(classes.tolist())}"
            )
        return Labels(classes, codes)

    def with_inputs(self, X: Table, y: Table, sample_weight: Table = None) -> Data:
        """Return checked rows whose target is the codes. These labels were read from `y`."""
        data = Data.of(X, self.codes, sample_weight)
        require_aligned(X, data.X, y=y)
        return data
