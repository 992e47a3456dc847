"""The warnings that a finished fit may call for."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from robustelm._settings.methods import Method
from robustelm._types import Array
from robustelm._warnings import AssumptionWarning, ConvergenceWarning, InterpolationWarning, warn

if TYPE_CHECKING:
    from robustelm._core import FitResult

# Above this share of clear outliers, "most rows are sound" is in doubt.
_DOUBTFUL_SHARE = 0.45
_LEAST_ROWS_TO_DOUBT = 50
# A fifth of the residuals of ordinary noise are within this share of their median size.
_NEAR, _HOLLOW_SHARE = 0.4, 0.04


def warn_unconverged(method: Method) -> None:
    """Report that a method reached ``max_iter``, unless ``tol=0`` asked for just that."""
    if not method._runs_every_step:
        limit = f"max_iter={method._max_steps}" if method._max_steps else "its last step"
        warn(
            f"{method._name} reached {limit} before it converged; the model is usable",
            ConvergenceWarning,
        )


def warn_interpolating(method: Method) -> None:
    """Report a robust fit that passes through every row that it trusts."""
    if method._traits.robust:
        warn(
            f"{method._name} interpolates the rows that it kept, wrong ones included; "
            "use a lower C or fewer nodes",
            InterpolationWarning,
        )


def _lies_between_two_halves(y: Array, residuals: Array) -> bool:
    sizes = np.abs(residuals)
    median = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]  # np.median imports numpy.ma
    return bool(
        abs(np.mean(residuals > 0) - 0.5) < 0.1
        and np.mean(sizes <= _NEAR * median) < _HOLLOW_SHARE
        and len(np.unique(y)) >= _LEAST_ROWS_TO_DOUBT  # a 0/1 target has no rows in between either
    )


def _doubt(result: FitResult, method: Method, y: Array) -> str | None:
    """Return the sign, if any, that the sound rows aren't a clear majority."""
    if len(y) < _LEAST_ROWS_TO_DOUBT or not (method._traits.self_tuning or method._needs_tuning()):
        return None
    if (share := result.outlier_share) > _DOUBTFUL_SHARE:
        return f"about {share:.0%} of the rows look wrong"
    if y.shape[1] == 1 and _lies_between_two_halves(y[:, 0], result.residuals[:, 0]):
        return "about half of the rows look wrong, as the fit runs between two groups of them"
    return None


def warn_about(result: FitResult, method: Method, y: Array) -> None:
    """Report a robust fit that can't be trusted to have found the sound rows."""
    if not method._traits.robust:
        return
    if doubt := _doubt(result, method, y):
        warn(
            f"{doubt}, but {method._name} assumes that clearly more than half are sound; look "
            "for two populations in the data, or for a missing input that would tell them apart",
            AssumptionWarning,
        )
    if result.interpolates:
        warn_interpolating(method)
