"""What no single cell shows."""

import numpy as np
import pandas as pd
import pytest

import robustelm as relm
from tests.audit.tables import flags, flats


def only_pattern(table, kind, columns, rows, flagged=True):
    audit = relm.audit(table)
    (pattern,) = audit.patterns
    assert (pattern.kind, pattern.columns, pattern.flagged) == (kind, columns, flagged)
    assert pattern.rows.tolist() == list(rows)
    assert set(flags(audit)) == {(row, name) for row in rows for name in columns if flagged}
    return audit


def pair(rows=400):
    return flats(rows)[["area", "heating"]]


@pytest.mark.parametrize(("value", "count"), [(-999, 120), (9999, 240), (1377.5, 80)])
def test_a_placeholder_that_fills_part_of_a_column(value, count):
    table = pair()
    table.loc[: count - 1, "heating"] = value
    audit = only_pattern(table, "placeholder", ("heating",), range(count))
    cells = audit.cells.head(count)
    assert np.median(np.abs(cells.expected / pair().heating[cells.row] - 1)) < 0.05


def test_a_date_that_stands_for_none():
    table = pair().assign(built=pd.date_range("2020", periods=400))
    table.loc[:59, "built"] = pd.Timestamp("1900-01-01")
    only_pattern(table, "placeholder", ("built",), range(60))


def test_zeros_are_a_placeholder_unless_another_column_explains_them():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"pulse": rng.normal(70, 8, 400).round(), "age": rng.uniform(20, 80, 400)})
    table.loc[:39, "pulse"] = 0
    only_pattern(table, "placeholder", ("pulse",), range(40))
    assert flags(relm.audit(table.assign(alive=table.pulse > 0))) == {}


def test_a_far_cluster_is_found_though_another_column_predicts_it():
    table = pair().assign(host=np.where(np.arange(400) < 12, "agency", "private"))
    table.loc[:11, "heating"] = 61_000 + 7 * np.arange(12)
    only_pattern(table, "far cluster", ("heating",), range(12))


@pytest.mark.parametrize(("factor", "word"), [(1e3, "large"), (1e-3, "small")])
def test_a_quarter_of_a_column_in_another_unit(factor, word):
    table = pair()
    table.loc[:99, "heating"] *= factor
    audit = only_pattern(table, "far cluster", ("heating",), range(100))
    assert set(flags(audit).values()) == {f"too {word} by a power of ten"}


def test_misspellings_are_mended_and_a_real_rare_level_is_not():
    table = flats()
    rows = np.flatnonzero(table.town == "Trondheim")[:3]
    table.loc[rows, "town"] = ["Trondhiem", "trondheim ", "Trondhem"]
    table.loc[np.flatnonzero(table.town == "Stavanger")[:6], "town"] = "Berger"
    audit = relm.audit(table)
    assert flags(audit) == {(row, "town"): "a misspelling" for row in rows}
    assert audit.cells.expected.head(3).tolist() == ["Trondheim"] * 3


def test_levels_that_are_codes_are_no_misspellings():
    codes = [f"type{letter}" for letter in "abcdefgh"] + ["A 180"]
    levels = [*np.resize(codes, 397), "typez", "typey", "A 160"]
    assert relm.audit(pair().assign(code=levels)).patterns == ()


def test_two_columns_swapped_in_a_row():
    table = flats()
    table.loc[[8, 90], ["area", "heating"]] = table.loc[[8, 90], ["heating", "area"]].to_numpy()
    audit = only_pattern(table, "swapped columns", ("area", "heating"), [8, 90])
    for line in audit.cells.head(4).itertuples():
        assert line.expected == flats().loc[line.row, line.column]


def test_duplicate_rows_are_named_and_do_not_vouch_for_each_other():
    table = flats(300)
    only_pattern(pd.concat([table, table[:5]]), "duplicate rows", (), range(300, 305), False)
    table.loc[0, "rent"] *= 10
    repeated = pd.concat([table, *[table[:1]] * 30]).assign(id=range(330))
    assert set(flags(relm.audit(repeated))) == {(row, "rent") for row in (0, *range(300, 330))}


def test_rows_that_agree_by_chance_are_no_duplicates():
    ratings = np.random.default_rng(0).integers(1, 6, (300, 3))
    assert relm.audit(ratings).patterns == ()
