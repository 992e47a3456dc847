import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.model_selection import train_test_split

import robustelm as relm
from robustelm.sklearn import RobustELMClassifier
from tests.helpers import method_id

SMALL = relm.Hidden(100, "relu", direct=True)


def flipped(labels, share):
    rng, classes = np.random.default_rng(0), labels.max() + 1
    wrong = rng.permutation(len(labels)) < share * len(labels)
    return np.where(
        wrong, (labels + rng.integers(1, classes, len(labels))) % classes, labels
    ), wrong


@pytest.mark.parametrize(("share", "least"), [(0, 0.97), (0.3, 0.96)])
def test_digits(share, least):
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    y, wrong = flipped(y, share)
    classifier = RobustELMClassifier().fit(X, y)
    assert classifier.score(X_test, y_test) >= least
    assert np.mean(classifier.outliers_ == wrong) > 0.97


@pytest.mark.parametrize(
    "method", [None, relm.IRLS(), relm.RESELM(C=1.0, sigma=2.0)], ids=method_id
)
def test_two_classes_with_wrong_labels(method):
    X, y = make_moons(2_000, noise=0.15, random_state=0)
    classifier = RobustELMClassifier(method, hidden=SMALL).fit(
        X[:1_000], flipped(y[:1_000], 0.2)[0]
    )
    assert classifier.score(X[1_000:], y[1_000:]) > 0.95


@pytest.mark.parametrize("share", [0, 0.1])
def test_a_rare_class_is_kept(share):
    centres = [[0, 0], [6, 0], [3, 6]]
    X, y = make_blobs([600, 600, 15], centers=centres, random_state=0)
    X_test, y_test = make_blobs([200] * 3, centers=centres, random_state=1)
    labels, wrong = flipped(y, share)
    classifier = RobustELMClassifier().fit(X, labels)
    assert classifier.outliers_[(y == 2) & ~wrong].mean() < 0.2
    assert np.mean(classifier.predict(X_test[y_test == 2]) == 2) > 0.8


def test_probabilities_are_the_true_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4_000, 2))
    truth = expit(3 * X[:, 0])
    classifier = RobustELMClassifier(hidden=SMALL).fit(X, rng.random(4_000) < truth)
    assert np.abs(classifier.predict_proba(X)[:, 1] - truth).mean() < 0.04
    np.testing.assert_allclose(
        expit(classifier.decision_function(X)), classifier.predict_proba(X)[:, 1]
    )


def test_class_weights_move_the_border():
    X, y = make_blobs([900, 100], centers=[[0, 0], [1.5, 0]], random_state=0)
    recalls = [
        RobustELMClassifier(hidden=SMALL, class_weight=weights).fit(X, y).predict(X[y == 1]).mean()
        for weights in ({1: 0}, None, "balanced", {0: 1, 1: 9})
    ]
    assert 0 == recalls[0] < recalls[1] < 0.6 < recalls[2] == recalls[3]
    with pytest.raises(ValueError, match="class_weight must be finite, not negative"):
        RobustELMClassifier(hidden=SMALL, class_weight={0: -1}).fit(X, y)


def test_the_saved_model_gives_the_probabilities(tmp_path):
    X, y = make_blobs(300, cluster_std=3, random_state=0)
    names = np.array(["ash", "birch", "cedar"])[y]
    classifier = RobustELMClassifier(hidden=SMALL).fit(X, names)
    classifier.model_.save(tmp_path / "model")
    logits = relm.load(tmp_path / "model").predict(X)
    np.testing.assert_allclose(softmax(logits, axis=1), classifier.predict_proba(X), atol=1e-10)
    np.testing.assert_array_equal(classifier.classes_[logits.argmax(axis=1)], classifier.predict(X))


@pytest.mark.parametrize("after_fit", [False, True])
def test_partial_fit(after_fit):
    X, y = make_blobs(3_000, centers=[[0, 0], [6, 0], [3, 6]], random_state=0)
    labels, classifier = flipped(y, 0.3)[0], RobustELMClassifier(hidden=SMALL)
    if after_fit:
        classifier.fit(X[:100], labels[:100])
    else:
        with pytest.raises(ValueError, match="classes must be passed"):
            classifier.partial_fit(X, labels)
        classifier.partial_fit(X[:1], labels[:1], classes=[0, 1, 2])
    for rows in np.split(np.arange(100, 2_000), 10):
        classifier.partial_fit(X[rows], labels[rows])
    with pytest.raises(ValueError, match=r"the label .*7.*, which is not in"):
        classifier.partial_fit(X[:1], [7])
    assert classifier.score(X[2_000:], y[2_000:]) > 0.98


@pytest.mark.parametrize(("given", "kind"), [("Int64", "i"), ("boolean", "b")])
def test_nullable_labels_come_back_in_their_own_kind(given, kind):
    X, labels = make_moons(100, random_state=0)
    estimator = RobustELMClassifier(hidden=SMALL).fit(X, pd.Series(labels).astype(given))
    assert estimator.predict(X).dtype.kind == kind


def test_balanced_classes_depend_only_on_the_ratios_of_the_weights():
    X, labels = make_moons((80, 20), noise=0.3, random_state=0)
    estimator = RobustELMClassifier(hidden=SMALL, class_weight="balanced")
    one, huge = (estimator.fit(X, labels, np.full(100, w)).predict_proba(X) for w in (1, 1e307))
    np.testing.assert_allclose(huge, one)
