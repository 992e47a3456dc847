import copy
import os
import pickle
import re
import stat
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import robustelm as relm
from tests.helpers import AUTOMATIC, GIVEN, dirty, run_python

X, Y = dirty(90)
MODELS = {
    "auto": lambda: relm.fit(pd.DataFrame(X, columns=list("abcé")), Y),
    "float32 outputs": lambda: relm.fit(X, np.column_stack([Y, X[:, 0]]), dtype=np.float32),
    "prices": lambda: relm.fit(X, np.exp(X[:, 0] + (X[:, 1] > 0)), hidden=relm.Hidden(cells=9)),
    "counts": lambda: relm.fit(X, np.round(np.exp(2 * X[:, 0])), relm.Auto(family="count")),
    "dual": lambda: relm.fit(X, Y, GIVEN[3]),
    "stacked": lambda: relm.fit(X, Y, GIVEN[5], hidden=relm.Hidden((7, 9), "relu", direct=True)),
    "no ridge": lambda: relm.fit(X, Y[:, None], relm.Ridge(C=np.inf), hidden=relm.Hidden(12)),
    "numpy settings": lambda: relm.fit(X, Y, relm.RESELM(C=np.float32(2), max_iter=np.int64(999))),
}


def answers(model):
    y = model.predict(X) + np.sin(np.arange(90)).reshape(-1, *[1] * (model.coef.ndim - 1)) ** 9
    arrays = (model.predict(X), *model.predict_interval(X), model.outlier_probability(X, y))
    solution = model.solution
    return (
        [(array.dtype, array.shape, array.tobytes()) for array in (*arrays, solution.objective)],
        (solution.method, solution.scale, solution.converged, model.feature_names, repr(model)),
    )


@pytest.mark.parametrize("kind", MODELS)
def test_files_and_pickles_give_identical_answers(kind, tmp_path):
    model = MODELS[kind]()
    model.save(tmp_path / "model.any")
    assert os.listdir(tmp_path) == ["model.any"]
    loaded, unpickled = relm.load(tmp_path / "model.any"), pickle.loads(pickle.dumps(model))
    assert answers(loaded) == answers(unpickled) == answers(copy.deepcopy(loaded)) == answers(model)
    alone = pickle.loads(pickle.dumps(MODELS[kind]().solution))
    for name in ("residuals", "weights", "outliers"):
        assert getattr(loaded.solution, name) is None
        for solution in (unpickled.solution, alone):
            np.testing.assert_array_equal(getattr(solution, name), getattr(model.solution, name))
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model.any").read_bytes()


def test_a_file_holds_no_training_rows(tmp_path):
    # With few rows and direct links, the dual's own factor would spell out the first row.
    model = relm.fit(X[:11], Y[:11], GIVEN[0], hidden=relm.Hidden(30, direct=True))
    model.save(tmp_path / "model")
    rows = model.transform(X[:11]) - model.transform(X[:11]).mean(0)
    with np.load(tmp_path / "model") as file:
        basis = file["posterior/basis"]
        assert not any(np.isin(X[:11], file[name]).any() for name in file if "/" in name)
        by_row = [name for name in file if 11 in np.shape(file[name])]
        assert set(by_row) <= {
            "posterior/basis",
            "features/background",
            "features/background_weights",
        }
    cosines = rows @ basis / np.linalg.norm(rows, axis=1)[:, None] / np.linalg.norm(basis, axis=0)
    assert np.abs(cosines).max() < 0.99


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path, model = tmp_path / "model", MODELS["dual"]()
    path.write_text("old")
    path.chmod(0o640)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        with pytest.raises(OSError, match=r"No space left.*model"):
            model.save(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["model"], "old")
    mode = path.stat().st_mode
    model.save(str(path))
    assert path.stat().st_mode == mode
    with pytest.raises(FileNotFoundError, match="absent"):
        model.save(tmp_path / "absent" / "model")


def test_serving_imports_only_numpy(tmp_path):
    MODELS["auto"]().save(tmp_path / "model")
    code = f"""
        import sys
        before = set(sys.modules)
        import robustelm
        model = robustelm.load({str(tmp_path / "model")!r})
        model.predict([[0, 0, 0, 0]]), model.predict_interval([[0, 0, 0, 0]])
        new = {{name.split(".")[0] for name in set(sys.modules) - before}}
        print(*sorted(name for name in new - sys.stdlib_module_names if name[0] != "_"))
    """
    assert run_python(code) == "numpy robustelm"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_only_a_regular_file_is_replaced(tmp_path):
    model = MODELS["dual"]()
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "to the pipe").symlink_to("pipe")
    (tmp_path / "folder").mkdir()
    (tmp_path / "to a file").symlink_to("file")
    for name in ("pipe", "to the pipe", "folder"):
        with pytest.raises(OSError, match=f"Not a regular file.*{name}"):
            model.save(tmp_path / name)
    with pytest.raises(ValueError, match="is a pipe"):
        relm.load(tmp_path / "pipe")
    model.save(tmp_path / "to a file")
    assert stat.S_ISFIFO((tmp_path / "pipe").stat().st_mode)
    assert (tmp_path / "to a file").is_symlink()
    assert answers(relm.load(tmp_path / "file")) == answers(model)
    assert len(os.listdir(tmp_path)) == 5


SIZES = st.sampled_from([1.0, 1e-300, 1e-150, 1e-30, 1e30, 1e150, 1e300])


@settings(max_examples=150)
@given(
    method=st.sampled_from([*GIVEN, *AUTOMATIC, relm.Ridge(), relm.WELM()]),
    sizes=st.tuples(SIZES, SIZES, SIZES | st.sampled_from([1e-320, 1e305])),
    dtype=st.sampled_from([np.float64, np.float32]),
    by_chunks=st.booleans(),
)
def test_whatever_is_fitted_is_saved_and_loads(tmp_path, method, sizes, dtype, by_chunks):
    rows = X * sizes[0], Y * sizes[1], np.full(90, sizes[2])
    arguments = {"hidden": relm.Hidden(8), "dtype": dtype}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", relm.RobustELMWarning)
        try:
            if by_chunks and method._traits.by_passes:
                model = relm.fit_chunks(lambda: [rows], method, **arguments)
            else:
                model = relm.fit(*rows[:2], method, sample_weight=rows[2], **arguments)
        except ValueError as error:
            assume(not re.search("overflow|every row weight 0", str(error)))
            raise
    model.save(tmp_path / "model")
    for opened in (relm.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(opened.predict(rows[0]), model.predict(rows[0]))
        assert opened.solution.method == model.solution.method


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_a_first_interval_does_not_hang():
    code = """
        import os, signal, threading, numpy as np, robustelm as relm
        from robustelm._model import model
        X = np.random.default_rng(0).random((30, 2))
        first, second = (relm.fit(X, X[:, 0], relm.Ridge(C=1)) for _ in range(2))
        inside, forked, build = threading.Event(), threading.Event(), model.Posterior.__init__

        def held_up(self, **fields):
            if not inside.is_set():
                inside.set(), forked.wait()
            build(self, **fields)

        model.Posterior.__init__ = held_up
        threading.Thread(target=first.predict_interval, args=(X,)).start()
        assert inside.wait(30)
        if os.fork() == 0:
            signal.alarm(20), first.predict_interval(X), second.predict_interval(X), os._exit(0)
        forked.set()
        print(os.wait()[1])
    """
    assert run_python(code) == "0"
