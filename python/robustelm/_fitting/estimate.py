"""What a pass needs to know of the current fit, and the steps from one estimate to the next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._input.data import Data
from robustelm._model.features import Features
from robustelm._model.model import Model, split_coef
from robustelm._model.noise import Noise, Verdict
from robustelm._model.posterior import Posterior
from robustelm._model.solution import Solution
from robustelm._settings.methods import METHODS, Method, method_from_state, method_state
from robustelm._settings.options import Options
from robustelm._support.lazy import lazy
from robustelm._support.state import Reader, State
from robustelm._types import FLOAT64, Array

if TYPE_CHECKING:
    from robustelm._core import Predictor

_FURTHEST_CUT = 5  # deviations


def require_pass_method(method: Method) -> None:
    """Raise unless the method can weigh a row without seeing the others."""
    if not method._traits.by_passes:
        names = ", ".join(name for name, other in METHODS.items() if other._traits.by_passes)
        raise ValueError(f"method must be one of {names} here; {method._name} needs all its rows")


class Weighed(NamedTuple):
    """Some rows, against an estimate."""

    residuals: Array  # (rows, outputs)
    factors: Array  # the method's, on the sample weights


class Errors(NamedTuple):
    """Some rows' targets and residuals, which stand in for those of all rows."""

    y: Array  # (rows, outputs)
    residuals: Array
    weights: Array | None
    dtype: np.dtype[Any]

    @classmethod
    def join(cls, parts: Sequence[Errors]) -> Errors:
        """Return those of several blocks of rows."""
        y, weights = Data.join_targets([Data(None, p.y, p.weights, False, None) for p in parts])
        return cls(y, np.concatenate([part.residuals for part in parts]), weights, parts[0].dtype)

    def state(self) -> State:
        """Return the plain values that they are pickled as."""
        return {"y": self.y, "residuals": self.residuals, "weights": self.weights}

    @classmethod
    def from_state(cls, reader: Reader, dtype: np.dtype[Any]) -> Errors:
        """Rebuild them."""
        weights = reader.array("weights", None) if reader.has("weights") else None
        residuals = reader.array("residuals", None, None, finite=False)
        return cls(reader.array("y", None, None), residuals, weights, dtype)

    def judge(self) -> Verdict:
        """Fit the noise to them. Solution calls this when it is first asked."""
        fields = _native.core.judge_residuals(self.y, self.residuals, self.weights, self.dtype)
        return Verdict(Noise(**fields["noise"]), None)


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
    noise: Noise | None  # None once it is out of date; only Auto needs it to weigh rows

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
            noise=solution._verdict.noise,
        )

    def _for_core(self) -> dict[str, Any]:
        return {**vars(self), "network": self.features.network, "method": self.method._given()}

    @lazy
    def predictor(self) -> Predictor:
        """What predicts from encoded rows, as the model would."""
        return self.features.predictor(self.coef, self.dtype, self.flat)

    def errors_of(self, data: Data, residuals: Array) -> Errors:
        """Return what the noise is fitted to."""
        weights = None if data.weights is None else data.weights / self.weight_unit
        return Errors(data.y, residuals, weights, self.dtype)

    def errors(self, data: Data, threads: int) -> Errors:
        """Return the residuals of encoded rows."""
        fitted = self.features.predictor(self.coef, FLOAT64).predict(data.for_core()[0], threads)
        return self.errors_of(data, data.y - fitted)

    def summarised(self, errors: Errors) -> Estimate:
        """Return the estimate with IRLS's scale and SuBER's cut taken from these residuals."""
        deviation, cut = _native.core.summarise_residuals(self.method._given(), *errors)
        return replace(self, deviation=deviation, cut=cut)

    def calibrated(self, errors: Errors) -> Estimate:
        """Return the estimate with everything that weighs a row taken from these residuals."""
        noise = errors.judge().noise if self.method._traits.self_tuning else None
        summarised = self.summarised(errors)
        # A spell with more outliers than SuBER drops would otherwise let them in for good.
        cut = min(summarised.cut, _FURTHEST_CUT * summarised.deviation)
        return replace(summarised, noise=noise, cut=cut if summarised.cut < np.inf else np.inf)

    def weigh(self, data: Data, threads: int) -> Weighed:
        """Weigh encoded rows."""
        return Weighed(*_native.core.weigh_rows(self._for_core(), *data.for_core()[:2], threads))

    def accumulate(
        self, data: Data, threads: int, decays: Array | None = None
    ) -> tuple[Array, Weighed]:
        """Weigh encoded rows of positive weight, and return their sums too."""
        sums, rows = _native.core.accumulate(self._for_core(), *data.for_core(), decays, threads)
        return sums, Weighed(*rows)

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
        errors: Errors | None,
        threads: int,
        history: list[float] | None = None,
        converged: bool = True,
    ) -> Model:
        """Return the model that solves the sums, with the noise of `errors` or else its own.

        `history` has the earlier passes' objectives. Without one, the fit has taken no steps.
        """
        coef, before, gain, arrays = _native.core.solve_sums(self._for_core(), sums, True, threads)
        slopes, intercept = split_coef(coef, self.flat, self.dtype)
        evidence = errors or Verdict(self.noise, None)  # type: ignore[arg-type]
        solution = Solution(
            coef=slopes,
            objective=np.array([*([] if history is None else [*history, before]), before - gain]),
            converged=converged,
            method=self.method._copy(),
            residuals=None,
            weights=None,
            _evidence=evidence,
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
            "noise": None if self.noise is None else self.noise._state(),
        }

    @classmethod
    def from_state(cls, reader: Reader) -> Estimate:
        """Rebuild an estimate."""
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
            coef=reader.array("coef", None, None),
            deviation=reader.number("deviation", 0),
            cut=reader.number("cut", 0, finite=False),
            noise=Noise._from_state(reader.part("noise")) if reader.has("noise") else None,
        )
