"""The short way for small arrays gives the model that the usual way does."""

import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import robustelm as relm
from tests.helpers import GIVEN, dirty, method_id

LAYER = relm.Hidden(20)
RIDGE = relm.Ridge(C=10.0)
FORMS = {
    "plain": lambda X, y: (X, y),
    "float32": lambda X, y: (X.astype(np.float32), y.astype(np.float32)),
    "strided": lambda X, y: (np.asfortranarray(X)[::-2], y[::-2]),
    "two outputs": lambda X, y: (X, np.array([y, -y]).T),
    "a column": lambda X, y: (X[:, :1], y[:, None]),
}


def by_both_ways(X, y, method):
    short = relm.fit(X, y, method, hidden=LAYER)
    usual = relm.fit(X, y, method, hidden=LAYER, max_memory=np.inf)
    assert "_source" in vars(short)
    assert "_source" not in vars(usual)
    return short, usual


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("method", GIVEN, ids=method_id)
def test_both_ways_give_the_same_bits(method, form):
    X, y = form(*dirty(80))
    short, usual = by_both_ways(X, y, method)
    predicted, expected = short.predict(X), usual.predict(X)
    assert predicted.dtype == expected.dtype
    np.testing.assert_array_equal(predicted, expected)
    assert pickle.dumps(short) == pickle.dumps(usual)


def test_later_changes_to_the_arguments_have_no_effect():
    X, y = dirty(80)
    method = relm.Ridge(C=10.0)
    short, usual = by_both_ways(X, y, method)
    X[:], y[:], method.C = 0, 0, 1.0
    assert pickle.dumps(short) == pickle.dumps(usual)


def test_threads_that_race_get_one_solution():
    model = relm.fit(*dirty(80), RIDGE, hidden=LAYER)
    with ThreadPoolExecutor(4) as pool:
        solutions = list(pool.map(lambda _: model.solution, range(8)))
    assert all(solution is model.solution for solution in solutions)


def test_replace_takes_the_fields_that_the_first_release_had():
    X, y = dirty(80)
    model = relm.fit(X, y, RIDGE, hidden=LAYER)
    raised = dataclasses.replace(model, intercept=model.intercept + 1)
    np.testing.assert_allclose(raised.predict(X), model.predict(X) + 1)
    network = dataclasses.replace(model.network, offset=model.network.offset + 2)
    moved = dataclasses.replace(model, network=network, feature_names=tuple("abcd"))
    np.testing.assert_allclose(moved.predict(X + 2), model.predict(X))
    assert pickle.loads(pickle.dumps(moved)).feature_names == tuple("abcd")
    assert dataclasses.replace(moved, feature_names=None).feature_names is None
    with pytest.raises(TypeError, match="no field 'layers'"):
        dataclasses.replace(model, layers=2)
