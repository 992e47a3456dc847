"""Levels are matched by value, and a column without a known level is named."""

import decimal
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import robustelm as relm

RNG = np.random.default_rng(0)
GROUP, X = RNG.integers(5, size=200), RNG.normal(size=200)
Y = X + np.array([0, 3, -2, 5, 1])[GROUP]
SETTINGS = {"method": relm.Ridge(C=100.0), "hidden": relm.Hidden(10, direct=True)}
DAYS = pd.Timestamp("2023-03-24") + pd.to_timedelta(GROUP, "D")
WAITS = pd.to_timedelta(GROUP * 40_000.25, "s")
THIRDS = (GROUP + 1) / 3

# The same five values, written in two ways.
PAIRS = {
    "bins": (pd.cut(GROUP, range(-1, 5)), pd.cut(GROUP, np.arange(-1.0, 5))),
    "bins of dates": (
        pd.cut(DAYS, pd.date_range("2023-03-23", periods=6)),
        pd.cut(DAYS.as_unit("s"), pd.date_range("2023-03-23", periods=6, unit="s")),
    ),
    "zones": (DAYS.tz_localize("Europe/Rome"), DAYS.tz_localize("Europe/Rome").tz_convert("Japan")),
    "dates": (DAYS.date, DAYS.as_unit("ns")),
    "periods": (DAYS.to_period("D"), DAYS.as_unit("s")),
    "durations": (WAITS.as_unit("ms"), WAITS.as_unit("ns")),
    "precisions": (THIRDS, THIRDS.astype(np.float32)),
    "decimals": ([decimal.Decimal(f"0.{k}10") for k in GROUP], np.float32(GROUP / 10 + 0.01)),
    "integers": (GROUP * 1_000, GROUP * 1_000.0),
}
pairs = pytest.mark.parametrize(
    ("fitted", "given"),
    [
        pytest.param(*pair[::step], id=f"{name}{step}")
        for name, pair in PAIRS.items()
        for step in (1, -1)
    ],
)


def table(values):
    return pd.DataFrame({"x": X, "group": pd.Categorical(values)})


@pairs
def test_the_same_values_are_the_same_levels(fitted, given, tmp_path):
    relm.fit(table(fitted), Y, **SETTINGS).save(tmp_path / "model")
    model, other = relm.load(tmp_path / "model"), table(given)
    expected = model.predict(table(fitted))
    assert np.std(expected - Y) < 0.1
    plain = other.assign(group=given if not hasattr(given, "categories") else list(given))
    for form in (other, pa.Table.from_pandas(other), pl.from_pandas(other), plain):
        np.testing.assert_array_equal(model.predict(form), expected)
    rows = [model.predict(row)[0] for row in other[:10].to_dict("records")]
    np.testing.assert_allclose(rows, expected[:10], 1e-10)


@pairs
def test_chunks_may_write_their_levels_in_two_ways(fitted, given):
    stream = relm.Stream(warmup=150, **SETTINGS).update(table(fitted)[:100], Y[:100])
    stream = pickle.loads(pickle.dumps(stream)).update(table(given)[100:], Y[100:])
    assert stream.model.columns[1].reason == "5 levels"


@pytest.mark.parametrize(("fitted", "given"), [PAIRS["precisions"], PAIRS["precisions"][::-1]])
def test_onnx_matches_fractions_in_either_precision(fitted, given):
    model = relm.fit(table(fitted), Y, **SETTINGS)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    (predicted,) = session.run(None, {"x": X, "group": given.astype(float)})
    np.testing.assert_allclose(predicted, model.predict(table(fitted)), atol=1e-9)


def test_levels_that_differ_only_beyond_float32_stay_apart():
    frame = table(0.3 + GROUP * 1e-12)
    assert np.std(relm.fit(frame, Y, **SETTINGS).predict(frame) - Y) < 0.1


def test_a_column_with_no_known_level_is_named_unless_the_rows_are_few():
    names = np.array(list("abcde"))[GROUP]
    model = relm.fit(table(names), Y, **SETTINGS)
    shouted = table(np.char.upper(names))
    with pytest.warns(relm.InputWarning, match="'group' has none of the levels .* such as 'a'"):
        model.predict(shouted)
    model.predict(shouted[:2])
    model.predict({"x": 0.0, "group": "new"})
    model.predict(pd.concat([shouted, table(names)[:1]]))


@pytest.mark.parametrize("nulls", ["mask", "encode"])
def test_arrow_chunks_are_read_as_one_column(nulls):
    names = [
        [None if row % 9 == 0 else f"{part}/{row % 100}" for row in range(400)] for part in "ab"
    ]
    narrow = pa.dictionary(pa.int8(), pa.string())
    chunks = [pa.array(part).dictionary_encode(nulls).cast(narrow) for part in names]
    whole = pd.DataFrame({"name": names[0] + names[1]})
    y = whole.name.fillna("c/200").str[2:].astype(float) + np.linspace(0, 1, 800)
    model = relm.fit(pa.table({"name": pa.chunked_array(chunks)}), y, **SETTINGS)
    np.testing.assert_array_equal(
        model.predict(whole), relm.fit(whole, y, **SETTINGS).predict(whole)
    )


def test_decimals_of_any_scale_are_numbers():
    hundreds = pa.array([decimal.Decimal(f"{k}e2") for k in GROUP], pa.decimal128(4, -2))
    model = relm.fit(pa.table({"x": X, "size": hundreds}), Y, **SETTINGS)
    plain = np.c_[X, 100 * GROUP]
    np.testing.assert_array_equal(
        model.predict(plain), relm.fit(plain, Y, **SETTINGS).predict(plain)
    )
