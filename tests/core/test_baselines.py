"""IRLS, WELM, IRWELM and ORELM against independent answers."""

import numpy as np
import pytest
from scipy import optimize
from sklearn import linear_model
from statsmodels.robust import norms
from statsmodels.robust.robust_linear_model import RLM

import robustelm as relm
from reference import elm
from tests.helpers import assert_close, dirty

pytestmark = pytest.mark.usefixtures("each_isa")


def problem(rows=150, nodes=12):
    X, y = dirty(rows, share=0.15)
    hidden = relm.Hidden(nodes, "tanh", scale=1.5)
    return relm.fit(X, y, relm.Ridge(C=1), hidden=hidden).transform(X), y


def l1_ridge_minimum(H, y, ridge):
    """Minimise |y - H b|_1 + ridge |b|^2 through its dual, a box-constrained quadratic."""

    def negative_dual(a):
        pulled = H.T @ a
        return pulled @ pulled / (4 * ridge) - a @ y, H @ pulled / (2 * ridge) - y

    options = {"ftol": 1e-13, "maxiter": 2_000}
    result = optimize.minimize(
        negative_dual, 0 * y, method="SLSQP", jac=True, bounds=[(-1, 1)] * len(y), options=options
    )
    coef = H.T @ result.x / (2 * ridge)
    assert np.abs(y - H @ coef).sum() + ridge * coef @ coef == pytest.approx(-result.fun, rel=1e-4)
    return coef, -result.fun


@pytest.mark.parametrize(
    ("loss", "norm"), [("huber", norms.HuberT()), ("bisquare", norms.TukeyBiweight())]
)
def test_irls_matches_statsmodels(loss, norm):
    H, y = problem()
    theirs = RLM(y, H, M=norm).fit(tol=1e-12, maxiter=1_000, conv="coefs")
    ours = relm.solve(H, y, relm.IRLS(C=np.inf, loss=loss, tol=1e-12))
    # statsmodels has more digits of 0.6745.
    assert_close(ours.coef, theirs.params, 1e-5)
    assert_close(ours.weights, theirs.weights, 1e-4)


@pytest.mark.parametrize("rows", [150, 30], ids=["primal", "dual"])
def test_steps_match_the_reference(rows):
    H, y = problem(rows, 40)
    fixed = {"C": 3.0, "max_iter": 4, "tol": 0}
    for loss in elm.IRLS_WEIGHTS:
        assert_close(
            relm.solve(H, y, relm.IRLS(loss=loss, **fixed)).coef, elm.irls(H, y, 3, loss, 4), 1e-8
        )
    assert_close(relm.solve(H, y, relm.WELM(C=3)).coef, elm.irwelm(H, y, 3, 1), 1e-10)
    assert_close(relm.solve(H, y, relm.IRWELM(**fixed)).coef, elm.irwelm(H, y, 3, 4), 1e-10)
    assert_close(relm.solve(H, y, relm.ORELM(**fixed)).coef, elm.orelm(H, y, 3, 4), 1e-10)


@pytest.mark.parametrize("method", [relm.IRLS(C=np.inf, loss="l1"), relm.ORELM(C=np.inf)])
def test_least_absolute_deviations_match_a_linear_programme(method):
    H, y = problem()
    theirs = linear_model.QuantileRegressor(alpha=0, fit_intercept=False).fit(H, y)
    ours = np.abs(relm.solve(H, y, method).residuals).sum()
    assert ours == pytest.approx(np.abs(y - theirs.predict(H)).sum(), rel=1e-5)


@pytest.mark.parametrize("rows", [150, 30], ids=["primal", "dual"])
@pytest.mark.parametrize("unit", [1, 50])
def test_orelm_reaches_the_minimum_of_its_objective(rows, unit):
    H, y = problem(rows, 40)
    coef, least = l1_ridge_minimum(H, unit * y, 1 / 2)
    solution = relm.solve(H, unit * y, relm.ORELM(C=2))
    assert solution.objective[-1] == pytest.approx(least, rel=1e-4)
    assert_close(solution.coef, coef, 5e-3)


def test_irls_l1_loss_minimises_its_objective_at_its_own_scale():
    H, y = problem()
    solution = relm.solve(H, y, relm.IRLS(C=2, loss="l1", tol=1e-9))
    scale = np.median(np.abs(solution.residuals)) / 0.6745
    coef, least = l1_ridge_minimum(H, y, 1 / (4 * scale))
    assert_close(solution.coef, coef, 1e-3)
    assert solution.objective[-1] == pytest.approx(2 * scale * least, rel=1e-5)


@pytest.mark.parametrize("unit", [1, 20])
def test_the_l1_penalty_is_a_lasso_at_the_final_weights(unit):
    H, y = problem()
    solution = relm.solve(H, unit * y, relm.IRLS(C=0.5, penalty="l1", tol=1e-10))
    weights = solution.weights
    lasso = linear_model.Lasso(2 / weights.sum(), fit_intercept=False, tol=1e-12, max_iter=10**6)
    lasso.fit(H, unit * y, sample_weight=weights)
    assert unit > 1 or np.any(lasso.coef_ == 0)
    assert_close(solution.coef, lasso.coef_, 1e-4)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "method",
    [
        *(relm.IRLS(C=30, loss=loss) for loss in elm.IRLS_WEIGHTS),
        relm.IRWELM(C=30),
        relm.ORELM(C=30),
    ],
)
def test_defaults_converge_and_beat_least_squares(method, dtype):
    X, y = dirty(600, share=0.15)
    clean = dirty(600, share=0)[1]
    model = relm.fit(X, y, method, hidden=relm.Hidden(60), dtype=dtype)
    plain = relm.fit(X, y, relm.Ridge(C=30), hidden=relm.Hidden(60))
    assert model.solution.converged
    assert np.std(model.predict(X) - clean) < np.std(plain.predict(X) - clean) / 2
