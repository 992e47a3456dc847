"""Faulty groups and spells."""

import numpy as np
import pandas as pd
import pytest

import robustelm as relm
from robustelm._cli.main import main
from tests.audit.tables import flags


def shops():
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=90)
    table = pd.DataFrame({"shop": np.repeat(list("ABCDEFGH"), 90), "day": np.tile(days, 8)})
    table["visitors"] = rng.normal(400, 50, 720).round()
    table["sales"] = (12 * table.visitors * rng.lognormal(0, 0.03, 720)).round()
    table["receipts"] = (table.sales / 30 + rng.normal(0, 4, 720)).round()
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


def test_a_spell_is_blamed_on_its_own_column_and_undone(tmp_path, capsys):
    table = shops()
    spell = (table.shop == "C") & table.day.between("2024-02-01", "2024-02-25")
    table.loc[spell, "sales"] *= 2
    audit = relm.audit(table, groups="shop", time="day")
    (fault,) = audit.faults
    assert (fault.column, fault.group, fault.cause) == ("sales", "C", "scaled")
    assert (fault.start, fault.end) == (pd.Timestamp("2024-02-01"), pd.Timestamp("2024-02-25"))
    assert flags(audit) == {(row, "sales"): "scaled" for row in np.flatnonzero(spell)}
    cells = audit.cells.head(25)
    assert cells.expected.tolist() == pytest.approx(shops().sales[cells.row].tolist(), rel=0.06)
    assert pd.DataFrame(audit.faults)["column"].tolist() == ["sales"]

    table.to_csv(path := tmp_path / "shops.csv", index=False)
    assert main(["audit", str(path), "--groups", "shop", "--time", "day"]) == 0
    assert "sales: C, 2024-02-01 to 2024-02-25" in capsys.readouterr().out


def test_sound_series_have_no_faults_and_may_be_given_as_arrays():
    table = shops()
    audit = relm.audit(
        table.iloc[:, 2:].to_numpy(), None, table.shop.tolist(), table.day.to_numpy()
    )
    assert (audit.faults, audit.patterns, flags(audit)) == ((), (), {})


def test_two_columns_that_only_disagree_with_each_other_are_not_flagged():
    rng, meter = np.random.default_rng(0), np.repeat(np.arange(20), 30)
    used = rng.uniform(50, 150, 20)[meter] + rng.normal(0, 20, 600)
    table = pd.DataFrame(
        {"used": used, "billed": used + 15 * (meter == 4) + rng.normal(0, 0.5, 600)}
    )
    audit = relm.audit(table, groups=meter)
    assert [(each.kind, each.rows.tolist()) for each in audit.patterns] == [
        ("dispute", list(range(120, 150)))
    ]
    assert (audit.faults, flags(audit)) == ((), {})
