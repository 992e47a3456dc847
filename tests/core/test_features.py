import numpy as np
import pytest
from scipy import stats
from sklearn import preprocessing

import robustelm as relm
from reference import elm
from reference.data import generate
from tests.helpers import assert_close

pytestmark = pytest.mark.usefixtures("each_isa")
RIDGE = relm.Ridge(C=10.0)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "leaky_relu"])
@pytest.mark.parametrize("widths", [1, 37, (13, 50), (30, 7, 25)])
@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-13), (np.float32, 1e-5)])
def test_features_and_predictions_match_numpy(activation, widths, direct, dtype, tolerance):
    X, y = generate(101, 5)
    hidden = relm.Hidden(widths, activation, direct=direct)
    model = relm.fit(X, y, RIDGE, hidden=hidden, dtype=dtype)
    H = elm.features(model.network, X)
    assert model.transform(X).dtype == model.predict(X).dtype == dtype
    assert_close(model.transform(X), H, tolerance)
    assert_close(model.predict(X), H @ model.coef + model.intercept, 30 * tolerance)
    assert_close(y - model.solution.residuals, model.predict(X), 30 * tolerance)


def test_hundreds_of_inputs_and_inner_nodes():
    X, y = generate(70, 431)
    model = relm.fit(X, y, RIDGE, hidden=relm.Hidden((203, 29), "tanh"))
    assert_close(model.transform(X), elm.features(model.network, X), 1e-13)


@pytest.mark.parametrize(
    ("scaling", "scaler"),
    [
        ("standard", preprocessing.StandardScaler()),
        ("minmax", preprocessing.MinMaxScaler((-1, 1))),
        ("robust", preprocessing.RobustScaler()),
        (None, preprocessing.FunctionTransformer()),
    ],
)
def test_scaling_matches_scikit_learn(scaling, scaler):
    X = np.random.default_rng(0).lognormal(size=(1_000, 6)) * [1, 10, 100, 1, 1, 1] + 5
    model = relm.fit(X, X[:, 0], RIDGE, hidden=relm.Hidden(3, scaling=scaling, direct=True))
    assert_close(model.transform(X)[:, 3:], scaler.fit_transform(X), 1e-13)


@pytest.mark.parametrize(
    ("init", "weights", "biases"),
    [
        ("uniform", stats.uniform(-3, 6), stats.uniform(0, 1)),
        ("normal", stats.norm(0, 3), stats.norm(0, 1)),
    ],
)
def test_weights_have_the_stated_distribution(init, weights, biases):
    network = relm.fit(*generate(5), RIDGE, hidden=relm.Hidden(2_000, init=init, scale=3)).network
    assert stats.kstest(network.weights[0].ravel(), weights.cdf).pvalue > 0.001
    assert stats.kstest(network.biases[0], biases.cdf).pvalue > 0.001


def test_default_nodes_do_not_saturate_with_many_inputs():
    X, y = generate(200, 500)
    H = relm.fit(X, y, RIDGE).transform(X)
    assert H.shape == (200, 200)
    assert np.mean((H < 0.01) | (H > 0.99)) < 0.1


def test_random_state():
    X, y = generate(30)

    def biases(random_state):
        return relm.fit(X, y, RIDGE, random_state=random_state).network.biases[0].tolist()

    assert biases(3) == biases(np.int64(3)) != biases(4)
    assert biases(None) != biases(None)
    for make in (np.random.default_rng, np.random.RandomState):
        assert biases(make(1)) == biases(make(1)) != biases(make(2))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_prediction_does_not_depend_on_the_rows_beside_it(dtype):
    X, y = generate(77, 9)
    model = relm.fit(X, y, RIDGE, hidden=relm.Hidden((21, 53), direct=True), dtype=dtype)
    singly = np.concatenate([model.predict(row[None]) for row in X])
    np.testing.assert_array_equal(singly, model.predict(X))
