"""Large float64 fits, which sum in float32 where they can refine the result."""

import numpy as np
import pytest
from scipy import linalg

import robustelm as relm
from reference.data import generate
from tests.helpers import assert_close

pytestmark = pytest.mark.usefixtures("each_isa")

ROWS, FEATURES, C = 10_301, 641, 64.0


def exact(H, y, C, weights=1.0):
    system = (H.T * weights) @ H + np.eye(H.shape[1]) / C
    return linalg.cho_solve(linalg.cho_factor(system), (H.T * weights) @ y)


def by_qr(H, y):
    stacked = np.vstack([H, np.eye(FEATURES) / np.sqrt(C)])
    return linalg.lstsq(stacked, np.append(y, np.zeros(FEATURES)), lapack_driver="gelsy")[0]


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    H = rng.normal(size=(ROWS, FEATURES))
    return H, H[:, :5].sum(1) + rng.normal(size=ROWS)


@pytest.mark.parametrize(
    ("inputs", "least", "most"), [(60, 1e-9, 1e-4), (4, 0, 1e-7)], ids=["float32", "float64"]
)
@pytest.mark.parametrize("intercept", [True, False])
def test_coefficients_are_exact_and_leverages_keep_four_digits(inputs, least, most, intercept):
    X, y = generate(ROWS, inputs)
    weights = np.random.default_rng(1).uniform(0.1, 3, ROWS)
    options = {"hidden": relm.Hidden(FEATURES), "sample_weight": weights, "intercept": intercept}
    model = relm.fit(X, y, relm.Ridge(C=C), **options)
    H = model.transform(X)
    H -= intercept * np.average(H, 0, weights)
    level = intercept * np.average(y, 0, weights)
    assert_close(model.coef, exact(H, y - level, C, weights), 1e-8)
    assert_close(model.solution.residuals, y - model.predict(X), 1e-11)

    system = (H.T * weights) @ H + np.eye(FEATURES) / C
    expected = np.sum(H[:200] * np.linalg.solve(system, H[:200].T).T, 1) + intercept / weights.sum()
    actual = relm._native.core.leverages(model.network, model._posterior, X[:200], 0)
    # The lower bound shows that the float32 sums were used, and so that this file tests them.
    assert least <= np.abs(actual / expected - 1).max() <= most

    serial = relm.fit(X, y, relm.Ridge(C=C), n_threads=1, **options)
    np.testing.assert_array_equal(serial.coef, model.coef)


@pytest.mark.parametrize("unit", [1e-60, 1e-19, 1e-16, 1e25])
def test_features_beyond_the_range_of_float32(problem, unit):
    H, y = problem
    coef = relm.solve(H * unit, y, relm.Ridge(C=C / unit**2)).coef
    assert_close(coef * unit, exact(H, y, C), 1e-10)


@pytest.mark.parametrize("unit", [1e-6, 1e-60, 1e60])
def test_each_output_is_exact_whatever_the_others_size(problem, unit):
    H, y = problem
    coef = relm.solve(H, np.column_stack([y, y[::-1] * unit]), relm.Ridge(C=C)).coef
    assert_close(coef[:, 0], exact(H, y, C), 1e-10)
    assert_close(coef[:, 1] / unit, exact(H, y[::-1], C), 1e-10)


def test_a_row_that_spoils_the_condition_and_that_the_probe_misses(problem):
    H, y = problem
    H[1] *= 1e4  # the probe draws one of rows 0 to 7, and not this one
    assert_close(relm.solve(H, y, relm.Ridge(C=C)).coef, by_qr(H, y), 1e-8)


@pytest.mark.parametrize("mean", [10, 1e4, 1e7])
def test_features_far_from_zero_without_an_intercept(problem, mean):
    H, y = problem
    H += mean
    assert_close(relm.solve(H, y, relm.Ridge(C=C)).coef, by_qr(H, y), 1e-7)


def test_many_rows_of_a_usual_layer_are_exact():
    X, y = generate(52_001, 20)
    model = relm.fit(X, y, relm.Ridge(C=C), intercept=False)
    assert_close(model.coef, exact(model.transform(X), y, C), 1e-9)


def test_reselm_ends_where_its_exact_gradient_vanishes(problem):
    H, y = problem
    y[::5] += 30
    coef = relm.solve(H, y, relm.RESELM(C=C, sigma=8.0, tol=1e-9)).coef
    weights = np.exp(-(((y - H @ coef) / 8.0) ** 2))
    assert_close(coef, exact(H, y, C, weights), 1e-7)


def test_reselm_takes_a_target_beyond_the_range_of_float32(problem):
    H, y = problem
    y[0] = 1e45
    coef = relm.solve(H, y, relm.RESELM(C=C, sigma=1e60)).coef  # so wide that it is a ridge fit
    assert_close(coef, exact(H, y, C), 1e-9)


@pytest.mark.parametrize("steps", [1, 12])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_papers_steps_are_exact_on_float32_sums(steps, intercept):
    X, y = generate(ROWS, 60)
    y[::5] += 3 * y.std()
    weights, sigma = np.random.default_rng(1).uniform(0.1, 3, ROWS), y.std() / 2
    method = relm.RESELM(C=C, sigma=sigma, accelerate=False, max_iter=steps, tol=0)
    options = {"hidden": relm.Hidden(FEATURES), "sample_weight": weights, "intercept": intercept}
    model = relm.fit(X, y, method, **options)
    H = model.transform(X)
    H -= intercept * np.average(H, 0, weights)
    system = linalg.cho_factor((H.T * weights) @ H + np.eye(FEATURES) / C)
    targets = y
    for _ in range(steps + 1):
        coef = linalg.cho_solve(system, (weights * targets) @ H)
        residuals = y - H @ coef - intercept * np.average(targets, 0, weights)
        targets = y - residuals * -np.expm1(-((residuals / sigma) ** 2))
    assert_close(model.coef, coef, 1e-8)
    assert_close(model.solution.residuals, residuals, 1e-9)

    # The leverages show that the float32 sums were used.
    expected = np.sum(H[:200] * linalg.cho_solve(system, H[:200].T).T, 1)
    actual = relm._native.core.leverages(model.network, model._posterior, X[:200], 0)
    assert 1e-9 < np.abs(actual / (expected + intercept / weights.sum()) - 1).max() < 1e-4
    np.testing.assert_array_equal(relm.fit(X, y, method, n_threads=1, **options).coef, model.coef)
