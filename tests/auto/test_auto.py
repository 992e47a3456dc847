"""What Auto and the automatic settings find: the function, the wrong rows and the noise."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from sklearn import linear_model
from sklearn.datasets import load_diabetes, make_friedman1

import robustelm as relm
from reference.data import corrupt, generate, rmse, split
from tests.helpers import AUTOMATIC, assert_close, dirty, method_id

X_TEST, Y_TEST = generate(4_000, seed=9)
NOISE = 0.05


@pytest.mark.usefixtures("each_isa")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("kind", ["add", "swap", "gross"])
@pytest.mark.parametrize("share", [0, 0.2, 0.4])
def test_auto_comes_close_to_the_noise(dtype, kind, share):
    X, y = generate(1_500)
    model = relm.fit(X.astype(dtype), corrupt(y + 2, share, kind)[0])
    assert model.predict(X_TEST).dtype == dtype
    assert rmse(model.predict(X_TEST), Y_TEST + 2) < 1.3 * NOISE
    assert model.solution.scale == pytest.approx(NOISE, rel=0.3)


@pytest.mark.parametrize("method", AUTOMATIC[1:], ids=method_id)
def test_automatic_settings_are_shown_and_give_the_same_fit_again(method):
    X, y = dirty(1_000, share=0.3)
    model = relm.fit(X, y, method)
    assert rmse(model.predict(X_TEST), Y_TEST) < 2 * NOISE
    assert "auto" not in model.solution.method.get_params().values()
    assert_close(relm.fit(X, y, model.solution.method).predict(X), model.predict(X), 1e-6)


def test_keep_is_the_share_of_sound_rows():
    model = relm.fit(*dirty(1_000, share=0.3), relm.SuBER())
    assert model.solution.method.keep == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize("method", [relm.Ridge(), relm.WELM(), relm.IRWELM(), relm.ORELM()])
def test_an_automatic_ridge_is_near_the_best(method):
    X, y = generate(300)
    errors = [
        rmse(relm.fit(X, y, relm.Ridge(C=C)).predict(X_TEST), Y_TEST) for C in 4.0 ** np.arange(10)
    ]
    assert rmse(relm.fit(X, y, method).predict(X_TEST), Y_TEST) < 1.3 * min(errors)


def test_the_smooth_layer_is_a_weighted_ridge_fit():
    X, y = dirty(400)
    model = relm.fit(X, y, hidden=relm.Hidden(cells=0))
    H, roots = model.transform(X), np.sqrt(model._penalties)
    ridge = linear_model.Ridge(1, solver="svd").fit(H / roots, y, model.solution.weights)
    assert_close(model.predict(X), ridge.predict(H / roots), 1e-7)
    assert_close(model.solution.residuals, y - model.predict(X), 1e-10)


@pytest.mark.parametrize(
    "table", [load_diabetes(return_X_y=True), make_friedman1(2_000, 30, noise=1, random_state=0)]
)
def test_auto_on_dirty_rows_matches_lightgbm_on_clean_ones(table):
    X, y = table
    train, test = split(len(y))
    boosted = LGBMRegressor(verbose=-1).fit(X[train], y[train]).booster_
    model = relm.fit(X[train], corrupt(y[train], 0.3)[0])
    assert rmse(model.predict(X[test]), y[test]) < 1.05 * rmse(boosted.predict(X[test]), y[test])


@pytest.mark.parametrize("method", AUTOMATIC, ids=method_id)
def test_the_wrong_rows_are_flagged(method):
    X, y = generate(2_000)
    assert relm.fit(X, y, method).solution.outliers.mean() <= 0.02
    y, wrong = corrupt(y, 0.4)
    model = relm.fit(X, y, method)
    y_new, wrong_new = corrupt(Y_TEST, 0.4)
    for flagged, truth in [
        (model.solution.outliers, wrong),
        (model.outlier_probability(X_TEST, y_new) > 0.5, wrong_new),
    ]:
        assert truth[flagged].mean() >= 0.97
        assert flagged[truth].mean() >= 0.92
    np.testing.assert_array_equal(relm.denoise(X, y, method), ~model.solution.outliers)


@pytest.mark.parametrize("method", AUTOMATIC, ids=method_id)
@pytest.mark.parametrize("share", [0, 0.4])
@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_what_they_say(method, share, coverage):
    model = relm.fit(*dirty(2_000, share=share), method)
    low, high = model.predict_interval(X_TEST, coverage)
    assert np.mean((low < Y_TEST) & (high > Y_TEST)) == pytest.approx(coverage, abs=0.05)


def test_intervals_are_wider_where_the_fit_knows_less():
    X, _ = generate(2_000, 2)
    y = 3 * X[:, 0] + np.random.default_rng(0).normal(0, np.where(X[:, 0] > 0, 0.4, 0.1))
    low, high = relm.fit(X, y).predict_interval([[-0.8, 0], [0.8, 0]])
    assert (high - low)[1] > 2 * (high - low)[0]
    low, high = relm.fit(*dirty(300)).predict_interval([[0, 0, 0, 0], [3, 3, 3, 3]])
    assert (high - low)[1] > 2 * (high - low)[0]


@pytest.mark.parametrize("method", AUTOMATIC[:3], ids=method_id)
def test_half_the_rows_looking_wrong_gives_a_warning(method):
    with pytest.warns(relm.AssumptionWarning, match="of the rows look wrong"):
        relm.fit(*dirty(2_000, share=0.52), method)


@pytest.mark.parametrize("method", AUTOMATIC[:3], ids=method_id)
@pytest.mark.parametrize("shift", [3, 10, 1_000])
@pytest.mark.parametrize("share", [0.48, 0.5])
def test_two_populations_give_a_warning(method, shift, share):
    X, y = generate(1_000)
    with pytest.warns(relm.AssumptionWarning, match="of the rows look wrong"):
        relm.fit(X, y + shift * (np.arange(1_000) < 1_000 * share), method)


@pytest.mark.parametrize(
    "hidden",
    [
        relm.Hidden(37, "tanh", direct=False),
        relm.Hidden((50, 60), "sigmoid", scaling="minmax", direct=True),
        relm.Hidden(150, "leaky_relu", init="uniform", scale=2, scaling=None, direct=False),
    ],
)
def test_what_hidden_fixes_is_kept(hidden):
    X, y = dirty(800)
    model, plain = (relm.fit(X, y, method, hidden=hidden) for method in (None, relm.Ridge(C=1)))
    assert rmse(model.predict(X_TEST), Y_TEST) < 3 * NOISE
    for name in ("widths", "activation", "direct"):
        assert getattr(model.network, name) == getattr(plain.network, name)
    if hidden.scaling != "auto":
        np.testing.assert_array_equal(model.network.factor, plain.network.factor)
    if hidden.init != "auto":
        assert 1.9 < np.abs(model.network.weights[0]).max() <= 2


def test_several_outputs_are_judged_together():
    X, y = generate(1_500)
    y, wrong = corrupt(y, 0.25)
    model = relm.fit(X, np.column_stack([X[:, 3] ** 2, y]))
    assert rmse(model.predict(X_TEST), np.column_stack([X_TEST[:, 3] ** 2, Y_TEST])) < 1.3 * NOISE
    assert np.mean(model.solution.outliers == wrong) > 0.97


def test_many_rows_are_searched_on_a_sample_and_all_judged():
    X, y = generate(30_000)
    y, wrong = corrupt(y, 0.3)
    order = np.argsort(X[:, 0])
    model = relm.fit(X[order], y[order])
    assert rmse(model.predict(X_TEST), Y_TEST) < 1.05 * NOISE
    assert np.mean(model.solution.outliers == wrong[order]) > 0.98


def test_solve_takes_auto():
    X, _ = generate(300)
    y = X @ [1, 2, 3, 4] + np.random.default_rng(0).normal(0, 0.01, 300)
    assert_close(relm.solve(X, corrupt(y, 0.35)[0], relm.Auto()).coef, [1, 2, 3, 4], 2e-3)


@pytest.mark.parametrize("method", AUTOMATIC, ids=method_id)
def test_only_the_ratios_of_weights_matter(method):
    X, y = dirty(300)
    weights = np.arange(300) % 4.0
    y[weights == 0] = 1e12
    model, kept = relm.fit(X, y, method, sample_weight=weights), weights > 0
    scaled = relm.fit(X[kept], y[kept], method, sample_weight=1024 * weights[kept])
    assert_close(scaled.predict(X), model.predict(X), 1e-6)
    assert not model.solution.outliers[~kept].any()


def test_weights_decide_between_rows():
    X, y = generate(1_000)
    heavy = np.arange(1_000) % 2 == 0
    model = relm.fit(X, y + np.where(heavy, 0, 0.1), sample_weight=np.where(heavy, 100, 1))
    assert abs(np.mean(model.predict(X_TEST) - Y_TEST)) < 0.015


@settings(max_examples=8)
@given(rows=st.integers(20, 300), seed=st.integers(0, 999))
def test_row_order_and_threads_change_no_bit_of_auto(rows, seed):
    X, y = dirty(rows, seed=seed)
    order = np.random.default_rng(seed).permutation(rows)
    model, shuffled = relm.fit(X, y, n_threads=1), relm.fit(X[order], y[order], n_threads=3)
    np.testing.assert_array_equal(shuffled.predict(X), model.predict(X))
    np.testing.assert_array_equal(shuffled.solution.outliers, model.solution.outliers[order])
