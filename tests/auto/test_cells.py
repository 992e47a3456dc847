"""The cell layer: its solve against the NumPy twin, and what it adds to a fit."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from scipy import sparse

import robustelm as relm
from reference import cells
from reference.data import corrupt, generate, rmse
from robustelm import _native
from tests.helpers import assert_close


def stepped(rows, seed=0):
    X, y = generate(rows, 5, noise=0.1, seed=seed)
    return X, y + 3 * ((X[:, 3] > 0.3) & (X[:, 4] < -0.1)) - 2 * (X[:, 1] > 0.6)


X_TEST, Y_TEST = stepped(3_000, seed=1)


@pytest.mark.usefixtures("each_isa")
@pytest.mark.parametrize(("rows", "depth", "outputs"), [(37, 2, 1), (1_001, 5, 2), (9_003, 8, 1)])
def test_the_solve_matches_its_twin(rows, depth, outputs):
    X, y = stepped(rows)
    X[:, 2] = np.round(2 * X[:, 2])
    rng = np.random.default_rng(0)
    Y = np.column_stack([y, X[:, 0] * X[:, 2]])[:, :outputs]
    weights, folds = rng.uniform(0.2, 2, rows), rng.integers(0, 8, rows, np.uint8)
    layer, left_out = _native.core.solve_cells(X, Y, weights, folds.tobytes(), 11, depth, 0.3, 4, 2)
    assert layer["values"].shape == (11, outputs, 2**depth)
    for k in range(outputs):
        questions = layer["inputs"], layer["thresholds"]
        values, expected = cells.solve(X, Y[:, k], weights, folds, *questions, 0.3, 4)
        assert_close(layer["values"][:, k], values, 1e-4)
        assert_close(left_out[:, k], expected, 1e-4)


@pytest.mark.usefixtures("each_isa")
def test_a_prediction_is_the_smooth_layer_plus_the_cells():
    model = relm.fit(*stepped(1_500))
    head, features = model._features.head, model.transform(X_TEST)
    smooth = features[:, :-1] @ model.coef[:-1] + model.intercept
    layer = head.cells["inputs"], head.cells["thresholds"], head.cells["values"][:, 0]
    added = head.units[0] * cells.predict(np.column_stack([X_TEST, smooth]), *layer)
    assert_close(features[:, -1], added, 1e-5)
    assert model.coef[-1] == 1
    assert_close(model.predict(X_TEST), smooth + added, 1e-5)
    singly = [model.predict(X_TEST[row : row + 1])[0] for row in range(20)]
    np.testing.assert_array_equal(singly, model.predict(X_TEST)[:20])


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_matrix])
def test_steps_among_wrong_targets_are_fitted_as_well_as_lightgbm_fits_clean_ones(form):
    X, y = stepped(6_000)
    boosted = rmse(LGBMRegressor(verbose=-1).fit(X, y).booster_.predict(X_TEST), Y_TEST)
    wrong, _ = corrupt(y, 0.3)
    errors = [
        rmse(relm.fit(form(X), wrong, hidden=hidden).predict(form(X_TEST)), Y_TEST)
        for hidden in (relm.Hidden(), relm.Hidden(cells=0))
    ]
    assert errors[0] < 0.8 * errors[1]
    assert errors[0] < 1.5 * boosted


@pytest.mark.parametrize(
    ("hidden", "blocks"),
    [(relm.Hidden(cells=13), 13), (relm.Hidden(40, cells=5), 5), (relm.Hidden(40), 0)],
)
def test_given_blocks_are_kept_and_a_given_width_means_no_cells(hidden, blocks):
    head = relm.fit(*stepped(500), hidden=hidden)._features.head
    assert (head.blocks if head else 0) == blocks


def test_cells_do_no_harm_on_noise():
    X, _ = generate(3_000, 6)
    y = np.random.default_rng(1).normal(size=3_000)
    model = relm.fit(X, y)
    excess = np.mean(model.predict(generate(3_000, 6, seed=2)[0]) ** 2)
    assert np.sqrt(1 + excess) < 1.025  # the test error, where 1 is the least
    assert model.solution.scale == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("rows", [600, 5_000])
def test_copies_of_a_wrong_row_do_not_vouch_for_each_other(rows):
    def flagged_shares(seed):
        X, y = stepped(rows, seed)
        y, wrong = corrupt(y, 0.1)
        flagged = relm.fit(np.tile(X, (4, 1)), np.tile(y, 4)).solution.outliers.reshape(4, rows)
        return flagged[:, wrong].mean(), flagged[:, ~wrong].mean()

    of_wrong, of_sound = np.mean([flagged_shares(seed) for seed in range(4)], axis=0)
    assert of_wrong > 0.9
    assert of_sound < 0.03


def test_more_effort_is_more_accurate():
    """On average: seeds move one fit's error by as much as the last step in effort does."""

    def error(effort, seed):
        model = relm.fit(*stepped(4_000, seed), relm.Auto(effort=effort), random_state=seed)
        return rmse(model.predict(X_TEST), Y_TEST)

    errors = [np.mean([error(effort, seed) for seed in range(2, 8)]) for effort in (0.2, 1, 4)]
    assert errors[0] > errors[1] > errors[2]


def test_threads_change_no_bit():
    X, y = stepped(18_000)
    fits = [relm.fit(X, np.exp(y / 3), relm.Auto(effort=0.4), n_threads=n) for n in (1, 2, 3)]
    for model in fits[1:]:
        np.testing.assert_array_equal(model.predict(X_TEST), fits[0].predict(X_TEST))
        np.testing.assert_array_equal(
            model.predict_interval(X_TEST), fits[0].predict_interval(X_TEST)
        )
