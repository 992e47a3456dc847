import copy
import io
import json
import os
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustelm as relm
from tests.helpers import GIVEN, dirty, run_python

X, Y = dirty(90)
MODELS = {
    "auto": lambda: relm.fit(pd.DataFrame(X, columns=list("abcé")), Y),
    "float32 outputs": lambda: relm.fit(X, np.column_stack([Y, X[:, 0]]), dtype=np.float32),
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


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model"
    relm.fit(X, Y, GIVEN[0], hidden=relm.Hidden(3)).save(path)
    return path.read_bytes()


def load_bytes(content, folder):
    (folder / "file").write_bytes(content)
    return relm.load(folder / "file")


def rewritten(content, change, compression=zipfile.ZIP_STORED):
    """Return a sound zip file whose entries `change` has edited."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(entries)
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", compression) as archive:
        for name, entry in entries.items():
            archive.writestr(name, entry)
    return result.getvalue()


def with_header(**fields):
    def change(entries):
        entries["model.json"] = json.dumps({**json.loads(entries["model.json"]), **fields})

    return change


def with_array(name, array):
    stream = io.BytesIO()
    np.save(stream, array)
    return lambda entries: entries.update({f"{name}.npy": stream.getvalue()})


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
        basis = file["posterior_basis"]
        assert all(11 not in np.shape(file[name]) for name in file if "basis" not in name)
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


def claim_a_huge_shape(entries):
    entries["coef.npy"] = entries["coef.npy"].replace(
        b"(3,), }" + b" " * 12, b"(3000000000000,), }"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_header(format=2), "format 2.*newer robustelm"),
        (with_header(layers=10**12), "no array 'biases_1'"),
        (with_header(layers=0), "impossible widths"),
        (with_header(activation="gelu"), "activation must be one of"),
        (with_header(direct=True), "has shape"),
        (with_header(feature_names=["a"]), "not 4 strings"),
        (with_header(method={"name": "os.system", "settings": {}}), "method can't be read"),
        (with_header(method={"name": "Ridge", "settings": {"C": -1}}), "C must be"),
        (with_array("coef", np.zeros(4)), r"'coef' has shape \(4,\), not \(3,\)"),
        (with_array("coef", np.full(3, np.nan)), "not finite"),
        (with_array("coef", np.array([print] * 3)), "holds object"),
        (with_array("posterior_base", -1.0), "negative"),
        (claim_a_huge_shape, r"claims the shape \(3000000000000,\)"),
        (lambda entries: entries.pop("model.json"), "without model.json"),
        (lambda entries: entries.update({"model.json": "[" * 100_000}), "damaged"),
    ],
)
def test_inconsistent_files_are_refused(saved, tmp_path, change, message):
    with pytest.raises(ValueError, match=f"cannot load .*file.* as a model: .*{message}"):
        load_bytes(rewritten(saved, change), tmp_path)


def test_other_files_are_refused(saved, tmp_path):
    compressed = rewritten(saved, lambda entries: None, zipfile.ZIP_DEFLATED)
    short = [saved[:length] for length in range(0, len(saved), 97)]
    for content in (b"x,y\n1,2\n", pickle.dumps(MODELS["dual"]()), compressed, *short):
        with pytest.raises(ValueError, match="cannot load"):
            load_bytes(content, tmp_path)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(1, 255)), min_size=1, max_size=3))
def test_damage_is_refused_or_harmless(saved, tmp_path, flips):
    damaged = bytearray(saved)
    for place, bits in flips:
        damaged[place * 7919 % len(saved)] ^= bits
    try:
        model = load_bytes(damaged, tmp_path)
    except ValueError:
        return
    assert answers(model) == answers(load_bytes(saved, tmp_path))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["name", "settings", "C"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.data())
def test_any_edited_entry_is_refused_or_usable(saved, tmp_path, data):
    with zipfile.ZipFile(io.BytesIO(saved)) as archive:
        header = json.loads(archive.read("model.json"))
        names = [name.removesuffix(".npy") for name in archive.namelist()[1:]]
    if data.draw(st.booleans()):
        change = with_header(**{data.draw(st.sampled_from(sorted(header))): data.draw(JSON)})
    else:
        shape = data.draw(st.lists(st.integers(0, 4), max_size=3))
        change = with_array(
            data.draw(st.sampled_from(names)), np.full(shape, data.draw(st.floats(-9, 9)))
        )
    try:
        model = load_bytes(rewritten(saved, change), tmp_path)
    except ValueError:
        return
    assert all(np.isfinite(bound).all() for bound in model.predict_interval(X))
    assert np.isfinite(model.outlier_probability(X, model.predict(X))).all()


def test_serving_imports_only_numpy(saved, tmp_path):
    (tmp_path / "model").write_bytes(saved)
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
