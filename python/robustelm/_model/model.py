"""A fitted model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from robustelm import _native
from robustelm._input.data import Data
from robustelm._input.reading import is_row
from robustelm._model.auto_errors import AutoErrors
from robustelm._model.faults import fault_facts
from robustelm._model.features import Features
from robustelm._model.fitted import Fitted
from robustelm._model.forecast import AnyForecast, forecast_of
from robustelm._model.ignorance import Ignorance
from robustelm._model.network import Network
from robustelm._model.posterior import Posterior
from robustelm._model.review import review_table
from robustelm._model.solution import Solution
from robustelm._model.summary import sensitivity_facts
from robustelm._settings.options import as_threads
from robustelm._settings.rules import OPEN_SHARE, as_shares
from robustelm._support.deferred import deferred
from robustelm._support.lazy import lazy
from robustelm._support.memory import require_features_fit
from robustelm._support.public import public
from robustelm._support.state import Reader, State
from robustelm._support.text import figure
from robustelm._types import FLOAT64, Array, CoreInputs, Table, read_only

if TYPE_CHECKING:
    from onnx import ModelProto

    from robustelm._core import Factorisation, HeadPredictor, Predictor

_SHARE_IN_ONE_DEVIATION = 0.683


class Source(Protocol):
    """A fit of complete numbers that isn't yet wrapped as Python's objects."""

    def predictor(self) -> Predictor:
        """Return the core's predictor, without wrapping anything."""

    def coef(self) -> Array:
        """Return the output weights, likewise."""

    def wrapped(self) -> Model:
        """Return the whole model."""


@public
@dataclass(frozen=True, init=False, eq=False, repr=False)
class Model(Fitted):
    """A fitted regression: immutable, and safe to share between threads.

    Made by `fit` and its relatives, or by `load`. ``predict(X)`` equals
    ``transform(X) @ coef + intercept``.

    Attributes
    ----------
    intercept : float, or ndarray of shape (n_outputs,)
    solution : Solution
        How the fit went, and which rows it didn't believe.
    """

    _kind: ClassVar = "model"

    _features: Features = deferred()
    intercept: float | Array = deferred()
    solution: Solution = deferred()
    _uncertainty: Posterior | Factorisation = deferred()
    _penalties: Array | None = deferred()  # Auto's ridge for each feature, to go on fitting with

    def __init__(
        self,
        _features: Features,
        intercept: float | Array,
        solution: Solution,
        _uncertainty: Posterior | Factorisation,
        _penalties: Array | None = None,
        **changes: Any,
    ) -> None:
        vars(self).update(
            _features=_features.changed(**changes) if changes else _features,
            intercept=read_only(intercept) if isinstance(intercept, np.ndarray) else intercept,
            solution=solution,
            _uncertainty=_uncertainty,
            _penalties=_penalties,
        )

    @classmethod
    def _deferred(cls, source: Source) -> Model:
        """Return a model that wraps its source only if it must."""
        model = object.__new__(cls)
        vars(model)["_source"] = source
        return model

    @property
    def coef(self) -> Array:
        """The output weights, of shape (n_hidden,) or (n_hidden, n_outputs)."""
        source: Source | None = vars(self).get("_source")
        return self.solution.coef if source is None else source.coef()

    @property
    def dtype(self) -> np.dtype[Any]:
        """The precision of the features and the predictions."""
        return self.coef.dtype

    @property
    def _coef_rows(self) -> Array:
        """The smooth layer as the core takes it: a row for each output, the intercept last."""
        slopes = self.coef[: self.network._width]
        rows = np.column_stack([np.atleast_2d(slopes.T), np.atleast_1d(self.intercept)])
        return np.asarray(rows / self._features.coef_units)

    @lazy
    def _predictor(self) -> Predictor | HeadPredictor:
        source: Source | None = vars(self).get("_source")
        if source is not None:
            return source.predictor()
        return self._features.predictor(self._coef_rows, self.dtype, self.coef.ndim == 1)

    @lazy
    def _predict_if_ready(self) -> Callable[[Array, int], Array | None]:
        """Predict an array that needs neither checks nor encoding; give None for any other."""
        if "_source" in vars(self) or self._features.encoding._unchecked_shape:
            return self._predictor.predict_if_ready
        return lambda X, threads: None

    @lazy
    def _projector(self) -> Predictor:
        rows = self._coef_rows * self._features.coef_units
        return _native.core.Predictor(self.network, rows, self.dtype, False)

    @lazy
    def _posterior(self) -> Posterior:
        if isinstance(self._uncertainty, Posterior):
            return self._uncertainty
        return Posterior(**self._uncertainty.posterior())

    @lazy
    def _unclipped(self) -> Network:
        """The network for leverages, which should go on growing where predictions level off."""
        return replace(self.network, low=4 * self.network.low, high=4 * self.network.high)

    def predict(self, X: Table, *, n_threads: int | None = None) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or a dict for one row
        n_threads : int, optional
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            Shaped like the y that was fitted, in the model's precision.
        """
        threads = 0 if n_threads is None else as_threads(n_threads)  # a call is dear beside one row
        if type(X) is np.ndarray and (predicted := self._predict_if_ready(X, threads)) is not None:
            return predicted
        return self._predictor.predict(self._features.encoding.apply(X, threads), threads)

    def _explained(self, inputs: CoreInputs, threads: int) -> Array:
        return self._predictor.predict(inputs, threads)

    def _expected(self, inputs: CoreInputs, threads: int) -> tuple[Array, Array]:
        """Return predictions of shape (n_rows, n_outputs), and each row's leverage."""
        predicted = self._predictor.predict(inputs, threads)
        leverages = _native.core.leverages(self._unclipped, self._posterior, inputs, threads)
        return predicted.reshape(len(predicted), np.size(self.intercept)), leverages

    @lazy
    def _ignorance(self) -> Ignorance:
        # These refer to no model, which would then wait for the garbage collector.
        predictor, outputs, errors = (
            self._predictor,
            np.size(self.intercept),
            self.solution._conclusion.errors,
        )

        def predict(rows: Array) -> Array:
            return predictor.predict(rows, 1).reshape(len(rows), outputs).astype(FLOAT64)

        def deviations(rows: Array) -> Array:
            forecast = forecast_of(errors, rows, predict(rows), np.zeros(len(rows)), 1)
            low, high = forecast.interval(_SHARE_IN_ONE_DEVIATION)
            return np.asarray(np.maximum(high - low, errors.deviation / outputs**0.5 + 1e-300) / 2)

        return Ignorance(self._features, predict, deviations)

    def _forecast(self, X: Table, inputs: CoreInputs, threads: int) -> AnyForecast:
        """Return the forecast of raw rows, which have been encoded as `inputs`."""
        expected, leverages = self._expected(inputs, threads)
        if self._features.encoding.may_meet_unknown:
            leverages = leverages + self._ignorance.of_rows(X)
        return forecast_of(self.solution._conclusion.errors, inputs, expected, leverages, threads)

    def _observed(self, X: Table, y: Table, threads: int) -> tuple[Array, AnyForecast]:
        """Return checked targets of shape (rows, outputs), and what is expected of them."""
        X = self._features.encoding.fitted_columns(X)
        data, outputs = Data.of(X, y), np.size(self.intercept)
        inputs = self._features.encoding.apply_data(X, data, threads)
        if data.y.shape[1] != outputs:
            raise ValueError(f"y has {data.y.shape[1]} outputs, but the model has {outputs}")
        return data.y, self._forecast(X if is_row(X) else data.X, inputs, threads)

    def predict_interval(
        self, X: Table, coverage: float = 0.9, *, n_threads: int | None = None
    ) -> tuple[Array, Array]:
        """Predict a range for each target, if it isn't an outlier.

        The range is wider where the targets were noisier, far from the training rows, and for a
        new level, a new gap or a later date.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or a dict for one row
        coverage : float
            The share of sound targets that should fall inside, for each output by itself.
        n_threads : int, optional
            As in `fit`.

        Returns
        -------
        low, high : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        """
        OPEN_SHARE.check("coverage", coverage)
        threads = as_threads(n_threads)
        inputs = self._features.encoding.apply(X, threads)
        low, high = self._forecast(X, inputs, threads).interval(coverage)
        shape = (len(low), *self.coef.shape[1:])
        return low.reshape(shape), high.reshape(shape)

    def predict_quantiles(
        self, X: Table, shares: Sequence[float] | Array, *, n_threads: int | None = None
    ) -> Array:
        """Predict the values that these shares of the sound targets stay at or below.

        A greater share never gets a lower value.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or a dict for one row
        shares : array-like of shape (n_shares,)
            Each is above 0 and below 1. A half gives the median.
        n_threads : int, optional
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_shares) or (n_rows, n_outputs, n_shares)
        """
        checked, threads = as_shares("shares", shares), as_threads(n_threads)
        inputs = self._features.encoding.apply(X, threads)
        found = self._forecast(X, inputs, threads).quantiles(checked)
        return found[:, 0] if self.coef.ndim == 1 else found

    def outlier_probability(self, X: Table, y: Table, *, n_threads: int | None = None) -> Array:
        """Return the probability that each new row's target is wrong.

        It assumes that outliers are as common as in training. For the training rows themselves
        use ``solution.outliers``.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or a dict for one row
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        n_threads : int, optional
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        observed, forecast = self._observed(X, y, as_threads(n_threads))
        return forecast.probability(observed)

    def review(
        self, X: Table, y: Table, *, coverage: float = 0.9, n_threads: int | None = None
    ) -> Any:
        """List the rows by how doubtful their targets are, with what was expected and the cause.

        The model has learnt a little from its own training rows, so it doubts them slightly less
        than the function `review` does.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or a dict for one row
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        coverage : float
            The share of sound targets that should fall from ``low`` to ``high``.
        n_threads : int, optional
            As in `fit`.

        Returns
        -------
        table of X's kind, or a structured array, with a line for each row
            Most doubtful first; pandas keeps its index. The columns are ``row`` (the position in
            X), ``observed``, ``expected``, ``low``, ``high``, ``probability`` (that the target is
            wrong) and ``cause`` (empty unless that is over a half). With several outputs,
            ``output`` says which one the line shows: the one that is furthest off.
        """
        OPEN_SHARE.check("coverage", coverage)
        observed, forecast = self._observed(X, y, as_threads(n_threads))
        return review_table(X, observed, forecast.judge(observed, coverage))

    def transform(self, X: Table, *, n_threads: int | None = None) -> Array:
        """Compute the features that the output weights multiply.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or a dict for one row
        n_threads : int, optional
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_hidden)
            If the model has cells or a link, each output has one last column for all that they
            add, whose coefficient is 1.
        """
        threads = as_threads(n_threads)
        inputs = self._features.encoding.apply(X, threads)
        rows = len(inputs[1]) - 1 if isinstance(inputs, tuple) else len(inputs)
        copies = 1 if self._features.head is None else 2
        require_features_fit(rows, copies * len(self.coef), self.dtype)
        smooth = self._projector.transform(inputs, threads)
        if self._features.head is None:
            return smooth
        linear = self._projector.predict(inputs, threads)
        rest = self._predictor.predict(inputs, threads).reshape(linear.shape) - linear
        return np.hstack([smooth, rest])

    def to_onnx(self, *, quantiles: Sequence[float] | Array | None = None) -> ModelProto:
        """Export `predict` as an ONNX graph, in the model's precision. Needs the ``onnx`` extra.

        Parameters
        ----------
        quantiles : array-like of shape (n_shares,), optional
            Adds the output "quantiles", which is `predict_quantiles` of these shares.

        Returns
        -------
        onnx.ModelProto
            With output "y", shaped as `predict`'s. A model of numeric columns has the one input
            "X", of shape (n_rows, n_features); any other has an input for each column.
        """
        from robustelm._io.onnx import Graph
        from robustelm._model.onnx_quantiles import export_quantiles

        graph, outputs = Graph(self.dtype), self.coef.shape[1:]
        inputs, predicted = self._features.export(graph, self._coef_rows)
        values = {"y": (predicted, outputs)}
        if quantiles is not None:
            shares = as_shares("quantiles", quantiles)
            found = export_quantiles(graph, self, inputs, predicted, shares)
            values["quantiles"] = found, (*outputs, len(shares))
        for name, (value, shape) in values.items():
            if not outputs:
                value = graph.add("Squeeze", value, np.array([1], np.int64))
            graph.output(name, value, self.dtype, ["rows", *shape])
        return graph.finished()

    def _state(self, with_rows: bool = True) -> State:
        return {
            "features": self._features._state(),
            "intercept": np.asarray(self.intercept),
            "solution": self.solution._state(with_rows),
            "posterior": self._posterior.state(),
            "penalties": self._penalties if with_rows else None,
        }

    @classmethod
    def _from_state(cls, reader: Reader) -> Model:
        features = Features._from_state(reader.part("features"))
        solution = Solution._from_state(reader.part("solution"))
        width, outputs = features.network._width, solution.coef.shape[1:]
        features.require_outputs(reader.part("solution"), outputs)
        if isinstance(errors := solution._conclusion.errors, AutoErrors):
            reader.require(
                errors.columns == features.encoding.width, "solution", "has other inputs"
            )
        intercept = reader.array("intercept", *outputs)
        return cls(
            features,
            intercept if outputs else float(intercept),
            solution,
            Posterior.from_state(reader.part("posterior"), width),
            reader.array("penalties", width, finite=False) if reader.has("penalties") else None,
        )

    def _facts(self) -> dict[str, str]:
        solution = self.solution
        tally = solution._conclusion.tally
        facts = {"method": str(solution.method), "deviation of noise": figure(solution.scale)}
        facts |= tally.facts() if tally else {}
        return (
            facts
            | sensitivity_facts(solution.sensitivity, "copied values")
            | fault_facts(solution.faults)
        )

    def __repr__(self) -> str:
        network = self.network
        layers = " -> ".join(map(str, (self.n_features, *network.widths)))
        head = self._features.head
        more = " + direct links" * network.direct + " + cells" * bool(head and head.blocks)
        return f"Model({layers} {network.activation}{more}, {self.dtype}, {self.solution})"
