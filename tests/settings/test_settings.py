import numpy as np
import pandas as pd
import pytest

import robustelm as relm
from robustelm._settings.options import Options
from robustelm._support.text import excerpt

LONG = [list(range(10**5)), "x" * 10**5, {"a": [[0] * 999] * 999}, 10**5000, np.eye(30)]


@pytest.mark.parametrize("value", [*LONG, pd.DataFrame(np.eye(50))], ids=type)
def test_an_excerpt_is_one_short_line(value):
    assert 0 < len(excerpt(value)) <= 120
    assert "\n" not in excerpt(value)


@pytest.mark.parametrize("value", ["a  b\n", 1.5, None, (1, "two")])
def test_a_short_value_is_quoted_whole(value):
    assert excerpt(value) == repr(value)


@pytest.mark.parametrize("value", LONG[:3], ids=type)
@pytest.mark.parametrize(
    "name", ["method", "hidden", "intercept", "dtype", "max_memory", "random_state", "missing"]
)
def test_a_bad_argument_is_named_briefly(name, value):
    with pytest.raises((TypeError, ValueError), match=name) as caught:
        Options.of(**{"method": None, name: value})
    assert len(str(caught.value)) < 300


def test_auto_is_automatic_whatever_its_settings():
    assert relm.Auto(effort=2, family="count")._is_automatic()
    assert not relm.RESELM(C=1, sigma=1)._is_automatic()


@pytest.mark.parametrize(
    ("method", "hidden", "expected"),
    [
        (relm.Auto(), relm.Hidden(), True),
        (relm.Auto(), relm.Hidden(50), False),
        (relm.Auto(), relm.Hidden(50, cells=3), True),
        (relm.Auto(), relm.Hidden(cells=0), False),
        (relm.Ridge(), relm.Hidden(), False),
    ],
)
def test_which_fits_have_cells(method, hidden, expected):
    assert Options.of(method, hidden).has_cells(1) == expected


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: relm.Auto(effort=0), "effort must be a positive"),
        (lambda: relm.Auto(family="gamma"), "family must be one of 'real', 'positive', 'count'"),
        (lambda: relm.Hidden(cells=-1), "cells must be a whole number"),
        (lambda: Options.of(relm.Ridge(), relm.Hidden(cells=5)), "only Auto fits cells"),
    ],
)
def test_settings_out_of_range_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
