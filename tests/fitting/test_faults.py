"""Groups and spells that are wrong as a whole."""

import datetime
import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import robustelm as relm
from bench.faults import groups as grouped
from bench.faults import series
from robustelm import _native

QUICK = relm.Auto(effort=0.3)


def fit(X, y, **arguments):
    return relm.fit(X, y, QUICK, **arguments).solution


def faulty_rows(solution, rows):
    return np.isin(np.arange(rows), [row for fault in solution.faults for row in fault.rows])


def meter(rows=2000, seed=0):
    """Return hourly inputs, and what a sound meter reads."""
    rng, hour = np.random.default_rng(seed), np.arange(rows)
    load = 5 + 2 * np.sin(hour * np.pi / 12) + rng.normal(size=rows)
    X = pd.DataFrame({"at": pd.Timestamp("2024-03-01") + pd.to_timedelta(hour, "h"), "load": load})
    return X, 30 + 4 * load + 0.5 * rng.normal(size=rows)


def shops(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    shop, size = rng.integers(30, size=rows), rng.normal(size=rows)
    y = 20 * np.exp(0.3 * size + rng.normal(0, 0.08, 30)[shop] + rng.normal(0, 0.05, rows))
    return pd.DataFrame({"shop": [f"s{k}" for k in shop], "size": size}), y, shop


@pytest.mark.parametrize("seed", range(5))
def test_the_recursion_sums_over_all_sets_of_separate_spells(seed):
    rng = np.random.default_rng(seed)
    begins = rng.integers(20, size=9)
    spells, odds = np.column_stack([begins, begins + rng.integers(1, 8, 9)]), rng.normal(0, 3, 9)
    sets = [
        chosen
        for chosen in map(np.array, itertools.product([False, True], repeat=9))
        if all(a[1] < b[0] or b[1] < a[0] for a, b in itertools.combinations(spells[chosen], 2))
    ]
    weights = np.exp(np.array(sets) @ odds)
    found = _native.core.disjoint_probabilities(spells, odds)
    np.testing.assert_allclose(found, weights @ np.array(sets) / weights.sum(), rtol=1e-10)


@pytest.mark.parametrize(
    ("cause", "size", "spoil"),
    [
        ("stuck", None, lambda y: np.full_like(y, y[0])),
        ("a placeholder", -9999, lambda y: np.full_like(y, -9999)),
        ("offset", -12, lambda y: y - 12),
        ("offset", 2.5, lambda y: y + 2.5),
        ("scaled", 2.2, lambda y: 2.2 * y),
        ("scaled", 0.001, lambda y: y / 1000),
        ("noisy", 10, lambda y: y + 5 * np.random.default_rng(1).normal(size=len(y))),
    ],
)
def test_a_spell_is_named_once_with_its_ends_cause_and_size(cause, size, spoil):
    X, y = meter()
    y[700:900] = spoil(y[700:900])
    solution = fit(X, y, time="at")
    (fault,) = solution.faults
    assert (fault.cause, fault.group) == (cause, None)
    assert fault.size == pytest.approx(size or y[700], rel=0.2)
    assert abs(fault.rows[0] - 700) <= 3
    assert abs(fault.rows[-1] - 899) <= 3
    assert (fault.start, fault.end) == tuple(X["at"][fault.rows[[0, -1]]])
    assert solution.outliers[fault.rows].all()
    assert not solution.weights[fault.rows].any()
    assert solution.outliers.sum() <= 210


@pytest.mark.parametrize("kind", sorted(set(series.SOUND) - {"steps", "scattered"}))
def test_sound_series_have_no_faults(kind):
    X, y, time, _ = series.sound(kind, 1000)
    assert fit(X, y, time=time).faults == ()


def test_storms_that_no_input_shows_are_not_flagged():
    X, y, time, _ = series.sound("storms", 1001)
    assert fit(X, y).outliers.mean() > 0.03
    assert fit(X, y, time=time).outliers.mean() < 0.005


def test_a_lasting_change_is_no_fault_unless_it_is_a_slip_of_units():
    X, y = meter()
    late = np.arange(2000) >= 1600
    assert not fit(X, y + 25 * late, time="at").outliers[late].any()
    (fault,) = fit(X, np.where(late, 100 * y, y), time="at").faults
    assert (fault.cause, len(fault.rows)) == ("scaled", 400)


@pytest.mark.parametrize("broken", [0, 7999])
def test_a_failed_input_neither_hides_a_fault_nor_makes_one(broken):
    X, y = meter()
    X.loc[500:699, "load"] = broken
    assert not fit(X, y, time="at").outliers[500:700].any()
    y[500:700] += 60
    assert fit(X, y, time="at").outliers[500:700].mean() > 0.98


def test_a_spike_in_a_smooth_series_is_found_though_it_is_within_the_range():
    X, y, time, _ = series.sound("smooth", 1002)
    y[1500] += 3
    assert np.flatnonzero(fit(X, y, time=time).outliers).tolist() == [1500]


def test_rows_may_come_in_any_order_with_gaps_and_repeated_times():
    X, y = meter(4000)
    rng = np.random.default_rng(2)
    X["at"] = X["at"].dt.floor("3h")
    y[1500:1800] += 15
    rows = rng.permutation(np.r_[:400, 900:4000])[:3000]
    (fault,) = fit(X.iloc[rows], y[rows], time="at").faults
    np.testing.assert_array_equal(fault.rows, np.flatnonzero((rows >= 1500) & (rows < 1800)))


def test_each_group_is_a_series_and_an_event_that_all_share_is_real():
    parts = [meter(500, seed) for seed in range(6)]
    X = pd.concat([X.assign(site=site) for site, (X, _) in enumerate(parts)], ignore_index=True)
    y = np.array([y + site for site, (_, y) in enumerate(parts)])
    y[:, 100:130] += 20
    y[4, 300:360] -= 20
    (fault,) = fit(X, y.ravel(), groups="site", time="at").faults
    assert (fault.group, fault.cause) == (4, "offset")
    np.testing.assert_array_equal(fault.rows, np.arange(2300, 2360))


@pytest.mark.parametrize("kind", grouped.SOUND)
def test_groups_that_really_differ_are_sound(kind):
    X, y, groups = grouped.sound(kind, 1000)
    assert fit(X, y, groups=groups).faults == ()


@pytest.mark.parametrize("kind", grouped.FAULTS)
def test_a_faulty_group_is_found(kind):
    X, y, groups = grouped.with_fault(grouped.sound("levels", 1001), kind, 0)
    solution = fit(X, y, groups=groups)
    (fault,) = solution.faults
    assert (fault.group, fault.start, fault.end) == (0, None, None)
    assert fault.cause.endswith(kind.replace("shuffled", "noisy"))
    assert solution.outliers[groups == 0].all()


def test_the_groups_column_does_not_vouch_for_them_however_it_is_given():
    X, y, shop = shops()
    y[shop == 7] *= 3
    for groups in ("shop", X.shop, X.shop.to_numpy()):
        (fault,) = fit(X, y, groups=groups).faults
        assert (fault.group, fault.cause) == ("s7", "scaled")
        assert fault.size == pytest.approx(3, rel=0.25)


def test_the_missing_group_can_be_faulty():
    X, y, shop = shops()
    (fault,) = fit(
        X[["size"]], y / np.where(shop == 3, 100, 1), groups=X.shop.mask(shop == 3)
    ).faults
    assert fault.group is None
    assert str(fault).startswith("no group: ")


def test_a_verified_row_clears_its_shifted_group_and_rows_of_no_weight_are_left_alone():
    X, y, shop = shops()
    y[shop == 7] *= 3
    first = np.arange(3000) == np.argmax(shop == 7)
    assert fit(X, y, groups="shop", verified=first).faults == ()
    solution = fit(X, y, groups="shop", sample_weight=~first)
    np.testing.assert_array_equal(faulty_rows(solution, 3000), (shop == 7) & ~first)
    assert not solution.outliers[first]


def test_every_way_in_gives_the_fault():
    X, y = meter()
    y[700:900] += 15
    spell = (np.arange(2000) >= 700) & (np.arange(2000) < 900)
    table = relm.review(X, y, QUICK, time="at").sort_index()
    assert set(table.cause[spell]) == {"offset"}
    assert (table.expected - y)[spell].mean() == pytest.approx(-15, abs=1)
    assert not relm.denoise(X, y, QUICK, time="at")[spell].any()
    for solution in (
        fit(X, np.column_stack([X.load, y]), time="at"),
        fit(pl.from_pandas(X), y, time="at"),
        fit(X, y, time="at", max_memory=1e5),
        fit(X, y, time="at", hidden=relm.Hidden(20)),
    ):
        np.testing.assert_array_equal(faulty_rows(solution, 2000), spell)
        assert solution.outliers[spell].all()
    assert relm.fit(X, y, relm.Ridge(), time="at").solution.faults == ()


def test_a_series_needs_no_other_input():
    _, y, time, _ = series.sound("smooth", 1003)
    y[1000:1200] += 6
    (fault,) = fit(pd.DataFrame({"t": time}), y, time="t").faults
    assert (fault.start, fault.end) == (1000, 1199)


@pytest.mark.parametrize("fault", grouped.LABEL_FAULTS)
def test_a_careless_labeller_is_named(fault):
    X, y, groups = grouped.labels("alike", fault, 1000)
    solution = relm.classify(X, y, QUICK, groups=groups).solution
    assert [(each.group, each.cause) for each in solution.faults] == [(0, "careless")]
    assert solution.outliers[groups == 0].all()
    table = relm.review(X, y.astype(str), QUICK, groups=groups)
    assert set(groups[table["row"][table["cause"] == "careless"]]) == {0}


@pytest.mark.parametrize("kind", grouped.SOUND_LABELS)
def test_careful_labellers_are_sound(kind):
    X, y, groups = grouped.labels(kind, None, 1000)
    assert relm.classify(X, y, QUICK, groups=groups).solution.faults == ()


@pytest.mark.parametrize(
    "as_time",
    [
        lambda at: at,
        lambda at: at.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata"),
        lambda at: at.to_numpy(),
        lambda at: at.to_numpy().astype("datetime64[ns]"),
        lambda at: at - at[0],
        lambda at: (at - at[0]).to_numpy().astype("timedelta64[ns]"),
        lambda at: [datetime.date(2000, 1, 1) + datetime.timedelta(day) for day in range(len(at))],
        lambda at: np.arange(len(at)) / 4,
    ],
)
def test_faults_are_saved_pickled_and_summarised(as_time, tmp_path):
    X, y = meter(600)
    y[200:260], time = -9999, as_time(X["at"])
    model = relm.fit(X[["load"]], y, QUICK, time=time)
    model.save(tmp_path / "model")
    for copy in (model, relm.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        (fault,) = copy.solution.faults
        assert (fault.start, fault.end, fault.size) == (time[200], time[259], -9999)
        assert isinstance(fault.start, np.timedelta64) == isinstance(time[200], np.timedelta64)
        np.testing.assert_array_equal(fault.rows, np.arange(200, 260))
        assert "the placeholder -9999 (60 rows)" in str(copy)
    assert list(pd.DataFrame(model.solution.faults)) == [
        *("group", "start", "end", "rows", "cause", "size", "probability")
    ]


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_and_threads_do_not_matter(unit):
    _, y, time, _ = series.with_fault(series.sound("smooth", 5), "offset", 5)[0]
    y, time, starts = np.tile(y, 4), np.tile(time, 4), np.arange(5) * len(y)
    time = time + np.repeat(np.arange(4), starts[1]) / 8

    def owners(scale, threads):
        return _native.core.find_faults(y * scale, 0 * y + 50 * scale, time, starts, threads)[1]

    assert owners(1, 1).max() == 3
    np.testing.assert_array_equal(owners(unit, 2), owners(1, 1))


@pytest.mark.parametrize("seed", range(30))
def test_odd_series_give_well_formed_findings(seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice([3, 15, 40, 300, 2000])
    values = rng.choice([0, 1, -1e300, 1e300, 1e-300, 5], rows)
    y = np.repeat(values, rng.geometric(rng.uniform(0.02, 1), rows))[:rows]
    y = y + (seed % 3 == 0) * rng.standard_cauchy(rows)
    expected = np.where(rng.random(rows) < rng.choice([0, 0.5, 1]), np.nan, rng.choice(y, rows))
    starts = np.unique([0, *rng.integers(rows, size=rng.choice([0, 5, 50])), rows])
    times = np.cumsum(rng.integers(seed % 2, 3, rows)) * 1.0
    found, owners, _, lone = _native.core.find_faults(y, expected, times, starts, 1)
    assert ((lone >= 0) & (lone <= 1)).all()
    assert owners.max() < len(found)
    for number, (begin, end, _, size, probability, _) in enumerate(found):
        assert 0.5 < probability <= 1
        assert not np.isnan(size)
        assert set(np.flatnonzero(owners == number)) <= set(range(begin, end))
