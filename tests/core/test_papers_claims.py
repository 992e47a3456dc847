"""The papers' claims, on the protocols of their benchmarks."""

import numpy as np
import pytest

from bench.report import published
from bench.reselm_paper.protocol import METHODS, Trial
from bench.suber_paper.experiments import compare, corrupted_among_kept
from bench.suber_paper.protocol import real_cases
from reference.data import data_file, geometric_mean, load


def boston():
    return real_cases(quick=False)[0]


def least_error(name, percent, method, splits):
    trials = [Trial.of(*load(name), percent, seed) for seed in range(splits)]
    return np.mean([trial.grid_errors(method).min() for trial in trials])


def test_boston_has_the_papers_rows_and_corruption():
    trial = boston().trial(0)
    assert (len(trial.dirty), len(trial.y_test), trial.corrupted.sum()) == (404, 102, 162)
    np.testing.assert_array_equal(trial.dirty != trial.clean, trial.corrupted)


def test_suber_has_a_median_mse_of_at_most_19_on_boston():
    results = compare(boston(), 20, ["SuBER", "ELM+l2"])
    assert np.median(results["SuBER"][:, 0]) <= 19
    assert np.median(results["ELM+l2"][:, 0]) > 100


def test_denoise_leaves_at_most_8_percent_corrupted_on_boston():
    shares = corrupted_among_kept(boston(), 20)
    assert (shares["auto"].max(axis=0) <= 0.08).all()
    # With the paper's unscaled weights the third random layer misses: see docs/suber-paper.md.
    assert (shares["normal"].mean(axis=0)[:2] <= 0.08).all()


def test_reselm_is_within_15_percent_of_table_one_on_the_smallest_sets():
    data_file("published/reselm_table1")  # skips without it
    ratios = [
        least_error(row["dataset"], 40, "RESELM", splits=5) / float(row["rmse"])
        for row in published("reselm_table1")
        if (row["method"], row["outlier_percent"]) == ("reselm", "40")
        and row["dataset"] in ("diabetes43", "pollution", "pyrim", "servo")
    ]
    assert len(ratios) == 4
    assert geometric_mean(ratios) == pytest.approx(1, abs=0.15)


def test_reselm_is_the_best_of_the_five_under_many_outliers():
    errors = {method: least_error("autompg", 35, method, splits=2) for method in METHODS}
    assert min(errors, key=errors.get) == "RESELM"
    assert errors["RESELM"] < errors["ELM"] / 2


@pytest.mark.parametrize(("kind", "bound"), [("add", 1.15), ("gross", 1.10)])
def test_the_robust_score_picks_nearly_the_best_setting(kind, bound):
    trial = Trial.of(*load("autompg"), 30, 0, kind)
    errors = trial.grid_errors("RESELM")
    near_best = errors <= bound * errors.min()
    assert near_best.flat[trial.search("RESELM").scores.argmin()]
    # Neither luck nor a plain score gets there.
    assert near_best.mean() < 0.25
    assert not near_best.flat[trial.search("RESELM", scoring="rmse").scores.argmin()]
