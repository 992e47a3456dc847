"""Reading groups=, time= and verified=, and the folds that they make."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from robustelm._input.data import Data
from robustelm._input.structure import structured

ROWS = 60
SHOPS = [None if row % 6 == 5 else "edcba"[row % 6] for row in range(ROWS)]
DAYS = np.datetime64("2024-02-01", "us") + np.arange(ROWS)[::-1] * np.timedelta64(1, "D")
FRAME = pd.DataFrame({"x": np.arange(ROWS) / 7, "shop": SHOPS, "day": DAYS})
EVERY = np.ones(ROWS, bool)


def read(X=FRAME, groups=None, time=None, verified=None, weights=None):
    return structured(Data.of(X, np.zeros(len(X)), weights), X, groups, time, verified).structure


@pytest.mark.parametrize(
    "container",
    [
        list,
        lambda values: np.array(values, object),
        lambda values: np.ma.masked_equal([value or "" for value in values], ""),
        pd.Series,
        pd.Index,
        pd.Categorical,
        lambda values: pd.Series(values, dtype="string"),
        pl.Series,
        lambda values: pl.Series(values, dtype=pl.Categorical),
        pa.array,
        lambda values: pa.chunked_array([pa.array(values).dictionary_encode()]),
    ],
)
def test_groups_are_read_alike_from_any_container(container):
    structure = read(groups=container(SHOPS))
    assert structure.groups.tolist() == [4, 3, 2, 1, 0, 5] * 10
    assert [structure.group_at(row) for row in range(ROWS)] == SHOPS
    assert structure.named == (None, None)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_names_find_their_columns(library):
    X = library({"x": np.arange(ROWS) / 7, "shop": SHOPS, "day": DAYS})
    structure = read(X, "shop", "day")
    assert structure.named == (1, 2)
    assert structure.groups.tolist() == [4, 3, 2, 1, 0, 5] * 10
    assert np.diff(structure.times).tolist() == [-86_400] * (ROWS - 1)
    part = structure.take(np.array([59, 2]))
    assert (part.time_at(0), part.group_at(1)) == (datetime.datetime(2024, 2, 1), "c")


def test_a_time_keeps_its_type_and_its_zone():
    zoned = pd.Series(DAYS).dt.tz_localize("Asia/Tokyo")
    assert str(read(time=zoned).time_at(59)) == "2024-02-01 00:00:00+09:00"
    assert read(time=DAYS.astype("M8[D]").tolist()).time_at(59) == datetime.date(2024, 2, 1)
    assert read(time=DAYS.astype("M8[ns]")).time_at(59) == np.datetime64("2024-02-01")
    assert (read(time=zoned.astype("category")).times == read(time=zoned).times).all()
    assert repr(read(time=range(ROWS)).time_at(3)) == "3"


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array])
def test_long_ids_stay_apart(container):
    ids = [2**60 + row % 4 for row in range(ROWS)]
    structure = read(groups=container(ids))
    assert structure.groups.tolist() == [0, 1, 2, 3] * 15
    assert structure.group_at(1) == 2**60 + 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"groups": "store"}, ValueError, "groups='store' is not a column of X"),
        ({"X": np.ones((ROWS, 2)), "time": "day"}, ValueError, "X has no column names"),
        ({"X": FRAME[["x", "x"]], "time": "x"}, ValueError, "names 2 columns"),
        ({"groups": ["shop", "day"]}, ValueError, "groups has 2 rows, but X has 60"),
        ({"groups": np.ones((ROWS, 2))}, ValueError, r"one value for each row; got shape \(60, 2"),
        ({"groups": [[1]] * ROWS}, TypeError, "one plain value for each row"),
        ({"groups": np.zeros(ROWS)}, ValueError, "too few groups.* there is 1"),
        ({"time": np.arange(ROWS) % 2}, ValueError, "too few times.* there are 2"),
        ({"groups": "shop", "weights": np.arange(ROWS) % 6 < 2}, ValueError, "of positive weight"),
        ({"time": FRAME.day.mask(FRAME.index == 7)}, ValueError, "time is missing at row 7"),
        ({"time": np.ma.masked_equal(np.arange(ROWS), 9)}, ValueError, "missing at row 9"),
        ({"time": np.r_[np.inf, 1:ROWS]}, ValueError, "time is infinite at row 0"),
        ({"time": ["Monday"] * ROWS}, TypeError, "dates or numbers, but holds text"),
        ({"verified": [3, 4]}, ValueError, "verified has 2 rows"),
        ({"verified": np.arange(ROWS)}, ValueError, "True or False for each row, but is 2 at row"),
        ({"verified": [True, None] * 30}, ValueError, "is missing at row 1"),
        ({"verified": ["yes"] * ROWS}, TypeError, "True or False"),
        ({"verified": "x"}, ValueError, "verified must have one value for each row"),
        ({"groups": FRAME.shop[::-1]}, ValueError, "index is X's in another order"),
    ],
)
def test_what_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        read(**arguments)


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_even_in_any_row_order(seed):
    random = np.random.default_rng(seed)
    groups, X = random.integers(200, size=2_000) ** 2 // 200, np.ones((2_000, 1))
    every, order = np.ones(2_000, bool), random.permutation(2_000)
    folds = read(X, groups).folds(every)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert np.ptp(np.bincount(folds, minlength=8)) <= np.bincount(groups).max()
    assert (read(X, groups[order]).folds(every) == folds[order]).all()


@pytest.mark.parametrize("count", [2, 5, 8, 300])
@pytest.mark.parametrize("crowded", [0, 500, 999])
def test_folds_of_time_are_stretches_and_none_is_empty(count, crowded):
    random = np.random.default_rng(0)
    times = np.where(random.random(2_000) < 0.6, crowded, random.integers(1_000, size=2_000)) ** 2
    folds = read(np.ones((2_000, 1)), time=times).folds(np.ones(2_000, bool), count)
    stretches = pd.Series(times).groupby(folds).agg(["min", "max"])
    assert len(stretches) == count
    assert (stretches["max"].to_numpy()[:-1] < stretches["min"].to_numpy()[1:]).all()


def test_even_times_give_even_stretches_of_the_rows_that_count():
    present = np.arange(ROWS) < 32
    folds = read(time=np.arange(ROWS)).folds(present)
    assert folds.tolist() == [*np.repeat(range(8), 4), *[7] * 28]


def test_a_few_series_are_cut_by_time_and_many_are_kept_whole():
    by_time = read(time="day").folds(EVERY)
    assert (read(groups=np.zeros(ROWS), time="day").folds(EVERY) == by_time).all()
    assert (read(groups="shop", time="day").folds(EVERY) == by_time).all()
    many = np.arange(ROWS) % 12
    assert (read(groups=many, time="day").folds(EVERY) == read(groups=many).folds(EVERY)).all()
    assert read(verified=EVERY).folds(EVERY) is None
