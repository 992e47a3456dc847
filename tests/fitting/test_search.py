from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import robustelm as relm
from reference.data import generate, rmse
from tests.helpers import GIVEN, assert_close, dirty, method_id

pytestmark = pytest.mark.usefixtures("each_isa")
# Without scaling, a fit on a fold's rows has the same features as the search.
LAYER = relm.Hidden(30, scaling=None)
GRID = {"sigma": [0.2, 0.5, 1.0, 2.0, 4.0], "C": [0.1, 10.0, 1e3]}


def held_out_norms(X, y, method, grid, folds, **options):
    """Return the residual norms of one plain fit for each setting and fold."""
    weights = options.pop("sample_weight", np.ones(len(y)))
    norms = []
    for values in product(*grid.values()):
        setting = type(method)(**{**method.get_params(), **dict(zip(grid, values, strict=True))})
        residuals = [
            y[test]
            - relm.fit(
                X[train], y[train], setting, hidden=LAYER, sample_weight=weights[train], **options
            ).predict(X[test])
            for train, test in folds
        ]
        norms.append(np.linalg.norm(np.concatenate(residuals).reshape(len(y), -1), axis=1))
    return np.reshape(norms, (*map(len, grid.values()), -1))


@pytest.mark.parametrize("rows", [151, 27], ids=["tall", "wide"])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("method", GIVEN[1:3], ids=["plain", "accelerated"])
def test_reselm_together_equals_one_fit_at_a_time(rows, intercept, outputs, method):
    X, y = dirty(rows)
    y = y if outputs == 1 else np.column_stack([y, X[:, 0]])
    weights = np.arange(rows) % 4 / 2
    folds = list(KFold(3).split(X))
    options = {"intercept": intercept, "sample_weight": weights}
    result = relm.search(X, y, method, GRID, cv=folds, scoring="rmse", hidden=LAYER, **options)
    norms = held_out_norms(X, y, method, GRID, folds, **options)
    assert_close(result.scores, np.sqrt(np.average(norms**2, -1, weights)), 1e-7)


@pytest.mark.parametrize("method", GIVEN, ids=method_id)
def test_every_method_and_the_robust_score(method):
    X, y = dirty(120)
    grid, folds = {"C": [0.01, 0.1, 1, 3, 10, 30, 100, 1e3]}, list(KFold(4).split(X))
    result = relm.search(X, y, method, grid, cv=folds, hidden=LAYER)
    norms = held_out_norms(X, y, method, grid, folds)
    sigma = 3 * np.median(norms, -1).min()
    assert_close(result.scores, sigma * np.sqrt(-np.expm1(-((norms / sigma) ** 2)).mean(-1)), 1e-7)
    assert grid["C"][result.scores.argmin()] == result.best.C
    np.testing.assert_array_equal(result.model.coef, relm.fit(X, y, result.best, hidden=LAYER).coef)


def test_more_settings_than_run_at_once_and_one_without_a_ridge():
    X, y = dirty(100)
    held_out = generate(50, seed=1)
    grid = {"C": [*np.geomspace(0.1, 1e3, 24), np.inf], "sigma": np.linspace(0.5, 3, 25)}
    method = relm.RESELM(accelerate=False, max_iter=5, tol=0)
    options = {"hidden": relm.Hidden(80)}
    result = relm.search(
        X[:, :1],
        y,
        method,
        grid,
        validation=(held_out[0][:, :1], held_out[1]),
        scoring="rmse",
        **options,
    )
    for i, j in [(0, 0), (13, 7), (23, 24), (24, 3)]:
        method.set_params(C=grid["C"][i], sigma=grid["sigma"][j])
        predicted = relm.fit(X[:, :1], y, method, **options).predict(held_out[0][:, :1])
        assert result.scores[i, j] == pytest.approx(
            rmse(predicted, held_out[1]), rel=1e-3 if i == 24 else 1e-8
        )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_dirty_folds_do_not_mislead_the_default_score(dtype):
    X, y = dirty(400, share=0.3)
    clean = generate(500, seed=1)
    options = {"hidden": relm.Hidden(60), "dtype": dtype}
    oracle = relm.search(X, y, relm.RESELM(), GRID, validation=clean, scoring="rmse", **options)
    chosen = relm.search(X, y, relm.RESELM(), GRID, cv=5, **options)
    assert rmse(chosen.model.predict(clean[0]), clean[1]) < 1.1 * oracle.scores.min()
    assert oracle.scores.max() > 3 * oracle.scores.min()


def test_the_same_bits_at_any_thread_count():
    X, y = dirty(500)
    scores = [
        relm.search(X, y, GIVEN[2], GRID, cv=2, n_threads=count).scores.tobytes()
        for count in (1, 3)
    ]
    assert scores[0] == scores[1]


def test_progress_counts_every_fit(capsys):
    relm.search(*dirty(60), GIVEN[1], GRID, cv=3, hidden=LAYER, progress=True)
    assert "45/45" in capsys.readouterr().err


def test_one_warning_for_unconverged_fits():
    with pytest.warns(relm.ConvergenceWarning) as caught:
        relm.search(*dirty(60), relm.RESELM(max_iter=1), GRID, cv=3, hidden=LAYER)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": {}}, "grid has no settings"),
        ({"grid": {"C": []}}, r"grid\['C'\] has no values"),
        ({"grid": {"C": 3}}, "must be a list"),
        ({"grid": {"C": [1, -1]}}, "C must be .* got -1"),
        ({"grid": {"sigma": [1]}}, "Ridge has no setting 'sigma'"),
        ({"cv": 1}, "cv must be from 2"),
        ({"cv": 31}, "number of rows, 30"),
        ({"cv": 2.5}, "cv must be a count or"),
        ({"cv": [([0, 1], [30])]}, "test rows 0 include 30"),
        ({"cv": [([], [3])]}, "training rows 0 are empty"),
        ({"scoring": "mae"}, "'robust', 'rmse'"),
        ({"validation": (np.ones((2, 3)), [1, 2])}, "in validation, X has 3 columns"),
        ({"validation": (np.ones((2, 4)), [1, np.nan])}, "in validation, y contains NaN at row 1"),
        ({"validation": (np.ones((2, 4)), np.ones((2, 2)))}, "y has 2 columns"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        relm.search(*dirty(30), relm.Ridge(), **{"grid": {"C": [1]}, **arguments})


def test_only_the_ratios_of_weights_matter_to_an_automatic_search():
    X, y = dirty(200)
    scores = [
        relm.search(X, y, relm.SuBER(), {"keep": [0.7, 0.9]}, cv=2, sample_weight=weight).scores
        for weight in (1.0, 2.0**1020)
    ]
    np.testing.assert_allclose(*scores, rtol=1e-6)


def schools(rows=360):
    """Return a table whose schools each have an effect, of deviation 2, and the schools."""
    random, school = np.random.default_rng(3), np.arange(rows) % 40
    hours = random.normal(size=rows)
    y = 2 * random.normal(size=40)[school] + hours + 0.2 * random.normal(size=rows)
    hours[7] = np.nan  # only one fold has a gap
    return pd.DataFrame({"school": [f"school {k}" for k in school], "hours": hours}), y, school


@pytest.mark.filterwarnings("ignore:.*none of the levels")
@pytest.mark.parametrize("scoring", ["rmse", "robust"])
@pytest.mark.parametrize("cv", ["count", "by school"])
def test_folds_of_a_target_encoded_table_score_as_separate_fits(cv, scoring):
    frame, y, school = schools()
    weights, grid = np.arange(len(y)) % 7 / 3, {"C": [0.1, 100]}
    options = {"hidden": relm.Hidden(10, direct=True), "missing": "allow"}
    kept = np.flatnonzero(weights)
    labels = (
        np.random.default_rng(0).permutation(len(kept)) % 3 if cv == "count" else school[kept] % 3
    )
    folds = [(kept[labels != k], kept[labels == k]) for k in range(3)]
    norms = np.zeros((2, len(y)))
    for (at, C), (train, test) in product(enumerate(grid["C"]), folds):
        model = relm.fit(
            frame.iloc[train], y[train], relm.Ridge(C=C), sample_weight=weights[train], **options
        )
        norms[at, test] = np.abs(model.predict(frame.iloc[test]) - y[test])
    losses = norms**2
    if scoring == "robust":
        sigma = 3 * np.median(np.repeat(norms, np.arange(len(y)) % 7, axis=1), axis=1).min()
        losses = -(sigma**2) * np.expm1(-losses / sigma**2)

    arguments = {"cv": 3 if cv == "count" else folds, "scoring": scoring, "sample_weight": weights}
    result = relm.search(frame, y, relm.Ridge(), grid, hidden=options["hidden"], **arguments)
    assert result.model.columns[0].role == "target encoding"
    tolerance = 1e-8 if scoring == "rmse" else 0.01  # weighted medians differ by convention
    assert_close(result.scores, np.sqrt(np.average(losses, -1, weights)), tolerance)
    assert (result.scores.min() > 1.3) == (cv == "by school")  # a new school can't be known


@pytest.mark.filterwarnings("ignore:.*none of the levels")
def test_validation_rows_are_encoded_as_new_rows():
    frame, y, school = schools()
    old, options = school < 30, {"hidden": relm.Hidden(10, direct=True)}
    new = (frame[~old], y[~old])
    result = relm.search(
        frame[old], y[old], relm.Ridge(), {"C": [1]}, validation=new, scoring="rmse", **options
    )
    assert result.scores[0] == pytest.approx(rmse(result.model.predict(new[0]), new[1]))
