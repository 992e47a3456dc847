"""Tables that must be refused, with a short message that names the column and the value."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import robustelm as relm
from tests.input.tables import LIBRARIES, sales
from tests.input.test_tables import RIDGE, SMALL, entry_points, fit, libraries

FRAME, Y, _ = sales(300, gaps=0)
ROW = FRAME.iloc[0].to_dict()


@pytest.fixture(scope="module")
def model():
    return fit(FRAME, Y)


def spoiled(name, value, row=7):
    column = FRAME[name].astype(float if name == "area" else object).tolist()
    column[row] = value
    return FRAME.assign(**{name: column})


def refused(message):
    def is_short(error):
        return len(str(error)) < 400

    return pytest.raises((ValueError, TypeError), match=message, check=is_short)


BAD_TABLES = {
    "infinity": (spoiled("area", -np.inf), "infinity at row 7, column 'area'"),
    "numeric infinity": (spoiled("area", np.inf)[["rooms", "area"]], "row 7, column 'area'"),
    "gap": (spoiled("colour", None), "at row 7, column 'colour'.*missing='allow'"),
    "complex": (FRAME.assign(area=1j), "column 'area' holds complex.*1j"),
}
BAD_OBJECTS = {
    "lists": (spoiled("shop", list(range(10**5))), r"column 'shop' holds list values.*\[0, 1, "),
    "dicts": (spoiled("shop", {"a": 1}), "column 'shop' holds dict values"),
    "objects": (spoiled("shop", object()), "column 'shop' holds object values"),
    "bytes": (FRAME.assign(shop=b"\xff"), "column 'shop' holds bytes values"),
    "dates and numbers": (spoiled("sold", 5), r"'sold' holds both dates .* and numbers \(5\)"),
    "a huge integer": (spoiled("rooms", 10**400), "'rooms' holds a number too large"),
}


@entry_points
@pytest.mark.parametrize(("table", "message"), BAD_TABLES.values(), ids=BAD_TABLES)
def test_bad_values_are_refused_by_every_entry_point(entry, table, message):
    with refused(message):
        entry(table, Y, RIDGE, hidden=SMALL, missing="refuse")


@pytest.mark.parametrize(("table", "message"), BAD_OBJECTS.values(), ids=BAD_OBJECTS)
def test_objects_are_refused(model, table, message):
    for call in (model.predict, lambda X: fit(X, Y)):
        with refused(message):
            call(table)


@libraries
@pytest.mark.parametrize("value", [[1, 2], {"a": 1}, b"a"])
def test_nested_and_binary_columns_are_refused_in_any_library(library, value):
    with refused("column 'odd' holds"):
        fit(library(FRAME.assign(odd=[value] * len(Y))), Y)


@libraries
@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FRAME.rename(columns={"new": "old"}), r"missing \['new'\], unexpected \['old'\]"),
        (FRAME.drop(columns="shop"), r"missing \['shop'\]"),
        (FRAME.assign(area="7"), "'area' holds text, such as '7', but was numbers"),
        (FRAME.assign(shop=3), "'shop' holds numbers, such as 3.0, but was text"),
        (FRAME.assign(grade="10"), "'grade' holds text, such as '10', but was numbered"),
        (FRAME.assign(sold="01/02/2021"), "'sold' holds text, such as '01/02/2021', but was dates"),
        (FRAME.assign(sold=FRAME.wait), "'sold' holds durations but was dates"),
        (FRAME.assign(rooms=FRAME.sold), "'rooms' holds dates but was numbers"),
        BAD_TABLES["infinity"],
        BAD_TABLES["gap"],
    ],
)
def test_rows_unlike_the_fitted_ones_are_refused(model, library, table, message):
    for call in (model.predict, model.transform, model.predict_interval):
        with refused(message):
            call(library(table))


@pytest.mark.parametrize(
    "labels",
    [[0, 1], [2.5, 7], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)]), ["a" * 10**5, "b" * 10**5]],
    ids=["integers", "floats", "tuples", "long"],
)
def test_labels_of_any_type_find_their_columns(labels, tmp_path):
    frame = FRAME[["area", "rooms"]].set_axis(labels, axis=1)
    fit(frame, Y).save(tmp_path / "model")
    model = relm.load(tmp_path / "model")
    np.testing.assert_allclose(model.predict(frame.iloc[0].to_dict()), model.predict(frame[:1]))
    np.testing.assert_allclose(model.predict(frame.iloc[:, ::-1]), model.predict(frame))
    with refused("missing"):
        model.predict(frame.iloc[:, 1:])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"area": 1}, r"missing \['colour', "),
        ({**ROW, "area": "1,5"}, "'area' holds text, such as '1,5', but was numbers"),
        ({**ROW, "shop": 3}, "'shop' holds numbers, such as 3, but was text"),
        ({**ROW, "grade": "10"}, "'grade' holds text, such as '10', but was numbered"),
        ({**ROW, "sold": "1 May"}, "'sold' holds text"),
        ({**ROW, "sold": pd.Timestamp(0, tz="UTC")}, "'sold' holds dates with a time zone"),
        ({**ROW, "area": [1.0, 2.0]}, "a dict is one row, but its column 'area' holds list"),
        ({**ROW, "area": np.inf}, "infinity at row 0, column 'area'"),
        ({**ROW, "shop": None}, "row 0, column 'shop'.*missing"),
    ],
)
def test_a_bad_dict_is_refused(model, row, message):
    with refused(message):
        model.predict(row)


@entry_points
def test_missing_decides_whether_a_model_of_complete_rows_takes_gaps(entry):
    gappy = FRAME.assign(area=np.nan, colour=None)
    with refused("row 0, column 'area'"):
        entry(FRAME, Y, RIDGE, hidden=SMALL).predict(gappy)
    predicted = entry(FRAME, Y, RIDGE, hidden=SMALL, missing="allow").predict(gappy)
    assert predicted.mean() == pytest.approx(Y.mean(), abs=0.2)


def test_a_chunk_of_another_kind_is_refused_and_changes_no_stream():
    other = FRAME.assign(shop=3.0)
    with refused("'shop' holds numbers"):
        relm.fit_chunks(lambda: [(FRAME, Y), (other, Y)], RIDGE, hidden=SMALL)
    for warmup in (100, 1_000):
        stream = relm.Stream(RIDGE, hidden=SMALL, warmup=warmup).update(FRAME, Y)
        with refused("'shop' holds numbers"):
            stream.update(other[:2], Y[:2])
        assert stream.update(FRAME[:5], Y[:5]).n_rows == len(Y) + 5
        assert np.isfinite(stream.model.predict(ROW))


@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_an_index_in_another_order_is_refused_or_warned_of(name):
    given = {"y": Y, name: pd.Series(np.abs(Y))[::-1]}
    with refused(f"{name}'s index is X's in another order"):
        fit(FRAME, **given)
    with pytest.warns(relm.InputWarning, match="another order"):
        fit(FRAME[["area"]], **given)
    fit(FRAME, **{**given, name: pd.Series(np.abs(Y), index=FRAME.index + 1_000)})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(FRAME.to_numpy(), Y), "has 'shop .*' at row 0, column 2"),
        (lambda: fit(np.array([["a" * 10**5]], object), [1]), "has 'aaa"),
        (lambda: fit(pl.from_pandas(FRAME).lazy(), Y), "lazy LazyFrame"),
        (lambda: fit(FRAME[:0], Y[:0]), "no rows"),
        (lambda: fit(FRAME[[]], Y), "no columns"),
        (lambda: fit(LIBRARIES["polars"](FRAME[[]]), Y), "no columns"),
        (lambda: fit(FRAME, Y[1:]), "y has 299 rows, but X has 300"),
        (lambda: fit(FRAME, pd.Series(Y).convert_dtypes().shift()), "y contains NaN at row 0"),
        (lambda: fit(FRAME, pl.Series([None, *Y[1:]])), "y contains NaN at row 0"),
        (lambda: fit(FRAME, FRAME.shop), "y must hold real numbers, but has 'shop"),
        (lambda: fit(FRAME, pd.DataFrame({"a": Y, "b": pd.Series(Y).shift()})), "0, column 'b'"),
        (lambda: fit(FRAME, Y, sample_weight=pl.Series("w", [np.inf] * 300)), "row 0, column 'w'"),
        (lambda: fit(FRAME, pl.from_pandas(FRAME[["area", "sold"]])), "y must.*'sold' holds dates"),
        (lambda: fit(FRAME, dict(enumerate(Y))), "y must hold real numbers, but is {0: "),
        (lambda: fit(FRAME.to_dict("list"), Y), "a dict is one row, but X's column 'area'"),
        (lambda: fit(FRAME.to_records(), Y), "not records.*in a DataFrame"),
        (lambda: fit(FRAME.area, Y), r"use X.to_frame\(\)"),
        (lambda: relm.fit_chunks(lambda: [(FRAME, Y, 0 * Y)]), "sample_weight is zero"),
        (lambda: relm.fit_chunks(lambda: None), "must return an iterator; got NoneType"),
        (lambda: relm.solve(FRAME, Y, RIDGE), "H must hold real numbers.*'shop' holds text"),
        (lambda: fit(np.eye(300), Y).predict({"a": 1}), "dict only if the fitted columns had"),
    ],
)
def test_other_bad_calls(call, message):
    with refused(message):
        call()


@pytest.mark.parametrize("X", [np.full((300, 2), np.nan), pd.DataFrame({"shop": [None] * 300})])
def test_inputs_that_are_all_missing_are_not_fitted_in_silence(X):
    with pytest.warns(relm.InputWarning, match="every value of X is missing"):
        model = relm.fit(X, Y, RIDGE)
    assert model.predict(X) == pytest.approx(np.mean(Y))


def test_a_masked_entry_is_named_as_such():
    X = np.ma.masked_equal(np.arange(600.0).reshape(300, 2), 7)
    model = fit(X.data, Y)
    for call in (lambda: model.predict(X), lambda: relm.solve(X, Y, RIDGE)):
        with refused("masked entry at row 3, column 1"):
            call()


def test_levels_that_floats_cannot_tell_apart_are_never_confused():
    codes = FRAME.rooms + 2**60
    model = fit(FRAME.assign(rooms=codes.astype("category")), Y)
    with refused("'rooms' was categories before"):
        model.predict(FRAME.assign(rooms=codes))
    with refused("cannot export column 'rooms'"):
        model.to_onnx()


def test_the_warning_quotes_what_kept_a_column_from_being_numbers():
    amounts = [f"{7 * row:,}" for row in range(299)] + ["n/a"]
    with pytest.warns(relm.InputWarning, match="beside values such as 'n/a'"):
        fit(FRAME.assign(area=amounts), Y)
    with pytest.warns(relm.InputWarning, match="such as '1,250'"):
        fit(FRAME.assign(area=["900", "950", "1,250"] * 100), Y)


def test_a_stream_with_a_short_warm_up_names_numbers_in_text():
    with pytest.warns(relm.InputWarning, match="'area' is text that looks like numbers"):
        relm.Stream(RIDGE, warmup=50).update(FRAME.assign(area=["3,5", "4,0"] * 150), Y)
