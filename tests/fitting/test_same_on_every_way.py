"""Rules that hold in memory, by passes, in chunks, on Dask and in a stream."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustelm as relm
from reference.data import rmse
from tests.fitting.helpers import WAYS, fed, orders
from tests.helpers import AUTOMATIC, assert_close, dirty, method_id

X, Y = dirty(11_000, 2)  # more rows of positive weight than a sample holds
WEIGHTS = np.arange(11_000) % 4 / 2
SMALL = {"hidden": relm.Hidden(12)}
METHODS = [*AUTOMATIC, relm.Ridge()]


def answers(way, method, factor):
    model = WAYS[way](X, Y, factor * WEIGHTS, METHODS[method], **SMALL)
    return np.array([*model.predict_interval(X[:50]), model.outlier_probability(X[:50], Y[:50])])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("method", range(len(METHODS)), ids=lambda at: method_id(METHODS[at]))
@settings(max_examples=1)
@given(power=st.integers(200, 900))
def test_the_scale_of_the_weights_changes_nothing(way, method, power):
    assert_close(answers(way, method, 2.0**power), answers(way, method, 2.0**-power), 1e-6)


@pytest.mark.parametrize("way", ["chunks", "stream"])
@pytest.mark.parametrize("method", [None, relm.RESELM()], ids=["Auto", "RESELM"])
def test_nor_do_weights_at_the_ends_of_the_range(way, method):
    rows = X[:2_000], Y[:2_000]
    models = [WAYS[way](*rows, np.full(2_000, w), method, **SMALL) for w in (1, 1e307, 1e-310)]
    for model in models[1:]:
        assert_close(model.predict(X[:50]), models[0].predict(X[:50]), 1e-6)


@pytest.mark.parametrize("method", METHODS, ids=method_id)
def test_a_fit_by_passes_reports_what_one_in_memory_does(method):
    models = [WAYS[way](X, Y, WEIGHTS, method, **SMALL) for way in ("memory", "passes")]
    whole, passed = (model.solution for model in models)
    assert_close(passed.residuals, Y - models[1].predict(X), 1e-12)
    assert np.mean(passed.outliers == whole.outliers) > 0.97
    assert np.abs(passed.weights - whole.weights).mean() < 0.05
    assert not passed.weights[WEIGHTS == 0].any()
    assert not passed.outliers[WEIGHTS == 0].any()
    # Outliers make Ridge's chosen C, and so its errors, vary with the sample that it is chosen on.
    own = np.median(np.abs(passed.residuals[~passed.outliers & (WEIGHTS > 0)])) / 0.6745
    expected = whole.scale if method._traits.robust else own
    assert passed.scale == pytest.approx(expected, rel=0.15)  # of a sample
    assert (passed.n_iter == 0) == (whole.n_iter == 0)


@pytest.mark.parametrize("method", [relm.Ridge(C=2), relm.RESELM(C=2, sigma=0.5)], ids=method_id)
def test_the_objective_means_the_same_by_passes(method):
    hidden = relm.Hidden(12, scaling=None)
    whole, passed = (WAYS[way](X, Y, None, method, hidden=hidden) for way in ("memory", "passes"))
    assert passed.solution.objective[-1] == pytest.approx(whole.solution.objective[-1], rel=1e-3)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("method", [relm.Auto(effort=0.2), relm.RESELM()], ids=method_id)
def test_a_level_may_come_late_and_a_column_be_empty_at_first(way, method):
    table, y, truth = orders(7_000)
    model = WAYS[way](table, y, None, method)
    assert rmse(model.predict(table[-1_000:]), truth[-1_000:]) < 0.2
    row = {"depot": "west", "size": 0.5, "distance": 0.0, "placed": table.placed[0]}
    assert model.predict(row) == pytest.approx([-1.5], abs=0.2)
    assert model.feature_names == tuple(table)


@pytest.mark.parametrize("way", WAYS)
def test_missing_says_whether_gaps_are_taken(way):
    def fitted(inputs, missing):
        return WAYS[way](inputs, Y, None, relm.Ridge(C=1), missing=missing, **SMALL)

    gappy = X.copy()
    gappy[5, 1] = np.nan
    assert np.isfinite(fitted(gappy, "auto").predict(gappy)).all()
    assert np.isfinite(fitted(X, "allow").predict(gappy)).all()
    with pytest.raises(ValueError, match="NaN at row 5, column 1"):
        fitted(X, "auto").predict(gappy)
    with pytest.raises(ValueError, match="NaN at row 5, column 1"):
        fitted(gappy, "refuse")


@pytest.mark.parametrize("way", WAYS)
def test_skewed_amounts_total_right(way):
    random = np.random.default_rng(0)
    inputs = random.uniform(-1, 1, (6_000, 2))
    means = 100 * np.exp(1.5 * inputs[:, 0] + inputs[:, 1] ** 2)
    y = random.gamma(4, means / 4) * np.where(random.random(6_000) < 0.1, 1_000, 1)
    model = WAYS[way](inputs, y, None, relm.Auto(effort=0.2))
    assert model.solution.method.family == "positive"
    assert model.predict(inputs).sum() == pytest.approx(means.sum(), rel=0.05)
    assert model.predict_interval(inputs)[0].min() >= 0


def test_intervals_are_those_of_the_fit_to_all_the_chunks():
    random = np.random.default_rng(0)
    inputs = random.uniform(-1, 1, (30_000, 3))
    truth = np.sin(3 * inputs).prod(axis=1) + (inputs[:, 0] > 0.2)
    y, fresh = truth + 0.2 * random.normal(size=(2, 30_000))
    y[::5] = random.uniform(-9, 9, 6_000)
    model = WAYS["chunks"](inputs, y, None, relm.Auto(effort=0.2))
    low, high = model.predict_interval(inputs)
    assert model.solution.n_iter > 0
    assert np.mean((low < fresh) & (fresh < high)) == pytest.approx(0.9, abs=0.025)


def test_search_and_denoise_take_raw_tables():
    table, y, truth = orders(1_600)
    options = {"hidden": relm.Hidden(40, direct=True)}
    for held_out in ({"cv": 2}, {"validation": (table[-200:], y[-200:])}):
        found = relm.search(table, y, relm.RESELM(), {"C": [1e-6, 10]}, **held_out, **options)
        assert found.best.C == 10
    assert np.mean(relm.denoise(table, y, **options) == (np.abs(y - truth) < 1)) > 0.97


SPOILERS = {
    "infinity": lambda X, y: (X.assign(distance=np.inf), y),
    "another kind": lambda X, y: (X.assign(distance="far"), y),
    "another order": lambda X, y: (X[X.columns[::-1]], y),
    "a missing target": lambda X, y: (X, np.append(y[:-1], np.nan)),
    "two outputs": lambda X, y: (X, np.column_stack([y, y])),
    "a negative weight": lambda X, y: (X, y, np.append(np.ones(len(y) - 1), -1)),
}


@given(
    method=st.sampled_from(METHODS),
    seen=st.integers(1, 300),
    rows=st.integers(1, 300),
    spoiler=st.sampled_from(list(SPOILERS)),
)
def test_a_refused_chunk_changes_no_state(method, seen, rows, spoiler):
    table, y, _ = orders(1_300)
    table, y = table[700:], y[700:]
    stream = fed(relm.Stream(method, warmup=100, **SMALL), table[:seen], y[:seen], 150)
    before = pickle.dumps(stream)
    with pytest.raises((TypeError, ValueError)):
        stream.update(*SPOILERS[spoiler](table[-rows:], y[-rows:].to_numpy()))
    assert pickle.dumps(stream) == before


def test_messages_quote_little():
    long = list(range(100_000))
    for arguments in ({"grid": long}, {"grid": {"C": str(long)}}, {"grid": {"C": [1]}, "cv": long}):
        with pytest.raises(TypeError) as refusal:
            relm.search(pd.DataFrame(X), Y, relm.Ridge(), **arguments)
        assert len(str(refusal.value)) < 300


@pytest.mark.parametrize("way", ["passes", "chunks", "dask", "stream"])
def test_the_sample_is_not_the_rows_that_the_caller_drew_with_the_same_seed(way):
    wrong = np.random.default_rng(0).random(30_000) < 0.3
    X = np.random.default_rng(1).uniform(-1, 1, (30_000, 2))
    model = WAYS[way](X, X[:, 0] + 9 * wrong, None, relm.RESELM(), **SMALL)
    assert rmse(model.predict(X), X[:, 0]) < 0.1
