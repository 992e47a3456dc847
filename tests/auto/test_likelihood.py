"""The error model beside its NumPy twin, and on many shapes of sound and of wrong targets."""

import warnings

import numpy as np
import pytest

import robustelm as relm
from reference.errors import Likelihood
from reference.spoiled import SHAPES, sound_table, spoil
from robustelm._model.auto_errors import Forecast
from tests.helpers import allow_cluster

pytestmark = allow_cluster


def spoiled(shape, error, share, rows=3_000, seed=0):
    rng = np.random.default_rng([seed, list(SHAPES).index(shape)])
    X, sound = sound_table(shape, rows, rng)
    y = spoil(sound, error, share, rng)
    return X, y, (y - sound) / sound.std()


@pytest.mark.parametrize("shape", ["normal", "prices", "shares", "ratings", "counts", "capped"])
@pytest.mark.parametrize("error", ["mixed", "added", "code"])
def test_the_core_gives_the_probabilities_of_the_formulas(shape, error):
    X, y, _ = spoiled(shape, error, 0.25, 1_500)
    model = relm.fit(X, y, relm.Auto(errors=0.25))
    errors, means = model.solution._conclusion.errors, model.predict(X)
    widenings = np.random.default_rng(1).uniform(0.7, 2, len(y))
    doubts, _ = errors.doubts(Forecast(means[:, None], widenings[:, None]), y[:, None], 1)
    expected = Likelihood(errors.outputs[0], means, widenings).doubt(y)
    assert expected.max() > 0.9
    np.testing.assert_allclose(doubts, expected, atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_sound_targets_of_any_shape_keep_their_rows_and_their_total(shape):
    X, y, _ = spoiled(shape, "copied", 0, 8_000)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*long tail")
        model = relm.fit(X[:2_000], y[:2_000])
    assert model.solution.outliers.mean() < 0.01
    assert abs(model.predict(X[:2_000]).mean() - y[:2_000].mean()) < 0.03 * y.std()
    low, high = model.predict_interval(X[2_000:])
    assert np.mean((low <= y[2_000:]) & (y[2_000:] <= high)) > 0.87


@pytest.mark.parametrize("shape", ["normal", "prices", "counts"])
@pytest.mark.parametrize("error", ["gross", "code", "tenfold", "sign", "offset", "decimal"])
def test_errors_far_from_the_noise_are_found_whatever_their_kind(shape, error):
    X, y, errors = spoiled(shape, error, 0.25)
    flagged = relm.fit(X, y).solution.outliers
    assert flagged[np.abs(errors) > 3].mean() > 0.95
    assert flagged[errors == 0].mean() < 0.02


@pytest.mark.parametrize("error", ["copied", "mixed"])
def test_probabilities_of_flags_are_calibrated_and_the_others_are_not_too_high(error):
    """Errors that are as small as the noise pass for it, so low probabilities are too low."""
    doubts, wrongs = [], []
    for seed in range(4):
        X, y, errors = spoiled("prices", error, 0.3, 12_000, seed)
        model = relm.fit(X[:4_000], y[:4_000])
        doubts.append(model.outlier_probability(X[4_000:], y[4_000:]))
        wrongs.append(errors[4_000:] != 0)
    doubts, wrongs = np.concatenate(doubts), np.concatenate(wrongs)
    assert wrongs[doubts > 0.5].mean() == pytest.approx(doubts[doubts > 0.5].mean(), abs=0.05)
    fifths = np.minimum(5 * doubts, 4).astype(int)
    for fifth in range(5):
        assert doubts[fifths == fifth].mean() < wrongs[fifths == fifth].mean() + 0.1


@pytest.mark.parametrize("error", ["copied", "mixed"])
def test_flags_hardly_depend_on_the_seed_the_order_or_the_units(error):
    X, y, _ = spoiled("prices", error, 0.3)
    first = relm.fit(X, y).solution.outliers
    assert first.sum() > 50
    for other in (
        relm.fit(X, y, random_state=1).solution.outliers,
        relm.fit(X[::-1], y[::-1]).solution.outliers[::-1],
        relm.fit(X, y / 1024).solution.outliers,
        relm.fit(X, y * 0.37).solution.outliers,
    ):
        assert (first & other).sum() > 0.8 * (first | other).sum()


@pytest.mark.parametrize(("code", "count"), [(0, 2), (-999, 12), (1, 12)])
def test_a_rare_placeholder_is_named(code, count):
    X, y, _ = spoiled("prices", "code", 0)
    y[:count] = code
    y[count:] += 1e5  # so that no sound price comes near it
    table = relm.review(X, y)
    assert set(table["cause"][table["row"] < count]) == {"a placeholder"}


def test_an_interval_from_twenty_rows_covers_nearly_what_it_says():
    def coverage(shape, seed):
        X, y = sound_table(shape, 400, np.random.default_rng(seed))
        low, high = relm.fit(X[:20], y[:20]).predict_interval(X[20:], 0.95)
        return np.mean((low <= y[20:]) & (y[20:] <= high))

    shapes = ("normal", "student", "gamma")
    assert 0.92 < np.mean([coverage(shape, seed) for shape in shapes for seed in range(40)]) < 0.97


@pytest.mark.parametrize("seed", range(8))
def test_the_noise_does_not_collapse_when_the_errors_are_found_late(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (5_000, 4))
    wrong = rng.random(5_000) < 0.2
    y = np.sin(2 * X[:, 0]) + rng.normal(0, 0.05, 5_000) + wrong * rng.uniform(-8, 8, 5_000)
    solution = relm.fit(X, y, hidden=relm.Hidden(40)).solution
    assert solution.outliers[~wrong].mean() < 0.03
    assert solution.scale == pytest.approx(0.05, rel=0.2)
