"""A file that is damaged or inconsistent is refused with the cause, in either format."""

import io
import json
import os
import pickle
import re
import zipfile
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustelm as relm
from tests.helpers import GIVEN, ROOT, dirty
from tests.input.tables import sales

X, Y = dirty(90)
OLD = (ROOT / "tests/fixtures/format1/stacked.relm").read_bytes()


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


def with_field(path, value):
    *parents, last = path.split("/") if isinstance(path, str) else path

    def change(entries):
        header = json.loads(entries["model.json"])
        reduce(getitem, parents, header)[last] = value
        entries["model.json"] = json.dumps(header)

    return change


def with_array(name, array):
    stream = io.BytesIO()
    np.save(stream, array)
    return lambda entries: entries.update({f"{name}.npy": stream.getvalue()})


def claim_a_huge_shape(entries):
    entries["solution/coef.npy"] = entries["solution/coef.npy"].replace(
        b"(3,), }" + b" " * 12, b"(3000000000000,), }"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_field("format", 4), "format 4.*newer robustelm"),
        (with_field("kind", "x" * 10**5), "'kind' must be one of"),
        (with_field("features/network/blocks", []), "blocks' is empty"),
        (with_field("features/network/blocks", [{"kind": "direct"}]), "coef' has shape"),
        (with_field("features/network/low", {"$array": "features/network/high"}), "no array"),
        (with_field("solution/method/name", "os.system"), "name' must be one of"),
        (with_field("solution/method/settings/C", -1.0), "C must be"),
        (with_field("posterior/base", -1.0), "base' is -1.0, not from 0"),
        (with_array("solution/coef", np.zeros(4)), r"coef' has shape \(4,\), not \(3,\)"),
        (with_array("solution/coef", np.full(3, np.nan)), "not finite"),
        (with_array("solution/coef", np.ones(3, int)), "wrong type"),
        (with_array("solution/coef", np.array([print] * 3)), "holds object"),
        (claim_a_huge_shape, r"claims the shape \(3000000000000,\)"),
        (lambda entries: entries.pop("model.json"), "without model.json"),
        (lambda entries: entries.update({"model.json": "[" * 100_000}), "damaged"),
        (with_field("features", json.loads("[" * 99 + "]" * 99)), "nested too deeply"),
    ],
)
def test_inconsistent_files_are_refused(saved, tmp_path, change, message):
    with pytest.raises(ValueError, match=f"cannot load .*file.* as a model: .*{message}") as caught:
        load_bytes(rewritten(saved, change), tmp_path)
    assert len(str(caught.value)) < 500


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_field("layers", 10**12), "'biases_2' is missing"),
        (with_field("layers", 0), "'layers' must be at least 1"),
        (with_field("activation", "gelu"), "activation' must be one of"),
        (with_field("feature_names", ["a"]), "names' are not"),
        (with_array("posterior_base", -1.0), "not from 0"),
    ],
)
def test_inconsistent_files_of_format_1_are_refused(tmp_path, change, message):
    with pytest.raises(ValueError, match=f"cannot load .*{message}"):
        load_bytes(rewritten(OLD, change), tmp_path)


def test_other_files_are_refused(saved, tmp_path):
    compressed = rewritten(saved, lambda entries: None, zipfile.ZIP_DEFLATED)
    short = [saved[:length] for length in range(0, len(saved), 197)]
    for content in (b"x,y\n1,2\n", pickle.dumps(load_bytes(saved, tmp_path)), compressed, *short):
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
    assert pickle.dumps(model) == pickle.dumps(load_bytes(saved, tmp_path))


def paths_in(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield (*path, key)
        if isinstance(item, (dict, list)):
            yield from paths_in(item, (*path, key))


def edits_of(content):
    """Yield changes of every field and every array in turn, to values of every sort."""
    with np.load(io.BytesIO(content)) as file:
        for path in paths_in(json.loads(file["model.json"])):
            for value in (None, True, -1, 0, 1, 2**70, 1e300, "", [], [0], {}):
                yield with_field(path, value)
        for name in set(file) - {"model.json"}:
            array = file[name]
            flat = np.atleast_1d(array)
            far = np.full_like(array, 1e30 if array.dtype.kind == "f" else 127)
            sorts = (
                far,
                np.zeros_like(array),
                -1.0 * array,
                flat[::-1],
                flat[1:],
                flat[:0],
                flat[..., :0],
            )
            for value in (*sorts, array[None], flat.astype(np.float32), np.zeros(())):
                yield with_array(name, value)


def use(model, rows):
    """Ask a model everything. It may refuse, but may not crash or give NaN."""
    predicted = model.predict(rows)
    if isinstance(model, relm.Classifier):
        answers = (model.predict_proba(rows), model.outlier_probability(rows, predicted))
    else:
        doubts = model.outlier_probability(rows, np.round(predicted))
        answers = (predicted, *model.predict_interval(rows), doubts, model.transform(rows))
    assert not any(np.isnan(answer).any() for answer in answers)
    str(model)


# An edit may leave a sound model of other columns, or of very large numbers.
OF_ANOTHER_MODEL = (
    r"X's columns differ from the fitted ones: missing \[.*"
    r"|X's column .* holds .* but was .* before"
    r"|row \d+ of X is so large that the result overflows"
)


def outcomes_of_edits(content, rows, folder, share=1.0):
    """Return what became of edited files: "used", "refused" by load, or else a later error."""
    outcomes, random = set(), np.random.default_rng(0)
    for change in edits_of(content):
        if random.random() > share:
            continue
        try:
            use(load_bytes(rewritten(content, change), folder), rows)
            outcomes.add("used")
        except (ValueError, TypeError) as error:
            outcomes.add("refused" if "cannot load" in str(error) else str(error))
    return {outcome for outcome in outcomes if not re.fullmatch(OF_ANOTHER_MODEL, outcome)}


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("version", [1, 2])
def test_any_edited_entry_is_refused_or_usable(saved, tmp_path, version):
    content = OLD if version == 1 else saved
    rows = np.resize(X, (9, load_bytes(content, tmp_path).n_features))
    assert outcomes_of_edits(content, rows, tmp_path) == {"used", "refused"}


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("family", ["real", "positive", "count", "labels"])
def test_so_is_one_with_an_encoding_cells_and_kinds_of_error(tmp_path, family):
    """ROBUSTELM_FUZZ_SHARE=1 tries every edit, which takes minutes."""
    frame, y, _ = sales(400)
    y = np.where(np.arange(400) % 9, y if family == "real" else np.round(np.exp(y / 2)), 0)
    if family == "labels":
        model = relm.classify(frame, np.minimum(y, 2).astype(str), hidden=relm.Hidden(4, cells=3))
    else:
        model = relm.fit(frame, y, relm.Auto(family=family), hidden=relm.Hidden(4, cells=3))
    model.save(tmp_path / "model")
    content, share = (tmp_path / "model").read_bytes(), os.getenv("ROBUSTELM_FUZZ_SHARE", "0.04")
    assert outcomes_of_edits(content, frame[:9], tmp_path, float(share)) == {"used", "refused"}
