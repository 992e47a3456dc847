"""A fitted classifier."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from robustelm._input.labels import Labels
from robustelm._input.reading import is_row
from robustelm._model.features import Features
from robustelm._model.fitted import Fitted
from robustelm._model.ignorance import Ignorance
from robustelm._model.labels import (
    Doubts,
    LabelSolution,
    class_logits,
    classes_from_state,
    classes_state,
    softmax,
)
from robustelm._settings.options import as_threads
from robustelm._support.lazy import lazy
from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._support.text import label
from robustelm._types import FLOAT64, Array, CoreInputs, Table, read_only

if TYPE_CHECKING:
    from onnx import ModelProto

    from robustelm._core import HeadPredictor, Predictor

_SHOWN_CLASSES = 8


@public
@dataclass(frozen=True, eq=False, repr=False)
class Classifier(Fitted):
    """A fitted classifier: immutable, and safe to share between threads.

    Made by `classify`, or by `load`.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The labels in ascending order, in the type that they were given in.
    solution : LabelSolution
        How the training labels went wrong, and which of them did.
    dtype : numpy.dtype
        The precision of the features and the probabilities.
    """

    _kind: ClassVar = "classifier"
    _has_classes: ClassVar = True

    _features: Features
    _coef_rows: Array  # of the logits; for two classes, one row for the second's log-odds
    classes: Array
    solution: LabelSolution
    dtype: np.dtype[Any]

    def __post_init__(self) -> None:
        read_only(self.classes)

    @lazy
    def _predictor(self) -> Predictor | HeadPredictor:
        return self._features.predictor(self._coef_rows, self.dtype)

    @lazy
    def _ignorance(self) -> Ignorance:
        predictor = self._predictor
        return Ignorance(
            self._features, lambda rows: predictor.predict(rows, 1), lambda _: np.ones(1)
        )

    def _logits(self, X: Table, n_threads: int | None) -> Array:
        threads = as_threads(n_threads)
        inputs = self._features.encoding.apply(X, threads)
        return class_logits(self._predictor.predict(inputs, threads))

    def _explained(self, inputs: CoreInputs, threads: int) -> Array:
        return softmax(class_logits(self._predictor.predict(inputs, threads)))

    def predict(self, X: Table, *, n_threads: int | None = None) -> Array:
        """Predict each row's likeliest class.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or a dict for one row
        n_threads : int, optional
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
            Of the type of ``classes``.
        """
        likeliest: Array = self.classes[self._logits(X, n_threads).argmax(axis=1)]
        return likeliest

    def predict_proba(self, X: Table, *, n_threads: int | None = None) -> Array:
        """Predict the probability of each true class, whatever label the row would be given.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or a dict for one row
        n_threads : int, optional
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of ``classes``.
        """
        return softmax(self._logits(X, n_threads))

    def _doubts(self, X: Table, y: Table, n_threads: int | None) -> tuple[Labels, Doubts]:
        labels = Labels.of([y] if is_row(X) and np.ndim(y) == 0 else y).among(self.classes)
        X = self._features.encoding.fitted_columns(X)
        threads, data = as_threads(n_threads), labels.with_inputs(X, y)
        encoding = self._features.encoding
        scores = self._predictor.predict(encoding.apply_data(X, data, threads), threads)
        if encoding.may_meet_unknown:  # a doubtful logit is worth less (MacKay, 1992)
            variances = self._ignorance.of_rows(X if is_row(X) else data.X)
            scores /= np.sqrt(1 + np.pi / 8 * np.reshape(variances, (-1, 1)))
        probabilities = softmax(class_logits(scores))
        return labels, Doubts.of(probabilities, labels.codes, self.solution.confusion)

    def outlier_probability(self, X: Table, y: Table, *, n_threads: int | None = None) -> Array:
        """Return the probability that each new row's label is wrong.

        It assumes that labels go wrong as they did in training. For the training rows themselves
        use ``solution.outlier_probability``.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or a dict for one row
        y : array-like of shape (n_rows,)
            Each label must be one of ``classes``. With a dict, it may be that row's label.
        n_threads : int, optional
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._doubts(X, y, n_threads)[1].probability

    def review(self, X: Table, y: Table, *, n_threads: int | None = None) -> Any:
        """List the rows by how doubtful their labels are, with the class that was expected.

        The classifier has learnt a little from its own training rows, so it doubts them less than
        the function `review` does.

        Parameters
        ----------
        X, y, n_threads
            As in `outlier_probability`.

        Returns
        -------
        table of X's kind, or a structured array, with a line for each row
            Most doubtful first; pandas keeps its index. The columns are ``row`` (the position in
            X), ``observed``, ``expected``, ``probability`` (that the label is wrong) and ``cause``
            (empty unless that is over a half).
        """
        labels, doubts = self._doubts(X, y, n_threads)
        return doubts.table(X, labels)

    def to_onnx(self) -> ModelProto:
        """Export `predict` and `predict_proba` as an ONNX graph. Needs the ``onnx`` extra.

        Returns
        -------
        onnx.ModelProto
            With the inputs of `Model.to_onnx`, and the outputs "y" of shape (n_rows,) and
            "probabilities" of shape (n_rows, n_classes). Labels of other types than numbers and
            Booleans become text.
        """
        from robustelm._io.onnx import Graph

        graph, classes = Graph(self.dtype), self.classes
        _, logits = self._features.export(graph, self._coef_rows)
        if len(classes) == 2:
            logits = graph.add("Mul", logits, graph.constant([[0, 1]]))
        if classes.dtype.kind not in "biuf":
            classes = np.array([str(name) for name in classes], object)
        labels = graph.add("Gather", classes, graph.add("ArgMax", logits, axis=1, keepdims=0))
        probabilities = graph.add("Softmax", logits, axis=1)
        graph.output("y", labels, classes.dtype, ["rows"])
        graph.output("probabilities", probabilities, self.dtype, ["rows", len(classes)])
        return graph.finished()

    def _state(self, with_rows: bool = True) -> State:
        return {
            "features": self._features._state(),
            "coef": self._coef_rows,
            "classes": classes_state(self.classes, for_file=not with_rows),
            "solution": self.solution._state(with_rows),
            "dtype": self.dtype.name,
        }

    @classmethod
    def _from_state(cls, reader: Reader) -> Classifier:
        features = Features._from_state(reader.part("features"))
        classes = classes_from_state(reader.part("classes"))
        outputs = 1 if len(classes) == 2 else len(classes)
        reader.part("solution").array("confusion", len(classes), len(classes))
        head = features.head
        reader.require(head is None or len(head.units) == outputs, "classes", "aren't the head's")
        return cls(
            features,
            reader.array("coef", outputs, features.network._width + 1, dtype=FLOAT64),
            classes,
            LabelSolution._from_state(reader.part("solution")),
            np.dtype(reader.choice("dtype", "float32", "float64")),
        )

    def _facts(self) -> dict[str, str]:
        names = [label(name) for name in self.classes[:_SHOWN_CLASSES].tolist()]
        more = len(self.classes) - len(names)
        classes = ", ".join(names) + f" and {more:,} more" * (more > 0)
        return {"classes": classes, **self.solution._facts(self.classes)}

    def __repr__(self) -> str:
        sizes = f"{self.n_features} columns -> {len(self.classes)} classes"
        return f"Classifier({sizes}, {self.dtype}, {self.solution})"
