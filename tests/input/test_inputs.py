"""Awkward inputs that must work, and bad ones that must be refused, with given settings."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import robustelm as relm
from reference.data import generate
from tests.helpers import GIVEN, assert_close, dirty, method_id

RIDGE = relm.Ridge(C=10.0)


@pytest.mark.usefixtures("each_isa")
@pytest.mark.filterwarnings("ignore::robustelm.InterpolationWarning")
@pytest.mark.parametrize("method", GIVEN, ids=method_id)
@pytest.mark.parametrize("rows", [1, 2, 19, 20, 21])
@pytest.mark.parametrize("C", [1.0, np.inf])
@pytest.mark.parametrize("intercept", [False, True])
def test_about_as_many_rows_as_nodes(method, rows, C, intercept):
    X, y = dirty(rows)
    method = type(method)(**{**method.get_params(), "C": C})
    model = relm.fit(X, y, method, hidden=relm.Hidden(20), intercept=intercept)
    assert np.isfinite(model.predict(generate(9)[0])).all()


@pytest.mark.parametrize("method", GIVEN, ids=method_id)
@pytest.mark.parametrize("value", [0.0, 0.1, -3e9])
def test_a_constant_target_is_fitted_exactly(method, value):
    X, _ = generate(50)
    np.testing.assert_array_equal(relm.fit(X, np.full(50, value), method).predict(X), value)


@pytest.mark.parametrize("method", GIVEN, ids=method_id)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("size", [1e15, 1e300, -1.7e308])
def test_a_huge_target_gives_a_finite_answer_or_names_the_overflow(method, dtype, size):
    X, y = dirty(80)
    y[5] = size
    try:
        outcome = np.isfinite(relm.fit(X, y, method, dtype=dtype).predict(X)).all()
    except ValueError as error:
        outcome = size != 1e15 and "overflow" in str(error)
    assert outcome


@pytest.mark.parametrize("scaling", ["standard", "minmax", "robust"])
def test_degenerate_columns(scaling):
    X, y = generate(300)
    nearly_constant = np.where(np.arange(300) % 2, 0.1 + 0.2, 0.3)
    X = np.column_stack([X, X[:, 0], np.arange(300) == 7, np.full(300, 0.1), nearly_constant])
    model = relm.fit(X, y, relm.Ridge(C=100), hidden=relm.Hidden(scaling=scaling, direct=True))
    assert np.std(model.predict(X) - y) < 0.1
    np.testing.assert_array_equal(model.predict(X + ([0] * 6 + [1e6, -5])), model.predict(X))


@pytest.mark.parametrize("unit", [1e-200, 1e6, 1e200])
def test_inputs_of_any_scale(unit):
    X, y = generate(100)
    assert_close(
        relm.fit(X * unit, y, RIDGE).predict(X * unit), relm.fit(X, y, RIDGE).predict(X), 1e-9
    )


def test_timestamps_keep_their_digits_in_a_float32_model():
    X, y = generate(200)
    stamped = X * 60 + 1.8e9
    model = relm.fit(stamped, y, RIDGE, dtype=np.float32)
    assert_close(model.predict(stamped), relm.fit(X, y, RIDGE).predict(X), 1e-3)


@pytest.mark.parametrize("outputs", [(), (1,), (3,)])
def test_output_is_shaped_like_y(outputs):
    X, _ = generate(30)
    model = relm.fit(X, np.random.default_rng(0).normal(size=(30, *outputs)), RIDGE)
    assert model.coef.shape == (200, *outputs)
    assert np.shape(model.intercept) == outputs
    assert model.solution.residuals.shape == (30, *outputs)
    for rows in (0, 1, 30):
        assert model.predict(X[:rows]).shape == (rows, *outputs)
        assert model.transform(X[:rows]).shape == (rows, 200)


def test_the_precision_follows_x():
    X, y = generate(30)
    for given, expected in [("<f4", "f4"), (">f4", "f4"), ("f2", "f8"), ("i4", "f8"), ("g", "f8")]:
        assert relm.fit((9 * X).astype(given), y, RIDGE).predict(X).dtype == expected
    assert relm.fit(pd.DataFrame(X.astype("f4")), y, RIDGE).dtype == np.float32


def test_sparse_input_is_never_made_dense():
    rows, columns = 200, 50_000

    class NeverDense(sparse.csr_array):
        toarray = todense = None

    X = NeverDense((np.ones(rows), np.arange(rows) % 2, np.arange(rows + 1)), (rows, columns))
    y = np.arange(rows) % 2
    model = relm.fit(X, y, relm.Ridge(C=1e6), hidden=relm.Hidden(4, init="normal"))
    np.testing.assert_allclose(model.predict(X), y, atol=1e-3)


def test_a_model_is_immutable_and_apart_from_its_inputs():
    X, y = generate(30)
    method = relm.Ridge(C=3)
    model = relm.fit(X, np.column_stack([y, y]), method)
    method.C = 4
    assert model.solution.method == relm.Ridge(C=3)
    with pytest.raises(AttributeError):
        model.intercept = 0
    for array in (model.coef, model.intercept, model.network.weights[0], model.solution.residuals):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    assert "4 -> 200 sigmoid" in repr(model)


def test_column_names_are_checked():
    X, y = generate(30, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = relm.fit(frame, y, RIDGE)
    assert (model.n_features, model.feature_names) == (3, ("a", "b", "c"))
    np.testing.assert_array_equal(model.predict(frame), model.predict(X))
    np.testing.assert_array_equal(model.predict(frame[["b", "a", "c"]]), model.predict(X))
    with pytest.raises(ValueError, match="there are 4, not 3"):
        model.predict(frame[["a", "b", "c", "a"]])
    with pytest.raises(ValueError, match=r"missing \['c'\], unexpected \['d'\]"):
        model.transform(frame.rename(columns={"c": "d"}))
    with pytest.raises(ValueError, match=r"missing \['a', 'b', 'c'\]"):
        model.predict(pd.DataFrame(X).rename(columns={0: "x"}))
    with pytest.raises(ValueError, match="X has 2 columns, but the model was fitted on 3"):
        model.predict(X[:, :2])


def test_the_first_nan_is_named_whichever_thread_finds_one():
    X, y = generate(20_000)
    model = relm.fit(X, y, RIDGE)
    X[[9_000, 10_100], [3, 0]] = np.nan
    for call in (model.predict, lambda X, **kw: relm.fit(X, y, RIDGE, missing="refuse", **kw)):
        with pytest.raises(ValueError, match="X contains NaN at row 9000, column 3"):
            call(X, n_threads=2)
    with pytest.raises(ValueError, match="H contains NaN at row 9000, column 3"):
        relm.solve(X, y, RIDGE, sample_weight=np.arange(20_000) % 2)


@pytest.mark.parametrize("step", [1, 3, -2])
def test_a_lone_column_may_have_any_strides(step):
    X, y = generate(300)
    column, targets = X[:, 0].copy()[::step, None], y[::step]
    expected = relm.fit(column.copy(), targets.copy(), RIDGE).predict(column.copy())
    np.testing.assert_array_equal(relm.fit(column, targets, RIDGE).predict(column), expected)
    targets[-1] = np.inf
    with pytest.raises(ValueError, match=f"y contains infinity at row {len(targets) - 1},"):
        relm.fit(column, targets, RIDGE)


def test_a_prediction_that_overflows_is_refused():
    X, y = generate(30)
    model = relm.fit(X / 100, y, RIDGE, hidden=relm.Hidden(5, "relu", direct=True))
    with pytest.raises(ValueError, match="row 1 of X is so large that the result overflows"):
        model.predict([[0, 0, 0, 0], [1e308, -1e308, 1e308, 1e308]])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: relm.Ridge(C=0), ValueError, "C must be a positive number or inf.*got 0"),
        (lambda: relm.Ridge(C=np.nan), ValueError, "C must be .*got nan"),
        (lambda: relm.Ridge(C=True), TypeError, "C must be"),
        (lambda: relm.Ridge(C=None), TypeError, "C must be"),
        (lambda: relm.RESELM(sigma=-1), ValueError, "sigma must be"),
        (lambda: relm.RESELM(max_iter=0), ValueError, "max_iter must be"),
        (lambda: relm.RESELM(tol=-1), ValueError, "tol must be"),
        (lambda: relm.RESELM(start="zero"), ValueError, "'ridge', 'robust', or 'auto'"),
        (lambda: relm.SuBER(keep=1.5), ValueError, r"keep must be a share in \(0, 1\]"),
        (lambda: relm.SuBER(keep=0), ValueError, "keep must be"),
        (lambda: relm.IRLS(loss="l3"), ValueError, "'l1', 'huber', 'bisquare', 'welsch'; got 'l3'"),
        (lambda: relm.Hidden(0), ValueError, "widths must be"),
        (lambda: relm.Hidden((5, 2.5)), ValueError, "widths must be"),
        (lambda: relm.Hidden(()), ValueError, "widths must be"),
        (lambda: relm.Hidden(5, "gelu"), ValueError, "'sigmoid', 'tanh', 'relu', 'leaky_relu'"),
        (lambda: relm.Hidden(scale=np.inf), ValueError, "scale must be"),
        (lambda: relm.Hidden(direct="yes"), ValueError, "direct must be"),
    ],
)
def test_bad_settings(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_set_params_changes_all_or_nothing():
    method = relm.SuBER(C=1, keep=0.5)
    with pytest.raises(ValueError, match="keep must be"):
        method.set_params(C=2, keep=2)
    with pytest.raises(ValueError, match="has no setting 'sigma'"):
        method.sigma = 1
    assert method == relm.SuBER(C=1, keep=0.5)
    assert method.set_params(C=2).get_params()["C"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": relm.Ridge}, "method must be an object such as"),
        ({"method": "ridge"}, r"Ridge\(\), RESELM\(\)"),
        ({"hidden": 200}, "hidden must be an object"),
        ({"intercept": "no"}, "intercept must be"),
        ({"dtype": "float16"}, "dtype must be float32, float64 or None; got 'float16'"),
        ({"dtype": "no such type"}, "dtype must be"),
        ({"max_memory": 0}, "max_memory must be"),
        ({"random_state": -1}, "random_state must be"),
        ({"n_threads": 0}, "n_threads must be"),
        ({"hidden": relm.Hidden(10**7)}, r"10,000,000 features needs about .* GB"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        relm.fit(*generate(3_000), **{"method": RIDGE, **arguments})
