"""Rare classes, and what the caller knows about the labels."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import robustelm as relm


def two_clouds(rows, share, distance, seed):
    """Return inputs, classes, and the true probability of the second class."""
    second = np.arange(rows) < round(share * rows)
    centre = np.r_[np.full(4, distance / 2), 0, 0, 0]
    X = np.random.default_rng(seed).normal(size=(rows, 7)) + np.outer(second, centre)
    return X, second, expit(X @ centre - distance**2 / 2 + np.log(share / (1 - share)))


def test_ten_positives_are_learned_nearly_as_well_as_can_be():
    X_new, new, best = two_clouds(20_000, 0.02, 3, seed=99)
    losses = [
        log_loss(new, relm.classify(*two_clouds(500, 0.02, 3, seed)[:2]).predict_proba(X_new))
        for seed in range(6)
    ]
    assert np.mean(losses) < 1.5 * log_loss(new, best)


def test_the_missed_rows_of_a_rare_class_are_found():
    X, truth, _ = two_clouds(8_000, 0.04, 5, seed=0)
    missed = truth & (np.arange(8_000) % 10 < 3)
    flagged = relm.classify(X, truth & ~missed).solution.outliers
    assert flagged[missed].mean() > 0.7
    assert flagged[~missed].mean() < 0.002


@pytest.mark.parametrize("distance", [1.5, 3, 5])
def test_a_rare_class_that_only_overlaps_is_left_alone(distance):
    X, truth, _ = two_clouds(8_000, 0.04, distance, seed=1)
    assert relm.classify(X, truth).solution.outliers.mean() < 0.001


def test_the_caller_may_say_how_many_labels_are_wrong():
    X, truth, _ = two_clouds(3_000, 0.5, 4, seed=2)
    wrong = np.arange(3_000) % 7 == 0
    flagged = {
        errors: relm.classify(X, truth ^ wrong, relm.Auto(errors=errors)).solution.outliers
        for errors in (0, 0.15)
    }
    assert not flagged[0].any()
    assert flagged[0.15][wrong].mean() > 0.8
    # The rows overrule a share that they leave no room for.
    assert relm.classify(X, truth, relm.Auto(errors=0.3)).solution.outliers.mean() < 0.005


def test_verified_labels_teach_the_model_that_their_like_are_right():
    X, truth, _ = two_clouds(3_000, 0.5, 4, seed=3)
    odd = np.arange(3_000) % 7 == 0
    doubted = relm.classify(X, truth ^ odd).solution
    cleared = relm.classify(X, truth ^ odd, verified=odd & (np.arange(3_000) % 2 == 0)).solution
    assert cleared.confusion[0, 1] < 0.7 * doubted.confusion[0, 1]
