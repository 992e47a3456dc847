import numpy as np
import pytest

import robustelm as relm
from tests.helpers import AUTOMATIC, GIVEN, assert_close, dirty, method_id
from tests.input.tables import sales

FRAME, Y, _ = sales()


@pytest.mark.parametrize("outputs", [(), (1,), (2,)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-5)])
def test_cells_and_the_link_are_one_more_feature_for_each_output(outputs, dtype, tolerance):
    y = np.exp(np.multiply.outer(Y, np.arange(1, 1 + outputs[0])) / 4 if outputs else Y / 4)
    model = relm.fit(FRAME, y, hidden=relm.Hidden(20, direct=False, cells=10), dtype=dtype)
    features, count = model.transform(FRAME), np.prod(outputs, dtype=int)
    assert (features.shape, features.dtype) == ((600, 20 + count), dtype)
    np.testing.assert_array_equal(model.coef[20:].reshape(count, count), np.eye(count))
    assert model.coef is model.solution.coef
    assert_close(features @ model.coef + model.intercept, model.predict(FRAME), tolerance)
    assert model.transform(FRAME[:0]).shape == (0, 20 + count)


@pytest.mark.parametrize("method", [*AUTOMATIC[:2], GIVEN[0]], ids=method_id)
def test_the_trace_has_the_seconds_of_named_steps(method):
    trace = relm.fit(*dirty(), method).solution.trace
    assert len(trace) > 1
    assert all(isinstance(step, str) and seconds >= 0 for step, seconds in trace.items())


def test_a_dict_gets_the_answers_of_its_row():
    model, row = relm.fit(FRAME, Y), FRAME.iloc[5].to_dict()
    for ask in (model.predict, model.predict_interval, model.transform):
        assert_close(np.array(ask(row)), np.array(ask(FRAME[5:6])), 1e-12)
    assert [column.name for column in model.columns] == list(FRAME)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_features_times_coefficients_keep_their_digits_under_a_link(unit):
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (500, 2)).astype(np.float32)
    model = relm.fit(X, unit * np.exp(2 * X.sum(axis=1) + 0.2 * random.normal(size=500)))
    assert model._features.head.links[0, 0] > 1
    features, (power, scale, *limits) = model.transform(X), model._features.head.links[0]
    # The last feature is what the link and the cells add, so check the others without it.
    score = (features[:, :-1] @ model.coef[:-1] + model.intercept) / model._features.coef_units[0]
    smooth = np.clip(scale * ((score + np.hypot(score, 0.15)) / 2) ** power, *limits)
    assert np.median(np.abs(np.log(smooth / unit) - 2 * X.sum(axis=1))) < 0.1
    summed = features @ model.coef + model.intercept
    np.testing.assert_allclose(summed / unit, model.predict(X) / unit, 1e-4, 1e-4)


def test_a_dict_is_judged_with_its_keys_in_any_order():
    frame, y, _ = sales(100)
    model, row = relm.fit(frame, y, relm.Ridge(C=1)), frame.iloc[0].to_dict()
    expected = model.outlier_probability(frame[:1], y[:1])
    assert model.outlier_probability(dict(reversed(row.items())), y[0]) == pytest.approx(expected)
