"""Neither the library that holds a table nor the layout of an array changes any result."""

import pickle

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import robustelm as relm
from tests.helpers import GIVEN, assert_close
from tests.input.tables import LIBRARIES, onnx_feed, sales

pytestmark = pytest.mark.filterwarnings("ignore::robustelm.RobustELMWarning")
quickly = settings(max_examples=40, deadline=None, derandomize=True, database=None)
TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=4)
SMALL = relm.Hidden(10, direct=True)
KINDS = {
    "float": st.floats(-1e6, 1e6),
    "Int64": st.integers(-99, 99),
    "boolean": st.booleans(),
    "object": TEXT,
    "category": TEXT,
    "M8[ms]": st.integers(-(10**12), 4 * 10**12).map(lambda ms: np.datetime64(ms, "ms")),
    "m8[ms]": st.integers(0, 10**9).map(lambda ms: np.timedelta64(ms, "ms")),
}


@st.composite
def tables(draw, rows=120):
    """Draw a frame and its targets. Each column repeats some values, which each have an effect."""
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    columns, y = {}, rng.normal(size=rows)
    for name in draw(st.lists(TEXT.filter(bool), min_size=1, max_size=4, unique=True)):
        kind, count = draw(st.sampled_from(list(KINDS))), draw(st.sampled_from([1, 3, 20]))
        values = draw(st.lists(KINDS[kind], min_size=count, max_size=count))
        codes = rng.integers(count, size=rows)
        column = pd.Series([values[code] for code in codes], dtype=kind)
        columns[name] = column.mask(rng.random(rows) < draw(st.sampled_from([0, 0.2, 1])))
        y += 3 * rng.normal(size=count)[codes]
    return pd.DataFrame(columns), y


def with_shuffled_levels(frame, random):
    shuffled = frame.copy()
    for name in frame.select_dtypes("category"):
        levels = [*frame[name].cat.categories, "unused level"]
        shuffled[name] = frame[name].cat.set_categories(random.sample(levels, len(levels)))
    return shuffled


@quickly
@given(
    tables(),
    st.permutations(list(LIBRARIES.values())),
    st.sampled_from([None, GIVEN[0]]),
    st.randoms(use_true_random=False),
)
def test_any_frame_in_any_library_gives_the_same_predictions_before_and_after_saving(
    tmp_path_factory, table, libraries, method, random
):
    frame, y = table
    expected = relm.fit(frame[:100], y[:100], method, missing="allow").predict(frame)
    other = libraries[0](with_shuffled_levels(frame[:100], random))
    model = relm.fit(other, y[:100], method, missing="allow")
    model.save(path := tmp_path_factory.getbasetemp() / "table.relm")
    for each in (model, relm.load(path), pickle.loads(pickle.dumps(model))):
        predicted = each.predict(libraries[1](with_shuffled_levels(frame, random)))
        np.testing.assert_array_equal(predicted, expected)
    row = {name: column.iloc[-1] for name, column in frame.items()}
    np.testing.assert_allclose(model.predict(row), expected[-1:], 1e-9, 1e-9)


def served(model, frame):
    graph = model.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    if [each.name for each in session.get_inputs()] == ["X"]:
        return session.run(None, {"X": frame.to_numpy(model.dtype, na_value=np.nan)})[0]
    return session.run(None, onnx_feed(frame, session))[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("method", [None, GIVEN[0]], ids=["Auto", "Ridge"])
@pytest.mark.parametrize("columns", [slice(None), slice(2)], ids=["mixed", "numeric"])
def test_onnx_predicts_gaps_and_unseen_levels(columns, method, dtype):
    (frame, y, _), (new, _, _) = sales(), sales(100, seed=1)
    new = new.astype({"grade": float, "rooms": float, "new": float})
    new.loc[:2, ["shop", "colour", "grade"]] = ["unseen", "<unseen>", 15]
    new.loc[3] = None
    model = relm.fit(frame.iloc[:, columns], y, method, dtype=dtype)
    new = new.iloc[:, columns]
    assert_close(served(model, new), model.predict(new), 1e-4 if dtype == np.float32 else 1e-6)


def test_awkward_names_and_levels_stay_text_in_onnx_and_the_file(tmp_path):
    frame, y, _ = sales(gaps=0)
    names = ["y", "", "y_", "<b>\n", '$a$"', "0", "$array", "X"]
    frame["colour"] = frame.colour.map({"red": "", "green": "nan", "blue": '<i>"$\n'})
    frame = frame.set_axis(names, axis=1)
    relm.fit(frame, y, GIVEN[0], hidden=SMALL).save(tmp_path / "model")
    model = relm.load(tmp_path / "model")
    assert model.feature_names == tuple(names)
    assert [each.name for each in model.to_onnx().graph.input] == ["y__", "_", *names[2:]]
    assert_close(served(model, frame), model.predict(frame), 1e-9)


def misaligned(array):
    moved = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def in_a_record(array):
    records = np.empty(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def read_only(array):
    view = array.view()
    view.setflags(write=False)
    return view


CHANGES = [
    lambda array: array.astype(array.dtype.newbyteorder(">")),
    lambda array: array.astype(array.dtype.newbyteorder("<")),  # as scipy.io.loadmat spells it
    lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    lambda array: array[::-1].copy()[::-1],
    np.asfortranarray,
    misaligned,
    in_a_record,
    read_only,
]
CALLS = [
    lambda X, y, weights: relm.fit(X, y, sample_weight=weights),
    lambda X, y, weights: relm.fit(X, y, GIVEN[1], hidden=SMALL, sample_weight=weights),
    lambda *chunk: relm.fit_chunks(lambda: [chunk], GIVEN[0], hidden=SMALL),
    lambda *chunk: relm.Stream(GIVEN[0], hidden=SMALL, warmup=20).update(*chunk).model,
    lambda X, y, weights: (
        relm.search(X, y, GIVEN[0], {"C": [1, 9]}, cv=2, hidden=SMALL, sample_weight=weights).model
    ),
]


@settings(quickly, max_examples=100)
@given(
    st.sampled_from(CALLS),
    st.lists(st.sampled_from(CHANGES), min_size=1, max_size=3),
    st.sampled_from(["f8", "f2", "i2", "u8"]),
    st.sampled_from(["array", "buffer", "sparse"]),
)
def test_the_layout_of_an_array_changes_nothing(call, changes, dtype, holder):
    rng = np.random.default_rng(0)
    X, y, weights = (rng.integers(4, size=shape).astype(float) for shape in ((40, 3), 40, 40))

    def changed(array, dtype=dtype):
        array = array.astype(dtype)
        for change in changes:
            array = change(array)
        return memoryview(array) if holder == "buffer" else array

    if holder == "sparse":
        X, odd = sparse.csr_array(X), sparse.csr_array(X)
        odd.data, odd.indices, odd.indptr = (
            changed(part, part.dtype) for part in (X.data, X.indices, X.indptr)
        )
    else:
        odd = changed(X)
    np.testing.assert_array_equal(
        call(odd, changed(y), changed(weights)).predict(odd), call(X, y, weights).predict(X)
    )
