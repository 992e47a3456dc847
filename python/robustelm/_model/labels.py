"""What a classifier makes of labels; cpp/labels/labels.hpp gives the likelihood."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from robustelm._input.labels import Labels
from robustelm._io.state import Versioned
from robustelm._model.faults import Fault, fault_facts, faults_state, read_faults
from robustelm._model.review import table_like
from robustelm._model.summary import sensitivity_facts
from robustelm._model.verdicts import TRIAL_SHARE
from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._support.text import excerpt, label
from robustelm._types import FLOAT64, Array, Table, read_only

CAUSE = "likely another class"
_TRIAL_ROWS = 4_096
_SHOWN_ERRORS, _LEAST_SHOWN_RATE = 5, 0.005


def class_logits(scores: Array) -> Array:
    """Return a column for each class. One score is the log-odds of the second of two classes."""
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def softmax(logits: Array) -> Array:
    """Return probabilities of shape (rows, classes)."""
    odds: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


class Doubts(NamedTuple):
    """How some rows' labels fit the probabilities of their true classes."""

    probability: Array  # that the label is wrong
    expected: Array  # the likeliest class; for a flagged row, the likeliest of the others
    careless: Array | None = None  # marks the rows of faulty groups

    @classmethod
    def of(
        cls, probabilities: Array, codes: Array, confusion: Array, verified: Array | None = None
    ) -> Doubts:
        """Apply Bayes' rule to probabilities of shape (rows, classes)."""
        rows, joint = np.arange(len(codes)), probabilities * confusion.T[codes]
        right = joint[rows, codes]
        joint[rows, codes] = 0
        wrong = joint.sum(axis=1)
        if verified is not None:
            wrong[verified], right[verified] = 0, 1
        expected = np.where(wrong > right, joint.argmax(axis=1), probabilities.argmax(axis=1))
        return cls(wrong / (wrong + right), expected)

    def with_faults(self, faults: tuple[Fault, ...]) -> Doubts:
        """Return the doubts with every row of these faults flagged."""
        probability, careless = self.probability.copy(), np.zeros(len(self.expected), bool)
        for fault in faults:
            probability[fault.rows], careless[fault.rows] = fault.probability, True
        return Doubts(probability, self.expected, careless)

    @property
    def flagged(self) -> Array:
        """Whether each label is more likely wrong than right."""
        return self.probability > 0.5

    def table(self, X: Table, labels: Labels) -> Any:
        """Return the review, most doubtful row first."""
        classes = labels.classes
        if set(map(type, classes.tolist())) == {str}:  # every frame library reads NumPy's text
            classes = classes.astype(str)
        cause = CAUSE if self.careless is None else np.where(self.careless, "careless", CAUSE)
        columns = {
            "observed": classes[labels.codes],
            "expected": classes[self.expected],
            "probability": self.probability,
            "cause": np.where(self.flagged, cause, ""),
        }
        return table_like(X, columns, np.argsort(-self.probability, kind="stable"))


def totals_of(doubts: Doubts, codes: Array, classes: int) -> Array:
    """Count rows by expected class and label, and then those that are missed but not flagged."""
    flagged = doubts.flagged
    cells = np.where(flagged, doubts.expected, codes) * classes + codes
    missed = np.count_nonzero((doubts.expected != codes) & ~flagged)
    return np.append(np.bincount(cells, minlength=classes**2), missed)


def _sensitivity(probabilities: Array, codes: Array, confusion: Array) -> float:
    """Return the share of flags among rows that get the label of a random row of another class."""
    shares = np.bincount(codes, minlength=len(confusion)) / len(codes)
    step = 1 + len(codes) // _TRIAL_ROWS
    probabilities, codes = probabilities[::step], codes[::step]
    rates = np.maximum(confusion, TRIAL_SHARE * shares)
    flagged = 2 * probabilities * rates.diagonal() < probabilities @ rates
    chances = shares * (np.arange(len(shares)) != codes[:, None])
    return min(float(np.sum(chances * flagged) / max(chances.sum(), 1e-300)), 1.0)


def classes_state(classes: Array, for_file: bool) -> State:
    """Return the labels as plain values, and their type. Only a pickle holds other objects."""
    values = [v.item() if isinstance(v, np.generic) else v for v in classes.tolist()]
    for value in values if for_file else ():
        if not isinstance(value, (str, int, float)):
            raise ValueError(
                f"cannot save the label {excerpt(value)}: a file holds text, numbers and Booleans, "
                "so convert the labels to one of those"
            )
    kind = classes.dtype.kind
    return {"type": kind if kind in "OSU" else classes.dtype.name, "values": values}


def classes_from_state(reader: Reader) -> Array:
    """Return the labels in the type that they were given in."""
    name, values = reader.field("type", str), reader.field("values", list)
    known = re.fullmatch(r"[OSU]|bool|(u?int|float)\d\d?|(datetime|timedelta)64\[\w+\]", name)
    reader.require(known, "type", "is not that of labels")
    try:
        classes = np.array(values, name)
        exact = classes.tolist() == values and len(set(values) - {None}) == len(values) >= 2
    except (TypeError, ValueError, OverflowError):
        exact = False
    reader.require(exact, "values", "are not two or more different labels of their type")
    return read_only(classes)


@public
@dataclass(frozen=True, eq=False, repr=False)
class LabelSolution(Versioned):
    """How a classifier's training labels went wrong, and which of them did.

    The per-row fields survive pickling. They are None after `load`, and from Dask.

    Attributes
    ----------
    confusion : ndarray of shape (n_classes, n_classes)
        The probability that a row of each true class (down) gets each label (across).
    objective : ndarray of shape (n_iter + 1,)
        Minus the mean log-likelihood of the labels, out of fold, as the fit went on.
    probabilities : ndarray of shape (n_rows, n_classes), or None
        Of each training row's true class, by a fit that hasn't seen the row.
    outlier_probability : ndarray of shape (n_rows,), or None
        From those, the probability that each training row's label is wrong.
    outliers : ndarray of bool of shape (n_rows,), or None
        Where that is over a half; False for a row of weight 0.
    trace : dict of str to float
        The seconds spent in each step of the fit. It is not saved or pickled.
    faults : tuple of Fault
        With ``groups``, those whose labels are careless. All their rows are outliers.
    sensitivity : float or None
        The share of labels that would be flagged if they were changed to another class. Near 0,
        "no flags" means "can't tell". It is None for a classifier that robustelm 0.2 fitted.
    """

    confusion: Array
    objective: Array
    # Training rows by their expected class (down) and their label (across). Those that aren't
    # flagged are on the diagonal.
    _counts: Array
    _error_rate: float  # out of fold, among the rows that aren't flagged
    probabilities: Array | None = None
    outlier_probability: Array | None = None
    outliers: Array | None = None
    trace: dict[str, float] = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()
    sensitivity: float | None = None

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                read_only(value)

    @classmethod
    def _of_totals(cls, confusion: Array, objective: Array, totals: Array) -> LabelSolution:
        """Return the solution of rows of which only the sum of `totals_of` is known."""
        counts = totals[:-1].reshape(confusion.shape).astype(np.int64)
        return cls(confusion, objective, counts, float(totals[-1] / max(np.trace(counts), 1)))

    @classmethod
    def _of(
        cls,
        confusion: Array,
        objective: Array,
        probabilities: Array,
        codes: Array,
        present: Array,
        verified: Array | None = None,
    ) -> LabelSolution:
        """Judge the training rows. Only those that are `present` count, or are flagged."""
        doubts = Doubts.of(probabilities, codes, confusion, verified)
        counted = Doubts(doubts.probability[present], doubts.expected[present])
        totals = totals_of(counted, codes[present], len(confusion))
        return replace(
            cls._of_totals(confusion, objective, totals),
            probabilities=probabilities,
            outlier_probability=doubts.probability,
            outliers=doubts.flagged & present,
            sensitivity=_sensitivity(probabilities[present], codes[present], confusion),
        )

    def _with_faults(self, faults: tuple[Fault, ...]) -> LabelSolution:
        """Return the solution with every row of these faults flagged."""
        assert self.outlier_probability is not None
        assert self.outliers is not None
        probability, outliers = self.outlier_probability.copy(), self.outliers.copy()
        for fault in faults:
            probability[fault.rows], outliers[fault.rows] = fault.probability, True
        return replace(self, outlier_probability=probability, outliers=outliers, faults=faults)

    @property
    def n_iter(self) -> int:
        """The number of times that the fit measured its objective, after the first."""
        return len(self.objective) - 1

    def _facts(self, classes: Array) -> dict[str, str]:
        rows, flagged = self._counts.sum(), self._counts.sum() - np.trace(self._counts)
        facts = {"rows": f"{rows:,}", "flagged": f"{flagged:,} ({flagged / max(rows, 1):.1%})"}
        errors = self._counts * (1 - np.eye(len(classes), dtype=np.int64))
        names = [label(name) for name in classes.tolist()]
        for at in np.argsort(-errors, axis=None, kind="stable")[:_SHOWN_ERRORS]:
            true, given = divmod(int(at), len(classes))
            if errors[true, given] and (rate := self.confusion[true, given]) >= _LEAST_SHOWN_RATE:
                facts[f"- {names[true]} labelled {names[given]}"] = (
                    f"{errors[true, given]:,} (it happens to {rate:.1%} of that class)"
                )
        facts["out-of-fold error"] = f"{self._error_rate:.1%} of the other rows"
        return (
            facts | sensitivity_facts(self.sensitivity, "changed labels") | fault_facts(self.faults)
        )

    def _state(self, with_rows: bool = True) -> State:
        rows = ("probabilities", "outlier_probability", "outliers") if with_rows else ()
        return {
            "confusion": self.confusion,
            "objective": self.objective,
            "counts": self._counts,
            "error_rate": self._error_rate,
            "sensitivity": self.sensitivity,
            "faults": faults_state(self.faults, with_rows),
            **{name: getattr(self, name) for name in rows},
        }

    @classmethod
    def _from_state(cls, reader: Reader) -> LabelSolution:
        size = len(reader.array("confusion", None, None))
        confusion = reader.array("confusion", size, size, dtype=FLOAT64)
        in_range = ((confusion >= 1e-100) & (confusion <= 1)).all()
        reader.require(
            in_range and np.allclose(confusion.sum(axis=1), 1),
            "confusion",
            "doesn't hold probabilities",
        )
        return cls(
            confusion,
            reader.array("objective", None),
            reader.array("counts", size, size, dtype=np.int64),
            reader.number("error_rate", 0, 1),
            reader.array("probabilities", None, size) if reader.has("probabilities") else None,
            reader.array("outlier_probability", None) if reader.has("outliers") else None,
            reader.array("outliers", None, dtype=bool) if reader.has("outliers") else None,
            faults=read_faults(reader),
            sensitivity=reader.number("sensitivity", 0, 1) if reader.has("sensitivity") else None,
        )

    def __repr__(self) -> str:
        flagged = self._counts.sum() - np.trace(self._counts)
        return f"LabelSolution({flagged:,} of {self._counts.sum():,} labels flagged)"
