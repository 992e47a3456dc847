"""Where the estimators meet scikit-learn's own handling of inputs, labels and metadata."""

import datetime
import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import robustelm as relm
from robustelm.sklearn import (
    DenoisedRegressor,
    RandomFeatures,
    RobustELMClassifier,
    RobustELMRegressor,
)
from tests.helpers import assert_close, dirty

X, Y = dirty(150)
HIGH, WEIGHTS = (X[:, 0] > 0).astype(int), 1.0 + np.arange(150) % 5
SMALL, RIDGE, QUICK = relm.Hidden(10), relm.Ridge(C=10.0), relm.Auto(effort=0.1)
ESTIMATORS = [
    RobustELMRegressor(RIDGE, hidden=SMALL),
    RobustELMClassifier(QUICK, hidden=SMALL),
    RandomFeatures(SMALL),
    DenoisedRegressor(RobustELMRegressor(RIDGE, hidden=SMALL), RIDGE, hidden=SMALL),
]
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)


def answers(estimator, rows):
    fitted = clone(estimator).fit(rows, HIGH if hasattr(estimator, "predict_proba") else Y)
    asks = ("predict_proba", "predict", "transform")
    return next(getattr(fitted, ask) for ask in asks if hasattr(fitted, ask))(rows), fitted


@every_estimator
def test_an_array_of_objects_is_read_as_fit_reads_it(estimator):
    gappy, objects = X.copy(), X.astype(object)
    gappy[[3, 40, 77], 1], objects[[3, 40, 77], 1] = np.nan, [pd.NA, None, pd.NaT]
    expected, fitted = answers(estimator, gappy)
    np.testing.assert_array_equal(answers(estimator, objects)[0], expected)
    np.testing.assert_array_equal(answers(estimator, objects.tolist())[0], expected)
    objects[5, 2] = "1.5"
    with pytest.raises(TypeError, match=r"has '1\.5' at row 5, column 2"):
        answers(estimator, objects)
    with pytest.raises(ValueError, match="not text values"):
        getattr(fitted, "predict", getattr(fitted, "transform", None))(X.astype(str))


@every_estimator
def test_a_record_batch_is_a_table(estimator):
    frame = pd.DataFrame(X, columns=list("pqrs")).assign(side=np.array(["l", "r"])[HIGH])
    found, fitted = answers(estimator, pa.RecordBatch.from_pandas(frame))
    np.testing.assert_array_equal(found, answers(estimator, frame)[0])
    assert fitted.feature_names_in_.tolist() == list(frame)


NAMES, GAP = np.array(["ash", "oak"])[HIGH], np.arange(150) == 9
MISSING_LABELS = {
    "polars": lambda: pl.Series(np.where(GAP, None, NAMES).tolist(), dtype=pl.Categorical),
    "list": lambda: [np.nan if gap else name for gap, name in zip(GAP, NAMES, strict=True)],
}


@pytest.mark.parametrize("kind", MISSING_LABELS)
def test_a_missing_label_is_refused(kind):
    with pytest.raises(ValueError, match="at row 9"):
        RobustELMClassifier().fit(X, MISSING_LABELS[kind]())
    with pytest.raises(ValueError, match="at row 9"):
        RobustELMClassifier().partial_fit(X, MISSING_LABELS[kind](), classes=["ash", "oak"])


@pytest.mark.parametrize(
    ("classes", "key"),
    [
        (np.array(["007", "12"]), "12"),
        (np.array([False, True]), True),
        (np.array(["2020-01-01", "2021-01-01"], "M8[ns]"), pd.Timestamp("2021-01-01")),
        (np.array(["2020-01-01", "2021-01-01"], "M8[D]"), datetime.date(2021, 1, 1)),
    ],
)
def test_class_weight_finds_labels_of_any_type(classes, key):
    plain = RobustELMClassifier(QUICK, hidden=SMALL).fit(X, classes[HIGH])
    weighted = clone(plain).set_params(class_weight={key: 5}).fit(X, classes[HIGH])
    assert_close(weighted.decision_function(X), plain.decision_function(X) + np.log(5), 1e-9)
    with pytest.raises(ValueError, match="are not in class_weight"):
        clone(plain).set_params(class_weight={"other": 5}).fit(X, classes[HIGH])


@pytest.mark.parametrize("estimator", ESTIMATORS[:2], ids=lambda e: type(e).__name__)
def test_importances_are_computed_on_request_and_with_the_given_threads(estimator, monkeypatch):
    fitted, asked = answers(clone(estimator).set_params(n_threads=3), X)[1], []
    monkeypatch.setattr(relm.Model, "_importances", lambda _, threads: asked.append(threads))
    assert type(estimator).__name__ in fitted._repr_html_()
    assert "n_features_in_" in dict(inspect.getmembers(fitted))
    assert not asked
    _ = fitted.feature_importances_
    assert asked == [3]


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_no_label_reaches_its_own_calibration_through_the_encoding(first):
    """With three rows a shop, a row's own label would be a third of what its shop says."""
    random, shops = np.random.default_rng(0), np.arange(1_200) % 300
    labels = random.random(1_200) < np.where(shops % 2, 0.8, 0.2)
    frame = pd.DataFrame({"shop": [f"shop {shop}" for shop in shops]})
    classifier = RobustELMClassifier(RIDGE, hidden=relm.Hidden(5, direct=True))
    classes = {"classes": [False, True]} if first == "partial_fit" else {}
    getattr(classifier, first)(frame[:900], labels[:900], **classes)
    assert classifier.model_.columns[0].role == "target encoding"
    unseen = classifier._recent.scores.argmax(axis=1)
    assert np.mean(unseen == labels[:900]) < classifier.score(frame[900:], labels[900:]) + 0.03


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, notes=None, mode=None):
        self.given_ = {"X": X, "sample_weight": sample_weight, "notes": notes, "mode": mode}
        return self

    def predict(self, X, shift=0):
        return np.full(len(X), shift)


def denoised(inner):
    return DenoisedRegressor(inner, relm.RESELM(), hidden=SMALL)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_inner_regressor_gets_the_kept_rows_of_each_argument(kind):
    table = kind({"p": X[:, 0], "q": X[:, 1], "r": X[:, 2]})
    outer = denoised(Recorder()).fit(table, Y, WEIGHTS, notes=list(range(150)), mode="x" * 150)
    given, kept = outer.estimator_.given_, np.flatnonzero(~outer.outliers_)
    assert type(given["X"]) is type(table)
    assert 0 < len(kept) < 150
    np.testing.assert_array_equal(given["X"]["q"], X[kept, 1])
    np.testing.assert_array_equal(given["sample_weight"], WEIGHTS[kept])
    assert (given["notes"], given["mode"]) == (kept.tolist(), "x" * 150)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize(("request_", "weighted"), [(True, True), (None, True), (False, False)])
def test_the_inner_regressors_requests_are_heeded(request_, weighted):
    inner = Recorder().set_fit_request(sample_weight=request_, notes="remarks")
    outer = denoised(inner.set_predict_request(shift=True)).set_fit_request(sample_weight=True)
    pipeline = make_pipeline(outer).fit(X, Y, sample_weight=WEIGHTS, remarks=np.arange(150))
    given = outer.estimator_.given_
    assert (given["sample_weight"] is not None) == weighted
    np.testing.assert_array_equal(given["notes"], np.flatnonzero(~outer.outliers_))
    assert pipeline.predict(X[:2], shift=4).tolist() == [4, 4]


@pytest.mark.usefixtures("routing")
def test_groups_reach_an_inner_search():
    search = GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=GroupKFold(3))
    assert denoised(search).fit(X, Y, groups=np.arange(150) % 6).estimator_.n_splits_ == 3


def test_without_routing_weights_go_as_far_as_they_can():
    outer = denoised(make_pipeline(StandardScaler(), Recorder())).fit(X, Y, WEIGHTS)
    given = outer.estimator_[-1].given_
    np.testing.assert_array_equal(given["sample_weight"], WEIGHTS[~outer.outliers_])
    bagging = BaggingRegressor(denoised(KNeighborsRegressor()), 2, random_state=0)
    with pytest.warns(relm.InputWarning, match="KNeighborsRegressor takes no weights"):
        assert np.isfinite(bagging.fit(X, Y).predict(X)).all()
