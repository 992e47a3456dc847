"""Quantiles, in Python and in ONNX, and intervals of rows with something new in them."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy import stats

import robustelm as relm
from reference.data import corrupt, generate
from reference.spoiled import SHAPES, sound_table
from tests.helpers import assert_close, dirty
from tests.input.tables import onnx_feed

SHARES = [0.05, 0.3, 0.5, 0.7, 0.95]


@pytest.mark.parametrize("law", [stats.norm(5), stats.gamma(2), stats.lognorm(0.6)])
@pytest.mark.parametrize("wrong_share", [0, 0.2])
def test_quantiles_are_those_of_the_sound_law(law, wrong_share):
    X, signal = generate(9_000, noise=0)
    level = np.exp(signal / 2)
    y = corrupt(level * law.rvs(9_000, random_state=0), wrong_share)[0]
    found = relm.fit(X[:6_000], y[:6_000]).predict_quantiles(X[6_000:], SHARES)
    reached = law.cdf(found / level[6_000:, None])
    np.testing.assert_allclose(reached.mean(axis=0), SHARES, atol=0.03)
    assert np.abs(reached - SHARES).mean() < 0.04


@pytest.mark.parametrize("shape", SHAPES)
def test_quantiles_never_cross(shape):
    X, y = sound_table(shape, 400, np.random.default_rng(0))
    found = relm.fit(X, y, relm.Auto(errors=0)).predict_quantiles(3 * X, np.linspace(0.001, 0.999))
    assert np.diff(found, axis=1).min() >= -1e-9 * np.ptp(y)
    assert np.ptp(found) > 0


@pytest.mark.parametrize("method", [relm.Auto(), relm.RESELM()], ids=type)
def test_shapes_follow_the_outputs_and_an_interval_lies_between_two(method):
    X, y = dirty()
    model = relm.fit(X, np.column_stack([y, X[:, 3] + y]), method)
    found = model.predict_quantiles(X, [0.9, 0.1])
    assert found.shape == (300, 2, 2)
    assert_close(found[..., ::-1], np.stack(model.predict_interval(X, 0.8), axis=-1), 1e-3)


@pytest.mark.parametrize("shares", [[0], [0.5, 1], [np.nan], [[0.5]], []])
def test_impossible_shares_are_refused(shares):
    X, y = dirty()
    with pytest.raises(ValueError, match="shares"):
        relm.fit(X, y).predict_quantiles(X, shares)


def session_of(model):
    proto = model.to_onnx(quantiles=SHARES)
    onnx.checker.check_model(proto, full_check=True)
    return onnxruntime.InferenceSession(proto.SerializeToString())


@pytest.mark.parametrize("method", [relm.Auto(), relm.RESELM(), relm.Ridge(C=10)], ids=type)
@pytest.mark.parametrize("shapes", [["normal"], ["spending"], ["counts"], ["gamma", "capped"]])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-5), (np.float32, 2e-3)])
@pytest.mark.filterwarnings("ignore::robustelm.AssumptionWarning")
def test_onnx_gives_the_same_quantiles(method, shapes, dtype, tolerance):
    tables = [sound_table(shape, 1_200, np.random.default_rng(0)) for shape in shapes]
    X, y = tables[0][0].astype(dtype), np.squeeze([y for _, y in tables]).T
    model = relm.fit(X[:1_000], y[:1_000], method, dtype=dtype)
    rows = 1.5 * X[1_000:]
    (found,) = session_of(model).run(["quantiles"], {"X": rows})
    assert_close(found, model.predict_quantiles(rows, SHARES), tolerance)


def shops(rows=3_000):
    rng = np.random.default_rng(0)
    shop, days = rng.integers(20, size=rows), rng.integers(700, size=rows)
    size = rng.uniform(0, 3, rows)
    drift = np.cumsum(rng.normal(0, 0.05, 700))[days]
    frame = pd.DataFrame(
        {
            "shop": [f"shop {number}" for number in shop],
            "size": size,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "note": np.where(rng.random(rows) < 0.1, np.nan, 1.0 * shop % 2),
        }
    )
    return frame, rng.normal(0, 1, 20)[shop] + size + drift + rng.normal(0, 0.1, rows)


NOVELTIES = {
    "level": lambda frame: frame.assign(shop="elsewhere"),
    "gap": lambda frame: frame.assign(size=np.nan),
    "date": lambda frame: frame.assign(day=frame.day + pd.Timedelta(days=1_400)),
}


@pytest.mark.parametrize("novelty", NOVELTIES)
@pytest.mark.filterwarnings("ignore::robustelm.InputWarning")
def test_something_new_widens_the_interval_and_is_no_error(novelty):
    frame, y = shops()
    model = relm.fit(frame[:2_500], y[:2_500])
    known, y = frame[2_500:], y[2_500:]
    new = NOVELTIES[novelty](known)
    low, high = model.predict_interval(new, 0.8)
    assert np.mean(high - low) > 2 * np.ptp(model.predict_interval(known, 0.8), axis=0).mean()
    assert np.mean((low < y) & (y < high)) > 0.7
    assert np.mean(model.outlier_probability(new, y) > 0.5) < 0.01

    session = session_of(model)
    (found,) = session.run(["quantiles"], onnx_feed(new, session))
    assert_close(found, model.predict_quantiles(new, SHARES), 1e-5)
