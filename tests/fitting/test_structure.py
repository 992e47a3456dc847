"""groups=, time= and verified= through every way in."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, cross_validate

import robustelm as relm
import robustelm.dask
from robustelm.sklearn import DenoisedRegressor, RobustELMClassifier, RobustELMRegressor
from tests.helpers import assert_close, dirty

QUICK = relm.Auto(effort=0.2)
LAYER = {"hidden": relm.Hidden(12, direct=True)}
WIDE = {"hidden": relm.Hidden(300, "relu")}


def people(count=40, each=15):
    """Return rows whose inputs identify a person, of whom only the level, of size 1, matters."""
    random, who = np.random.default_rng(1), np.repeat(np.arange(count), each)
    X = random.normal(size=(count, 4))[who] + 0.01 * random.normal(size=(len(who), 4))
    return X, random.normal(size=count)[who] + 0.1 * random.normal(size=len(who)), who


def miss(table):
    return np.median(np.abs(table["observed"] - table["expected"]))


@pytest.mark.parametrize("name", ["groups", "time"])
@pytest.mark.parametrize(("method", "layer"), [(relm.Ridge(C=100), WIDE)])
def test_a_review_does_not_let_neighbours_vouch(name, method, layer):
    X, y, who = people()
    assert miss(relm.review(X, y, method, **layer)) < 0.2
    assert miss(relm.review(X, y, method, **layer, **{name: who})) > 0.4


@pytest.mark.parametrize("name", ["groups", "time"])
def test_a_search_holds_out_whole_groups_or_stretches(name):
    X, y, who = people()
    fold = who // 10 if name == "time" else np.array([0, 1, 2, 3, 3, 2, 1, 0])[who % 8]
    pairs = [(fold != k, fold == k) for k in range(4)]
    arguments = (X, y, relm.Ridge(), {"C": [0.01, 100]})
    found = relm.search(*arguments, cv=4, **WIDE, **{name: who})
    assert_close(found.scores, relm.search(*arguments, cv=pairs, **WIDE).scores, 1e-8)
    assert found.best.C < 1 < relm.search(*arguments, cv=4, **WIDE).best.C
    with pytest.raises(ValueError, match=r"too few .*cv=41 needs at least 41"):
        relm.search(*arguments, cv=41, **{name: who})


@pytest.mark.parametrize("encoded", [False, True])
def test_a_search_scores_verified_rows_in_full(encoded):
    X, y = dirty(200)
    if encoded:
        level = np.arange(200) % 20
        X, y = pd.DataFrame(X).assign(level=pd.Categorical(level)), y + level
    weights = np.arange(200) % 3

    def scores(**arguments):
        grid = {"C": [1, 100]}
        return relm.search(
            X, y, relm.Ridge(), grid, cv=3, sample_weight=weights, **LAYER, **arguments
        ).scores

    assert_close(scores(verified=weights > 0), scores(scoring="rmse"), 1e-8)
    assert_close(scores(verified=weights == 0), scores(), 1e-8)


SUBER = relm.SuBER(C=1, keep=0.7)
FLAGS = {
    "fit": lambda X, y, **known: relm.fit(X, y, SUBER, **LAYER, **known).solution.outliers,
    "passes": lambda X, y, **known: (
        relm.fit(X, y, QUICK, max_memory=1, **LAYER, **known).solution.outliers
    ),
    "denoise": lambda X, y, **known: ~relm.denoise(X, y, SUBER, **LAYER, **known),
    "review": lambda X, y, **known: (
        np.sort(relm.review(X, y, QUICK, **known), order="row")["probability"] > 0.5
    ),
    "search": lambda X, y, **known: (
        relm.search(X, y, SUBER, {"C": [1]}, **LAYER, **known).model.solution.outliers
    ),
    "regressor": lambda X, y, **known: (
        RobustELMRegressor(SUBER, **LAYER).fit(X, y, **known).outliers_
    ),
    "denoised": lambda X, y, **known: (
        DenoisedRegressor(LinearRegression(), SUBER, **LAYER).fit(X, y, **known).outliers_
    ),
    "classify": lambda X, y, **known: relm.classify(X, y > 0, QUICK, **known).solution.outliers,
    "label review": lambda X, y, **known: (
        np.sort(relm.review(X, y > 0, QUICK, **known), order="row")["probability"] > 0.5
    ),
    "classifier": lambda X, y, **known: RobustELMClassifier(QUICK).fit(X, y > 0, **known).outliers_,
    "one-hot": lambda X, y, **known: (
        RobustELMClassifier(relm.Ridge(C=1), **LAYER).fit(X, y > 0, **known).outliers_
    ),
}


@pytest.fixture(scope="module")
def flipped():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 2))
    y = X[:, 0] + 2 * np.sign(X[:, 0]) + 0.1 * random.normal(size=400)
    y[:40] *= -1
    return X, y


@pytest.mark.parametrize("way", FLAGS)
def test_a_verified_row_is_never_flagged(way, flipped):
    assert FLAGS[way](*flipped)[:2].all()
    assert not FLAGS[way](*flipped, verified=np.arange(400) < 2)[:2].any()


@pytest.mark.parametrize("way", FLAGS)
@pytest.mark.parametrize("name", ["groups", "time"])
def test_no_way_ignores_groups_or_time(way, name, flipped):
    with pytest.raises(ValueError, match="too few"):
        FLAGS[way](*flipped, **{name: np.zeros(400)})


@pytest.mark.parametrize("name", ["groups", "time", "verified"])
def test_chunks_and_dask_say_why_they_refuse(name, flipped):
    with pytest.raises(ValueError, match=f"fit_chunks can't take {name}=, because"):
        relm.fit_chunks(lambda: [flipped], **{name: "shop"})
    with pytest.raises(ValueError, match=f"dask.fit can't take {name}=, because"):
        robustelm.dask.fit(*map(da.from_array, flipped), **{name: "shop"})


def test_a_row_of_weight_zero_changes_no_fold():
    X, y, who = people()
    kept = np.arange(len(y)) % 4 > 0
    kept[:45] = False
    whole = relm.fit(X, y, QUICK, groups=who, sample_weight=kept)
    assert_close(
        whole.predict(X), relm.fit(X[kept], y[kept], QUICK, groups=who[kept]).predict(X), 1e-8
    )


@pytest.mark.parametrize("wrapped", [False, True])
def test_routed_groups_reach_an_estimator_only_on_request(wrapped):
    X, y, _ = people()
    groups, estimator = np.arange(len(y)) % 3, RobustELMRegressor(SUBER, **LAYER)
    if wrapped:
        estimator = DenoisedRegressor(LinearRegression(), SUBER, **LAYER)
    arguments = {"cv": GroupKFold(3), "params": {"groups": groups}, "error_score": "raise"}
    with sklearn.config_context(enable_metadata_routing=True):
        cross_validate(estimator, X, y, **arguments)
        with pytest.raises(ValueError, match="too few groups"):  # each fit is left with two
            cross_validate(estimator.set_fit_request(groups=True), X, y, **arguments)


def test_a_review_by_passes_makes_only_its_four_fits_and_copies_no_inputs(monkeypatch, tmp_path):
    from robustelm._fitting import arrays

    X, y = dirty(6_000)
    np.save(tmp_path / "X.npy", X)
    on_disk, seen, fit = np.load(tmp_path / "X.npy", mmap_mode="r"), [], arrays._fit_by_passes
    monkeypatch.setattr(arrays, "SURELY_AVAILABLE", 0)
    monkeypatch.setattr(arrays, "_MEMMAP_BYTES", 1e5)
    monkeypatch.setattr(arrays, "_fit_by_passes", lambda *given: seen.append(given) or fit(*given))
    table = relm.review(on_disk, y, QUICK)
    assert [np.shares_memory(data.X, on_disk) for data, *_ in seen] == [True] * 4
    assert sorted(table["row"]) == list(range(6_000))


def test_weights_by_passes_are_beliefs_for_sampled_rows_too():
    random = np.random.default_rng(5)
    X = random.normal(size=(12_000, 2))
    y = np.exp(X[:, 1] + 0.2 * random.normal(size=12_000))
    weights = relm.fit(X, y, QUICK, max_memory=1e6).solution.weights
    assert 0.9 < np.quantile(weights, 0.1) <= weights.max() <= 1
