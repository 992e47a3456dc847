"""RESELM and SuBER against the NumPy reference."""

from itertools import islice

import numpy as np
import pytest
from scipy import optimize

import robustelm as relm
from reference import elm
from reference.data import corrupt, generate, load, rmse
from tests.helpers import assert_close, dirty

pytestmark = pytest.mark.usefixtures("each_isa")
PAPER_LAYER = relm.Hidden(200, "sigmoid", init="uniform", scaling="minmax")


def paper_problem(name, rows):
    X, y = generate(600, 8) if name == "generated" else load(name)
    chosen = np.random.default_rng(0).permutation(len(y))[:rows]
    y = corrupt(y[chosen], 0.25, "add")[0]
    X, y = X[chosen], (y - y.min()) / np.ptp(y)
    return X, y, relm.fit(X, y, relm.Ridge(C=1), hidden=PAPER_LAYER).transform(X)


@pytest.mark.filterwarnings("ignore::robustelm.ConvergenceWarning")
@pytest.mark.parametrize("name", ["generated", "concrete", "boston"])
@pytest.mark.parametrize("rows", [None, 120], ids=["primal", "dual"])
@pytest.mark.parametrize("C", [0.01, 8.0, 1024.0])
def test_predictions_match_the_reference_step_for_step(name, rows, C):
    X, y, H = paper_problem(name, rows)

    def check(method, expected):
        model = relm.fit(X, y, method, hidden=PAPER_LAYER, intercept=False)
        assert np.abs(model.predict(X) - H @ expected).max() < 1e-8
        assert np.abs(H @ (relm.solve(H, y, method).coef - expected)).max() < 1e-8
        return model.solution

    iterates = list(islice(elm.reselm_iterates(H, y, C, 0.1), 21))
    check(relm.Ridge(C=C), iterates[0])
    for steps in (1, 2, 3, 20):
        method = relm.RESELM(C=C, sigma=0.1, accelerate=False, max_iter=steps, tol=0)
        solution = check(method, iterates[steps])
        assert solution.n_iter == steps
        check(
            relm.SuBER(C=C, keep=0.7, max_iter=steps), elm.suber(H, y, C, 7 * len(y) // 10, steps)
        )
    objective = [elm.reselm_objective(H, y, C, 0.1, coef) for coef in iterates]
    np.testing.assert_allclose(solution.objective, objective, rtol=1e-7)


@pytest.mark.filterwarnings("ignore::robustelm.ConvergenceWarning")
@pytest.mark.parametrize("nodes", [1, 7, 33, 90])
@pytest.mark.parametrize("rows", [251, 17_003, 70_001])  # the last can outgrow the cache
def test_narrow_layers_match_the_reference(rows, nodes):
    X, y = generate(rows)
    H = relm.fit(X, y, relm.Ridge(C=1), hidden=relm.Hidden(nodes)).transform(X)
    y = corrupt(y, 0.25)[0]
    expected = next(islice(elm.reselm_iterates(H, y, 8, 0.5), 5, None))
    solution = relm.solve(H, y, relm.RESELM(C=8, sigma=0.5, accelerate=False, max_iter=5, tol=0))
    assert np.abs(y - solution.residuals - H @ expected).max() < 1e-8


@pytest.mark.parametrize("accelerate", [False, True])
@pytest.mark.parametrize("rows", [None, 120], ids=["primal", "dual"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("sigma", [0.03, 0.3])
def test_reselms_objective_never_rises(accelerate, rows, dtype, sigma):
    _, y, H = paper_problem("generated", rows)
    solution = relm.solve(H.astype(dtype), y, relm.RESELM(C=64, sigma=sigma, accelerate=accelerate))
    assert solution.converged
    assert solution.n_iter >= 3
    assert np.all(np.diff(solution.objective) <= 0)


def test_acceleration_reaches_a_minimum_in_fewer_steps():
    _, y, H = paper_problem("generated", None)
    fast, plain = (
        relm.solve(H, y, relm.RESELM(C=64, sigma=0.05, accelerate=flag)) for flag in (True, False)
    )
    assert fast.n_iter < plain.n_iter / 2
    assert fast.objective[-1] < 1.01 * plain.objective[-1]
    polished = optimize.minimize(
        lambda coef: elm.reselm_objective(H, y, 64, 0.05, coef), fast.coef, options={"maxiter": 3}
    )
    assert polished.fun == pytest.approx(fast.objective[-1], rel=1e-8)
    np.testing.assert_allclose(fast.weights, np.exp(-((fast.residuals / 0.05) ** 2)), atol=1e-14)


@pytest.mark.parametrize("method", [relm.RESELM(C=5, sigma=1e9), relm.SuBER(C=5, keep=1)])
def test_ridge_is_the_limit(method):
    X, y = dirty()
    assert_close(
        relm.fit(X, y, method).predict(X), relm.fit(X, y, relm.Ridge(C=5)).predict(X), 1e-9
    )


@pytest.mark.parametrize("rows", [200, 25])
def test_several_outputs_are_judged_by_their_norm(rows):
    X, y = dirty(rows)
    y = np.column_stack([y, dirty(rows, seed=1)[1]])
    H = relm.fit(X, y, relm.Ridge(C=1), hidden=relm.Hidden(40)).transform(X)
    method = relm.RESELM(C=9, sigma=1.5, accelerate=False, max_iter=8, tol=0)
    assert_close(relm.solve(H, y, method).coef, elm.reselm(H, y, 9, 1.5, 8), 1e-9)
    expected = elm.suber(H, y, 9, 6 * rows // 10, 100)
    assert_close(relm.solve(H, y, relm.SuBER(C=9, keep=0.6)).coef, expected, 1e-9)


def test_reselm_without_a_ridge_stays_in_the_row_space():
    X, y = dirty()
    H = np.column_stack([X, X[:, 0] - X[:, 1]])
    method = relm.RESELM(C=np.inf, sigma=1, accelerate=False, max_iter=5, tol=0)
    expected = np.linalg.pinv(H) @ X @ elm.reselm(X, y, np.inf, 1, 5)
    assert_close(relm.solve(H, y, method).coef, expected, 1e-10)


@pytest.mark.parametrize("method", [relm.RESELM(C=100, sigma=0.5), relm.SuBER(C=100, keep=0.65)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_gross_outliers_are_resisted(method, dtype):
    X, y = dirty(2_000, share=0.3)
    X_test, y_test = generate(500, seed=1)
    assert rmse(relm.fit(X, y, method, dtype=dtype).predict(X_test), y_test) < 0.08
    assert rmse(relm.fit(X, y, relm.Ridge(C=100), dtype=dtype).predict(X_test), y_test) > 0.2


@pytest.mark.parametrize(
    ("keep", "count"), [(0.29, 29), (0.295, 29), (0.57, 57), (0.001, 1), (1, 100)]
)
def test_the_kept_count_is_rounded_down(keep, count):
    X, y = dirty(100)
    assert relm.solve(X, y, relm.SuBER(C=0.1, keep=keep)).weights.sum() == count


def test_ties_go_to_the_lower_index_and_the_cut_row_is_kept_in_part():
    H, y = np.zeros((6, 1)), [9, 1, -1, 0, 1, -1]
    method = relm.SuBER(C=1, keep=0.5)
    assert relm.solve(H, y, method).weights.tolist() == [0, 1, 1, 1, 0, 0]
    weighted = relm.solve(H, y, method, sample_weight=[1, 2, 4, 1, 1, 1])
    assert weighted.weights.tolist() == [0, 1, 0.5, 1, 0, 0]
    shares = relm.solve(H, y, method, sample_weight=np.full(6, 1 / 6))
    assert shares.weights.tolist() == [0, 1, 1, 1, 0, 0]


@pytest.mark.parametrize("where", ["target", "features"])
def test_dropping_a_huge_row_leaves_no_trace(where):
    X, y = dirty(400)
    if where == "target":
        y[7] = 1e15
    else:
        X[7:9], y[7:9] = 1e7, (1e4, -1e4)
    solution = relm.solve(X, y, relm.SuBER(C=10, keep=0.7))
    assert solution.weights[7] == 0
    assert_close(solution.coef, elm.ridge(X, y, 10, solution.weights), 1e-11)


def test_interpolation_is_reported():
    X, y = dirty(60)
    with pytest.warns(relm.InterpolationWarning, match="lower C"):
        relm.fit(X, y, relm.SuBER(C=np.inf, keep=0.8))


@pytest.mark.parametrize(
    "method",
    [
        relm.RESELM(C=10, sigma=0.5, max_iter=1),
        relm.SuBER(C=10, keep=0.7, max_iter=1),
        relm.IRLS(C=10, max_iter=1),
        relm.IRWELM(C=10, max_iter=1),
        relm.ORELM(C=10, max_iter=1),
    ],
)
def test_max_iter_gives_a_usable_model_and_one_warning(method):
    X, y = dirty()
    with pytest.warns(relm.ConvergenceWarning, match="max_iter=1") as caught:
        model = relm.fit(X, y, method)
    assert [warning.filename for warning in caught] == [__file__]
    assert (model.solution.n_iter, model.solution.converged) == (1, False)
    assert np.isfinite(model.predict(X)).all()
