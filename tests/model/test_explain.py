from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import robustelm as relm
from tests.helpers import ROOT, assert_close

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-1, 1, (1200, 5))
Y = 2 * X[:, 0] + np.sin(3 * X[:, 1]) + 2 * X[:, 0] * X[:, 2] + (X[:, 1:4] > 0).all(axis=1)
Y += 0.05 * RANDOM.normal(size=1200)


@pytest.fixture(scope="module")
def model():
    return relm.fit(X, Y)


def by_definition(model, rows, background):
    """Average what each column adds, over every order in which the columns could be revealed."""
    worths, values = {}, np.zeros(rows.shape)

    def worth(known):
        if known not in worths:
            mixed = np.where(np.isin(range(rows.shape[1]), list(known)), rows[:, None], background)
            worths[known] = model.predict(np.vstack(mixed)).reshape(len(rows), -1).mean(axis=1)
        return worths[known]

    orders = list(permutations(range(rows.shape[1])))
    for order in orders:
        for turn, column in enumerate(order):
            values[:, column] += worth(frozenset(order[: turn + 1])) - worth(
                frozenset(order[:turn])
            )
    return values / len(orders)


def test_enough_effort_gives_the_exact_shapley_values():
    model = relm.fit(X[:60], Y[:60], relm.Ridge(C=100), hidden=relm.Hidden(30, "relu"))
    exact = by_definition(model, X[-9:], model._features.background)
    assert_close(model.explain(X[-9:], effort=10).values, exact, 1e-10)


def test_the_default_is_near_the_shapley_values_against_the_training_rows(model):
    exact = by_definition(model, X[:12], X)
    assert np.sqrt(np.mean((model.explain(X[:12]).values - exact) ** 2)) < 0.12 * exact.std()


@pytest.mark.parametrize("columns", [1, 2, 3, 5])
@pytest.mark.parametrize("outputs", [(), (1,), (2,)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_values_and_baseline_sum_to_the_prediction(columns, outputs, dtype):
    y = np.multiply.outer(Y[:99], np.arange(1, 1 + outputs[0])) if outputs else Y[:99]
    model = relm.fit(X[:99, :columns], y, relm.Ridge(C=9), hidden=relm.Hidden(9), dtype=dtype)
    rows = X[-7:, :columns]
    explained = model.explain(rows)
    assert explained.values.shape == (7, columns, *outputs)
    assert_close(explained.values.sum(axis=1) + explained.baseline, model.predict(rows), 1e-12)
    assert model.explain(rows[:0]).values.shape == (0, columns, *outputs)
    assert model.importances.sum() == pytest.approx(1)


def test_a_rows_values_depend_on_nothing_else(model, tmp_path):
    values = model.explain(X[:40]).values
    model.save(tmp_path / "model")
    loaded = relm.load(tmp_path / "model")
    assert_close(loaded.explain(X[7:8], n_threads=1).values, values[7:8], 1e-12)
    assert_close(model.explain(sparse.csr_matrix(X[:40])).values, values, 1e-12)
    np.testing.assert_array_equal(loaded.importances, model.importances)


def test_bad_rows_are_named_by_their_own_position(model):
    with pytest.raises(ValueError, match="NaN at row 2, column 0"):
        model.explain(np.where(np.arange(3)[:, None] == 2, np.nan, X[:3]))
    with pytest.raises(ValueError, match="effort must be"):
        model.explain(X[:3], effort=0)


def test_a_raw_table_is_explained_by_the_callers_columns():
    random, rows = np.random.default_rng(1), 4000
    town, day = random.integers(0, 30, rows), random.integers(0, 700, rows)
    frame = pd.DataFrame(
        {
            "area": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "town": [f"town {code}" for code in town],
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"),
            "junk": [f"level {code}" for code in random.integers(0, 1500, rows)],
            "noise": random.normal(size=rows),
            "same": "always",
        }
    )
    effects = np.column_stack([2 * frame.area.fillna(0), 2 * np.sin(town), day / 200])
    model = relm.fit(frame, effects.sum(axis=1) + 0.3 * random.normal(size=rows))
    explained = model.explain(frame[:300])
    assert explained.feature_names == tuple(frame)
    assert (explained.values[:, :3] - effects[:300]).std(axis=0).max() < 0.2
    assert not explained.values[:, 5].any()
    shares = effects.var(axis=0) / effects.var(axis=0).sum()
    np.testing.assert_allclose(model.importances[:3], shares, atol=0.07)
    assert model.importances[3:].max() < 0.005
    assert_close(model.explain(frame.iloc[3].to_dict()).values, explained.values[3:4], 1e-9)


def test_outputs_count_equally_whatever_their_units():
    model = relm.fit(X[:300], X[:300, :2] * [1, 1e6], relm.Ridge(C=1e4))
    np.testing.assert_allclose(model.importances, [0.5, 0.5, 0, 0, 0], atol=0.01)


def test_a_constant_model_has_no_favourite():
    model = relm.fit(X[:50], np.ones(50), relm.Ridge(C=1))
    np.testing.assert_allclose(model.importances, 0.2)


@pytest.mark.parametrize("name", ["auto", "stacked"])
def test_a_model_of_format_1_is_explained(name):
    model = relm.load(ROOT / f"tests/fixtures/format1/{name}.relm")
    with np.load(ROOT / f"tests/fixtures/format1/{name}_answers.npz") as then:
        rows = then["X"]
    explained = model.explain(rows)
    assert_close(explained.values.sum(axis=1) + explained.baseline, model.predict(rows), 1e-5)
    assert model.importances.sum() == pytest.approx(1)


def test_the_background_keeps_correlations_but_no_training_value():
    rows = X[:, :3] @ [[1, 1, 0], [0, 0.3, 0], [0, 0, 1]]
    background = relm.fit(rows, Y, relm.Ridge(C=1))._features.background
    assert not np.isin(background, rows).any()
    np.testing.assert_allclose(np.cov(background.T), np.cov(rows.T), atol=0.06)
