"""Every kind of container, and every kind of bad data, through every way in."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

import robustelm as relm
import robustelm.dask
from robustelm.sklearn import (
    DenoisedRegressor,
    RandomFeatures,
    RobustELMClassifier,
    RobustELMRegressor,
)
from tests.helpers import dirty

X = np.round(4 * dirty(60, 3)[0]) + 0.0
Y = np.round(4 * dirty(60, 3)[1])
METHOD, SMALL = relm.SuBER(C=1, keep=0.8), {"hidden": relm.Hidden(8)}
MODEL = relm.fit(X, Y, METHOD, **SMALL)


def on_dask(*tables):
    return [None if table is None else da.from_array(table, chunks=-1) for table in tables]


# Each takes X, y and weights, and returns an array.
FITS = {
    "fit": lambda X, y, w: relm.fit(X, y, METHOD, sample_weight=w, **SMALL).coef,
    "fit Auto": lambda X, y, w: relm.fit(X, y, sample_weight=w, **SMALL).coef,
    "fit by passes": lambda X, y, w: (
        relm.fit(X, y, METHOD, sample_weight=w, max_memory=1, **SMALL).coef
    ),
    "solve": lambda X, y, w: relm.solve(X, y, METHOD, sample_weight=w).coef,
    "search": lambda X, y, w: (
        relm.search(X, y, METHOD, {"C": [1, 2]}, cv=2, sample_weight=w, **SMALL).scores
    ),
    "denoise": lambda X, y, w: relm.denoise(X, y, METHOD, sample_weight=w, **SMALL),
    "Stream": lambda X, y, w: relm.Stream(METHOD, warmup=20, **SMALL).update(X, y, w).model.coef,
    "fit_chunks": lambda X, y, w: relm.fit_chunks(lambda: [(X, y, w)], METHOD, **SMALL).coef,
    "regressor": lambda X, y, w: RobustELMRegressor(METHOD, **SMALL).fit(X, y, w).model_.coef,
    "partial_fit": lambda X, y, w: (
        RobustELMRegressor(METHOD, **SMALL).partial_fit(X, y, w).model_.coef
    ),
    "classifier": lambda X, y, w: RobustELMClassifier(METHOD, **SMALL).fit(X, y, w).model_.coef,
    "denoised": lambda X, y, w: (
        DenoisedRegressor(DecisionTreeRegressor(), METHOD, **SMALL).fit(X, y, w).outliers_
    ),
}
READS = {
    "predict": MODEL.predict,
    "transform": MODEL.transform,
    "predict_interval": lambda X: np.array(MODEL.predict_interval(X)),
    "outlier_probability": lambda X: MODEL.outlier_probability(X, Y),
    "RandomFeatures": lambda X: RandomFeatures(**SMALL).fit_transform(X),
}
ALL = {**FITS, **{name: lambda X, y, w, read=read: read(X) for name, read in READS.items()}}


def packed_field(array, _):
    record = np.zeros(len(array), [("flag", "u1"), ("value", "f8", array.shape[1:])])
    record["value"] = array
    return record["value"]


def read_only_memmap(array, folder):
    np.save(folder / f"{array.ndim}.npy", array)
    return np.load(folder / f"{array.ndim}.npy", mmap_mode="r")


def two_dimensional(convert):
    return lambda array, _: convert(array) if array.ndim == 2 else array


CONTAINERS = {
    "list": lambda array, _: array.tolist(),
    "integers": lambda array, _: array.astype(np.int16),
    "fortran": lambda array, _: np.asfortranarray(array),
    "reversed": lambda array, _: array[::-1].copy()[::-1],
    "strided": lambda array, _: array.repeat(2, axis=-1)[..., ::2],
    "packed record": packed_field,
    "big-endian": lambda array, _: array.astype(">f8"),
    "memmap": read_only_memmap,
    "unmasked": lambda array, _: np.ma.masked_array(array),
    "pandas": lambda array, _: (pd.DataFrame if array.ndim == 2 else pd.Series)(array),
    "nullable": two_dimensional(lambda array: pd.DataFrame(array).astype("Int64")),
    "objects": two_dimensional(lambda array: array.astype(object)),
    "csr": two_dimensional(sparse.csr_matrix),
    "csc": two_dimensional(sparse.csc_array),
    "coo of integers": two_dimensional(lambda array: sparse.coo_array(array.astype(int))),
}


@pytest.mark.parametrize("entry", ALL)
@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_is_as_a_contiguous_copy(entry, container, tmp_path):
    inputs, targets = (CONTAINERS[container](array.copy(), tmp_path) for array in (X, Y))
    np.testing.assert_array_equal(ALL[entry](inputs, targets, None), ALL[entry](X, Y, None))
    np.testing.assert_array_equal(inputs.toarray() if sparse.issparse(inputs) else inputs, X)
    np.testing.assert_array_equal(targets, Y)


@pytest.mark.parametrize("entry", ALL)
def test_booleans(entry):
    flags = X > 0
    np.testing.assert_array_equal(ALL[entry](flags, Y, None), ALL[entry](1.0 * flags, Y, None))


def changed(array, index, value, dtype=float):
    array = array.astype(dtype)
    array[index] = value
    return array


GAPS = {
    "nan": changed(X, (7, 2), np.nan),
    "sparse nan": sparse.csr_array(changed(X, (7, 2), np.nan)),
    "pandas NA": pd.DataFrame(changed(X, (7, 2), np.nan)).astype("Int64"),
    "masked": np.ma.masked_equal(changed(X, (7, 2), 99), 99),
}


@pytest.mark.parametrize("entry", ["solve", *READS][:-1])
@pytest.mark.parametrize("gap", GAPS)
def test_gaps_are_refused_where_none_were_fitted(entry, gap):
    with pytest.raises(ValueError, match=r"(NaN|masked entry) at row 7, column 2"):
        ALL[entry](GAPS[gap], Y, None)


BAD_INPUTS = {
    "infinity": (changed(X, (59, 0), -np.inf), "infinity at row 59, column 0"),
    "text": (X.astype(str), "text|strings"),
    "a word": (changed(X, (2, 1), "high", object), "'high'"),
    "complex": (X * 1j, "(?i)complex"),
    "one axis": (X[:, 0], "2-?D"),
    "no columns": (X[:, :0], "no columns|0 columns|0 feature"),
}


@pytest.mark.parametrize("entry", ALL)
@pytest.mark.parametrize("fault", BAD_INPUTS)
def test_bad_inputs_are_refused(entry, fault):
    inputs, message = BAD_INPUTS[fault]
    with pytest.raises((ValueError, TypeError), match=message):
        ALL[entry](inputs, Y, None)


BAD_ROWS = {
    "nan in y": ((X, changed(Y, 5, np.nan), None), "y contains NaN at row 5"),
    "short y": ((X, Y[:-1], None), "y has 59 rows, but [XH] has 60"),
    "short weights": ((X, Y, np.ones(3)), "sample_weight has 3 rows"),
    "negative weight": ((X, Y, changed(Y**2, 4, -1)), "not be negative, but is -1.0 at row 4"),
    "nan weight": ((X, Y, changed(Y**2, 4, np.nan)), "sample_weight contains NaN at row 4"),
    "zero weights": ((X, Y, np.zeros(60)), "zero for every row|no rows"),
    "no rows": ((X[:0], Y[:0], None), "no rows|0 sample"),
}


def fit_on_dask(X, y, weights):
    X, y, weights = on_dask(X, y, weights)
    return robustelm.dask.fit(X, y, METHOD, sample_weight=weights, **SMALL)


@pytest.mark.parametrize("entry", [*FITS, "dask"])
@pytest.mark.parametrize("fault", BAD_ROWS)
def test_bad_targets_and_weights_are_refused(entry, fault):
    arguments, message = BAD_ROWS[fault]
    with pytest.raises(ValueError, match=message):
        FITS.get(entry, fit_on_dask)(*arguments)
