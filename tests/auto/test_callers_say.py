"""What the data can't settle: the warning, and the ways in which a caller settles it."""

import re

import numpy as np
import pytest

import robustelm as relm
from reference.data import generate


def fares(seed=0, rows=3_000):
    """Return rides, of which a tenth pay a toll that no input shows."""
    X, y = generate(rows, noise=0.2, seed=seed)
    tolled = np.random.default_rng(seed + 100).random(rows) < 0.1
    return X, 6 + y + 8 * tolled, tolled


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_that_may_be_real_gets_a_warning_with_its_effect(seed):
    X, y, tolled = fares(seed)
    with pytest.warns(relm.AssumptionWarning, match="form a cluster above") as caught:
        model = relm.fit(X, y)
    change = int(re.search(r"total by (\d+)%", str(caught[0].message))[1]) / 100
    assert change == pytest.approx(y.sum() / model.predict(X).sum() - 1, abs=0.015)
    assert model.solution.outliers[tolled].all()


def test_a_few_verified_rows_keep_all_that_are_like_them():
    X, y, _ = fares()
    model = relm.fit(X, y, verified=np.arange(len(y)) < 150)
    assert model.solution.outliers.mean() < 0.01
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=0.02)


def test_verified_rows_do_not_vouch_for_another_kind_of_error():
    X, y, tolled = fares()
    slipped = (np.arange(len(y)) % 20 == 0) & (np.arange(len(y)) >= 150)
    flagged = relm.fit(X, y * 100.0**slipped, verified=np.arange(len(y)) < 150).solution.outliers
    assert flagged[slipped].all()
    assert flagged[tolled & ~slipped].mean() < 0.05


@pytest.mark.parametrize("errors", [0, 0.1])
def test_an_expected_share_settles_it_without_a_warning(errors):
    X, y, tolled = fares()
    flagged = relm.fit(X, y, relm.Auto(errors=errors)).solution.outliers
    assert np.mean(flagged == (tolled & (errors > 0))) > 0.99


@pytest.mark.parametrize("errors", [-0.1, 0.6, np.nan, "some"])
def test_an_impossible_share_is_refused(errors):
    with pytest.raises((ValueError, TypeError), match="errors"):
        relm.Auto(errors=errors)


@pytest.mark.parametrize("method", [relm.Auto(), relm.RESELM()], ids=type)
@pytest.mark.parametrize("noise", [0.03, 0.15, 3])
def test_sensitivity_is_the_share_of_copies_that_are_flagged(method, noise, tmp_path):
    X, y = generate(6_000, noise=noise)
    clean = relm.fit(X, y, method)
    copies = np.arange(6_000) < 300
    flagged = relm.fit(X, np.where(copies, y[::-1], y), method).solution.outliers
    assert clean.solution.sensitivity == pytest.approx(flagged[copies].mean(), abs=0.15)
    assert ("can't tell" in str(clean)) == (noise == 3)
    clean.save(tmp_path / "model")
    assert relm.load(tmp_path / "model").solution.sensitivity == clean.solution.sensitivity


@pytest.mark.parametrize(("noise", "low", "high"), [(0.02, 0.8, 1), (5, 0, 0.1)])
def test_labels_have_a_sensitivity_too(noise, low, high):
    X, y = generate(3_000, noise=noise)
    assert low <= relm.classify(X, y > 0).solution.sensitivity <= high
