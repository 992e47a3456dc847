"""The estimators on raw tables, and their tags and pickles."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import robustelm as relm
from reference.data import corrupt, generate
from robustelm.sklearn import DenoisedRegressor, RandomFeatures, RobustELMRegressor
from tests.input.tables import LIBRARIES, sales

FRAME, Y, _ = sales()
NEW, _, TRUTH = sales(200, seed=1)
RIDGE, SMALL = relm.Ridge(C=100.0), relm.Hidden(20, direct=True)
libraries = pytest.mark.parametrize("library", LIBRARIES.values(), ids=LIBRARIES)


@libraries
def test_the_regressor_is_fit_on_a_raw_table(library):
    regressor = RobustELMRegressor(RIDGE, hidden=SMALL).fit(library(FRAME), Y)
    expected = relm.fit(library(FRAME), Y, RIDGE, hidden=SMALL).predict(NEW)
    np.testing.assert_array_equal(regressor.predict(library(NEW)), expected)
    np.testing.assert_allclose(regressor.predict(NEW.iloc[0].to_dict()), expected[:1])
    assert regressor.n_features_in_ == len(FRAME.columns)
    assert regressor.model_.feature_names == tuple(FRAME)


def test_cross_validation_takes_a_raw_table():
    assert cross_val_score(RobustELMRegressor(), FRAME, Y, cv=2).min() > 0.85


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_partial_fit_goes_on_with_a_raw_table(first):
    regressor = getattr(RobustELMRegressor(RIDGE, hidden=SMALL), first)(FRAME[:400], Y[:400])
    before = regressor.predict(NEW)
    regressor.partial_fit(FRAME[400:], Y[400:] + 3)
    assert np.mean(regressor.predict(NEW) - before) == pytest.approx(1, abs=0.15)


def test_importances_select_the_columns_that_matter():
    X, y = generate(400, 6)
    selector = SelectFromModel(RobustELMRegressor(), threshold=-np.inf, max_features=3).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2]
    with pytest.raises(NotFittedError):
        _ = RobustELMRegressor().feature_importances_


def test_random_features_are_the_models_and_stay_out_of_fold():
    features = RandomFeatures(SMALL)
    training = features.fit_transform(FRAME, Y)
    model = relm.fit(FRAME, Y, RIDGE, hidden=SMALL)
    np.testing.assert_array_equal(features.transform(NEW), model.transform(NEW))
    np.testing.assert_allclose(
        Y - training @ model.coef - model.intercept, model.solution.residuals, atol=1e-9
    )
    assert len(features.get_feature_names_out()) == training.shape[1]


def test_random_features_encode_many_levels_from_labels_and_say_if_they_have_none():
    shops = FRAME[["shop", "rooms"]]
    labels = np.where(shops.shop.str[-1] < "5", "low", "high")
    pipeline = make_pipeline(RandomFeatures(SMALL), LogisticRegression()).fit(shops, labels)
    assert pipeline.score(shops, labels) > 0.99
    with pytest.warns(relm.InputWarning, match="'shop' has many levels"):
        RandomFeatures().fit(shops)


@libraries
def test_the_denoised_regressor_hands_on_the_raw_table(library):
    y, wrong = corrupt(Y, 0.2)
    denoised = DenoisedRegressor(RobustELMRegressor(RIDGE, hidden=SMALL)).fit(library(FRAME), y)
    assert np.mean(denoised.outliers_ == wrong) > 0.95
    assert denoised.score(library(NEW), TRUTH) > 0.85


@pytest.mark.parametrize(
    "estimator", [RobustELMRegressor(RIDGE), RandomFeatures(), DenoisedRegressor(DummyRegressor())]
)
def test_integer_labels_must_keep_their_order(estimator):
    X, y = generate(50)
    fitted = clone(estimator).fit(pd.DataFrame(X), y)
    with pytest.raises(ValueError, match="wrong order"):
        getattr(fitted, "predict", getattr(fitted, "transform", None))(
            pd.DataFrame(X).iloc[:, ::-1]
        )


def test_a_masked_input_is_missing():
    X, y = generate(50)
    with pytest.raises(ValueError, match="NaN at row 0, column 0"):
        RobustELMRegressor(RIDGE).fit(X, y).predict(np.ma.array(X, mask=True))


@pytest.mark.parametrize(
    ("estimator", "allowed"),
    [
        (RobustELMRegressor(), True),
        (RobustELMRegressor(missing="refuse"), False),
        (DenoisedRegressor(Ridge()), False),
        (DenoisedRegressor(HistGradientBoostingRegressor(max_iter=1)), True),
    ],
)
def test_the_tag_says_whether_gaps_are_taken(estimator, allowed):
    X, y = generate(50)
    X[::5, 3] = np.nan
    assert get_tags(estimator).input_tags.allow_nan == allowed
    if allowed:
        assert np.isfinite(estimator.fit(X, y).predict(X)).all()
    else:
        with pytest.raises(ValueError, match="NaN"):
            estimator.fit(X, y)


def test_a_pickle_of_a_newer_format_is_refused():
    state = RandomFeatures().__getstate__()
    with pytest.raises(ValueError, match="newer robustelm"):
        RandomFeatures().__setstate__({**state, "_format": state["_format"] + 1})


def test_random_features_read_their_targets_as_fit_does():
    features = RandomFeatures(SMALL)
    expected = features.fit_transform(FRAME, Y)
    np.testing.assert_array_equal(features.fit_transform(FRAME, Y.astype(object)), expected)
    with pytest.raises(ValueError, match="another order"):
        features.fit(FRAME, pd.Series(Y)[::-1])
    with pytest.raises(ValueError, match="missing label"):
        features.fit(FRAME, FRAME.colour)
