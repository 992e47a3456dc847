import numpy as np
import onnxruntime
import pandas as pd
import pytest

import robustelm as relm
from robustelm._input.data import Data
from robustelm._input.learning import learn_encoding
from robustelm._input.terms import Step, Term, Terms
from tests.helpers import assert_close
from tests.input.tables import onnx_feed

QUICK = relm.Auto(effort=0.3)
START = pd.Timestamp("2019-03-05")


def daily(days, each=4, seed=0):
    rng = np.random.default_rng(seed)
    day = np.repeat(np.arange(days), each)
    frame = pd.DataFrame({"on": START + pd.to_timedelta(day, "D"), "x": rng.normal(size=len(day))})
    return frame, day, frame.x.to_numpy() + rng.normal(0, 0.3, len(day))


def wandering(days, seed):
    steps = np.random.default_rng(seed).normal(size=days + 29)
    return np.convolve(steps, np.full(30, 30**-0.5), "valid")


def later_error(frame, y, known, **settings):
    model = relm.fit(frame[known], y[known], QUICK, **settings)
    return np.sqrt(np.mean((model.predict(frame[~known]) - y[~known]) ** 2))


def test_days_of_the_month_agree_with_pandas():
    dates = pd.date_range("1695-01-01 13:00", "2205-01-01", freq="D")
    seconds = dates.to_numpy("M8[s]").astype(float)[:, None]
    Z = Terms.of([Term(0, Step.MONTH_DAY, 0, day) for day in (0, 15, -1, -3)]).apply(seconds, 1)
    left = dates.days_in_month - dates.day
    np.testing.assert_array_equal(Z, np.c_[dates.day, dates.day == 15, left == 0, left == 2])


@pytest.mark.parametrize(
    "effect",
    [
        lambda on: 3.0 * on.is_month_end,
        lambda on: 2.0 * on.day.isin([1, 15]),
        lambda on: on.day / 15,
    ],
)
def test_days_of_the_month_are_learned(effect):
    frame, day, y = daily(900)
    assert later_error(frame, y + effect(frame.on.dt).to_numpy(), day < 700) < 0.36


@pytest.mark.parametrize("seed", range(5))
def test_a_wandering_level_is_no_day_of_the_month(seed):
    frame, day, y = daily(600, seed=seed)
    column = learn_encoding(Data.of(frame, y + wandering(600, seed)[day])).encoding.columns[0]
    assert column.reason == "trend, season, weekday"


@pytest.mark.parametrize("known", [200, 420, 900])
@pytest.mark.parametrize("seed", range(2))
def test_no_local_slope_is_carried_forward(known, seed):
    frame, day, y = daily(known + 400, seed=seed)
    level = wandering(known + 400, seed)
    model = relm.fit(frame[day < known], (y + level[day])[day < known], QUICK)
    later = model.predict(frame[day >= known].assign(x=0.0))
    assert level[:known].min() - 0.5 < later.min()
    assert later.max() < level[:known].max() + 0.5


def test_seasons_and_a_steady_trend_go_on():
    frame, day, y = daily(1_300)
    season = 2 * np.sin(2 * np.pi * day / 365.25)
    assert later_error(frame, y + season + day / 200, day < 1_000) < 0.6
    assert later_error(frame, y + season + 0.3 * wandering(1_300, 0)[day], day < 800) < 0.7


def test_a_lasting_change_is_held():
    frame, day, y = daily(1_000)
    assert later_error(frame, y + 3 * (day > 700), day < 800) < 0.5


def test_a_named_time_is_held_too():
    frame, day, y = daily(300)
    frame["on"] = day
    model = relm.fit(frame, y + wandering(300, 0)[day], relm.Ridge(), time="on")
    rows = pd.DataFrame({"on": [299, 320, 10_000], "x": 0.0})
    assert np.ptp(model.predict(rows)) < 1e-9
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_close(session.run(None, {"X": rows.to_numpy()})[0], model.predict(rows), 1e-9)


def test_a_placeholder_date_hides_no_horizon():
    frame, day, y = daily(300)
    dates = frame.on.to_numpy("M8[s]").copy()
    dates[::10] = np.datetime64("9999-12-31")
    encoding = learn_encoding(Data.of(frame.assign(on=dates), y + wandering(300, 0)[day])).encoding
    rows = pd.DataFrame({"on": np.array([dates[0], dates[-1], dates[-1] + 299 * 86_400]), "x": 0.0})
    trend = encoding.apply(rows)[:, 0]
    assert trend[0] == dates[0].astype(float)
    assert trend[1] - 7 * 86_400 < trend[2] <= trend[1]
    np.testing.assert_allclose(encoding.unknown(rows).beyond[0], [0, 0, 1])


def test_onnx_follows_the_calendar_beyond_the_training_rows():
    frame, day, y = daily(2_400, 2)
    y = y + 2 * np.sin(2 * np.pi * day / 365.25) + 0.3 * wandering(2_400, 0)[day]
    y += 3 * frame.on.dt.is_month_end + 2 * (frame.on.dt.day == 10) + frame.on.dt.day / 15
    known = (day > 800) & (day < 1_700)
    model = relm.fit(frame[known], y[known], QUICK)
    assert {Step.MONTH_DAY, Step.SEASON_SINE} <= set(model._features.encoding.terms.steps)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_close(session.run(None, onnx_feed(frame, session))[0], model.predict(frame), 1e-6)
