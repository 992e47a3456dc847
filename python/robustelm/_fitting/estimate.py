"""What a pass needs to know of the current fit, and the steps from one estimate to the next."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from robustelm import _native
from robustelm._fitting.residuals import Residuals, Weighed
from robustelm._input.encoded import Encoded
from robustelm._model.auto_errors import AutoErrors, Forecast
from robustelm._model.conclusion import Conclusion, errors_from_state, errors_state
from robustelm._model.features import Features
from robustelm._model.model import Model
from robustelm._model.posterior import Posterior
from robustelm._model.simple_errors import SimpleErrors
from robustelm._model.solution import Solution
from robustelm._settings.methods import METHODS, Method, method_from_state, method_state
from robustelm._settings.options import Options
from robustelm._support.lazy import lazy
from robustelm._support.state import Reader, State
from robustelm._types import FLOAT64, Array

if TYPE_CHECKING:
    from robustelm._core import HeadPredictor, Predictor

_FURTHEST_CUT = 5  # deviations


def require_pass_method(method: Method) -> None:
    """Raise unless the method can weigh a row without seeing the others."""
    if not method._traits.by_passes:
        names = ", ".join(name for name, other in METHODS.items() if other._traits.by_passes)
        raise ValueError(f"method must be one of {names} here; {method._name} needs all its rows")


@dataclass(frozen=True, eq=False)
class Estimate:
    """Plain, picklable values in the units of y and of the sample weights."""

    features: Features
    method: Method
    dtype: np.dtype[Any]
    intercept: bool
    flat: bool
    weight_unit: float  # the sample weight that the sums count as one row
    shift: Array  # sums are taken about these two
    centre: Array
    penalties: Array
    coef: Array  # (outputs, features + 1), with the intercept last
    deviation: float
    cut: float
    errors: SimpleErrors | AutoErrors | None  # None once out of date; only Auto weighs by it

    @classmethod
    def of(cls, model: Model, options: Options, mean_weight: float) -> Estimate:
        """Start from a model. Its noise stands in for the residuals until `summarised`."""
        posterior, coef, solution = model._posterior, model._coef_rows, model.solution
        penalties = model._penalties
        if penalties is None:
            penalties = np.full(len(posterior.mean), 1 / solution.method.get_params()["C"])
        return cls(
            features=model._features,
            method=solution.method,
            dtype=model.dtype,
            intercept=options.intercept,
            flat=model.coef.ndim == 1,
            weight_unit=mean_weight if options.method._is_automatic() else 1.0,
            shift=posterior.mean,
            centre=coef[:, :-1] @ posterior.mean + coef[:, -1],
            penalties=penalties,
            coef=coef,
            deviation=solution.scale,
            cut=np.inf,
            errors=solution._conclusion.errors,
        )

    @property
    def auto_errors(self) -> AutoErrors | None:
        """Auto's model of the errors, which weighs rows through the head."""
        return self.errors if isinstance(self.errors, AutoErrors) else None

    def _for_core(self) -> dict[str, Any]:
        head, errors = self.features.head, self.auto_errors
        return {
            **vars(self),
            "network": self.features.network,
            "method": self.method._given(),
            "head": None if head is None else head.state(),
            "evaluator": None if errors is None else errors.evaluator,
        }

    @lazy
    def predictor(self) -> Predictor | HeadPredictor:
        """What predicts from encoded rows, as the model would."""
        return self.features.predictor(self.coef, self.dtype, self.flat)

    def residuals_of(
        self, rows: Encoded, values: Array, forecast: Forecast | None = None
    ) -> Residuals:
        """Return what the noise is fitted to."""
        weights = None if rows.weights is None else rows.weights / self.weight_unit
        return Residuals(rows.y, values, weights, self.dtype, forecast)

    def residuals(self, rows: Encoded, threads: int) -> Residuals:
        """Return the residuals of encoded rows."""
        fitted = self.features.predictor(self.coef, FLOAT64).predict(rows.for_core()[0], threads)
        return self.residuals_of(rows, rows.y - fitted)

    def summarised(self, residuals: Residuals) -> Estimate:
        """Return the estimate with IRLS's scale and SuBER's cut taken from these residuals."""
        deviation, cut = _native.core.summarise_residuals(self.method._given(), *residuals[:4])
        return replace(self, deviation=deviation, cut=cut)

    def calibrated(self, residuals: Residuals) -> Estimate:
        """Return the estimate with everything that weighs a row taken from these residuals."""
        errors: SimpleErrors | AutoErrors | None = None
        if self.auto_errors is not None:
            assert residuals.forecast is not None
            errors = self.auto_errors.relearned(residuals.forecast, residuals.y, residuals.weights)
        elif self.method._traits.self_tuning:
            errors = residuals.conclude().errors
        summarised = self.summarised(residuals)
        # A spell with more outliers than SuBER drops would otherwise let them in for good.
        cut = min(summarised.cut, _FURTHEST_CUT * summarised.deviation)
        return replace(summarised, errors=errors, cut=cut if summarised.cut < np.inf else np.inf)

    def weigh(self, rows: Encoded, threads: int) -> Weighed:
        """Weigh encoded rows."""
        return Weighed.of(*_native.core.weigh_rows(self._for_core(), *rows.for_core()[:2], threads))

    def accumulate(
        self, rows: Encoded, threads: int, decays: Array | None = None
    ) -> tuple[Array, Weighed]:
        """Weigh encoded rows of positive weight, and return their sums too."""
        sums, weighed = _native.core.accumulate(self._for_core(), *rows.for_core(), decays, threads)
        return sums, Weighed.of(*weighed)

    def sums(self, rows: Encoded, threads: int) -> Array:
        """Return the sums alone."""
        return self.accumulate(rows, threads)[0]

    def solved(self, sums: Array, threads: int) -> tuple[Estimate, float]:
        """Return the next estimate, and this one's objective."""
        coef, objective, _, _ = _native.core.solve_sums(self._for_core(), sums, False, threads)
        return replace(self, coef=coef), objective

    def sums_behind(self, model: Model) -> Array:
        """Return sums that this estimate solves, from the model that it is `of`."""
        return _native.core.sums_behind(self._for_core(), model._posterior)

    def model(
        self,
        sums: Array,
        residuals: Residuals | None,
        threads: int,
        history: list[float] | None = None,
        converged: bool = True,
    ) -> Model:
        """Return the model that solves the sums, with the noise of `residuals` or else its own.

        `history` has the earlier passes' objectives. Without one, the fit has taken no steps.
        """
        coef, before, gain, arrays = _native.core.solve_sums(self._for_core(), sums, True, threads)
        slopes, intercept = self.features.coefficients(coef, self.flat, self.dtype)
        pending = residuals or Conclusion(cast(SimpleErrors | AutoErrors, self.errors), None)
        solution = Solution(
            coef=slopes,
            objective=np.array([*([] if history is None else [*history, before]), before - gain]),
            converged=converged,
            method=self.method._copy(),
            residuals=None,
            weights=None,
            _pending=pending,
        )
        return Model(self.features, intercept, solution, Posterior(**arrays), self.penalties)

    def state(self) -> State:
        """Return the plain values that it is pickled as."""
        return {
            "features": self.features._state(),
            "method": method_state(self.method),
            "dtype": self.dtype.name,
            "intercept": self.intercept,
            "flat": self.flat,
            "weight_unit": self.weight_unit,
            "shift": self.shift,
            "centre": self.centre,
            "penalties": self.penalties,
            "coef": self.coef,
            "deviation": self.deviation,
            "cut": self.cut,
            "noise": None if self.errors is None else errors_state(self.errors),
        }

    @classmethod
    def from_state(cls, reader: Reader) -> Estimate:
        """Rebuild an estimate."""
        coef = reader.array("coef", None, None)
        return cls(
            features=Features._from_state(reader.part("features")),
            method=method_from_state(reader.part("method")),
            dtype=np.dtype(reader.choice("dtype", "float32", "float64")),
            intercept=reader.field("intercept", bool),
            flat=reader.field("flat", bool),
            weight_unit=reader.number("weight_unit", 0),
            shift=reader.array("shift", None),
            centre=reader.array("centre", None),
            penalties=reader.array("penalties", None, finite=False),
            coef=coef,
            deviation=reader.number("deviation", 0),
            cut=reader.number("cut", 0, finite=False),
            errors=errors_from_state(reader.part("noise"), len(coef))
            if reader.has("noise")
            else None,
        )
