"""What earlier releases saved still opens, and gives the answers that it gave then."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.exceptions import InconsistentVersionWarning

import robustelm as relm
from robustelm._model.fitted import Fitted
from tests.fixtures.objects import (
    FRAME,
    LABELS,
    NEW,
    NEWER_OBJECTS,
    NEWEST_OBJECTS,
    OBJECTS,
    TRUTH,
    X,
    Y,
    answers,
)
from tests.helpers import assert_close

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIRST = FIXTURES / "format1"
FOLDERS = sorted(FIXTURES.glob("format*"))
in_every_format = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def unpickled(path):
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("name", ["auto", "stacked"])
@pytest.mark.parametrize(("suffix", "read"), [("relm", relm.load), ("pickle", unpickled)])
def test_a_model_opens_whole(name, suffix, read):
    model = read(FIRST / f"{name}.{suffix}")
    with np.load(FIRST / f"{name}_answers.npz") as then:
        rows, tolerance = then["X"], 1e-10 if model.dtype == np.float64 else 1e-4
        assert_close(model.predict(rows), then["predicted"], tolerance)
        assert_close(np.array(model.predict_interval(rows)), then["interval"], tolerance)
        assert_close(model.outlier_probability(rows, then["y"]), then["doubts"], 10 * tolerance)
        assert model.solution.scale == then["scale"]
        assert model.feature_names == (tuple(then["names"]) or None)
        assert type(model.solution.method).__name__ == then["method"]
        if suffix == "pickle":
            np.testing.assert_array_equal(model.solution.outliers, then["outliers"])


def test_a_stream_resumes():
    with np.load(FIRST / "stream_answers.npz") as then:
        model = unpickled(FIRST / "stream.pickle").update(then["X"], then["y"]).model
        assert_close(model.predict(then["X"]), then["predicted"], 1e-6)


def opened(folder, name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        return unpickled(folder / "objects" / f"{name}.pickle")


def assert_answers_as_then(folder, name, thing):
    with np.load(folder / "objects" / "answers.npz") as file:
        then = {key.split("/")[1]: file[key] for key in file if key.startswith(f"{name}/")}
    now = answers(name, thing)
    assert now.keys() >= then.keys() != set()
    # A stream in its warm-up chooses C afresh. Cells are summed in float32.
    rough = name in ("classifier_partial", "stream_irls", "table_outputs")
    tolerance = 5e-3 if rough else 1e-6 if folder == FIRST else 1e-4
    for key, expected in then.items():
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(now[key], expected, tolerance, tolerance, err_msg=key)
        else:
            np.testing.assert_array_equal(now[key], expected, err_msg=key)


def cases(names, folders):
    return [pytest.param(at, name, id=f"{at.name}-{name}") for at in folders for name in names]


@pytest.mark.parametrize(
    ("folder", "name"),
    cases(OBJECTS, FOLDERS)
    + cases(NEWER_OBJECTS, FOLDERS[1:])
    + cases(NEWEST_OBJECTS, FOLDERS[2:]),
)
def test_every_kind_of_object_opens_whole_and_pickles_again(folder, name):
    assert_answers_as_then(folder, name, opened(folder, name))
    assert_answers_as_then(folder, name, pickle.loads(pickle.dumps(opened(folder, name))))
    if isinstance(opened(folder, name), Fitted) and name not in OBJECTS:
        assert_answers_as_then(folder, name, relm.load(folder / "objects" / f"{name}.relm"))


def test_settings_that_a_pickle_lacks_take_their_defaults():
    method, _, hidden = opened(FIRST, "settings")
    assert method.get_params() == {"effort": 1, "family": "auto", "errors": "auto"}
    assert (method, hidden) == (relm.Auto(), relm.Hidden((3, 4), "relu"))


@in_every_format
@pytest.mark.parametrize("name", [name for name in OBJECTS if name.startswith("stream")])
def test_every_stream_goes_on_learning(folder, name):
    stream = opened(folder, name)
    before = stream.n_rows
    stream.update(X[120:660], TRUTH[120:660] if "ridge" in name else Y[120:660])
    assert stream.n_rows == before + 540
    assert np.abs(stream.model.predict(X[NEW]) - TRUTH[NEW]).mean() < 0.25


@in_every_format
@pytest.mark.parametrize("name", [name for name in OBJECTS if name.startswith(("regr", "class"))])
def test_every_estimator_goes_on_learning(folder, name):
    given, true = (LABELS, LABELS) if name.startswith("classifier") else (Y, TRUTH)
    estimator = opened(folder, name).partial_fit(FRAME[120:660], given[120:660])
    assert estimator.score(FRAME[NEW], true[NEW]) > 0.8
