"""Wide sparse input, which is read by its non-zeros alone."""

import numpy as np
import pytest
from scipy import sparse, special

import robustelm as relm
from reference.data import rmse
from tests.helpers import assert_close

pytestmark = pytest.mark.usefixtures("each_isa")
RIDGE = relm.Ridge(C=10.0)


def table(rows=203, columns=301):
    """Mostly rare columns, and one of each awkward kind."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < 0.03)
    X[:, 0] = 1.7e9 + rng.uniform(0, 1e3, rows)  # far from zero
    X[:, 1] = np.where(np.arange(rows) == 5, 0, 50 + rng.normal(size=rows))  # but for one row
    X[:, 2], X[:, 3] = 0, 4
    X[:, 4] = rng.normal(size=rows) * (rng.random(rows) < 0.6)
    X[:, 5] *= 1e200
    X[:, 6] *= 1e-200
    return X, np.sin(X[:, 4]) + (X[:, 0] - 1.7e9) / 1e3


@pytest.mark.parametrize("scaling", ["standard", "minmax", "robust"])
@pytest.mark.parametrize(("widths", "direct"), [(53, False), ((29, 11), True)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-8), (np.float32, 1e-3)])
def test_the_fit_is_that_of_a_dense_copy(scaling, widths, direct, dtype, tolerance):
    X, y = table()
    options = {
        "hidden": relm.Hidden(widths, scaling=scaling, direct=direct),
        "sample_weight": np.random.default_rng(1).uniform(0.2, 3, len(y)),
        "dtype": dtype,
    }
    dense = relm.fit(X, y, RIDGE, **options)
    model = relm.fit(sparse.csr_array(X), y, RIDGE, **options)
    np.testing.assert_allclose(model.network.factor, dense.network.factor, rtol=1e-9)
    assert_close(model.solution.residuals, dense.solution.residuals, tolerance)
    assert_close(dense.transform(sparse.csr_array(X)), dense.transform(X), tolerance / 100)


def test_entries_may_repeat_and_come_in_any_order():
    X, y = table()
    model = relm.fit(X, y, RIDGE)
    row = sparse.csr_array(([2.0, 1.7e9, 0.0, -0.5, 3.0], [9, 0, 7, 9, 4], [0, 5]), (1, 301))
    assert_close(model.transform(row), model.transform(row.toarray()), 1e-12)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_entry_is_named(value, word):
    X, y = table()
    model = relm.fit(X, y, RIDGE)
    X[70, 250] = value
    with pytest.raises(ValueError, match=f"{word}.* row 70, column 250"):
        model.predict(sparse.csr_array(X))


def test_a_matrix_far_too_large_to_read_densely():
    rows, columns = 200_000, 400_000  # reading 8e10 values would outlast the tests' time limit
    rng = np.random.default_rng(0)
    places = np.arange(rows), rng.integers(0, columns, rows)
    X = sparse.csr_array((rng.uniform(1, 2, rows), places), (rows, columns))
    model = relm.fit(X, rng.normal(size=rows), RIDGE, hidden=relm.Hidden(3, scaling="robust"))
    network = model.network
    sums = X @ (network.factor[:, None] * network.weights[0]) + network.biases[0]
    assert_close(model.transform(X), special.expit(sums), 1e-12)


def test_auto_finds_the_few_columns_that_matter_among_thousands():
    rng = np.random.default_rng(0)
    rare = sparse.random(3_000, 6_000, density=0.003, format="csr", random_state=rng)
    useful = np.column_stack([rng.uniform(-2, 2, 3_000), rng.random(3_000) < 0.03])
    X = sparse.hstack([rare[:, :5_000], useful, rare[:, 5_000:]], format="csr")
    truth = np.sin(2 * useful[:, 0]) + (useful[:, 0] > 1) + 3 * useful[:, 1]
    y = truth + 0.1 * rng.normal(size=3_000) + (rng.random(3_000) < 0.2) * rng.uniform(-9, 9, 3_000)
    model = relm.fit(X[:2_500], y[:2_500])
    assert rmse(model.predict(X[2_500:]), truth[2_500:]) < 0.2 * truth.std()
    assert_close(y[:2_500] - model.solution.residuals, model.predict(X[:2_500]), 1e-6)
    assert np.count_nonzero(model.network.factor) < 300
