import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import robustelm as relm
from tests.helpers import GIVEN, dirty
from tests.input.tables import LIBRARIES, sales

COLUMNS = ["row", "observed", "expected", "low", "high", "probability", "cause"]
FRAME, SOUND, _ = sales()
WRONG = np.arange(0, 600, 13)
Y = np.where(np.isin(range(600), WRONG), SOUND + 10 + np.arange(600) / 20, SOUND)


@pytest.fixture(scope="module")
def model():
    return relm.fit(FRAME, Y)


def test_a_review_is_the_models_answers_with_the_wrong_rows_first(model):
    table = model.review(FRAME, Y, coverage=0.8)
    assert list(table) == COLUMNS
    assert set(table.row[: len(WRONG)]) == set(WRONG)
    assert table.probability.is_monotonic_decreasing
    assert ((table.cause != "") == (table.probability > 0.5)).all()
    answers = (Y, model.predict(FRAME), *model.predict_interval(FRAME, 0.8))
    expected = np.column_stack([*answers, model.outlier_probability(FRAME, Y)])
    np.testing.assert_allclose(table.sort_values("row")[COLUMNS[1:6]], expected)


@pytest.mark.parametrize(("library", "kind"), [("polars", pl.DataFrame), ("arrow", pa.Table)])
def test_the_table_is_of_the_callers_kind(model, library, kind):
    table = model.review(LIBRARIES[library](FRAME), Y)
    assert type(table) is kind
    expected = model.review(FRAME, Y).reset_index(drop=True)
    pd.testing.assert_frame_equal(table.to_pandas(), expected, check_dtype=False)


def test_pandas_keeps_its_index_even_with_repeats(model):
    index = pd.MultiIndex.from_arrays([np.arange(600) % 7, FRAME.shop], names=["row", "cause"])
    table = model.review(FRAME.set_axis(index), pd.Series(Y, index))
    assert table.index.equals(index[table["row"]])


def test_one_row_and_none(model):
    (line,) = model.review(FRAME.iloc[13].to_dict(), Y[13])
    assert (line["row"], line["observed"], line["probability"] > 0.9) == (0, Y[13], True)
    assert model.review(FRAME[:0], Y[:0]).shape == (0, 7)


@pytest.mark.parametrize("method", [relm.Auto(), relm.RESELM()], ids=type)
def test_several_outputs_show_the_one_that_is_off(method):
    X, y = dirty(400, share=0)
    y = np.column_stack([y, X[:, 0] + 0.1 * np.sin(np.arange(400))])
    y[5, 0], y[9, 1] = 40, -30
    table = relm.review(X, y, method)
    assert table.dtype.names == ("row", "output", *COLUMNS[1:])
    assert sorted(table[["row", "output", "observed"]][:2].tolist()) == [(5, 0, 40), (9, 1, -30)]


@pytest.mark.parametrize("method", [relm.Auto(), relm.Ridge(C=1e6)], ids=type)
def test_no_row_is_vouched_for_by_itself_or_its_copies(method):
    def unexplained(seed):
        random = np.random.default_rng(seed)
        X, y = np.tile(random.normal(size=(100, 6)), (4, 1)), np.tile(random.normal(size=100), 4)
        table = relm.review(X, y, method)
        return np.mean((table["observed"] - table["expected"]) ** 2) / y.var()

    assert np.mean([unexplained(seed) for seed in range(6)]) > 0.9


@pytest.mark.parametrize("method", [None, relm.RESELM()], ids=type)
def test_the_function_finds_wrong_rows_in_a_raw_table_and_judges_those_without_weight(method):
    table = relm.review(FRAME, Y, method, sample_weight=np.arange(600) >= 30)
    assert sorted(table.row) == list(range(600))
    assert set(table.row[: len(WRONG)]) == set(WRONG)
    sound = table[~table.row.isin(WRONG)]
    assert 0.8 < sound.observed.between(sound.low, sound.high).mean() < 0.97


def test_the_papers_methods_know_no_causes():
    X, y = dirty()
    assert set(relm.fit(X, y, GIVEN[3]).review(X, y)["cause"]) == {"", "unexplained"}


def test_bad_arguments_are_refused(model):
    with pytest.raises(ValueError, match="coverage must be"):
        model.review(FRAME, Y, coverage=90)
    with pytest.raises(ValueError, match="y has 2 outputs"):
        model.review(FRAME, np.column_stack([Y, Y]))
    with pytest.raises(ValueError, match="columns differ"):
        model.review(FRAME[FRAME.columns[1:]], Y)
    with pytest.raises(ValueError, match="index is X's in another order"):
        model.review(FRAME, pd.Series(Y)[::-1])
    with pytest.raises(ValueError, match="at least two different rows"):
        relm.review(np.ones((1, 2)), np.ones(1), relm.Ridge())


def test_any_frame_that_can_be_fitted_can_be_reviewed(model):
    expected = model.review(FRAME, Y).row.tolist()
    batch = LIBRARIES["arrow"](FRAME).to_batches()[0]
    assert model.review(batch, Y)["row"].to_pylist() == expected
    assert relm.review(FRAME.set_axis(list("aabbccdd"), axis=1), Y).equals(relm.review(FRAME, Y))


def test_the_function_takes_the_memory_limit_and_the_bar_of_fit(capsys):
    X, y = dirty(6_000)
    table = relm.review(X, y, hidden=relm.Hidden(12), max_memory=1, progress=True)
    assert sorted(table["row"]) == list(range(6_000))
    assert "sampling" in capsys.readouterr().err


def test_numbered_categories_are_labels_in_any_container():
    in_arrow = pd.arrays.ArrowExtensionArray(pa.array(FRAME.rooms).dictionary_encode())
    for labels in (FRAME[["rooms"]].astype("category"), pd.Series(in_arrow)):
        assert "low" not in relm.review(FRAME[["area"]], labels, relm.Auto(effort=0.1))


def test_amounts_stored_as_text_are_not_classified_in_silence():
    with pytest.warns(relm.InputWarning, match="y is text that looks like numbers"):
        relm.review(FRAME, np.round(2 * SOUND).astype(str), relm.Auto(effort=0.1))


def test_certain_errors_are_ranked_by_their_miss_and_not_by_rounding():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (2_000, 3))
    targets = 100 + 10 * inputs[:, 0] + rng.normal(0, 0.1, len(inputs))
    targets[::10] += rng.uniform(-200, 200, 200)
    table = pd.DataFrame(relm.review(inputs, targets))
    certain = table[table.probability > 1 - 1e-13]
    assert len(certain) >= 100
    misses = (certain.observed - certain.expected).abs() / (certain.high - certain.low)
    assert misses.is_monotonic_decreasing
