import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnx.reference import ReferenceEvaluator

import robustelm as relm
from reference.data import generate
from tests.helpers import assert_close
from tests.input.tables import onnx_feed, sales


def run(model, X):
    proto = model.to_onnx()
    onnx.checker.check_model(proto, full_check=True)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    return session.run(["y"], {"X": X.astype(model.dtype)})[0]


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "leaky_relu"])
@pytest.mark.parametrize(
    "layers",
    [{"widths": 30, "scaling": "minmax"}, {"widths": (9, 12, 20), "scaling": None, "direct": True}],
)
@pytest.mark.parametrize("outputs", [(), (1,), (3,)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 2e-5)])
def test_onnxruntime_gives_the_same_predictions(activation, layers, outputs, dtype, tolerance):
    X, y = generate(90)
    y = np.add.outer(y, np.arange(*outputs)) if outputs else y
    hidden = relm.Hidden(activation=activation, **layers)
    model = relm.fit(X, y, relm.Ridge(C=10), hidden=hidden, dtype=dtype)
    for rows in (X, X[:1]):
        predicted = run(model, rows)
        assert predicted.dtype == dtype
        assert_close(predicted, model.predict(rows), tolerance)
    assert run(model, X[:0]).shape == (0, *outputs)


def test_a_float32_column_far_from_zero_keeps_its_digits():
    X, y = generate(200)
    X = (X + [3e4, 0, 0, 0]).astype(np.float32)
    model = relm.fit(X, y, relm.Ridge(C=10))
    assert_close(run(model, X), model.predict(X), 2e-5)


def test_column_names_travel_as_metadata():
    X, y = generate(20, 2)
    proto = relm.fit(pd.DataFrame(X, columns=["a", "b"]), y, relm.Ridge(C=1)).to_onnx()
    assert json.loads(proto.metadata_props[0].value) == ["a", "b"]
    assert (proto.ir_version, proto.opset_import[0].version) == (8, 17)


def stepped(rows=1500):
    X, y = generate(rows)
    return X, y + 2 * (X[:, 1] > 0.3) * (X[:, 3] < 0)


@pytest.mark.parametrize("family", ["real", "positive", "count"])
@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 1e-4)])
def test_cells_and_links_are_exported(family, outputs, dtype, tolerance):
    X, y = stepped()
    X = X.astype(dtype)
    y = y if outputs == 1 else np.column_stack([y, -y / 2])
    counts = np.random.default_rng(0).poisson(30 * np.exp(y))
    y = {"real": y, "positive": np.exp(y), "count": counts}[family]
    model = relm.fit(X[:1000], y[:1000], relm.Auto(effort=0.3, family=family))
    assert model._features.head.blocks > 0 or family == "count"
    predicted, expected = run(model, X[1000:]), model.predict(X[1000:])
    assert (predicted.shape, predicted.dtype) == (expected.shape, dtype)
    # Rounding may put a row's smooth prediction on the other side of a cell's threshold.
    assert np.mean(np.abs(predicted - expected) > tolerance * np.abs(expected).max()) < 0.01
    assert run(model, X[:0]).shape == (0, *y.shape[1:])


def test_a_raw_table_with_cells_gaps_and_unseen_levels():
    frame, y, _ = sales(1500)
    model = relm.fit(frame[:1000], np.exp(y[:1000] / 2))
    new = frame[1000:].assign(shop=frame.shop[1000:].replace("shop 3", "new").mask(frame.rooms < 2))
    proto = model.to_onnx()
    onnx.checker.check_model(proto, full_check=True)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    assert_close(session.run(None, onnx_feed(new, session))[0], model.predict(new), 1e-6)


def test_the_specifications_own_evaluator_agrees():
    X, y = stepped(500)
    model = relm.fit(X, np.exp(y), relm.Auto(effort=0.3))
    (predicted,) = ReferenceEvaluator(model.to_onnx()).run(None, {"X": 0.99 * X})
    assert_close(predicted, model.predict(0.99 * X), 1e-6)


@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf])
def test_a_row_that_predict_refuses_gives_nan(fault):
    X, y = stepped(300)
    model = relm.fit(X, y)
    X[1, 2] = fault
    assert np.isnan(run(model, X[:3])).tolist() == [False, True, False]


def test_cells_that_ask_about_the_hour_give_the_same_answers():
    hours = np.random.default_rng(0).integers(20_000, size=3_000)
    frame = pd.DataFrame({"when": pd.Timestamp("2021-01-01") + pd.to_timedelta(hours, "h")})
    model = relm.fit(frame, 1.0 * (hours % 24 % 5 == 0), hidden=relm.Hidden(8, cells=40))
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_close(session.run(None, onnx_feed(frame, session))[0], model.predict(frame), 1e-5)


def test_a_graph_beyond_the_formats_size_is_refused(monkeypatch):
    model = relm.fit(*generate(50), relm.Ridge(C=1), hidden=relm.Hidden(300))
    monkeypatch.setattr(
        "robustelm._io.onnx._MOST_BYTES", len(model.to_onnx().SerializeToString()) // 2
    )
    with pytest.raises(ValueError, match="an ONNX file holds 2 GB"):
        model.to_onnx()
