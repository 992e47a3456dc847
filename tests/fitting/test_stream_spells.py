"""A stream's alarm on a series, and the levels that come late."""

import pickle

import numpy as np
import pandas as pd
import pytest

import robustelm as relm
from bench.faults import series

pytestmark = pytest.mark.filterwarnings("ignore::robustelm.AssumptionWarning")


def new_stream():
    return relm.Stream(relm.IRLS(), hidden=relm.Hidden(20), warmup=600)


def alarms(stream, X, y, step=200):
    return np.array(
        [
            stream.update(X[at : at + step], y[at : at + step]).health.region is not None
            for at in range(0, len(y), step)
        ]
    )


def test_a_series_that_wanders_from_the_fit_raises_no_alarm():
    X, y, *_ = series.sound("storms", 3)
    y += np.maximum(np.arange(3000) - 600, 0) / 20
    stream = relm.Stream(relm.Auto(effort=0.1), warmup=600)
    healths = [stream.update(X[at:][:200], y[at:][:200]).health for at in range(0, 3000, 200)]
    assert max(health.rejected_share for health in healths) > 0.5
    assert {health.region for health in healths} == {None}


def test_the_alarm_lasts_as_long_as_a_fault_though_that_outlasts_the_memory():
    X, y, *_ = series.sound("smooth", 3, 12_000)
    y[2000:10_000] = y[2000]
    stream = new_stream()
    first = alarms(stream, X[:6000], y[:6000])
    stream = pickle.loads(pickle.dumps(stream))
    raised = np.append(first, alarms(stream, X[6000:11_000], y[6000:11_000]))
    np.testing.assert_array_equal(np.flatnonzero(raised), np.arange(10, 50))
    (fault,) = stream.health.faults
    assert (fault.start, fault.end, fault.cause, fault.size) == (2000, 9999, "stuck", y[2000])


def test_an_offset_is_listed_once_it_has_ended():
    X, y, *_ = series.sound("smooth", 4)
    y[1500:1800] += 8
    (fault,) = new_stream().update(X, y).health.faults
    assert (fault.start, fault.end, fault.cause) == (1500, 1799, "offset")


@pytest.mark.parametrize(("before", "share", "effect"), [(5000, 0.3, -4), (60_000, 0.05, 1.5)])
def test_a_new_level_is_learned_within_a_few_hundred_of_its_rows(before, share, effect):
    rng, rows = np.random.default_rng(1), before + int(500 / share)
    line = np.where(
        (np.arange(rows) >= before) & (rng.random(rows) < share), 2, rng.integers(2, size=rows)
    )
    X = pd.DataFrame(
        {"line": np.array(["north", "south", "new"])[line], "speed": rng.normal(size=rows)}
    )
    truth = 2 * X.speed.to_numpy() + np.array([0, 1, effect])[line]
    stream = relm.Stream(relm.Auto(effort=0.3)).update(X, truth + 0.4 * rng.normal(size=rows))
    misses = stream.predict(X) - truth
    assert np.abs(misses[line == 2]).mean() < 0.2
    assert np.abs(misses[line != 2]).mean() < 0.1


@pytest.mark.parametrize("name", ["groups", "time", "verified"])
def test_a_stream_refuses_what_needs_all_rows(name):
    stream = relm.Stream()
    with pytest.raises(ValueError, match=f"a stream can't take {name}="):
        stream.update(np.ones((3, 1)), np.ones(3), **{name: np.ones(3)})
    assert stream.n_rows == 0
