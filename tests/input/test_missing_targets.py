"""A missing target, label or weight is refused, whatever holds it."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import robustelm as relm
from reference.data import generate
from robustelm.sklearn import RobustELMClassifier, RobustELMRegressor

X = generate(60)[0]
NUMBERS = (1 + (X[:, 0] > 0) + (X[:, 1] > 0)).tolist()
WORDS = [["", "low", "middle", "high"][number] for number in NUMBERS]
RIDGE, QUICK, GAP = relm.Ridge(C=1), relm.Auto(effort=0.05), 41


def in_chunks(values, encode):
    return pa.chunked_array([encode(pa.array(part)) for part in (values[:25], values[25:])])


def masked(values):
    known = [values[0] if value is None else value for value in values]
    return np.ma.array(known, mask=[value is None for value in values])


def arrow_backed(column):
    return pd.Series(pd.arrays.ArrowExtensionArray(column))


ANY_VALUES = {
    "list": list,
    "masked": masked,
    "masked rows": lambda values: list(masked(values)[:, None]),
    "arrow": pa.array,
    "dictionary": lambda values: pa.array(values).dictionary_encode(),
    "dictionary chunks": lambda values: in_chunks(values, pc.dictionary_encode),
    "null in the dictionary": lambda values: in_chunks(
        values, lambda part: part.dictionary_encode("encode")
    ),
    "runs": lambda values: in_chunks(values, pc.run_end_encode),
    "table": lambda values: pa.table({"y": in_chunks(values, pc.dictionary_encode)}),
    "batch": lambda values: pa.record_batch({"y": pa.array(values).dictionary_encode()}),
    "arrow-backed": lambda values: arrow_backed(in_chunks(values, pc.dictionary_encode)),
    "arrow-backed frame": lambda values: arrow_backed(
        in_chunks(values, pc.dictionary_encode)
    ).to_frame("y"),
    "nullable": lambda values: pd.Series(pd.array(values)),
    "pandas array": pd.array,
    "categorical": pd.Categorical,
    "sparse": lambda values: pd.Series(values, dtype=pd.SparseDtype(object)),
    "polars": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"y": values}),
}
OF_NUMBERS = {
    "128 bits": lambda values: pl.Series(values, dtype=pl.Int128),
    "polars decimals": lambda values: pl.Series(values).cast(pl.Decimal(5, 1)),
    "arrow decimals": lambda values: pa.array([v and decimal.Decimal(v) for v in values]),
}
OF_WORDS = {
    "enum": lambda values: pl.Series(values, dtype=pl.Enum(["middle", "low", "high"])),
    "polars categories": lambda values: pl.DataFrame({"y": values}).cast(pl.Categorical),
    "views": lambda values: pa.chunked_array([pa.array(values, pa.string_view())]),
}
TABLES = ("masked rows", "table", "batch", "arrow-backed frame", "polars frame")


def with_gap(values):
    return [None if row == GAP else value for row, value in enumerate(values)]


@pytest.mark.parametrize("name", ANY_VALUES | OF_WORDS)
@pytest.mark.filterwarnings("ignore:A column-vector")
def test_labels(name):
    form = (ANY_VALUES | OF_WORDS)[name]
    for call in (relm.classify, relm.review, RobustELMClassifier().fit):
        with pytest.raises(ValueError, match=f"at row {GAP}"):
            call(X, form(with_gap(WORDS)))
    whole, plain = (relm.classify(X, y, QUICK).predict_proba(X) for y in (form(WORDS), WORDS))
    np.testing.assert_array_equal(whole, plain)


@pytest.mark.parametrize(
    "name", [name for name in ANY_VALUES | OF_NUMBERS if name not in ("table", "batch")]
)
def test_targets_and_weights(name):
    form = (ANY_VALUES | OF_NUMBERS)[name]
    for call in (relm.fit, relm.Stream().update, RobustELMRegressor().fit):
        with pytest.raises(ValueError, match=f"at row {GAP}"):
            call(X, form(with_gap(NUMBERS)))
        if name not in TABLES:
            with pytest.raises(ValueError, match=f"sample_weight .* at row {GAP}"):
                call(X, NUMBERS, sample_weight=form(with_gap(NUMBERS)))
    whole, plain = (relm.fit(X, y, RIDGE).predict(X).ravel() for y in (form(NUMBERS), NUMBERS))
    np.testing.assert_array_equal(whole, plain)


@pytest.mark.parametrize(
    "library", [pl.from_numpy, lambda X: pa.table(dict(zip("abcd", X.T, strict=True)))]
)
@pytest.mark.parametrize(
    "labels",
    [np.array(NUMBERS, "M8[s]"), np.array(NUMBERS, "m8[h]"), pd.Series(pd.cut(NUMBERS, 3))],
    ids=["seconds", "hours", "bins"],
)
def test_labels_of_any_type_are_reviewed_in_any_library(library, labels):
    classifier = relm.classify(X, labels, QUICK)
    table = pa.table(classifier.review(library(X), labels)).select(["row", "observed"]).to_pandas()
    assert (
        pd.factorize(table.sort_values("row").observed)[0].tolist()
        == pd.factorize(np.array(NUMBERS))[0].tolist()
    )


def test_review_says_that_zeros_and_ones_are_amounts():
    X = np.random.default_rng(0).normal(size=(200, 2))
    passed = X[:, 0] > 0
    with pytest.warns(relm.InputWarning, match="treated as amounts.*Boolean"):
        assert "low" in relm.review(X, passed.astype(int), relm.Ridge(C=1)).dtype.names
    assert "low" not in relm.review(X, passed).dtype.names
