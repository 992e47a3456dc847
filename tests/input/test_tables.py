"""Raw tables as users have them, through every entry point."""

import datetime as dt
import decimal
import warnings

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import robustelm as relm
import robustelm.dask
from reference.data import corrupt, generate, rmse
from robustelm.sklearn import RobustELMRegressor
from tests.helpers import GIVEN, allow_cluster, method_id, run_python
from tests.input.tables import LIBRARIES, sales

RIDGE, SMALL = relm.Ridge(C=100.0), relm.Hidden(30, direct=True)
FRAME, Y, _ = sales()
NEW, _, TRUTH = sales(300, seed=1)
TEXTS = ["shop", "colour"]


def fit(X, y=Y, **options):
    return relm.fit(X, y, RIDGE, hidden=SMALL, **options)


def pieces(X, y):
    return [(X[at : at + 250], y[at : at + 250]) for at in range(0, len(y), 250)]


def streamed(X, y, method, **options):
    stream = relm.Stream(method, warmup=1_000, **options)
    for piece in pieces(X, y):
        stream.update(*piece)
    return stream.model


def on_dask(X, y, method, **options):
    table = dask.dataframe.from_pandas(X.assign(target=y), npartitions=3)
    return relm.dask.fit(table.drop(columns="target"), table.target, method, **options)


ENTRY_POINTS = {
    "fit": relm.fit,
    "passes": lambda *given, **options: relm.fit(*given, max_memory=1e4, **options),
    "chunks": lambda X, y, *given, **options: relm.fit_chunks(
        lambda: pieces(X, y), *given, **options
    ),
    "stream": streamed,
    "dask": on_dask,
    "search": lambda X, y, method, **options: (
        relm.search(X, y, method or relm.RESELM(), {"C": [10, 1_000]}, cv=2, **options).model
    ),
    "sklearn": lambda X, y, *given, **options: (
        RobustELMRegressor(*given, **options).fit(X, y).model_
    ),
}
entry_points = pytest.mark.parametrize("entry", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
libraries = pytest.mark.parametrize("library", LIBRARIES.values(), ids=LIBRARIES)


@pytest.fixture(scope="module")
def model():
    return fit(FRAME)


@entry_points
def test_every_entry_point_learns_levels_dates_and_gaps_despite_wrong_targets(entry):
    frame, y, _ = sales(2_000)
    frame.loc[:249, "wait"] = pd.NaT
    model = entry(frame, corrupt(y, 0.25)[0], None)
    assert rmse(model.predict(NEW), TRUTH) < 0.25 * TRUTH.std()
    saturday, monday = (NEW.assign(sold=pd.Timestamp(day)) for day in ("2021-05-01", "2021-05-03"))
    assert np.mean(model.predict(saturday) - model.predict(monday)) == pytest.approx(0.5, abs=0.2)


@entry_points
def test_a_level_may_come_late_and_a_column_may_be_empty_at_first(entry):
    frame, y, _ = sales(1_000, gaps=0)
    late = np.arange(1_000) >= 500
    frame["shift"] = pd.Series(np.where(np.arange(1_000) % 2, "day", "night"), dtype=object).where(
        late, None
    )
    y = y + 2 * (frame["shift"] == "night").to_numpy()
    model = entry(frame, y, RIDGE, hidden=SMALL)
    day, night = (model.predict(frame[late].assign(shift=name)) for name in ("day", "night"))
    assert np.mean(night - day) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("method", GIVEN, ids=method_id)
def test_every_method_takes_a_raw_table(method):
    assert rmse(relm.fit(FRAME, Y, method, hidden=SMALL).predict(NEW), TRUTH) < 0.4 * TRUTH.std()


@allow_cluster
def test_denoise_finds_wrong_rows_even_of_rare_levels():
    frame, y, _ = sales(1_000)
    frame.loc[:19, "shop"] = [f"kiosk {number}" for number in range(20)]
    wrong = np.arange(1_000) % 5 == 0
    kept = relm.denoise(frame, y + 20 * wrong)
    assert not kept[wrong].any()
    assert kept[~wrong].mean() > 0.95


def with_categories(frame):
    def reversed_and_padded(column):
        return pd.Categorical(column, ["unused", *sorted(column.dropna().unique(), reverse=True)])

    return frame.assign(**{name: reversed_and_padded(frame[name]) for name in TEXTS})


FORMS = {
    "polars": pl.from_pandas,
    "polars categories": lambda frame: pl.from_pandas(with_categories(frame)),
    "arrow": LIBRARIES["arrow"],
    "arrow batch": lambda frame: pa.RecordBatch.from_pandas(frame),
    "arrow chunks": lambda frame: pa.concat_tables(
        LIBRARIES["arrow"](with_categories(part)) for part in (frame[:9], frame[9:])
    ),
    "arrow from polars": lambda frame: (
        pl.from_pandas(with_categories(frame))
        .cast({"shop": pl.String})
        .to_arrow(compat_level=pl.CompatLevel.newest())  # string views, and unsigned codes
        .set_column(4, "grade", pa.array(frame.grade))
    ),
    "objects": lambda frame: frame.astype(object).astype({"grade": "category"}),
    "categories": with_categories,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: pa.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "sparse": lambda frame: frame.astype(
        {"area": "Sparse[float]", "rooms": "Sparse[int]", "colour": pd.SparseDtype(object)}
    ),
    "other units": lambda frame: frame.astype({"sold": "M8[ms]", "wait": "m8[ns]"}),
    "floats": lambda frame: frame.astype({"rooms": float, "new": np.float32}),
    "decimals": lambda frame: frame.assign(rooms=frame.rooms.map(decimal.Decimal)),
    "arrow decimals": lambda frame: pa.Table.from_pandas(
        frame.assign(rooms=frame.rooms.map(decimal.Decimal))
    ),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_same_rows_in_any_form_give_the_same_predictions(model, form):
    expected = model.predict(NEW)
    np.testing.assert_array_equal(model.predict(form(NEW)), expected)
    assert model.predict(form(NEW)[:0]).shape == (0,)
    if not isinstance(form(NEW), pl.DataFrame):  # no integer levels
        np.testing.assert_array_equal(fit(form(FRAME)).predict(NEW), expected)


def test_a_dict_is_one_row_in_any_order(model):
    for at, row in enumerate(NEW[:30].to_dict("records")):
        backwards = dict(reversed(row.items()))
        np.testing.assert_allclose(model.predict(backwards), model.predict(NEW[at : at + 1]), 1e-12)


@pytest.mark.parametrize(
    "day", [dt.date(2021, 3, 6), dt.datetime(2021, 3, 6), np.datetime64("2021-03-06")]
)
def test_a_day_is_its_midnight(model, day):
    expected = model.predict(NEW[:1].assign(sold=pd.Timestamp("2021-03-06")))
    row = {**NEW.iloc[0].to_dict(), "sold": day}
    np.testing.assert_allclose(model.predict(row), expected, 1e-12)
    np.testing.assert_array_equal(model.predict(pl.from_pandas(NEW[:1].assign(sold=day))), expected)


@libraries
def test_the_same_instants_in_another_zone_give_the_same_predictions(library):
    def zoned(frame, zone):
        return frame.assign(sold=frame.sold.dt.tz_localize("UTC").dt.tz_convert(zone))

    model = fit(zoned(FRAME, "Europe/Oslo"))
    expected, tokyo = model.predict(zoned(NEW, "Europe/Oslo")), zoned(NEW, "Asia/Tokyo")
    np.testing.assert_array_equal(model.predict(library(tokyo)), expected)
    np.testing.assert_allclose(model.predict(tokyo.iloc[0].to_dict()), expected[:1], 1e-12)
    with pytest.raises(TypeError, match="'sold' holds dates but was dates with a time zone"):
        model.predict(library(NEW))


@pytest.mark.parametrize("gap", [None, np.nan, pd.NaT, pd.NA, np.datetime64("NaT")])
@pytest.mark.parametrize("name", FRAME.columns)
def test_every_kind_of_gap_means_missing(model, name, gap):
    typed = NEW.astype({"new": float})
    expected = model.predict(typed.assign(**{name: typed[name].mask(typed.index >= 0)}))
    np.testing.assert_array_equal(model.predict(NEW.assign(**{name: gap})), expected)
    np.testing.assert_allclose(model.predict({**NEW.iloc[0], name: gap}), expected[:1], 1e-12)


@libraries
def test_a_column_that_is_all_missing_is_left_out(library):
    model = fit(library(FRAME))
    wider = fit(library(FRAME.assign(note=None)))
    assert wider.columns[-1][2:] == ("left out", "every value is missing")
    np.testing.assert_array_equal(wider.predict(library(NEW.assign(note="a"))), model.predict(NEW))


def test_gaps_in_a_plain_or_masked_array_are_learned():
    X, y = generate(500)
    gaps = np.zeros(X.shape, bool)
    gaps[::4, 3] = True
    y = y + 2 * gaps[:, 3]
    model = relm.fit(np.where(gaps, np.nan, X), y)
    assert rmse(model.predict(np.ma.array(X, mask=gaps)), y) < 0.1


@pytest.mark.parametrize("level", ["unseen", "", "日本語 🙂", "x" * 100_000], ids=len)
@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("seen", [0, 1])
def test_an_unseen_or_lone_level_is_near_the_average_of_the_others(name, level, seen):
    frame, y, _ = sales(gaps=0)
    frame.loc[: seen - 1, name] = level
    model = fit(frame, y + 5 * (np.arange(len(y)) < seen))
    with pytest.warns(relm.InputWarning, match="none of the levels"):
        shift = model.predict(frame.assign(**{name: level})).mean() - model.predict(frame).mean()
    assert abs(shift) < 0.3


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_meaningless_column_harms_neither_accuracy_nor_flags(share):
    X, y = generate(5_000)
    frame, (dirty, wrong) = pd.DataFrame(X), corrupt(y[:4_000], share)
    codes = np.random.default_rng(0).integers(1_500, size=5_000)
    errors, mistakes = [], []
    for table in (frame, frame.assign(text=[f"c{code}" for code in codes])):
        model = relm.fit(table[:4_000], dirty)
        errors.append(rmse(model.predict(table[4_000:]), y[4_000:]))
        mistakes.append(np.sum(model.solution.outliers != wrong))
    assert errors[1] < 1.1 * errors[0]
    assert mistakes[1] <= mistakes[0] + 10


@entry_points
def test_identifiers_are_left_out_with_one_warning(entry):
    ids = [f"order {row}" for row in range(len(Y))]
    with pytest.warns(relm.InputWarning, match="column 'id' is left out.*'order 0'") as caught:
        model = entry(FRAME.assign(id=ids), Y, RIDGE, hidden=SMALL)
    assert len(caught) == 1
    assert model.columns[-1].role == "left out"
    row = NEW.iloc[0].to_dict()
    np.testing.assert_allclose(model.predict(row), model.predict(NEW[:1].assign(id=None)), 1e-12)


def test_free_text_among_blanks_is_left_out_but_typing_errors_spoil_no_category():
    rows = np.arange(len(Y))
    notes = np.where(rows % 2, "", [f"note {row}" for row in rows])
    colours = FRAME.colour.where(rows % 10 > 0, [f"typo {row}" for row in rows])
    with pytest.warns(relm.InputWarning, match="'note' is left out"):
        columns = fit(FRAME.assign(note=notes, colour=colours)).columns
    assert columns[3][2:] == ("indicators", "3 levels")


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1,250", "13,400", "975"], "numbers"),
        (["3,5", "4,25", "-1,0"], "numbers"),
        ([1.5, 2.5, 4, "n/a"], "numbers"),
        (["$5", "$1 200.50", "12 %"], "numbers"),
        (["2024-01-05", "2024-02-11"], "dates"),
        (["5/1/2024 10:30", "11.02.2024"], "dates"),
        (["2024-01-05T10:00:00+01:00", "5 Jan 2024", "March 3, 2021", "05-Jan-24"], "dates"),
    ],
)
def test_numbers_and_dates_stored_as_text_are_named_and_not_guessed(values, kind):
    column = np.resize(np.array(values, object), len(Y))
    with pytest.warns(relm.InputWarning, match=f"'odd' is text that looks like {kind}.*convert"):
        assert fit(FRAME.assign(odd=column)).columns[-1].role == "indicators"
    fit(FRAME.assign(odd=pd.Categorical(column.astype(str))))  # labels, by the caller's word


def test_a_table_with_no_usable_column_predicts_the_centre():
    frame = pd.DataFrame({"id": [f"a{row}" for row in range(len(Y))]})
    with pytest.warns(relm.InputWarning):
        assert relm.fit(frame, Y).predict({"id": "b"}) == pytest.approx(Y.mean(), abs=0.3)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_few_rows_give_a_finite_answer(rows):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", relm.RobustELMWarning)
        model = relm.fit(FRAME[:rows], Y[:rows], missing="allow")
    assert np.isfinite(model.predict(NEW)).all()


@libraries
def test_a_numeric_frame_is_its_array(library):
    X, y = generate(200)
    frame = library(pd.DataFrame(X, columns=list("abcd")))
    np.testing.assert_array_equal(relm.fit(frame, y).predict(frame), relm.fit(X, y).predict(X))


def test_the_model_shows_each_columns_role(model):
    assert [column[:3] for column in model.columns] == [
        ("area", "numbers", "number"),
        ("rooms", "numbers", "number"),
        ("shop", "text", "target encoding"),
        ("colour", "text", "indicators"),
        ("grade", "numbered categories", "indicators"),
        ("new", "numbers", "number"),
        ("sold", "dates", "date"),
        ("wait", "durations", "number"),
    ]


def test_serving_a_dict_imports_numpy_alone(model, tmp_path):
    model.save(tmp_path / "model")
    printed = run_python(f"""
        import datetime, sys
        import robustelm
        row = dict(area=None, rooms=2, shop="shop 3", colour="red", grade=20, new=True)
        row.update(sold=datetime.date(2021, 1, 2), wait=datetime.timedelta(minutes=1))
        print(robustelm.load({str(tmp_path / "model")!r}).predict(row).shape)
        print({{"narwhals", "pandas", "polars", "pyarrow", "scipy"}} & sys.modules.keys())
    """)
    assert printed == "(1,)\nset()"


def test_text_in_rarer_types_of_column_is_read_as_text():
    polars, arrow = pl.from_pandas(FRAME), LIBRARIES["arrow"](FRAME)
    objects = polars.with_columns(pl.Series("shop", FRAME.shop.tolist(), dtype=pl.Object))
    runs = arrow.set_column(2, "shop", pc.run_end_encode(arrow["shop"]))
    for rare, usual in ((objects, polars), (runs, arrow)):
        np.testing.assert_array_equal(fit(rare).predict(usual), fit(usual).predict(usual))


def test_a_stream_takes_a_dicts_keys_in_any_order():
    streams = [relm.Stream(RIDGE, hidden=SMALL).update(FRAME, Y) for _ in range(2)]
    row = NEW.iloc[0].to_dict()
    streams[0].update(row, 1.0)
    streams[1].update(dict(reversed(row.items())), 1.0)
    np.testing.assert_array_equal(*(stream.model.predict(NEW) for stream in streams))
