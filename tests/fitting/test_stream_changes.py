"""Streams whose world changes, and what they say of it."""

import pickle

import numpy as np
import pandas as pd
import pytest

import robustelm as relm
from reference.data import rmse
from robustelm.sklearn import RobustELMRegressor
from tests.fitting.helpers import fed
from tests.helpers import method_id

FORGET, HALF_LIFE = 0.998, 346
METHODS = [relm.Auto(), relm.RESELM(), relm.SuBER()]


def inputs(rows):
    return np.random.default_rng(rows).uniform(-1, 1, (rows, 3))


def surface(X):
    return np.cos(2 * X[:, 0]) + X[:, 1] * X[:, 2]


def measured(truth, wrong=0.2):
    random = np.random.default_rng(1)
    gross = (random.random(len(truth)) < wrong) * random.uniform(-9, 9, len(truth))
    return truth + 0.1 * random.normal(size=len(truth)) + gross


def error_at_the_end(stream, X, truth):
    fed(stream, X[:-500], measured(truth)[:-500], 250)
    return rmse(stream.model.predict(X[-500:]), truth[-500:])


@pytest.mark.parametrize("method", METHODS, ids=method_id)
def test_a_lasting_change_in_one_corner_is_followed(method):
    X = inputs(5_000)
    X[:, 2] = np.round(X[:, 2])
    truth = surface(X) - 3 * (X[:, 2] == 1) * (np.arange(5_000) > 2_000)
    assert error_at_the_end(relm.Stream(method, forget=FORGET), X, truth) < 0.12


@pytest.mark.parametrize("method", METHODS, ids=method_id)
@pytest.mark.parametrize("forget", [FORGET, 1])
def test_an_input_that_begins_to_vary_is_learned(method, forget):
    X = inputs(6_000)
    X[:1_500, 2] = 0
    truth = surface(X) + 0.5 * X[:, 2]
    assert error_at_the_end(relm.Stream(method, forget=forget, warmup=600), X, truth) < 0.08


def test_an_input_that_moves_away_is_followed():
    X = inputs(5_000)
    X[1_500:, 0] = 40 + 2 * X[1_500:, 0]
    assert error_at_the_end(relm.Stream(forget=FORGET), X, surface(X)) < 0.08


@pytest.mark.filterwarnings("ignore:among its last")
@pytest.mark.parametrize("method", METHODS[:2], ids=method_id)
def test_without_forgetting_the_range_that_an_input_left_is_kept(method):
    X = inputs(6_000)
    X[1_000:, 0] += 3
    truth = surface(X) + 2 * X[:, 0] ** 2
    model = fed(relm.Stream(method, warmup=600), X, measured(truth), 500).model
    for rows in (slice(1_000), slice(1_000, None)):
        assert rmse(model.predict(X[rows]), truth[rows]) < 0.3  # the targets span 30


def test_a_slow_change_of_shape_is_followed():
    X, share = inputs(12_000), np.linspace(0, 1, 12_000)
    truth = (1 - share) * X[:, 0] + share * np.sin(4 * X[:, 1])
    assert error_at_the_end(relm.Stream(forget=FORGET), X, truth) < 0.13


def test_a_faulty_start_is_outvoted_without_forgetting():
    X = inputs(6_000)
    y = measured(surface(X), 0.05)
    y[:500][X[:500, 0] > 0.2] = -4
    model = fed(relm.Stream(warmup=500), X, y, 500).model
    assert rmse(model.predict(X), surface(X)) < 0.05


def test_partial_fit_outgrows_a_tiny_fit():
    X = inputs(4_000)
    y = measured(surface(X))
    estimator = RobustELMRegressor().fit(X[:15], y[:15]).partial_fit(X[15:], y[15:])
    assert rmse(estimator.predict(X), surface(X)) < 0.05


def test_partial_fit_keeps_the_cells_of_a_fit():
    X = inputs(3_600)
    truth = surface(X) + 2 * (X[:, 0] > 0.3)
    y = measured(truth)
    estimator = RobustELMRegressor().fit(X[:3_000], y[:3_000])
    before, sharp = estimator.predict(X), np.abs(X[:, 0] - 0.3) > 0.01
    after = estimator.partial_fit(X[3_000:], y[3_000:] + 0.1).predict(X)
    assert rmse(after[sharp], truth[sharp]) < 1.2 * rmse(before[sharp], truth[sharp])
    assert 0.005 < np.mean(after - before) < 0.03  # a sixth of the rows moved by 0.1


@pytest.mark.parametrize("method", METHODS, ids=method_id)
def test_a_short_burst_in_one_region_is_ignored(method):
    X = inputs(2_200)
    y = measured(surface(X))
    y[2_000:] += 3 * (X[2_000:, 0] > 0)
    stream = fed(relm.Stream(method, forget=FORGET), X[:2_000], y[:2_000], 100)
    usual = rmse(stream.model.predict(X), surface(X))
    assert rmse(stream.update(X[2_000:], y[2_000:]).model.predict(X), surface(X)) < 1.3 * usual


@pytest.mark.parametrize("wrong", [0, 0.4])
def test_steady_data_keep_their_layer_and_are_fitted_as_in_a_batch(wrong):
    X = inputs(20_000)
    y = measured(surface(X), wrong)
    sound = surface(X) + 0.1 * np.random.default_rng(2).normal(size=20_000)
    stream = fed(relm.Stream(warmup=1_000), X, y, 1_000)
    batch = relm.fit(X, y, hidden=relm.Hidden(cells=0))
    assert rmse(stream.model.predict(X), sound) < 1.05 * rmse(batch.predict(X), sound)
    health = stream.health
    assert health.n_tunings <= 3
    assert health.region is None
    assert health.rejected_share == pytest.approx(0.95 * wrong, abs=0.04)


def test_cutting_and_pickling_change_nothing_across_a_retuning():
    X = inputs(2_600)
    y = measured(surface(X) + 3 * (X[:, 0] > 0) * (np.arange(2_600) > 1_200))
    whole, cut = (relm.Stream(relm.RESELM(), forget=FORGET, hidden=relm.Hidden(30)) for _ in "ab")
    for rows in np.array_split(np.arange(2_600), 37):
        cut = pickle.loads(pickle.dumps(cut.update(X[rows], y[rows])))
    np.testing.assert_array_equal(cut.model.predict(X), whole.update(X, y).model.predict(X))
    assert cut.health == whole.health
    assert whole.health.tuned_at > 1_200 + HALF_LIFE


def test_health_names_a_rejected_region_and_the_stream_warns_once():
    X = pd.DataFrame(inputs(14_000), columns=list("abc"))
    X["machine"] = np.array(list("ABCD"))[np.arange(14_000) % 4]
    y = measured(surface(X[list("abc")].to_numpy()), 0.05)
    stream = relm.Stream(relm.RESELM(), warmup=1_000).update(X[:9_000], y[:9_000])
    assert stream.health.error == pytest.approx(0.1, rel=0.2)
    y[9_000:] += 5 * (X.machine[9_000:] == "D")
    with pytest.warns(relm.AssumptionWarning, match="column 'machine' is 'D'") as warned:
        health = fed(stream, X[9_000:], y[9_000:], 500).health
    assert len(warned) == 1
    assert health.region == "the rows where column 'machine' is 'D'"
    assert health.region_rejected_share > 0.95
    assert health.rejected_share == pytest.approx(0.29, abs=0.03)


def test_health_and_predict_work_from_the_first_row_on():
    X = inputs(700)
    stream, y = relm.Stream(warmup=600), measured(surface(X))
    with pytest.raises(ValueError, match="no rows yet"):
        stream.predict(X)
    assert stream.update(X[:1], y[:1]).predict(X[:1]) == pytest.approx(y[:1])
    for stop in range(100, 600, 70):
        stream.update(X[stream.n_rows : stop], y[stream.n_rows : stop])
        assert stream.health.tuned_at is None
        assert rmse(stream.predict(X), surface(X)) < 0.5
    assert rmse(stream.update(X[590:], y[590:]).predict(X), stream.model.predict(X)) < 0.03
    assert (stream.health.tuned_at, stream.health.n_tunings) == (600, 1)


@pytest.mark.parametrize("method", METHODS, ids=method_id)
def test_a_clean_warm_up_lets_no_later_spike_in(method):
    X, y = inputs(400), np.full(400, 5.0)
    y[300] = 100
    model = relm.Stream(method, warmup=200).update(X, y).model
    np.testing.assert_allclose(model.predict(X), 5)
