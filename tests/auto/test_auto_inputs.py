"""Data on which a self-tuning robust fit is easily misled."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_friedman1

import robustelm as relm
from reference.data import corrupt, generate, rmse
from tests.helpers import AUTOMATIC, allow_cluster, assert_close, dirty, method_id

each_method = pytest.mark.parametrize("method", AUTOMATIC, ids=method_id)
X_TEST, Y_TEST = generate(2_000, seed=9)


def with_column(value):
    return lambda X, y: (np.column_stack([X, np.full(len(X), value)]), y)


def with_missing_codes(X, y):
    X, rows = X.copy(), np.arange(0, len(X), 50)
    X[rows, rows // 50 % X.shape[1]] = -99_999
    return X, y


HARMS = {
    "a target of 1e15": lambda X, y: (X, np.append(1e15, y[1:])),
    "a target of 1e300": lambda X, y: (X, np.append(1e300, y[1:])),
    "missing codes": with_missing_codes,
    "a constant column": with_column(0.1),
    "a duplicated column": lambda X, y: (np.column_stack([X, X[:, 0]]), y),
    "a rare category": lambda X, y: (np.column_stack([X, np.arange(len(X)) == 3]), y),
    "loaded three times": lambda X, y: (np.tile(X, (3, 1)), np.tile(y, 3)),
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("rows", [120, 800])
@allow_cluster
def test_harm_costs_at_most_15_percent(harm, rows):
    errors = []
    for seed in range(6):
        table = dirty(rows, seed=seed)
        harmed = HARMS[harm](*table)
        X_test = X_TEST if harmed[0].shape[1] == 4 else HARMS[harm](X_TEST, Y_TEST)[0]
        before, after = relm.fit(*table).predict(X_TEST), relm.fit(*harmed).predict(X_test)
        errors.append([rmse(before, Y_TEST), rmse(after, Y_TEST)])
    before, after = np.mean(errors, axis=0)
    assert after < 1.15 * before


@each_method
@pytest.mark.parametrize("size", [1e15, 1e300, -1.7e308])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_wild_target_is_like_any_other_outlier(method, size, dtype):
    X, y = dirty(500)
    usual = relm.fit(X, np.append(9, y[1:]), method, dtype=dtype)
    model = relm.fit(X, np.append(size, y[1:]), method, dtype=dtype)
    assert model.solution.outliers[0]
    assert rmse(model.predict(X_TEST), Y_TEST) < 1.15 * rmse(usual.predict(X_TEST), Y_TEST)


@pytest.mark.parametrize("method", AUTOMATIC[1:], ids=method_id)
def test_a_wild_target_in_a_search(method):
    X, y = dirty(300)
    y[0] = 1e300
    method = type(method)(**{**method.get_params(), "start": "robust"})
    found = relm.search(X, y, method, {"C": [1e-3, 1, 100]}, cv=3)
    assert rmse(found.model.predict(X_TEST), Y_TEST) < 0.1


@pytest.mark.parametrize("rows", [10, 1_000])
@pytest.mark.parametrize("values", [2, 1_000])
def test_noise_that_fills_the_range_is_not_flagged(rows, values):
    y = np.random.default_rng(0).permutation(rows) % values
    assert relm.fit(generate(rows)[0], y).solution.outliers.mean() < 0.02


@pytest.mark.parametrize("seed", range(3))
@allow_cluster
def test_a_rare_category_of_clustered_outliers_is_not_learned(seed):
    X, y = generate(300, seed=seed)
    category = np.arange(300) < 3
    y += 15 * (category | (np.arange(300) % 3 == 0))
    model = relm.fit(np.column_stack([X, category]), y)
    assert model.solution.outliers[category].all()


@pytest.mark.parametrize("cap", [False, True])
@pytest.mark.parametrize("share", [0.7, 0.9])
def test_a_target_that_is_mostly_one_value_is_fitted(cap, share):
    X, y = generate(1_500)
    edge, sign = np.quantile(y, share), -1 if cap else 1
    y, y_test = (sign * np.maximum(values - edge, 0) for values in (y, Y_TEST))
    model = relm.fit(X, y)
    assert model.solution.outliers.mean() < 0.03
    assert rmse(model.predict(X_TEST), y_test) < 0.4 * y_test.std()


@each_method
def test_70_equal_targets_of_100_are_kept(method):
    X, y = generate(100)
    y[:70] = 0.5
    model = relm.fit(X, y, method)
    assert np.isfinite(model.predict(X_TEST)).all()
    assert not model.solution.outliers[:70].any()


@each_method
@pytest.mark.parametrize("slope", [0, 1])
def test_an_exact_target_with_one_spike(method, slope):
    X, _ = generate(200)
    y = 3 + slope * X @ [1, -2, 0.5, 0]
    model = relm.fit(X, y + 50 * (np.arange(200) == 7), method, hidden=relm.Hidden(20, direct=True))
    np.testing.assert_allclose(model.predict(X), y, atol=1e-5)
    assert np.flatnonzero(model.solution.outliers).tolist() == [7]


@each_method
@pytest.mark.filterwarnings("ignore::robustelm.InterpolationWarning")
@pytest.mark.parametrize("rows", [1, 2, 3, 19, 20, 21])
@pytest.mark.parametrize("width", [1, 20, "auto"])
@pytest.mark.parametrize("intercept", [False, True])
def test_very_few_rows(method, rows, width, intercept):
    model = relm.fit(*dirty(rows), method, hidden=relm.Hidden(width), intercept=intercept)
    assert np.isfinite(model.predict_interval(X_TEST[:20])).all()


@each_method
def test_ten_rows_repeated_twenty_times(method):
    X, y = generate(10)
    model = relm.fit(np.tile(X, (20, 1)), np.tile(y, 20), method, hidden=relm.Hidden(100))
    assert rmse(model.predict(X), y) < 1.1 * y.std()


@each_method
@pytest.mark.parametrize(
    ("x_unit", "x_origin", "y_unit", "y_origin"),
    [(1, 0, 1e8, 0), (1, 0, 1e-8, 0), (1, 0, 1, 1e9), (1e6, 0, 1, 0), (86_400, 1.8e9, 1, 0)],
)
def test_units_and_origins_do_not_matter(method, x_unit, x_origin, y_unit, y_origin):
    X, y = dirty(400)
    moved = relm.fit(X * x_unit + x_origin, y * y_unit + y_origin, method)
    predicted = (moved.predict(X * x_unit + x_origin) - y_origin) / y_unit
    assert_close(predicted, relm.fit(X, y, method).predict(X), 1e-4)


def test_a_run_of_outliers_in_a_short_table_is_found():
    x, accused = np.arange(24.0), []
    wrong = (x >= 14) & (x < 20)
    for seed in range(20):
        y = 0.1 * x + np.random.default_rng(seed).normal(0, 0.1, 24) + wrong * (x - 4)
        model = relm.fit(x[:, None], y)
        assert model.solution.outliers[wrong].all()
        assert rmse(model.predict(x[:, None]), 0.1 * x) < 0.1
        accused.append(model.solution.outliers[~wrong])
    assert np.mean(accused) < 0.015


def test_the_extremes_of_a_steep_target_are_kept():
    X, _ = generate(600)
    y = np.exp(4 * X[:, 0]) * np.random.default_rng(0).normal(1, 0.03, 600)
    swapped, wrong = corrupt(y, 0.2, "swap")
    model = relm.fit(X, swapped)
    assert model.solution.outliers[~wrong & (y > np.quantile(y, 0.9))].mean() < 0.1
    assert rmse(model.predict(X_TEST), np.exp(4 * X_TEST[:, 0])) < 0.06 * y.std()


def test_hundreds_of_irrelevant_inputs():
    X, y = make_friedman1(3_000, 300, noise=1, random_state=0)
    model = relm.fit(X[:2_000], corrupt(y[:2_000], 0.2)[0])
    assert rmse(model.predict(X[2_000:]), y[2_000:]) < 1.6


def test_sparse_input_with_many_columns():
    X = sparse.random(1_000, 3_000, density=0.002, format="csr", random_state=0)
    signal, y = dirty(1_000)
    model = relm.fit(sparse.hstack([sparse.csr_matrix(signal), X], format="csr"), y)
    X_test = sparse.hstack([sparse.csr_matrix(X_TEST[:1_000]), X[::-1]], format="csr")
    assert rmse(model.predict(X_test), Y_TEST[:1_000]) < 0.5 * Y_TEST.std()
