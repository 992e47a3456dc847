"""Errors that overlap the sound targets, and sound targets that look like errors."""

import re
import warnings

import numpy as np
import pytest
from scipy import stats

import robustelm as relm
from reference.data import generate, rmse
from tests.helpers import allow_cluster


def rates(seed, rows, level):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 3))
    return rng, X, level * np.exp(X[:, 0] - 0.4 * X[:, 1])


@pytest.mark.parametrize("seed", range(10))
def test_rare_bursts_among_many_zeros_stay_in_the_total_or_a_warning_says_what_it_lacks(seed):
    rng, X, mean = rates(seed, 3_000, 8)
    sizes = stats.lognorm(1.9).ppf((np.arange(750) + 0.5) / 750)  # typical of their law
    queue = np.zeros(3_000)
    queue[rng.choice(3_000, 750, replace=False, p=mean / mean.sum())] = np.ceil(8 * sizes)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        total = relm.fit(X, queue).predict(X).sum()
    for warning in caught:
        total *= 1 + int(re.search(r"long tail.* total by (\d+)%", str(warning.message))[1]) / 100
    assert total == pytest.approx(queue.sum(), rel=0.05)
    checked = relm.fit(X, queue, verified=queue == queue.max())
    assert checked.predict(X).sum() == pytest.approx(queue.sum(), rel=0.05)


@pytest.mark.parametrize("patterned", [True, False])
@allow_cluster
def test_a_few_huge_amounts_are_sound_only_if_the_inputs_lead_to_them(patterned):
    rng, X, mean = rates(4, 4_000, 8)
    busy = (X[:, 2] > 0.9) & (X[:, 1] > 0.5)
    huge = (busy if patterned else rng.permutation(busy)) & (rng.random(4_000) < 0.6)
    usual = mean * rng.lognormal(0, 0.8, 4_000)
    y = np.where(huge, rng.uniform(400, 900, 4_000), usual)
    model = relm.fit(X, y)
    assert model.predict(X).sum() == pytest.approx((y if patterned else usual).sum(), rel=0.15)
    assert model.solution.outliers[huge].mean() == pytest.approx(float(not patterned), abs=0.1)


@pytest.mark.parametrize("seed", range(3))
@allow_cluster
def test_amounts_added_to_rare_counts_are_found_where_they_are_no_likely_count(seed):
    rng, X, mean = rates(seed, 3_000, 0.25)
    wrong = rng.random(3_000) < 0.4
    y = rng.poisson(mean) + wrong * rng.integers(1, 10, 3_000)
    model = relm.fit(X, y)
    assert model.solution.method.family == "count"
    flagged = model.solution.outliers
    assert flagged[y >= 5].mean() > 0.95
    assert flagged[~wrong].mean() < 0.02
    # A 2 or a 3 may be a burst, so those stay in the total.
    assert mean.sum() < model.predict(X).sum() < y[y <= 5].mean() * len(y)


@pytest.mark.parametrize("least", [0, 1.5])
@pytest.mark.parametrize("signs", [[1], [-1, 1]])
@allow_cluster
def test_added_amounts_are_counted_unless_they_are_lost_in_the_noise(least, signs):
    rng = np.random.default_rng(1)
    X, y = generate(24_000, noise=0.25)
    wrong = rng.random(24_000) < 0.35
    y += wrong * rng.choice(signs, 24_000) * rng.uniform(least, 3, 24_000)
    doubts = relm.fit(X[:6_000], y[:6_000]).outlier_probability(X[6_000:], y[6_000:])
    hidden = 0.35 * np.clip((0.5 - least) / (3 - least), 0, 1)  # within two deviations of the noise
    assert 0.32 - hidden < doubts.mean() < 0.38
    tenths = np.minimum(10 * doubts, 9).astype(int)
    for tenth in np.flatnonzero(np.bincount(tenths) > 300):
        found = wrong[6_000:][tenths == tenth].mean()
        lack = found - doubts[tenths == tenth].mean()
        # Small amounts of both signs look like wider noise.
        assert lack > -0.1 if hidden and len(signs) == 2 and tenth < 5 else abs(lack) < 0.1


def test_a_common_value_off_the_grid_is_sound():
    """Stays are whole days, but those of less than a day are entered as half of one."""
    rng, X, mean = rates(2, 4_000, 4)
    days = np.floor(mean * rng.lognormal(0, 0.9, 4_000))
    model = relm.fit(X, np.where(days == 0, 0.5, days))
    assert model.solution.outliers.mean() < 0.005


def test_large_counts_get_intervals_that_follow_their_noise():
    rng, X, mean = rates(3, 12_000, 60)
    y = np.round(mean * rng.lognormal(0, np.where(X[:, 2] > 0, 0.7, 0.2)))
    model = relm.fit(X[:4_000], y[:4_000], relm.Auto(family="count"))
    low, high = model.predict_interval(X[4_000:])
    inside = (low <= y[4_000:]) & (y[4_000:] <= high)
    for side in (X[4_000:, 2] > 0, X[4_000:, 2] < 0):
        assert 0.85 < inside[side].mean() < 0.95


@pytest.mark.parametrize("rows", [60, 200])
def test_an_interval_does_not_jump_with_its_coverage(rows):
    X, y = generate(rows)
    model = relm.fit(X, y)
    ends = np.array([model.predict_interval(X, 0.9 + change) for change in (0, 1e-9, -1e-9)])
    assert np.ptp(ends, axis=0).max() < 1e-6


def test_pure_noise_is_hardly_fitted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4_000, 10))
    fits = [relm.fit(X[:2_000], rng.normal(size=2_000)) for _ in range(5)]
    assert np.median([model.predict(X[2_000:]).std() for model in fits]) < 0.06


@pytest.mark.parametrize("constant", [0, 5])
def test_a_spike_leaves_a_constant_exact(constant):
    X, _ = generate(400)
    y = np.where(np.arange(400) == 7, 100.0, constant)
    model = relm.fit(X, y)
    assert rmse(model.predict(X), np.full(400, constant)) < 1e-9
    assert np.flatnonzero(model.solution.outliers).tolist() == [7]


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("size", [0.3, 1.2])
@pytest.mark.parametrize("law", [stats.expon(), stats.gamma(0.7), stats.weibull_min(0.8)])
def test_noise_with_an_edge_and_one_long_tail_is_believed(law, size, side):
    X, signal = generate(4_000, noise=0)
    y = signal + side * size * law.rvs(4_000, random_state=2) / law.std()
    model = relm.fit(X, y)
    assert model.solution.outliers.mean() < 0.01
    assert model.predict(X).mean() == pytest.approx(y.mean(), abs=0.03 * size)


@pytest.mark.parametrize("seed", range(3))
@allow_cluster
def test_copies_are_not_blamed_where_no_low_prediction_has_a_high_target(seed):
    X, signal = generate(6_000, noise=0)
    noise = np.random.default_rng(seed).standard_normal(6_000)
    over_six_decades = np.exp(3 * stats.zscore(signal) + noise)
    assert relm.fit(X, over_six_decades).solution.outliers.mean() < 0.01


@pytest.mark.parametrize("seed", range(4))
@allow_cluster
def test_added_amounts_that_thin_out_like_a_tail_are_not_taken_for_one(seed):
    """Their halvings shrink, where those of a waiting time keep their length."""
    rng = np.random.default_rng(seed)
    X, y = generate(4_000, noise=0.1)
    wrong = rng.random(4_000) < 0.4
    model = relm.fit(X, y + wrong * rng.triangular(0, 0, 3, 4_000))
    assert abs(np.mean(model.predict(X) - y)) < 0.15  # to believe them all would give 0.4
