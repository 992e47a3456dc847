"""The encoding by itself: what it learns, and that no row's target vouches for that row."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from reference.data import corrupt
from robustelm._input.data import Data
from robustelm._input.learning import learn_encoding
from tests.input.tables import sales

LEVELS = 100


def grouped(rows_each=20, noise=0.3, seed=0):
    """Return a frame with a category of many levels, each row's effect, and its target."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(LEVELS, size=LEVELS * rows_each)
    effects = rng.normal(size=LEVELS)[codes]
    frame = pd.DataFrame({"x": rng.random(len(codes)), "shop": pd.Categorical(codes)})
    return frame, effects, 10 + effects + noise * rng.normal(size=len(codes))


def encoded(frame, y, weights=None, **options):
    return learn_encoding(Data.of(frame, y, weights), **options)


def correlation(first, second):
    return np.corrcoef(first, second)[0, 1]


@pytest.mark.usefixtures("each_isa")
@pytest.mark.parametrize("fault", ["add", "swap", "gross", 0.0, -999.0, 1e300])
def test_the_levels_centres_survive_wrong_targets(fault):
    frame, effects, y = grouped()
    dirty, wrong = corrupt(y, 0.4, fault if isinstance(fault, str) else "swap")
    result = encoded(frame, dirty if isinstance(fault, str) else np.where(wrong, fault, y))
    ranks, centres, _ = result.rows.Z[:, result.from_target].T
    assert correlation(centres, effects) > 0.98
    assert correlation(ranks, effects) > 0.75


def test_mean_ranks_are_shrunk_by_as_much_as_they_should_be():
    frame, _, y = grouped(rows_each=6, noise=1.5)
    result = encoded(frame, y)
    ranks = pd.Series(y).rank(pct=True)
    # Out of fold, the best linear prediction has slope 1. Plain means would have about 0.7.
    slope = np.polyfit(result.rows.Z[:, result.from_target[0]], ranks, 1)[0]
    assert slope == pytest.approx(1, abs=0.15)


def test_a_rows_target_moves_the_other_folds_of_its_level_but_not_its_own():
    frame, _, y = grouped(rows_each=5)
    row = int(np.argmin(np.abs(y - 10)))
    before, after = (
        encoded(frame, y + shift * (np.arange(len(y)) == row), cells=True) for shift in (0, 0.6)
    )
    moved = np.abs(after.rows.Z - before.rows.Z)[:, before.from_target[:2]]
    others = (frame.shop == frame.shop[row]) & (before.folds != before.folds[row])
    assert (moved[row] < 0.15 * moved[others].mean(axis=0)).all()


@pytest.mark.parametrize("copies", [1, 3])
def test_a_meaningless_column_is_left_out_even_among_copies_of_rows(copies):
    frame, _, y = grouped(rows_each=3)
    y = np.random.default_rng(1).permutation(y)
    result = encoded(pd.concat([frame] * copies), np.tile(y, copies))
    assert [column.role for column in result.encoding.columns] == ["number", "left out"]


def test_levels_get_a_profile_only_if_their_rows_differ():
    frame, _, y = grouped()
    assert encoded(frame, y).encoding.width == 4
    places = np.random.default_rng(1).random(LEVELS)[frame.shop.cat.codes]
    site = np.exp(9 * places + np.random.default_rng(2).normal(size=len(y)))
    Z = encoded(frame.assign(site=site), y).rows.Z
    assert Z.shape[1] == 6
    assert correlation(Z[:, -2], places) > 0.97


def test_folds_are_even_and_keep_copies_together():
    frame, _, y = grouped(rows_each=8)
    folds = encoded(pd.concat([frame, frame[::-1]]), np.r_[y, y[::-1]], cells=True).folds
    np.testing.assert_array_equal(folds[: len(y)], folds[len(y) :][::-1])
    assert np.bincount(folds).tolist() == [len(folds) // 8] * 8


@pytest.mark.parametrize("certainty", [0.7, 1.0])
def test_rows_that_agree_by_chance_are_not_copies(certainty):
    frame, effects, _ = grouped(rows_each=40)
    labels = (effects > 0) ^ (np.random.default_rng(1).random(len(frame)) > certainty)
    result = encoded(frame[["shop"]], labels, classes=2)
    assert abs(correlation(result.rows.Z[:, 0], effects > 0)) > 0.85


def test_units_and_the_order_of_levels_change_nothing():
    frame, _, y = grouped()
    other = frame.assign(x=1e6 * frame.x, shop=frame.shop.cat.set_categories(range(120, -1, -1)))
    first, second = encoded(frame, y, cells=True), encoded(other, 1e-8 * y + 1e-5, cells=True)
    np.testing.assert_array_equal(first.folds, second.folds)
    np.testing.assert_allclose(first.rows.Z[:, 1:], second.rows.Z[:, 1:], atol=1e-7)


@pytest.mark.parametrize("unit", [1.0, 1e-200, 1e300])
def test_a_weight_is_that_many_copies_in_any_unit(unit):
    frame, y, _ = sales()
    counts = np.random.default_rng(0).integers(4, size=len(y))
    rows = np.repeat(np.arange(len(y)), counts)
    weighted = encoded(frame, np.where(counts, y, 1e12), unit * counts)
    np.testing.assert_allclose(
        weighted.rows.Z[rows], encoded(frame.iloc[rows], y[rows]).rows.Z, atol=1e-9
    )


def test_the_bits_are_the_same_at_any_thread_count():
    frame, _, y = grouped(rows_each=200)
    first, second = (encoded(frame, y, cells=True, threads=count).rows.Z for count in (1, 3))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(("classes", "most"), [(2, 2), (5, 6), (100, 13)])
def test_classes_give_a_bounded_width_that_tells_levels_apart(classes, most):
    frame, _, _ = grouped()
    labels = frame.shop.cat.codes.to_numpy() % classes
    result = encoded(frame, labels, classes=classes)
    assert len(result.from_target) == most
    shares = result.rows.Z[:, result.from_target[:-1]]
    means = np.array([shares[labels == label].mean(axis=0) for label in range(classes)])
    assert np.mean(np.linalg.norm(shares[:, None] - means, axis=2).argmin(axis=1) == labels) > 0.99


@pytest.mark.parametrize("outputs", [2, 30])
def test_any_output_may_hold_the_effect(outputs):
    frame, effects, y = grouped()
    Y = np.column_stack([np.random.default_rng(1).normal(size=(len(y), outputs - 1)), y])
    Z = encoded(frame, Y).rows.Z
    design = np.column_stack([Z, np.ones(len(y))])
    assert Z.shape[1] <= 14
    assert correlation(design @ np.linalg.lstsq(design, effects, rcond=None)[0], effects) > 0.7


def test_code_columns_come_last_and_mark_unseen_levels():
    frame, y, _ = sales()
    frame.loc[:5, "shop"] = None
    encoding = encoded(frame, y, cells=True).encoding
    new = frame[:3].assign(shop=["shop 0", None, "no such shop"])
    assert encoding.levels == (41,)
    assert encoding.apply(new)[:, -1].tolist() == [0, 40, -1]


def test_later_chunks_repeat_the_sampled_rows_out_of_fold():
    frame, y, _ = sales()
    result = encoded(frame[:400], y[:400])
    Z = pickle.loads(pickle.dumps(result.replay(Data.of(frame[:400], y[:400]))))(
        Data.of(frame[300:], y[300:]), 0
    ).Z
    np.testing.assert_array_equal(Z[:100], result.rows.Z[300:])
    np.testing.assert_array_equal(Z[100:], result.encoding.apply(frame[400:]))
    assert not np.allclose(Z[:100], result.encoding.apply(frame[300:400]), rtol=0, atol=0.01)


def test_parts_with_late_levels_and_empty_columns_join_into_the_whole():
    frame, y, _ = sales(gaps=0.7)
    untyped = frame.astype({"shop": object, "colour": object})
    parts = [Data.of(untyped[at : at + 3], y[at : at + 3]).copy() for at in range(0, 150, 3)]
    assert {part.X.kinds[3] for part in parts} == {"text", "numbers"}
    joined = learn_encoding(Data.join(parts))
    np.testing.assert_array_equal(joined.rows.Z, encoded(frame[:150], y[:150]).rows.Z)


def test_complete_numbers_are_not_copied():
    X = np.random.default_rng(0).random((50, 3))
    assert encoded(X, X[:, 0], cells=True).rows.Z is X


def test_a_gap_becomes_the_median_and_an_indicator_and_sparse_stays_sparse():
    X = np.array([[1, 0], [np.nan, 0], [2, 5], [9, 0], [3, np.nan], [4, 0]])
    expected = np.insert(np.where(np.isnan(X), np.nanmedian(X, axis=0), X), [1, 2], np.isnan(X), 1)
    np.testing.assert_array_equal(encoded(X, np.arange(6)).rows.Z, expected)
    np.testing.assert_array_equal(
        encoded(sparse.csr_array(X), np.arange(6)).rows.Z.toarray(), expected
    )


@pytest.mark.parametrize(
    ("step", "rows", "parts"),
    [
        ("min", 300, "trend"),
        ("h", 100, "trend, hour"),
        ("D", 100, "trend, weekday"),
        ("7D", 100, "trend, season"),
        ("MS", 60, "trend, season"),
        ("YS", 60, "trend"),
        ("37h", 400, "trend, season, weekday, hour"),
    ],
)
def test_a_date_gives_the_cycles_that_it_varies_in(step, rows, parts):
    frame = pd.DataFrame({"at": pd.date_range("1965-01-01", periods=rows, freq=step)})
    assert encoded(frame, np.arange(rows)).encoding.columns[0].reason == parts


@pytest.mark.usefixtures("each_isa")
def test_weekdays_and_hours_are_the_calendars():
    times = pd.Series(pd.date_range("1969-11-01", periods=500, freq="5h"))
    Z = encoded(times.to_frame(), np.arange(500)).rows.Z
    np.testing.assert_array_equal(Z[:, 1:8], np.eye(7)[times.dt.day_of_week])
    angles = times.dt.hour * np.pi / 12
    np.testing.assert_allclose(Z[:, 8:].T, [np.sin(angles), np.cos(angles)], atol=2**-21 + 1e-9)
