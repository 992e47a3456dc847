"""Accelerated RESELM on an H that is large enough for its last steps to use the Hessian."""

import numpy as np
import pytest

import robustelm as relm
from tests.helpers import assert_close, dirty

pytestmark = pytest.mark.usefixtures("each_isa")


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("C", [10.0, 3e3], ids=["float32 Hessian", "float64 Hessian"])
def test_they_reach_the_quasi_newton_minimum_sooner(C, intercept):
    X, y = dirty(2_000, share=0.4)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    method = relm.RESELM(C=C, sigma=0.1, tol=1e-7)
    options = {"hidden": relm.Hidden(80), "sample_weight": weights, "intercept": intercept}
    solution = relm.fit(X, y, method, **options).solution
    # A second output of zeros changes no step, but leaves the iteration without a Hessian.
    unguided = relm.fit(X, np.column_stack([y, 0 * y]), method, **options).solution
    assert solution.converged
    assert solution.n_iter < 0.85 * unguided.n_iter
    assert (np.diff(solution.objective) <= 0).all()
    assert solution.objective[-1] == pytest.approx(unguided.objective[-1], rel=1e-10)
    assert_close(solution.residuals, unguided.residuals[:, 0], 1e-5)
    serial = relm.fit(X, y, method, n_threads=1, **options)
    np.testing.assert_array_equal(serial.coef, solution.coef)
