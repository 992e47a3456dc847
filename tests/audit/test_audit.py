import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import robustelm as relm
from tests.audit.tables import flags, flats

WRONG = {
    (3, "area"): "too large by a power of ten",
    (10, "rent"): "the wrong sign",
    (20, "heating"): "a placeholder",
}


def spoilt():
    table = flats()
    table.loc[3, "area"] *= 10
    table.loc[10, "rent"] *= -1
    table.loc[20, "heating"] = 0
    return table


@pytest.fixture(scope="module")
def found():
    return relm.audit(spoilt(), n_threads=1)


def test_the_cell_at_fault_is_blamed_with_its_cause_and_its_true_value(found):
    assert flags(found) == WRONG
    truth = flats()
    for line in found.cells.head(3).itertuples():
        assert line.observed == spoilt().loc[line.row, line.column]
        assert line.expected == pytest.approx(truth.loc[line.row, line.column], rel=0.1)
    assert found.columns.flagged.tolist() == [0, 1, 1, 1]


def test_the_list_is_ranked_and_goes_on_below_the_flags(found):
    cells = found.cells
    assert list(cells) == ["row", "column", "observed", "expected", "probability", "cause"]
    assert len(cells) >= 500 / 5
    assert cells.probability.clip(upper=0.99).is_monotonic_decreasing
    assert not cells.duplicated(["row", "column"]).any()


def test_threads_and_libraries_agree_and_the_table_is_untouched(found):
    table = spoilt()
    pd.testing.assert_frame_equal(relm.audit(table, n_threads=3).cells, found.cells)
    pd.testing.assert_frame_equal(table, spoilt())
    for kind, other in ((pl.DataFrame, pl.from_pandas(table)), (pa.Table, pa.table(table))):
        audit = relm.audit(other)
        assert isinstance(audit.cells, kind)
        assert isinstance(audit.columns, kind)
        assert flags(audit) == WRONG


def test_an_audit_pickles(found):
    again = pickle.loads(pickle.dumps(found))
    assert (repr(again), flags(again)) == (repr(found), WRONG)


def test_an_array_gives_structured_arrays_of_numbers():
    values = spoilt()[["area", "heating"]].to_numpy(copy=True)
    values[7, 1] = np.inf
    values.setflags(write=False)
    audit = relm.audit(values)
    assert set(flags(audit)) == {(3, 0), (20, 1), (7, 1)}
    assert audit.cells["expected"].dtype == float


def test_a_wrong_input_is_not_blamed_on_the_chosen_column():
    assert set(flags(relm.audit(spoilt(), "rent"))) == {(10, "rent")}


def test_values_from_other_rows_are_found_in_numbers_dates_and_levels():
    table, rng = flats(900), np.random.default_rng(1)
    table["free"] = pd.Timestamp("2024-01-01") + pd.to_timedelta((3 * table.area).round(), "D")
    table["office"] = table.town.str[:3].str.upper()
    truth, wrong = table.copy(), set()
    for name, rows in zip(table, rng.permutation(900)[:90].reshape(6, 15), strict=True):
        order = np.argsort(truth[name].to_numpy(), kind="stable")
        opposite = order[(np.argsort(order)[rows] + 450) % 900]
        table.loc[rows, name] = truth[name].to_numpy()[opposite]
        wrong |= {(row, name) for row in rows}
    audit = relm.audit(table)
    flagged = set(flags(audit))
    assert len(flagged & wrong) >= 0.8 * len(wrong)
    assert len(flagged & wrong) >= 0.85 * len(flagged)
    assert len({row for row, _ in flagged} - {row for row, _ in wrong}) <= 2
    dates = audit.cells[(audit.cells["column"] == "free") & (audit.cells.cause != "")]
    assert (pd.to_datetime(dates.expected) - truth.free[dates.row]).abs().median().days < 10


@pytest.mark.parametrize("seed", range(2, 5))
def test_one_careless_column_among_sound_ones_is_found(seed):
    table, rng = flats(800), np.random.default_rng(seed)
    table["deposit"] = (3 * table.rent + rng.normal(0, 20, 800)).round()
    table["rooms"] = (table.area / 25).round()
    table.loc[:63, "heating"] = rng.permutation(table.heating)[:64]
    flagged, wrong = set(flags(relm.audit(table))), {(row, "heating") for row in range(64)}
    assert len(flagged & wrong) >= 45
    assert len(flagged - wrong) <= 4


def test_a_row_that_lacks_its_best_input_is_not_blamed_for_missing():
    table = flats(1_200)[["area", "heating"]]
    table.loc[:59, "area"] = np.nan
    table.loc[60:89, "heating"] = np.random.default_rng(3).permutation(table.heating)[:30]
    rows = [row for row, _ in flags(relm.audit(table))]
    assert min(rows, default=60) >= 60


def test_sound_columns_of_many_shapes_are_left_alone_and_it_says_that_it_cannot_tell():
    rng, rows = np.random.default_rng(0), 1_000
    table = pd.DataFrame(
        {
            "skewed": rng.lognormal(3, 1.2, rows).round(2),
            "counts": rng.poisson(0.7, rows),
            "rain": (rng.exponential(5, rows) * (rng.random(rows) < 0.3)).round(1),
            "capped": rng.normal(80, 20, rows).clip(max=100).round(),
            "two humps": rng.normal(rng.choice([10, 30], rows), 1),
            "rare": rng.random(rows) < 0.01,
        }
    )
    audit = relm.audit(table)
    assert flags(audit) == {}
    assert audit.patterns == ()
    assert audit.columns.sensitivity.max() < 0.1
    assert "can't tell" in repr(audit)


@pytest.mark.parametrize("seed", range(3))
def test_amounts_that_are_mostly_zero_and_a_level_of_zero_are_left_alone(seed):
    table, rng = flats(2_500), np.random.default_rng(seed)
    owes = rng.random(2_500) < table.area / 400
    table["debt"] = owes * rng.lognormal(7, 1, 2_500).round(-1)
    table["log of plan"] = np.log1p(rng.choice([0, 0, 25, 50, 95, 100], 2_500))
    assert len(flags(relm.audit(table))) <= 3


@pytest.mark.parametrize("code", [-999, 99_999])
def test_one_long_code_in_a_short_table_is_a_placeholder(code):
    table = flats(60)
    table.loc[9, "rent"] = code
    assert flags(relm.audit(table)) == {(9, "rent"): "a placeholder"}


def test_columns_that_cannot_be_judged_say_why():
    table = flats(200)[["area"]].assign(
        id=range(200), note=[f"flat {n}" for n in range(200)], same=1, empty=np.nan
    )
    table["size"] = table.area.map("{:,.1f} €".format)
    with pytest.warns(relm.InputWarning, match="'size' is text that looks like numbers"):
        skipped = relm.audit(table).columns.skipped.tolist()
    assert skipped == [
        *("", "it numbers the rows", "it holds names or free text", "it has one value only"),
        *("it is empty", "it is text that looks like numbers"),
    ]


@pytest.mark.parametrize("rows", [1, 19, 20, 21])
def test_a_tiny_table_gives_an_answer(rows):
    audit = relm.audit(flats(rows))
    assert flags(audit) == {}
    assert (audit.columns.skipped == "").all() == (rows >= 20)


def test_extreme_numbers_are_errors_like_any_other():
    table = flats(300)[["area", "heating"]] * [1e-9, 1e12]
    table.loc[5, "area"], table.loc[6, "heating"] = 1e300, -1.7e308
    assert set(flags(relm.audit(table))) == {(5, "area"), (6, "heating")}


def test_a_progress_bar_reaches_its_end(capsys):
    relm.audit(flats(30), progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("table", "arguments", "error", "message"),
    [
        ("sales.csv", {}, TypeError, "not the path 'sales.csv'"),
        (scipy.sparse.eye(30).tocsr(), {}, TypeError, "dense array"),
        (flats(0), {}, ValueError, "0 rows"),
        (flats(30)[["area", "area"]], {}, ValueError, "2 columns named 'area'"),
        (flats(30), {"columns": ["price"]}, ValueError, "columns has 'price'"),
        (flats(30), {"columns": []}, ValueError, "columns is empty"),
        (flats(30), {"n_threads": 0}, ValueError, "n_threads"),
        (flats(30).assign(tags=[[1]] * 30), {}, TypeError, "'tags'.* holds list"),
    ],
)
def test_bad_input_is_refused_by_name(table, arguments, error, message):
    with pytest.raises(error, match=message):
        relm.audit(table, **arguments)
