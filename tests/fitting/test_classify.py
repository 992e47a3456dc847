"""What `classify` learns, against data whose true classes and errors are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.datasets import make_blobs

import robustelm as relm

CORNERS = [[0, 0], [7, 0], [7, 7], [0, 7]]
EVEN = 0.7 * np.eye(4) + 0.1 * (1 - np.eye(4))
NEIGHBOURS = 0.75 * np.eye(4) + 0.25 * np.roll(np.eye(4), 1, axis=1)
ONE_SIDED = np.array([[0.7, 0, 0.3, 0], *np.eye(4)[1:]])
CONFUSIONS = {
    "even": EVEN,
    "neighbours": NEIGHBOURS,
    "one-sided": ONE_SIDED,
    "both": ONE_SIDED @ (0.8 * np.eye(4) + 0.05),
    "two classes": np.array([[0.65, 0.35], [0.35, 0.65]]),
    "two classes, one-sided": np.array([[1, 0], [0.3, 0.7]]),
}


def drawn(probabilities, seed=0):
    tickets = np.random.default_rng(seed + 100).random((len(probabilities), 1))
    return (tickets > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


def blobs(rows, classes=4, seed=0):
    return make_blobs(rows, centers=CORNERS[:classes], random_state=seed)


@pytest.mark.parametrize("name", CONFUSIONS)
def test_the_confusion_is_learnt_and_the_wrong_labels_are_found(name):
    confusion = CONFUSIONS[name]
    (X, truth), (X_new, truth_new) = (blobs(3_000, len(confusion), seed) for seed in (0, 1))
    labels = drawn(confusion[truth])
    classifier = relm.classify(X, labels)
    np.testing.assert_allclose(classifier.solution.confusion, confusion, atol=0.06)
    assert np.mean(classifier.solution.outliers == (labels != truth)) > 0.985
    assert np.mean(classifier.predict(X_new) == truth_new) > 0.985
    # The probability is that of the true class, not the 0.7 or so of the label.
    assert classifier.predict_proba(X_new)[np.arange(3_000), truth_new].mean() > 0.85
    labels_new = drawn(confusion[truth_new], seed=1)
    flagged = classifier.outlier_probability(X_new, labels_new) > 0.5
    assert np.mean(flagged == (labels_new != truth_new)) > 0.985


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("slope", "offset"), [(0, 1.5), (0.7, 0), (1, 2), (3, 0)])
def test_classes_that_overlap_are_not_wrong_labels(slope, offset, seed):
    X = np.random.default_rng(seed).normal(size=(3_000, 3))
    truth = expit(slope * X[:, 0] - offset)
    classifier = relm.classify(X, drawn(np.column_stack([1 - truth, truth]), seed))
    assert classifier.solution.outliers.mean() < 0.02
    assert np.abs(classifier.predict_proba(X)[:, 1] - truth).mean() < 0.04


def test_probabilities_are_those_of_the_true_class_where_classes_overlap_too():
    X = np.random.default_rng(0).normal(size=(6_000, 4))
    truth = softmax(3 * X, axis=1)
    classifier = relm.classify(X, drawn(EVEN[drawn(truth)], seed=1))
    gap = np.abs(classifier.predict_proba(X) - truth).mean()
    assert gap < 0.5 * np.abs(truth @ EVEN - truth).mean()


def test_thresholds_and_many_levels_are_learnt_from_a_raw_table():
    rng = np.random.default_rng(0)
    hour, shop = rng.uniform(0, 24, 6_000), rng.integers(0, 60, 6_000)
    table = pd.DataFrame({"hour": hour, "shop": [f"s{each}" for each in shop], "noise": hour[::-1]})
    table.loc[::50, "noise"] = np.nan
    truth = np.where(shop % 3 == 0, 2, hour // 4 % 2).astype(int)
    labels = drawn((0.7 * np.eye(3) + 0.1)[truth])
    classifier = relm.classify(table[:4_000], labels[:4_000])
    assert np.mean(classifier.predict(table[4_000:]) == truth[4_000:]) > 0.96
    assert classifier.importances[2] < 0.02 < classifier.importances[:2].min()


@pytest.mark.parametrize("share", [0, 0.25])
def test_a_rare_class_whose_labels_are_right_is_kept(share):
    X, truth = make_blobs([1_000, 1_000, 12], centers=CORNERS[:3], random_state=0)
    labels = drawn(np.array([[1 - share, share, 0], [share, 1 - share, 0], [0, 0, 1]])[truth])
    classifier = relm.classify(X, labels)
    assert classifier.solution.outliers[truth == 2].sum() <= 1
    assert np.mean(classifier.predict(blobs(300, 3, seed=1)[0]) == 2) > 0.27


def test_a_class_of_one_row_and_the_smallest_tables_work():
    X, y = blobs(400, 2)
    classifier = relm.classify(np.vstack([X, [[4, 9]]]), np.append(y, 2))
    assert classifier.classes.tolist() == [0, 1, 2]
    assert not classifier.solution.outliers.any()
    assert np.mean(classifier.predict(X) == y) > 0.99
    for rows in (2, 5, 9):
        tiny = relm.classify(np.arange(rows)[:, None], np.arange(rows) >= rows / 2)
        assert tiny.predict([[0], [rows - 1]]).tolist() == [False, True]


def test_a_hundred_classes():
    X, truth = make_blobs(3_000, n_features=8, centers=100, random_state=0)
    wrong = np.random.default_rng(0).random(2_000) < 0.2
    labels = np.where(wrong, np.roll(truth[:2_000], 1), truth[:2_000])
    classifier = relm.classify(X[:2_000], labels, relm.Auto(effort=0.2))
    assert np.mean(classifier.predict(X[2_000:]) == truth[2_000:]) > 0.95
    assert np.mean(classifier.solution.outliers == wrong) > 0.95


def test_copies_of_a_wrong_row_do_not_vouch_for_each_other():
    X, truth = blobs(600)
    labels = drawn(EVEN[truth])
    solution = relm.classify(np.tile(X, (10, 1)), np.tile(labels, 10)).solution
    assert np.mean(solution.outliers[:600] == (labels != truth)) > 0.97


def test_only_the_ratios_of_weights_matter_and_0_deletes_a_row():
    X, truth = blobs(900)
    labels, weights = drawn(EVEN[truth]), np.arange(900) % 3
    fits = [relm.classify(X, labels, sample_weight=unit * weights) for unit in (1, 2.0**-900)]
    fits.append(
        relm.classify(X[weights > 0], labels[weights > 0], sample_weight=weights[weights > 0])
    )
    for other in fits[1:]:
        np.testing.assert_allclose(other.predict_proba(X), fits[0].predict_proba(X), atol=1e-6)
    solution = fits[0].solution
    assert not solution.outliers[weights == 0].any()
    assert np.mean((solution.outlier_probability > 0.5) == (labels != truth)) > 0.97


def test_a_heavy_class_moves_the_border():
    X, y = make_blobs(1_000, centers=[[0, 0], [1.5, 0]], random_state=0)
    shares = [relm.classify(X, y, sample_weight=1 + k * y).predict(X).mean() for k in (0, 4)]
    assert shares[1] > shares[0] + 0.15


def test_sparse_inputs_and_any_thread_count_give_the_same_bits():
    X, truth = blobs(5_000)
    X, labels = np.maximum(X, 0), drawn(EVEN[truth])
    expected = relm.classify(X, labels, n_threads=1).predict_proba(X)
    for inputs, threads in ((X, 3), (sparse.csr_matrix(X), 2)):
        found = relm.classify(inputs, labels, n_threads=threads).predict_proba(inputs)
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "hidden",
    [relm.Hidden(40), relm.Hidden((30, 20), "tanh"), relm.Hidden(cells=0), relm.Hidden(9, cells=8)],
    ids=str,
)
def test_a_given_layer_is_kept(hidden):
    X, truth = blobs(800)
    classifier = relm.classify(X, drawn(EVEN[truth]), hidden=hidden)
    assert hidden.widths in ("auto", classifier.network.widths, classifier.network.widths[0])
    assert "cells" not in str(classifier) or hidden.cells == 8
    assert np.mean(classifier.predict(X) == truth) > 0.98


@pytest.mark.parametrize(
    ("y", "error", "message"),
    [
        (["a", "b", None, "a"], ValueError, "at row 2, or another missing label"),
        (["a", np.nan, "b", "a"], ValueError, "at row 1, or another missing label"),
        (np.array([0, 1, 1, np.nan]), ValueError, "at row 3, or another missing label"),
        (
            pd.Series([1, None, 2, 1], dtype="Int64"),
            ValueError,
            "at row 1, or another missing label",
        ),
        (pd.Categorical(["a", None, "b", "a"]), ValueError, "at row 1, or another missing label"),
        (["a"] * 4, ValueError, "only one class, 'a'"),
        ([0.0, 1.0, 0.25, 1.0], ValueError, "continuous values such as 0.25.*use fit"),
        (["a", 1, "a", 1], TypeError, "mixes labels of different types"),
        (np.eye(4), ValueError, r"one label for each row; got shape \(4, 4\)"),
        (["a", "b"], ValueError, "rows"),
    ],
)
def test_what_is_not_labels_is_refused(y, error, message):
    with pytest.raises(error, match=message):
        relm.classify(np.eye(4), y)


def test_other_refusals_name_their_cause():
    X, y = blobs(400, 2)
    with pytest.raises(ValueError, match="400 different values in 400 rows"):
        relm.classify(X, np.arange(400))
    with pytest.raises(ValueError, match="one class among the rows of positive weight"):
        relm.classify(X, y, sample_weight=y)
    for method in (relm.RESELM(), relm.Auto(family="count")):
        with pytest.raises(ValueError, match="labels are fitted by Auto"):
            relm.classify(X, y, method)
    with pytest.raises(MemoryError, match="classifying 400 rows into 2 classes"):
        relm.classify(X, y, hidden=relm.Hidden(10**7))
    with pytest.raises(ValueError, match="index is X's in another order"):
        relm.classify(pd.DataFrame({"a": X[:, 0], "b": "x"}), pd.Series(y)[::-1])
