import re
from dataclasses import replace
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


def by_definition(predict, rows, background, weights=None):
    """Average what each column adds, over every order in which the columns could be revealed."""
    worths, values = {}, np.zeros(rows.shape + predict(rows).shape[1:])

    def worth(known):
        if known not in worths:
            mixed = np.where(np.isin(range(rows.shape[1]), list(known)), rows[:, None], background)
            each = np.split(predict(np.vstack(mixed)), len(rows))
            worths[known] = np.average(each, axis=1, weights=weights)
        return worths[known]

    orders = list(permutations(range(rows.shape[1])))
    for order in orders:
        for turn, column in enumerate(order):
            values[:, column] += worth(frozenset(order[: turn + 1])) - worth(
                frozenset(order[:turn])
            )
    return values / len(orders)


@pytest.mark.parametrize(
    "hidden",
    [relm.Hidden(30, "relu"), relm.Hidden((9, 5), "tanh", direct=True), relm.Hidden(7, "sigmoid")],
)
def test_enough_effort_gives_the_exact_shapley_values(hidden):
    model = relm.fit(X[:60], Y[:60], relm.Ridge(C=100), hidden=hidden)
    exact = by_definition(model.predict, X[-9:], *model._features.background)
    assert_close(model.explain(X[-9:], effort=10).values, exact, 1e-10)


@pytest.mark.parametrize("target", ["real", "positive", "two classes", "three classes"])
def test_so_it_does_with_cells_and_a_link_and_the_default_is_near(target):
    inputs, hidden = X[:, :4], relm.Hidden(20, cells=16)
    if target.endswith("classes"):
        labels = np.digitize(Y, [0] if "two" in target else [-1, 1])
        predict = (model := relm.classify(inputs, labels, hidden=hidden)).predict_proba
    else:
        y = Y if target == "real" else np.exp(Y)
        predict = (model := relm.fit(inputs, y, relm.Auto(family=target), hidden=hidden)).predict
    exact = by_definition(predict, inputs[:6], *model._features.background)
    assert_close(model.explain(inputs[:6], effort=9).values, exact, 1e-5)
    assert np.std(model.explain(inputs[:6]).values - exact) < 0.2 * exact.std()


def test_cells_that_ask_only_about_inputs_are_exact_at_the_least_effort(model):
    random, head = np.random.default_rng(2), model._features.head
    cells = {
        "inputs": random.integers(5, size=(20, 6)),
        "thresholds": random.uniform(-1, 1, (20, 6)),
        "values": random.normal(size=(20, 1, 64)).astype(np.float32),
        "levels": [],
    }
    head = replace(head, cells=cells, links=np.array([[1, 1, -np.inf, np.inf]]))
    only_cells = replace(
        model,
        _features=replace(model._features, head=head),
        solution=replace(model.solution, coef=0 * model.coef),
    )
    exact = by_definition(only_cells.predict, X[:6], *model._features.background)
    assert_close(only_cells.explain(X[:6], effort=0.01).values, exact, 1e-5)


def test_the_default_is_near_the_shapley_values_against_the_training_rows(model):
    exact = by_definition(model.predict, X[:12], X)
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


@pytest.mark.parametrize("every", [50, 300, 1000])
def test_a_rare_column_counts_in_full(every, tmp_path):
    random, rows = np.random.default_rng(every), 12_000
    flags = random.permuted(np.tile(np.arange(rows) % every == 0, (4, 1)), axis=1).T
    inputs = np.column_stack([random.normal(size=(rows, 2)), flags])
    effects = inputs[:, :3] * [1, 2, -(every**0.5)]
    y = effects.sum(axis=1) + 0.1 * random.normal(size=rows)
    model = relm.fit(inputs, y, relm.Ridge(C=100), hidden=relm.Hidden(10, direct=True))
    shares = effects.var(axis=0) / effects.var(axis=0).sum()
    np.testing.assert_allclose(model.importances, [*shares, 0, 0, 0], atol=0.06)
    assert model.explain(inputs[:1]).baseline == pytest.approx(y.mean(), abs=0.05)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(relm.load(tmp_path / "model").importances, model.importances)


def test_a_notebook_shows_the_most_important_of_many_columns():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 40))).add_prefix("x")
    shown = relm.fit(
        frame, frame.x37, relm.Ridge(C=9), hidden=relm.Hidden(1, direct=True)
    )._repr_html_()
    assert re.search(r">x37<((?!<tr>).)*100%", shown)
    assert "and 10 more in .columns" in shown


def test_wide_sparse_rows_are_explained_as_they_are():
    rows = sparse.random(300, 30_000, 3e-4, "csr", random_state=0)
    model = relm.fit(rows, Y[:300], relm.Ridge(C=1), hidden=relm.Hidden(8))
    explained = model.explain(rows[:2])
    assert_close(explained.values.sum(axis=1) + explained.baseline, model.predict(rows[:2]), 1e-9)
    assert not explained.values[:, rows.getnnz(axis=0) == 0].any()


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
    background, weights = relm.fit(rows, Y, relm.Ridge(C=1))._features.background
    assert not np.isin(background, rows).any()
    np.testing.assert_allclose(np.cov(background.T, aweights=weights), np.cov(rows.T), atol=0.06)
