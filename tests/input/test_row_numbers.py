"""A column that only counts the rows is named, and ordinary sorted inputs are not."""

import numpy as np
import pandas as pd
import pytest

import robustelm as relm
from reference.data import generate
from tests.input.tables import LIBRARIES

X, Y = generate(400, 2)
RNG, COUNT = np.random.default_rng(0), np.arange(400)
COUNTERS = {
    "from zero": COUNT,
    "falling": 90_000.0 - COUNT,
    "with gaps": np.cumsum(RNG.integers(1, 12, 400)),
    "after a random split": RNG.permutation(600)[:400],
}


def fit(table):
    return relm.fit(table, Y, relm.Ridge(), hidden=relm.Hidden(5))


@pytest.mark.parametrize("values", COUNTERS.values(), ids=COUNTERS)
def test_a_counter_is_named_in_any_table(values):
    frame = pd.DataFrame({"a": X[:, 0], "ticket": values, "kind": np.where(Y > 0, "p", "q")})
    for library in LIBRARIES.values():
        with pytest.warns(relm.InputWarning, match="column 'ticket' looks like a row number"):
            fit(library(frame))
    with pytest.warns(relm.InputWarning, match="column 2 looks like a row number"):
        fit(np.c_[X, values].astype(np.float32))


def test_a_column_that_is_called_an_id_may_have_any_gaps():
    with pytest.warns(relm.InputWarning, match="'CustomerID' looks like"):
        fit(pd.DataFrame({"a": X[:, 0], "CustomerID": RNG.choice(10**8, 400, replace=False)}))


@pytest.mark.parametrize(
    "columns",
    [
        {"u": COUNT},
        {"u": COUNT, "square": COUNT**2},
        {"u": np.linspace(0, 1, 400), "v": X[:, 0]},
        {"u": 5 * COUNT, "v": X[:, 0]},
        {"u": COUNT // 20, "v": COUNT % 20},
        {"u": 1_700 + COUNT, "v": X[:, 0]},
        {"u": 1_600_000_000 + COUNT, "v": X[:, 0]},
        {"u": np.sort(RNG.integers(10**6, size=400)), "v": X[:, 0]},
        {"u": pd.date_range("2001", periods=400, freq="s"), "v": X[:, 0]},
        {"u": pd.to_timedelta(COUNT, "s"), "v": X[:, 0]},
        {"days_since_start": COUNT, "v": X[:, 0]},
    ],
)
def test_grids_times_and_sorted_amounts_get_no_warning(columns, recwarn):
    fit(pd.DataFrame(columns))
    assert not recwarn
