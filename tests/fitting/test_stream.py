import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model

import robustelm as relm
from reference.data import corrupt, generate, load, rmse, split
from tests.fitting.helpers import fed
from tests.helpers import AUTOMATIC, assert_close, dirty, method_id

LAYER = relm.Hidden(40)
X_TEST, Y_TEST = generate(1_000, seed=9)


@pytest.mark.usefixtures("each_isa")
@given(
    cuts=st.lists(st.integers(0, 900), max_size=8).map(sorted),
    forget=st.sampled_from([1, 0.995]),
    intercept=st.booleans(),
    warmup=st.sampled_from([1, 30, 400, "auto"]),
)
def test_ridge_equals_the_batch_solution(cuts, forget, intercept, warmup):
    X, y = dirty(900)
    y, weights = np.column_stack([y + 50, X[:, 0]]), np.arange(900) % 3 + 0.5
    hidden = relm.Hidden(40, scaling=None if warmup == 1 else "standard")
    stream = relm.Stream(
        relm.Ridge(C=100), forget=forget, warmup=warmup, hidden=hidden, intercept=intercept
    )
    for rows in np.split(np.arange(900), cuts):
        stream.update(X[rows], y[rows], weights[rows])
    H = stream.model.transform(X)
    batch = linear_model.Ridge(0.01, fit_intercept=intercept, solver="svd")
    batch.fit(H, y, weights * forget ** np.arange(900.0)[::-1])
    assert_close(stream.model.predict(X), batch.predict(H), 1e-10)
    assert_close(stream.model.coef, batch.coef_.T, 1e-8)
    assert stream.n_rows == 900


@pytest.mark.parametrize("method", AUTOMATIC, ids=method_id)
@pytest.mark.parametrize("forget", [1, 0.99])
def test_chunking_reading_and_pickling_change_nothing(method, forget):
    X, y = dirty(1_100)
    y[700:] += 100

    def new():
        return relm.Stream(method, forget=forget, warmup=200, hidden=LAYER)

    expected = new().update(X, y).model.predict(X_TEST)
    np.testing.assert_array_equal(fed(new(), X, y, 1).model.predict(X_TEST), expected)
    stream = new()
    for rows in np.split(np.arange(1_100), [150, 390, 750, 850]):
        assert np.isfinite(stream.update(X[rows], y[rows]).model.predict(X_TEST)).all()
        stream = pickle.loads(pickle.dumps(stream))
    np.testing.assert_array_equal(stream.model.predict(X_TEST), expected)


def test_there_is_a_model_from_the_first_row_on():
    X, y = dirty(400)
    stream = relm.Stream()
    with pytest.raises(ValueError, match="no rows yet"):
        _ = stream.model
    first = stream.update(X[:1], y[:1]).model
    assert first.predict(X[:1]) == pytest.approx(y[:1])
    assert rmse(stream.update(X[1:], y[1:]).model.predict(X_TEST), Y_TEST) < 0.15
    assert first.predict(X[:1]) == pytest.approx(y[:1])
    assert stream.model.solution.outliers is None


def test_the_callers_buffers_may_be_reused():
    X, y = dirty(300)
    stream, row, target = relm.Stream(relm.Ridge(C=1), warmup=50), np.empty((1, 4)), np.empty(1)
    for row[0], target[0] in zip(X, y, strict=True):
        stream.update(row, target)
    expected = relm.Stream(relm.Ridge(C=1), warmup=50).update(X, y).model
    np.testing.assert_array_equal(stream.model.coef, expected.coef)


@pytest.mark.parametrize("method", [*AUTOMATIC, relm.IRLS(loss="l1")], ids=method_id)
def test_one_pass_is_close_to_the_batch_fit_and_knows_its_noise(method, tmp_path):
    X, y = dirty(20_000)
    stream = fed(relm.Stream(method, warmup=500, hidden=LAYER), X, y, 777)
    batch = relm.fit(X[:5_000], y[:5_000], method, hidden=LAYER)
    stream.model.save(tmp_path / "model")
    model = relm.load(tmp_path / "model")
    assert rmse(model.predict(X_TEST), Y_TEST) < 1.2 * rmse(batch.predict(X_TEST), Y_TEST)
    low, high = model.predict_interval(X_TEST)
    assert 0.85 < np.mean((low < Y_TEST) & (high > Y_TEST)) < 0.95


@pytest.mark.parametrize("name", ["kin8nm", "ccpp", "california"])
def test_one_pass_over_real_data(name):
    X, y = load(name)
    train, test = split(len(y))
    wrong = corrupt(y[train], 0.2)[0]
    streamed = fed(relm.Stream(), X[train], wrong, 500).model
    batch = relm.fit(X[train], wrong, hidden=relm.Hidden(cells=0))
    assert rmse(streamed.predict(X[test]), y[test]) < 1.1 * rmse(batch.predict(X[test]), y[test])


@pytest.mark.parametrize("method", AUTOMATIC, ids=method_id)
@pytest.mark.parametrize("shift", [0.3, 20, -1e9])
def test_a_burst_is_rejected_and_a_lasting_shift_is_learned(method, shift):
    X, clean = generate(12_000)
    y = corrupt(clean, 0.2)[0]
    stream = fed(relm.Stream(method, forget=0.999), X[:4_000], y[:4_000], 100)
    usual = rmse(stream.model.predict(X_TEST), Y_TEST)
    assert usual < 0.1
    stream.update(X[4_000:4_150], y[4_000:4_150] + shift)
    assert rmse(stream.model.predict(X_TEST), Y_TEST) < 1.15 * usual
    fed(stream, X[4_150:6_000], y[4_150:6_000], 100)
    assert rmse(stream.model.predict(X_TEST), Y_TEST) < 1.15 * usual
    fed(stream, X[6_000:], y[6_000:] + shift, 100)
    assert rmse(stream.model.predict(X_TEST), Y_TEST + shift) < 1.3 * usual


def test_it_recovers_from_being_tuned_on_noise():
    X, y = generate(9_000)
    y[:1_500] = np.random.default_rng(0).normal(0, 50, 1_500)
    stream = fed(relm.Stream(forget=0.998), X, y, 100)
    assert rmse(stream.model.predict(X_TEST), Y_TEST) < 0.1


def test_memory_is_constant():
    stream, sizes = relm.Stream(relm.RESELM(), hidden=LAYER), []
    for seed in range(6):
        sizes.append(len(pickle.dumps(stream.update(*dirty(20_000, seed=seed)))))
    assert max(sizes) < 1.3 * sizes[0]


@pytest.mark.parametrize("seen", [10, 130], ids=["warming up", "tuned"])
@pytest.mark.parametrize("rows", [1, 500])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X.assign(d=np.append(X.d[:-1], np.nan)), y), "NaN at row"),
        (lambda X, y: (X.to_numpy()[:, :3], y), "X has 3 columns"),
        (lambda X, y: (X[list("bacd")], y), "wrong order"),
        (lambda X, y: (X, np.column_stack([y, y])), "y has 2 columns"),
        (lambda X, y: (X.to_numpy(), np.append(y[:-1], 1e300)), "overflow"),
    ],
)
def test_a_bad_chunk_leaves_the_stream_as_it_was(seen, rows, spoil, message):
    X, y = dirty(700)
    X = pd.DataFrame(X, columns=list("abcd"))
    stream, untouched = (
        relm.Stream(relm.Ridge(C=1), warmup=100, hidden=LAYER).update(X[:seen], y[:seen])
        for _ in range(2)
    )
    with pytest.raises(ValueError, match=message):
        stream.update(*spoil(X[:rows], y[:rows]))
    assert stream.n_rows == seen
    np.testing.assert_array_equal(stream.update(X, y).model.coef, untouched.update(X, y).model.coef)
    assert stream.model.feature_names == tuple("abcd")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_single_rows_of_several_outputs_among_bad_ones(dtype):
    X, y = dirty(150)
    X, y = np.asfortranarray(X, dtype), np.column_stack([y, X[:, 0]])
    stream, whole = (relm.Stream(relm.Ridge(C=1), warmup=60, hidden=LAYER) for _ in range(2))
    for row in range(150):
        stream.update(X[row : row + 1], y[row : row + 1])
        with pytest.raises(ValueError, match="NaN at row 0"):
            stream.update(X[:1] * np.nan, y[:1])
        with pytest.raises(ValueError, match="y has 2 rows"):
            stream.update(X[:1], y[0])
    np.testing.assert_array_equal(stream.model.coef, whole.update(X, y).model.coef)


@pytest.mark.parametrize("method", AUTOMATIC, ids=method_id)
def test_a_wild_target_is_just_an_outlier(method):
    X, y = dirty(2_000)
    y[[100, 1_500]] = 1e300
    stream = fed(relm.Stream(method, warmup=500), X, y, 300)
    assert rmse(stream.model.predict(X_TEST), Y_TEST) < 0.1


def test_a_singular_system_still_has_an_answer():
    X, y = generate(10)
    stream = relm.Stream(relm.Ridge(C=np.inf), warmup=50).update(
        np.tile(X, (30, 1)), np.tile(y, 30)
    )
    assert_close(stream.model.predict(X), y, 1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"forget": 0}, "forget must be"),
        ({"warmup": 0}, "warmup must be"),
        ({"method": relm.ORELM()}, "Auto, Ridge, RESELM, SuBER, IRLS here; ORELM needs"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        relm.Stream(**arguments)


@pytest.mark.parametrize("outputs", [(), (2,)])
def test_a_dict_and_its_targets_are_one_row(outputs):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"size": random.random(60), "shop": random.choice(["a", "b"], 60)})
    y = random.random((60, *outputs))
    whole, singly = (relm.Stream(relm.Ridge(C=1), warmup=20) for _ in range(2))
    whole.update(X, y)
    for row, target in zip(X.to_dict("records"), y.tolist(), strict=True):
        singly.update(row, target)
    assert_close(singly.model.predict(X), whole.model.predict(X), 1e-9)
