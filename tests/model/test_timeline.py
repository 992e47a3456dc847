import numpy as np
import pandas as pd
import pytest
from matplotlib import dates
from matplotlib.figure import Figure

import robustelm as relm
from robustelm import plot
from tests.fitting.test_faults import QUICK, meter


def shaded(model, X, y, **arguments):
    ax = plot.timeline(model, X, y, ax=Figure().subplots(), **arguments)
    ax.figure.draw_without_rendering()
    return ax, [(patch.get_x(), patch.get_x() + patch.get_width()) for patch in ax.patches]


@pytest.mark.parametrize("zone", [None, "America/Lima"])
def test_a_fault_is_shaded_between_its_dates(zone):
    X, y = meter(600)
    X["at"], y[200:260] = X["at"].dt.tz_localize(zone), -9999
    model = relm.fit(X, y, QUICK, time="at")
    ax, spans = shaded(model, X, y)
    np.testing.assert_allclose(spans, [dates.date2num(list(X["at"][[200, 259]]))], rtol=1e-12)
    assert ax.get_legend_handles_labels()[1][-2:] == ["flagged (60)", "the placeholder -9999"]
    assert ax.get_ylim()[0] > -100
    assert shaded(model, X[230:], y[230:])[1][0][0] == pytest.approx(dates.date2num(X["at"][230]))
    assert shaded(model, X[300:], y[300:])[1] == []


def test_the_group_of_the_largest_fault_is_shown_unless_another_is_asked_for():
    parts = [meter(300, seed) for seed in range(3)]
    X = pd.concat(
        [X.assign(at=range(300), site=f"${k}^$") for k, (X, _) in enumerate(parts)],
        ignore_index=True,
    )
    y = np.concatenate([y for _, y in parts])
    y[400:450] = 0
    model, names = relm.fit(X, y, QUICK, groups="site", time="at"), {"groups": "site", "time": "at"}
    ax, spans = shaded(model, X, y, **names)
    assert spans == [(100, 149)]
    assert ax.get_ylabel().startswith("y of $1^$")
    assert shaded(model, X, y, group="$2^$", **names)[1] == []
    for arguments, words in [
        ({}, "pass time="),
        ({"time": "at"}, "pass groups="),
        ({**names, "group": "x"}, "none of the groups"),
    ]:
        with pytest.raises(ValueError, match=words):
            shaded(model, X, y, **arguments)
