import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import robustelm as relm
from reference.data import corrupt, generate, rmse
from robustelm.sklearn import (
    DenoisedRegressor,
    RandomFeatures,
    RobustELMClassifier,
    RobustELMRegressor,
)
from tests.helpers import GIVEN, assert_close, dirty, method_id

X_TEST, Y_TEST = generate(1_000, seed=9)
COLUMNS = list("abcd")


# The checks' targets are often pure noise, or two populations.
@pytest.mark.filterwarnings("ignore::robustelm.RobustELMWarning")
@parametrize_with_checks(
    [
        RobustELMRegressor(),
        RobustELMRegressor(
            relm.RESELM(C=100.0, sigma=100.0), hidden=relm.Hidden(direct=True), missing="refuse"
        ),
        RobustELMClassifier(),
        RandomFeatures(),
        RandomFeatures(missing="refuse"),
        DenoisedRegressor(Ridge()),
    ],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", [None, *GIVEN], ids=method_id)
def test_the_regressor_is_fit(method):
    X, y = dirty()
    regressor, model = RobustELMRegressor(method).fit(X, y), relm.fit(X, y, method)
    np.testing.assert_array_equal(regressor.predict(X_TEST), model.predict(X_TEST))
    np.testing.assert_array_equal(regressor.outliers_, model.solution.outliers)


def test_a_grid_search_reaches_nested_settings_in_two_processes():
    X, y = generate(300)
    X[::40, 3] = np.nan
    regressor = RobustELMRegressor(relm.RESELM(sigma=1.0), hidden=relm.Hidden())
    grid = {
        "robustelmregressor__method__C": [1e-4, 1e3],
        "robustelmregressor__hidden__widths": [2, 60],
    }
    found = GridSearchCV(make_pipeline(SimpleImputer(), regressor), grid, cv=3, n_jobs=2).fit(X, y)
    assert sorted(found.best_params_.values()) == [60, 1e3]
    assert regressor.method.C == "auto"


@pytest.mark.parametrize(
    "estimator", [RobustELMRegressor(), RobustELMClassifier(), DenoisedRegressor(Ridge())]
)
def test_column_names_are_kept_and_a_failed_fit_changes_nothing(estimator):
    X, y = dirty(100)
    frame, y = (
        pd.DataFrame(X, columns=COLUMNS),
        np.round(y) if hasattr(estimator, "predict_proba") else y,
    )
    before = (estimator := clone(estimator).fit(frame, y)).predict(frame)
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(frame[COLUMNS[::-1]])
    with pytest.raises(ValueError, match="infinity"):
        estimator.fit(np.full((100, 2), np.inf), y)
    assert estimator.feature_names_in_.tolist() == COLUMNS
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict(frame), before)


def test_random_features_are_the_models_and_can_be_a_frame():
    X, y = dirty(50)
    hidden, frame = (
        relm.Hidden(3, direct=True),
        pd.DataFrame(X, columns=COLUMNS, index=range(7, 57)),
    )
    features = RandomFeatures(hidden).set_output(transform="pandas").fit_transform(frame)
    assert features.columns.tolist() == [f"randomfeatures{j}" for j in range(7)]
    assert features.index.equals(frame.index)
    np.testing.assert_array_equal(features, relm.fit(X, y, GIVEN[0], hidden=hidden).transform(X))


def test_denoising_rescues_another_learner():
    X, clean = generate(1_500)
    y, wrong = corrupt(clean, 0.3)
    denoised = DenoisedRegressor(KNeighborsRegressor()).fit(X, y)
    ideal = KNeighborsRegressor().fit(X[~wrong], y[~wrong])
    assert rmse(denoised.predict(X_TEST), Y_TEST) < 1.05 * rmse(ideal.predict(X_TEST), Y_TEST)
    assert np.mean(denoised.outliers_ == wrong) > 0.97


def test_partial_fit_is_the_stream():
    X, y = dirty(600)
    regressor = RobustELMRegressor().partial_fit(X[:250], y[:250]).partial_fit(X[250:], y[250:])
    np.testing.assert_array_equal(regressor.predict(X), relm.Stream().update(X, y).model.predict(X))


@pytest.mark.parametrize("rows", [30, 300])
def test_ridge_continues_exactly_from_fit(rows):
    X, y = dirty(600)
    regressor = RobustELMRegressor(relm.Ridge(C=10.0), hidden=relm.Hidden(50)).fit(
        X[:rows], y[:rows]
    )
    H = regressor.partial_fit(X[rows:], y[rows:]).model_.transform(X)
    assert_close(regressor.predict(X), Ridge(0.1).fit(H, y).predict(H), 1e-8)


@pytest.mark.parametrize("method", [None, relm.RESELM(), relm.SuBER()], ids=method_id)
def test_robust_methods_continue_from_fit(method):
    X, y = dirty(3_000)
    regressor = RobustELMRegressor(method).fit(X[:300], y[:300])
    before = rmse(regressor.predict(X_TEST), Y_TEST)
    assert (
        rmse(regressor.partial_fit(X[300:305], y[300:305]).predict(X_TEST), Y_TEST) < 1.05 * before
    )
    assert rmse(regressor.partial_fit(X[305:], y[305:]).predict(X_TEST), Y_TEST) < before
    assert not hasattr(RobustELMRegressor(relm.ORELM()), "partial_fit")
