"""What must hold for every method with given settings, whatever the data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import robustelm as relm
from tests.helpers import GIVEN, assert_close, dirty, method_id

pytestmark = [
    pytest.mark.usefixtures("each_isa"),
    pytest.mark.parametrize("method", GIVEN, ids=method_id),
]
SHAPES = {"rows": st.integers(12, 120), "nodes": st.integers(2, 45), "seed": st.integers(0, 999)}


@given(**SHAPES)
def test_row_order_does_not_matter(method, rows, nodes, seed):
    X, y = dirty(rows, seed=seed)
    order = np.random.default_rng(seed).permutation(rows)
    model = relm.fit(X, y, method, hidden=relm.Hidden(nodes))
    shuffled = relm.fit(X[order], y[order], method, hidden=relm.Hidden(nodes))
    assert_close(shuffled.predict(X), model.predict(X), 1e-7)
    assert_close(shuffled.solution.weights, model.solution.weights[order], 1e-6)


@given(scaling=st.sampled_from(["standard", "minmax", "robust"]), **SHAPES)
def test_weights_are_repetition(method, scaling, rows, nodes, seed):
    X, y = dirty(rows, seed=seed)
    counts = np.random.default_rng(seed).permutation(np.arange(rows) % 4)
    y[counts == 0], X[counts == 0] = 1e12, 50
    hidden = relm.Hidden(nodes, scaling=scaling)
    weighted = relm.fit(X, y, method, hidden=hidden, sample_weight=counts)
    repeated = relm.fit(X.repeat(counts, 0), y.repeat(counts), method, hidden=hidden)
    assert_close(weighted.predict(X), repeated.predict(X), 1e-7)
    assert_close(weighted.solution.residuals, y - weighted.predict(X), 1e-14)
    assert not weighted.solution.weights[counts == 0].any()


@given(shift=st.floats(-1e6, 1e6), stretch=st.floats(1e-6, 1e6), **SHAPES)
def test_the_origin_of_y_and_the_units_of_x_do_not_matter(
    method, shift, stretch, rows, nodes, seed
):
    X, y = dirty(rows, seed=seed)
    model = relm.fit(X, y, method, hidden=relm.Hidden(nodes))
    moved = relm.fit((X + 3) * stretch, y + shift, method, hidden=relm.Hidden(nodes))
    assert_close(moved.predict((X + 3) * stretch) - shift, model.predict(X), 1e-6)


@given(exponent=st.integers(-8, 8), **SHAPES)
def test_the_units_of_y_carry_through(method, exponent, rows, nodes, seed):
    X, y = dirty(rows, seed=seed)
    unit, settings = 10.0**exponent, method.get_params()
    if "sigma" in settings:
        settings["sigma"] *= unit
    if isinstance(method, relm.ORELM):
        settings["C"] *= unit
    if "penalty" in settings:  # the l1 penalty is rounded off at a fixed size
        settings["penalty"] = "l2"
        method = type(method)(**settings)
    model = relm.fit(X, y, method, hidden=relm.Hidden(nodes))
    scaled = relm.fit(X, y * unit, type(method)(**settings), hidden=relm.Hidden(nodes))
    assert_close(scaled.predict(X) / unit, model.predict(X), 1e-7)
