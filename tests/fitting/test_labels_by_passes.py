"""classify by passes and on Dask, and the Newton step that partial_fit shares with them."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import robustelm as relm
import robustelm.dask
from robustelm._fitting.label_estimate import LabelEstimate
from robustelm._input.encoded import Encoded
from robustelm._model.features import Features
from robustelm._model.posterior import Posterior
from robustelm.sklearn import RobustELMClassifier
from tests.helpers import assert_close

QUICK = relm.Auto(effort=0.2)
NAMES = np.array(["ash", "birch", "cedar"], object)


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="sync"):
        yield


def labelled(rows, classes, wrong=0.15, seed=0):
    """Return inputs, labels, the true classes' probabilities, and which labels are wrong."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 6))
    logits = 6 * np.column_stack([np.sin(X[:, 0]) + X[:, 3] / 2, X[:, 1] * X[:, 2] / 2, X[:, 4]])
    true = np.argmax(logits[:, :classes] + random.gumbel(size=(rows, classes)), axis=1)
    flipped = random.random(rows) < wrong
    labels = (true + flipped * random.integers(1, classes, rows)) % classes
    return X, labels, softmax(logits[:, :classes], axis=1), flipped


@pytest.mark.parametrize("classes", [2, 3])
def test_the_steps_end_at_logistic_regression(classes):
    X, labels, *_ = labelled(500, classes)
    weights, ridge = np.arange(500) % 3 + 1.0, 20.0
    network = relm.fit(X, labels, relm.Ridge(C=1), hidden=relm.Hidden(4, direct=True)).network
    features, width = Features.of_numbers(network), 10
    coef = np.zeros((1 if classes == 2 else classes, width + 1))
    start = Posterior(np.zeros(width), 1.0, 0.0, np.eye(width))
    estimate = LabelEstimate.of(
        features, coef, start, np.full(width, ridge), np.eye(classes), X.dtype, 2
    )
    rows = Encoded(X, labels[:, None].astype(float), weights, True)
    for _ in range(100):
        estimate = estimate.solved(estimate.sums(rows, 1), 1)[0]
    H = features.predictor(coef, X.dtype).transform(X, 1)
    other = LogisticRegression(C=4 / ridge, tol=1e-12, max_iter=999).fit(H, labels, weights)
    assert_close(estimate.probabilities(rows, 1), other.predict_proba(H), 1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_passes_learn_from_the_rows_beyond_the_sample(classes):
    X, labels, _, flipped = labelled(20_000, classes)
    new, _, truth, _ = labelled(3_000, classes, seed=1)
    passed = relm.classify(X, labels, QUICK, max_memory=1)
    sampled = relm.classify(X[:4_096], labels[:4_096], QUICK)
    errors = [np.mean((each.predict_proba(new) - truth) ** 2) for each in (passed, sampled)]
    assert errors[0] < 0.85 * errors[1]
    solution = passed.solution
    assert (np.diff(solution.objective) < 0).all()
    assert flipped[solution.outliers].mean() > 0.75
    assert solution.outliers[flipped].mean() > 0.65
    assert f"{solution.outliers.sum():,} of 20,000" in repr(solution)


def test_the_estimator_and_review_classify_by_passes_too():
    X, labels, *_ = labelled(6_000, 3)
    weights = np.arange(6_000) % 10 * 1e200
    arguments = {"max_memory": 1, "sample_weight": weights}
    passed = relm.classify(X, labels, QUICK, **arguments)
    estimator = RobustELMClassifier(QUICK, max_memory=1).fit(X, labels, weights)
    assert_close(estimator.predict_proba(X), passed.predict_proba(X), 1e-9)
    assert not passed.solution.outliers[::10].any()
    table = np.sort(relm.review(X, NAMES[labels], QUICK, **arguments), order="row")
    assert_close(table["probability"], passed.solution.outlier_probability, 1e-9)
    copy = pickle.loads(pickle.dumps(estimator.partial_fit(X[:300], labels[:300])))
    moved = [
        each.partial_fit(X[300:900], labels[300:900]).predict_proba(X) for each in (estimator, copy)
    ]
    assert_close(*moved, 1e-6)


def test_dask_takes_a_raw_table_that_is_sorted_by_its_label(tmp_path):
    X, labels, truth, flipped = labelled(9_000, 3)
    frame = pd.DataFrame(X).add_prefix("x").assign(side=np.where(X[:, 4] > 0, "left", "right"))
    table = dd.from_pandas(
        frame.assign(tree=NAMES[labels]).sort_values("tree", ignore_index=True), 5
    )
    table = table[(table.tree != "ash") | (table.index >= 1_800)]  # one partition is now empty
    classifier = robustelm.dask.classify(table[list(frame)], table.tree, QUICK, max_memory=1)
    assert classifier.classes.tolist() == NAMES.tolist()
    assert np.mean(classifier.predict(frame) == NAMES[truth.argmax(axis=1)]) > 0.85
    assert classifier.solution.outliers is None
    doubts = robustelm.dask.review(classifier, table[list(frame)], table.tree).compute()
    flagged = (doubts.probability > 0.5).sum()
    assert f"{flagged:,} of 7,200" in repr(classifier.solution)
    assert flagged > 0.5 * flipped.mean() * 7_200
    classifier.save(tmp_path / "model")
    assert_close(
        relm.load(tmp_path / "model").predict_proba(frame), classifier.predict_proba(frame), 0
    )


@pytest.mark.parametrize(
    ("labels", "weights", "message"),
    [
        (np.arange(300) / 7, None, "continuous values such as"),
        (np.arange(300), None, "300 different values in 300 rows"),
        (np.ones(300, int), None, "only one class, 1"),
        (np.arange(300) % 2, np.arange(300) % 2, "one class among the rows of positive weight"),
        (np.arange(300) % 2, np.zeros(300), "zero for every row"),
        (
            np.where(np.arange(300) == 105, np.nan, 1),
            None,
            "in partition 1, y contains NaN at row 5",
        ),
    ],
)
def test_dask_refuses_what_classify_does(labels, weights, message):
    X, y = da.ones((300, 2), chunks=100), da.from_array(labels, 100)
    weights = None if weights is None else da.from_array(weights, 100)
    with pytest.raises(ValueError, match=message):
        robustelm.dask.classify(X, y, sample_weight=weights)
