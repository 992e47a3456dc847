import csv

import numpy as np
import pytest
from scipy import linalg
from sklearn import linear_model

import robustelm as relm
from reference import elm
from reference.data import data_file, generate, load, rmse
from tests.helpers import assert_close

pytestmark = pytest.mark.usefixtures("each_isa")


@pytest.mark.parametrize(
    ("rows", "nodes"),
    [(300, 1), (300, 41), (1_500, 211), (40, 40), (39, 40), (23, 150), (130, 300)],
)
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("outputs", [1, 3])
def test_matches_scikit_learn(rows, nodes, intercept, outputs):
    X, y = generate(rows)
    y = y + 5 if outputs == 1 else np.column_stack([y, X[:, 0] ** 2, 100 - y])
    weights = np.random.default_rng(1).uniform(0.1, 3, rows)
    model = relm.fit(
        X,
        y,
        relm.Ridge(C=30.0),
        hidden=relm.Hidden(nodes),
        sample_weight=weights,
        intercept=intercept,
    )
    theirs = linear_model.Ridge(alpha=1 / 30, fit_intercept=intercept, solver="svd")
    theirs.fit(model.transform(X), y, sample_weight=weights)
    assert_close(model.coef, theirs.coef_.T, 1e-8)
    np.testing.assert_allclose(model.intercept, theirs.intercept_, rtol=1e-8)
    loss = weights @ elm.norms(model.solution.residuals) ** 2
    assert model.solution.objective == pytest.approx([(np.sum(model.coef**2) + 30 * loss) / 2])


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-4)])
def test_every_remainder_of_a_tile(dtype, tolerance):
    rng = np.random.default_rng(0)
    # The widest panel has 48 columns. Each size is tried as the primal's side and as the dual's.
    for shape in [(150, size) for size in range(1, 100)] + [(size, 150) for size in range(2, 100)]:
        H, y = rng.normal(size=shape).astype(dtype), rng.normal(size=shape[0])
        exact = H.astype(float)
        expected = linalg.solve(exact.T @ exact + np.eye(shape[1]), exact.T @ y)
        assert_close(relm.solve(H, y, relm.Ridge(C=1)).coef, expected, tolerance)


@pytest.mark.parametrize(
    "name", ["norris", "pontius", "longley", "wampler1", "wampler2", "wampler3", "wampler4"]
)
@pytest.mark.parametrize("through", ["solve", "fit"])
def test_six_digits_of_nists_certified_coefficients(name, through):
    with data_file("nist/certified").open() as file:
        certified = [float(row["value"]) for row in csv.DictReader(file) if row["dataset"] == name]
    X, y = load(f"nist/{name}")
    H = np.column_stack([y**0, X]) if name == "longley" else X ** np.arange(len(certified))
    method = relm.Ridge(C=np.inf)
    if through == "solve":
        coef = relm.solve(H, y, method).coef
    else:
        # Weights this small leave a node that is constant, to rounding.
        hidden = relm.Hidden(1, scale=1e-300, scaling=None, direct=True)
        model = relm.fit(H[:, 1:], y, method, hidden=hidden)
        coef = [model.intercept, *model.coef[1:]]
    np.testing.assert_allclose(coef, certified, rtol=1e-6)


def test_a_repeated_column_beside_far_smaller_ones():
    x = np.linspace(1, 3e4, 40)
    H, y = x[:, None] ** [0, 1, 2], np.sqrt(x)
    *coef, twin = relm.solve(H[:, [0, 1, 2, 2]], y, relm.Ridge(C=np.inf)).coef
    coef[-1] += twin
    np.testing.assert_allclose(coef, np.polynomial.polynomial.polyfit(x, y, 2), rtol=1e-7)


@pytest.mark.parametrize(("rows", "columns", "rank"), [(900, 30, 12), (20, 70, 20), (40, 70, 9)])
def test_infinite_c_gives_the_least_norm(rows, columns, rank):
    rng = np.random.default_rng(0)
    H = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns))
    H *= np.geomspace(0.1, 10, columns)
    y = rng.normal(size=(rows, 2))
    expected = linalg.lstsq(H, y, cond=1e-10)[0]
    assert_close(relm.solve(H, y, relm.Ridge(C=np.inf)).coef, expected, 1e-10)


@pytest.mark.parametrize("C", [2.0**20, 1e14, np.inf])
@pytest.mark.parametrize("repeats", [3, 20])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 1e-3)])
def test_few_distinct_rows(C, repeats, dtype, tolerance):
    X, y = generate(10)
    X, y = np.tile(X, (repeats, 1)), np.tile(y, repeats) + np.sin(np.arange(10 * repeats))
    model = relm.fit(X, y, relm.Ridge(C=C), hidden=relm.Hidden(100), dtype=dtype)
    H = model.transform(X).astype(np.float64)
    left, values, right = np.linalg.svd(H - H.mean(0), full_matrices=False)
    expected = right[:9].T @ (values[:9] / (values[:9] ** 2 + 1 / C) * (left[:, :9].T @ y))
    assert_close(model.coef, expected, tolerance)


def test_a_hopeless_condition_still_gives_the_least_residual():
    X, y = generate(800, 2)
    model = relm.fit(X, y, relm.Ridge(C=1e16), hidden=relm.Hidden(150), intercept=False)
    H = model.transform(X)
    expected = linalg.lstsq(np.vstack([H, 1e-8 * np.eye(150)]), np.append(y, np.zeros(150)))[0]
    assert_close(model.predict(X), H @ expected, 1e-6)


@pytest.mark.parametrize("C", [1.0, 1e3, 1e6])
def test_float32_keeps_its_accuracy_on_many_correlated_rows(C):
    X, y = generate(605_000, 6)
    X[:, 3:] = X[:, :3] + 0.01 * X[:, 3:]
    errors = [
        rmse(
            relm.fit(
                X[5_000:], y[5_000:], relm.Ridge(C=C), hidden=relm.Hidden(60), dtype=dtype
            ).predict(X[:5_000]),
            y[:5_000],
        )
        for dtype in (np.float32, np.float64)
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.01)


@pytest.mark.parametrize(("rows", "C"), [(200, 50.0), (25, 50.0), (200, np.inf)])
@pytest.mark.parametrize("intercept", [False, True])
def test_leverages_match_the_inverse(rows, C, intercept):
    X, y = generate(rows + 20, 6)
    weights = np.linspace(0.5, 2, rows)
    hidden = relm.Hidden(40, "tanh")
    model = relm.fit(
        X[:rows],
        y[:rows],
        relm.Ridge(C=C),
        hidden=hidden,
        sample_weight=weights,
        intercept=intercept,
    )
    H = np.column_stack([model.transform(X), np.ones((len(X), int(intercept)))])
    system = H[:rows].T * weights @ H[:rows] + np.diag([1 / C] * 40 + [0] * intercept)
    actual = relm._native.core.leverages(model.network, model._posterior, X, 0)
    np.testing.assert_allclose(actual, np.sum(H * np.linalg.solve(system, H.T).T, 1), rtol=1e-8)


@pytest.mark.parametrize("C", [1e4, 1e14, np.inf])
def test_the_scale_counts_only_the_directions_that_the_features_span(C):
    rng = np.random.default_rng(0)
    spanning = rng.normal(size=(240, 6))
    y = spanning.sum(axis=1) + 0.1 * rng.normal(size=240)
    hidden = relm.Hidden(1, "relu", scaling=None, direct=True)
    few, copies = (
        relm.fit(X, y, relm.Ridge(C=C), hidden=hidden).solution.scale
        for X in (spanning, np.tile(spanning, 36))
    )
    assert few == pytest.approx(0.1, rel=0.2)
    assert copies == pytest.approx(few, rel=0.05)
