import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot

import robustelm as relm
from robustelm import plot
from tests.helpers import GIVEN, dirty

mpl.use("agg")
X, Y = dirty(200)


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")


def test_flagged_rows_are_drawn_apart():
    model = relm.fit(X, Y)
    flagged, predicted = model.outlier_probability(X, Y) > 0.5, model.predict(X)
    assert 30 < flagged.sum() < 50
    points = plot.predictions(model, X, Y).collections[-1].get_offsets()
    np.testing.assert_array_equal(points, np.column_stack([Y, predicted])[flagged])
    ax = pyplot.subplots()[1]
    assert plot.residuals(model, X, Y, coverage=0.8, ax=ax) is ax
    band, trusted, _ = ax.collections
    np.testing.assert_array_equal(trusted.get_offsets()[:, 1], (Y - predicted)[~flagged])
    widest = np.max(model.predict_interval(X, 0.8)[1] - predicted)
    assert band.get_paths()[0].vertices[:, 1].max() == widest


def test_one_of_several_outputs():
    y = np.column_stack([Y, X[:, 0]])
    model = relm.fit(X, y, GIVEN[3])
    assert np.abs(plot.predictions(model, X, y, output=1).collections[0].get_offsets()).max() < 1.5
    with pytest.raises(ValueError, match="output must be from 0 to 1"):
        plot.residuals(model, X, y, output=2)


def test_convergence():
    model = relm.fit(X, Y, GIVEN[1])
    for fit in (model, model.solution):
        assert plot.convergence(fit).lines[0].get_ydata().tolist() == list(model.solution.objective)


@pytest.mark.parametrize("settings", [1, 2, 3])
def test_search_grid(settings):
    grid = [("C", np.geomspace(0.1, 100, 11)), ("sigma", [0.3, 1]), ("accelerate", [True, False])]
    result = relm.search(X, Y, GIVEN[1], dict(grid[:settings]), cv=2, hidden=relm.Hidden(20))
    ax = plot.search_grid(result)
    shown = ax.lines[0].get_ydata() if settings == 1 else ax.images[0].get_array().T
    assert shown.shape == result.scores.shape[:2]
    assert shown.min() == result.scores.min()
    assert grid[0][1][ax.lines[-1].get_xdata()[0]] == result.best.C
