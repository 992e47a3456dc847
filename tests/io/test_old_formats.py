"""What earlier releases saved still opens, and gives the answers that it gave then."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import robustelm as relm
from tests.helpers import assert_close

FOLDERS = sorted((Path(__file__).parents[1] / "fixtures").iterdir())
pytestmark = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def unpickled(path):
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("name", ["auto", "stacked"])
@pytest.mark.parametrize(("suffix", "read"), [("relm", relm.load), ("pickle", unpickled)])
def test_a_model_opens_whole(folder, name, suffix, read):
    model = read(folder / f"{name}.{suffix}")
    with np.load(folder / f"{name}_answers.npz") as then:
        X, tolerance = then["X"], 1e-10 if model.dtype == np.float64 else 1e-4
        assert_close(model.predict(X), then["predicted"], tolerance)
        assert_close(np.array(model.predict_interval(X)), then["interval"], tolerance)
        assert_close(model.outlier_probability(X, then["y"]), then["doubts"], 10 * tolerance)
        assert model.solution.scale == then["scale"]
        assert model.feature_names == (tuple(then["names"]) or None)
        assert type(model.solution.method).__name__ == then["method"]
        if suffix == "pickle":
            np.testing.assert_array_equal(model.solution.outliers, then["outliers"])


def test_a_stream_resumes(folder):
    with np.load(folder / "stream_answers.npz") as then:
        model = unpickled(folder / "stream.pickle").update(then["X"], then["y"]).model
        assert_close(model.predict(then["X"]), then["predicted"], 1e-6)
