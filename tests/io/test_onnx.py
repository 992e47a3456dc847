import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import robustelm as relm
from reference.data import generate
from tests.helpers import assert_close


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
