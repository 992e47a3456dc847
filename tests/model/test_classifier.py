"""A fitted classifier: its labels' types, its review, its file and its ONNX graph."""

import pickle
import subprocess
import sys

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import robustelm as relm
from robustelm._io.archive import read_archive, write_archive

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"size": RNG.uniform(0, 6, 1_500), "probabilities": RNG.choice(["oak", "ash"], 1_500)},
    index=np.arange(1_500) + 100,
)
TRUTH = np.where(TABLE["probabilities"] == "oak", 2, TABLE["size"] // 1 % 2).astype(int)
CODES = np.where(RNG.random(1_500) < 0.2, (TRUTH + RNG.integers(1, 3, 1_500)) % 3, TRUTH)
NAMES = np.array(["<b>", "café", "z$"], object)
LABELS = {
    "text": (NAMES[CODES], "O"),
    "numpy text": (NAMES[CODES].astype(str), "U"),
    "list": (NAMES[CODES].tolist(), "O"),
    "int8": ((CODES - 1).astype(np.int8), "i"),
    "large integers": (CODES + 2**60, "i"),
    "whole floats": (CODES * 1.0, "f"),
    "Booleans": (CODES == 1, "b"),
    "nullable Booleans": (pd.array(CODES == 1, "boolean"), "b"),
    "categories": (pd.Categorical(NAMES[CODES], ["unused", *NAMES[::-1]]), "O"),
    "numbered categories": (pd.Categorical(CODES / 4), "f"),
    "polars": (pl.Series(NAMES[CODES].tolist(), dtype=pl.Categorical), "OU"),
    "arrow": (pa.array(NAMES[CODES]).dictionary_encode(), "O"),
}


@pytest.fixture(scope="module")
def classifier():
    return relm.classify(TABLE, NAMES[CODES])


@pytest.mark.parametrize("name", LABELS)
def test_labels_come_back_in_their_own_type_from_every_copy(name, tmp_path):
    y, kinds = LABELS[name]
    fitted = relm.classify(TABLE, y, relm.Auto(effort=0.3))
    predicted, probabilities = fitted.predict(TABLE), fitted.predict_proba(TABLE)
    assert predicted.dtype.kind in kinds
    assert np.mean(predicted == np.asarray(y)) > 0.7

    fitted.save(tmp_path / "file")
    for copy in (relm.load(tmp_path / "file"), pickle.loads(pickle.dumps(fitted))):
        assert (copy.classes.dtype.kind, str(copy)) == (predicted.dtype.kind, str(fitted))
        np.testing.assert_array_equal(copy.predict(TABLE), predicted)
        np.testing.assert_array_equal(copy.predict_proba(TABLE), probabilities)
    np.testing.assert_array_equal(copy.solution.outliers, fitted.solution.outliers)

    session = onnxruntime.InferenceSession(fitted.to_onnx().SerializeToString())
    feed = {
        each.name: column.to_numpy().reshape(-1, *each.shape[1:])
        for each, (_, column) in zip(session.get_inputs(), TABLE.items(), strict=True)
    }
    labels, shares = session.run(["y", "probabilities_"], feed)
    assert labels.tolist() == predicted.tolist()
    np.testing.assert_allclose(shares, probabilities, atol=1e-4)


def test_other_objects_are_labels_too_but_not_in_a_file(tmp_path):
    bands = pd.cut(TABLE["size"], 3)
    fitted = pickle.loads(pickle.dumps(relm.classify(TABLE, bands)))
    assert np.mean(fitted.predict(TABLE) == bands.to_numpy()) > 0.98
    with pytest.raises(ValueError, match="cannot save the label Interval"):
        fitted.save(tmp_path / "file")


def test_it_serves_with_numpy_alone(classifier, tmp_path):
    classifier.save(tmp_path / "file")
    program = (
        "import sys, robustelm\n"
        "found = robustelm.load(sys.argv[1]).predict({'size': 1.5, 'probabilities': 'oak'})\n"
        "print(found[0], {'pandas', 'scipy', 'sklearn', 'narwhals'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "file"], text=True)
    assert printed.strip() == "z$ set()"


@pytest.mark.parametrize(
    "classes",
    [
        {"type": "O", "values": ["a", "b"]},
        {"type": "O", "values": ["a", "a", "b"]},
        {"type": "O", "values": [["a"], ["b"], ["c"]]},
        {"type": "int8", "values": [1, 2, 300]},
        {"type": "U999999999", "values": ["a", "b", "c"]},
    ],
)
def test_a_file_with_other_classes_is_refused(classifier, classes, tmp_path):
    classifier.save(tmp_path / "file")
    header, arrays = read_archive(tmp_path / "file")
    write_archive(tmp_path / "file", {**header, "classes": classes}, arrays)
    with pytest.raises(ValueError, match="cannot load"):
        relm.load(tmp_path / "file")


def test_the_review_lists_the_wrong_labels_first_with_their_true_class(classifier):
    wrong = CODES != TRUTH
    for table in (classifier.review(TABLE, NAMES[CODES]), relm.review(TABLE, NAMES[CODES])):
        assert list(table) == ["row", "observed", "expected", "probability", "cause"]
        assert table.probability.is_monotonic_decreasing
        np.testing.assert_array_equal(table.index, table.row + 100)
        np.testing.assert_array_equal(table.observed, NAMES[CODES][table.row])
        first = table[: wrong.sum()]
        assert wrong[first.row].mean() > 0.93
        assert np.mean(first.expected == NAMES[TRUTH][first.row]) > 0.93
        np.testing.assert_array_equal(
            table.cause == "likely another class", table.probability > 0.5
        )
    assert isinstance(classifier.review(pl.from_pandas(TABLE), NAMES[CODES]), pl.DataFrame)


def test_the_doubt_is_bayes_rule(classifier):
    probabilities, confusion = classifier.predict_proba(TABLE), classifier.solution.confusion
    rows = np.arange(len(TABLE))
    right = probabilities[rows, CODES] * confusion[CODES, CODES]
    expected = 1 - right / (probabilities @ confusion)[rows, CODES]
    found = classifier.outlier_probability(TABLE, NAMES[CODES])
    np.testing.assert_allclose(found, expected, atol=1e-12)
    with pytest.raises(ValueError, match="the label 'elm' at row 1, which is not in the classes"):
        classifier.outlier_probability(TABLE[:2], ["z$", "elm"])


def test_explanations_sum_to_the_probabilities(classifier):
    explanation = classifier.explain(TABLE[:20])
    total = explanation.values.sum(axis=1) + explanation.baseline
    np.testing.assert_allclose(total, classifier.predict_proba(TABLE[:20]), atol=1e-9)
    assert classifier.predict(TABLE[:0]).shape == (0,)


def test_the_summary_shows_the_errors_and_escapes_the_labels(classifier):
    assert "z$ labelled café" in str(classifier)
    assert f"{classifier.solution.outliers.sum()} (" in str(classifier)
    assert "&lt;b&gt;" in classifier._repr_html_()
    assert "<b>" not in classifier._repr_html_()


def test_one_row_is_judged_from_a_dict_and_its_label(classifier):
    row = dict(reversed(TABLE.iloc[0].to_dict().items()))
    expected = classifier.outlier_probability(TABLE[:1], ["café"])
    assert classifier.outlier_probability(row, "café") == pytest.approx(expected)
