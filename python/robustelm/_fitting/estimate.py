"""What a pass needs to know of the current fit, and the steps from one estimate to the next."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from robustelm import _native
from robustelm._input.arrays import Names
from robustelm._input.data import Data
from robustelm._model.model import Model, split_coef
from robustelm._model.network import Network
from robustelm._model.noise import Noise, Verdict
from robustelm._model.posterior import Posterior
from robustelm._model.solution import Solution
from robustelm._settings.methods import IRLS, RESELM, Auto, Method, Ridge, SuBER
from robustelm._types import Array

PASS_METHODS = (Auto, Ridge, RESELM, SuBER, IRLS)
_FURTHEST_CUT = 5  # deviations


def require_pass_method(method: Method) -> None:
    """Raise unless the method can weigh a row without seeing the others."""
    if not isinstance(method, PASS_METHODS):
        names = ", ".join(supported._name for supported in PASS_METHODS)
        raise ValueError(f"method must be one of {names} here; {method._name} needs all its rows")


class Errors(NamedTuple):
    """Some rows' targets and residuals, which stand in for those of all rows."""

    y: Array  # (rows, outputs)
    residuals: Array
    weights: Array | None
    dtype: np.dtype[Any]

    def judge(self) -> Verdict:
        """Fit the noise to them. Solution calls this when it is first asked."""
        fields = _native.core.judge_residuals(self.y, self.residuals, self.weights, self.dtype)
        return Verdict(Noise(**fields["noise"]), None)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Plain, picklable values in the units of y. The core reads them by name."""

    network: Network
    method: Method
    dtype: np.dtype[Any]
    intercept: bool
    shift: Array  # sums are taken about these two
    centre: Array
    penalties: Array
    coef: Array  # (outputs, features + 1), with the intercept last
    deviation: float
    cut: float
    noise: Noise | None  # None once it is out of date; only Auto needs it to weigh rows
    flat: bool
    names: Names

    @classmethod
    def of(cls, model: Model, intercept: bool) -> Estimate:
        """Start from a model. Its noise stands in for the residuals until `summarised`."""
        posterior, coef, solution = model._posterior, model._coef_rows, model.solution
        penalties = model._penalties
        if penalties is None:
            penalties = np.full(len(posterior.mean), 1 / solution.method.get_params()["C"])
        return cls(
            network=model.network,
            method=solution.method,
            dtype=model.dtype,
            intercept=intercept,
            shift=posterior.mean,
            centre=coef[:, :-1] @ posterior.mean + coef[:, -1],
            penalties=penalties,
            coef=coef,
            deviation=solution.scale,
            cut=np.inf,
            noise=solution._verdict.noise,
            flat=model.coef.ndim == 1,
            names=model.feature_names,
        )

    def errors(self, data: Data, threads: int) -> Errors:
        """Return the residuals of some rows."""
        predictor = _native.core.Predictor(self.network, self.coef, np.dtype(np.float64), False)
        residuals = data.y - predictor.predict(data.for_core()[0], threads)
        return Errors(data.y, residuals, data.weights, self.dtype)

    def summarised(self, errors: Errors) -> Estimate:
        """Return the estimate with IRLS's scale and SuBER's cut taken from these residuals."""
        deviation, cut = _native.core.summarise_residuals(self.method._given(), *errors)
        return replace(self, deviation=deviation, cut=cut)

    def calibrated(self, errors: Errors) -> Estimate:
        """Return the estimate with everything that weighs a row taken from these residuals."""
        noise = errors.judge().noise if isinstance(self.method, Auto) else None
        summarised = self.summarised(errors)
        # A spell with more outliers than SuBER drops would otherwise let them in for good.
        cut = min(summarised.cut, _FURTHEST_CUT * summarised.deviation)
        return replace(summarised, noise=noise, cut=cut if summarised.cut < np.inf else np.inf)

    def accumulate(self, data: Data, threads: int) -> tuple[Array, Array]:
        """Return the sums and the residuals of rows whose weights are positive."""
        return _native.core.accumulate(self, *data.for_core(), threads)

    def solved(self, sums: Array, threads: int) -> tuple[Estimate, float]:
        """Return the next estimate, and this one's objective."""
        coef, objective, _, _ = _native.core.solve_sums(self, sums, False, threads)
        return replace(self, coef=coef), objective

    def model(
        self,
        sums: Array,
        errors: Errors | None,
        threads: int,
        history: list[float] | None = None,
        converged: bool = True,
    ) -> Model:
        """Return the model that solves the sums, with the noise of `errors` or else its own.

        `history` has the earlier passes' objectives; a stream has none.
        """
        coef, objective, gain, posterior = _native.core.solve_sums(self, sums, True, threads)
        slopes, intercept = split_coef(coef, self.flat, self.dtype)
        steps = [objective] if history is None else [*history, objective, objective - gain]
        evidence = errors if errors is not None else Verdict(cast(Noise, self.noise), None)
        solution = Solution(
            coef=slopes,
            objective=np.array(steps),
            converged=converged,
            method=self.method._copy(),
            residuals=None,
            weights=None,
            _evidence=evidence,
        )
        return Model(
            self.network, intercept, solution, self.names, Posterior(**posterior), self.penalties
        )

    def sums_behind(self, posterior: Posterior, weight_unit: float) -> Array:
        """Return sums that this estimate solves, from the posterior of the model it is `of`.

        `weight_unit` is the sample weight that the posterior counts as one row.
        """
        if posterior.isotropic > 0:
            covariance = -posterior.basis @ posterior.basis.T
            system = np.linalg.inv(covariance + posterior.isotropic * np.eye(len(covariance)))
        else:
            root = np.linalg.pinv(posterior.basis)
            system = root.T @ root
        features, system = len(system), weight_unit * system
        moments = np.zeros((features + 1 + len(self.centre),) * 2)
        moments[:features, :features] = system - np.diag(self.penalties)
        moments[:features, features + 1 :] = system @ self.coef[:, :-1].T
        moments[features, features] = weight_unit / posterior.base if self.intercept else 1
        return np.append(moments[np.triu_indices_from(moments)], 0.0)
