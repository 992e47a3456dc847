import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model

import robustelm as relm
from reference.data import generate, rmse
from tests.fitting.helpers import in_chunks
from tests.helpers import assert_close, dirty, method_id

X_TEST, Y_TEST = generate(2_000, seed=9)
LAYER = relm.Hidden(50)
METHODS = [
    relm.Auto(),
    relm.RESELM(),
    relm.SuBER(),
    relm.IRLS(),
    relm.RESELM(C=0.05, sigma=0.5),
    relm.SuBER(C=10, keep=0.75),
    relm.IRLS(C=10, loss="l1", penalty="l1", tol=1e-3),
]


@pytest.mark.parametrize("method", METHODS, ids=method_id)
def test_sorted_rows_are_fitted_as_well_as_in_memory(method):
    X, y = dirty(40_000)
    order = np.argsort(X[:, 0])
    X, y = X[order], y[order]
    errors = np.zeros(2)
    for seed in range(3):  # Auto's error varies by 2 % from one seed to another
        given = {"hidden": LAYER, "random_state": seed}
        model = relm.fit_chunks(in_chunks(3_000, X, y), method, max_memory=1e6, **given)
        whole = relm.fit(X, y, method, **given)
        errors += [rmse(each.predict(X_TEST), Y_TEST) for each in (model, whole)]
        assert model.solution.converged
        assert model.solution.n_iter <= 6
    assert errors[0] < 1.05 * errors[1]
    assert model.solution.residuals is None
    assert model.solution.scale == pytest.approx(whole.solution.scale, rel=0.1)


@pytest.mark.usefixtures("each_isa")
@pytest.mark.parametrize("size", [97, 9_000])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
def test_ridge_is_exact(size, dtype, tolerance):
    X, y = dirty(9_000)
    y, weights = np.column_stack([y, X[:, 1] + 9]), np.arange(9_000) % 3
    chunks = in_chunks(size, X, y, weights)
    model = relm.fit_chunks(chunks, relm.Ridge(C=5), hidden=LAYER, max_memory=1, dtype=dtype)
    H = model.transform(X).astype(float)
    batch = linear_model.Ridge(0.2).fit(H, y, weights)
    assert_close(model.predict(X), batch.predict(H), tolerance)
    loss = weights @ np.sum((y - batch.predict(H)) ** 2, axis=1)
    assert model.solution.objective[-1] == pytest.approx((np.sum(batch.coef_**2) + 5 * loss) / 2)


def test_the_cut_into_chunks_does_not_matter():
    X, y = dirty(9_000)
    small, large = (
        relm.fit_chunks(in_chunks(size, X, y), METHODS[4], hidden=LAYER, max_memory=1)
        for size in (7, 5_000)
    )
    assert_close(small.coef, large.coef, 1e-9)


def test_fit_turns_to_passes_beyond_max_memory():
    X, y = dirty(9_000)
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = relm.fit(frame, y, relm.RESELM(), max_memory=5e6)
    assert model.feature_names == tuple("abcd")
    assert rmse(model.predict(X_TEST), Y_TEST) < 0.06
    with pytest.raises(MemoryError, match="ORELM needs all 9,000 rows in memory, about 1"):
        relm.fit(X, y, relm.ORELM(C=1), max_memory=5e6)


def test_a_large_memmap_is_fitted_by_passes(tmp_path, capsys):
    X, y = generate(170_000)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r+")
    model = relm.fit(mapped, y, relm.Ridge(C=10), progress=True)
    assert "pass 1: 100%" in capsys.readouterr().err
    assert rmse(model.predict(X_TEST), Y_TEST) < 0.06
    mapped[150_000, 2] = np.nan
    with pytest.raises(ValueError, match=r"^X contains NaN at row 150000, column 2"):
        relm.fit(mapped, y, relm.Ridge(C=10), missing="refuse")


def test_max_iter_counts_passes(capsys):
    X, y = dirty(9_000)
    method = relm.RESELM(C=1, sigma=0.5, max_iter=3, tol=0)
    model = relm.fit_chunks(in_chunks(1_000, X, y), method, max_memory=1, progress=True)
    assert (model.solution.n_iter, model.solution.converged) == (3, False)
    assert np.all(np.diff(model.solution.objective) < 0)
    assert "pass 3: 100%" in capsys.readouterr().err


def test_refusals():
    X, y = dirty(100)
    method, spent = relm.Ridge(C=1), in_chunks(10, X, y)()
    for chunks, message in [
        ([(X, y)], "chunks must be a function"),
        (lambda: [], "no rows"),
        (lambda: spent, "100 rows at first and then 0"),
        (lambda: [X], r"in chunk 0, expected \(X, y\)"),
        (lambda: [(X, y), (X[:, :2], y)], "in chunk 1, X has 2 columns"),
        (
            lambda: [(X, y), (X, np.where(y == y[3], np.nan, y))],
            "in chunk 1, y contains NaN at row 103",
        ),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            relm.fit_chunks(chunks, method)
