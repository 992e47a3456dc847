import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot

import robustelm as relm
from robustelm import plot
from robustelm.sklearn import RobustELMRegressor
from tests.helpers import GIVEN, dirty
from tests.input.tables import sales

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


@pytest.fixture(scope="module")
def raw():
    frame, y, _ = sales()
    frame = frame.rename(columns={"colour": r"$\nonsense{$"}).replace("red", r"$a^^$")
    y[7] = 1e4
    return relm.fit(frame, y), frame, y


def test_importances_are_sorted_and_names_stay_text(raw):
    model, frame, _ = raw
    ax = plot.importances(model, top=3)
    order = np.argsort(-model.importances)[:3]
    assert [bar.get_width() for bar in ax.patches] == list(model.importances[order])
    assert [text.get_text() for text in ax.get_yticklabels()] == list(frame.columns[order])
    assert r"$\nonsense{$" in frame.columns[order]


def test_the_effect_of_a_number_follows_the_truth(raw):
    ax = plot.effect(*raw, "area")
    x, mean = ax.lines[0].get_data()
    assert np.std(mean - np.sin(2 * x)) < 0.1
    trusted, flagged = (points.get_offsets() for points in ax.collections[-2:])
    assert len(trusted) + len(flagged) == raw[1].area.count()
    assert np.std(trusted[:, 1] - np.sin(2 * trusted[:, 0])) < 0.2
    assert ax.get_ylim()[1] < 10


def test_the_effect_of_levels_and_dates(raw):
    levels = plot.effect(*raw, 3).get_xticklabels()
    assert [text.get_text() for text in levels] == ["blue", "$a^^$", "green"]
    assert len(plot.effect(*raw, "shop").patches) == 20
    dates = plot.effect(*raw, "sold").lines[0].get_xdata()
    assert (dates[0], dates[-1]) == (raw[1].sold.min(), raw[1].sold.max())
    with pytest.raises(ValueError, match="column must be a position or one of"):
        plot.effect(*raw, "price")


def test_the_doubtful_rows_are_those_of_the_review(raw):
    ax, table = plot.doubtful(*raw, top=5), raw[0].review(*raw[1:])[:5]
    assert ax.lines[1].get_xdata().tolist() == table.observed.tolist()
    assert ax.get_yticklabels()[0].get_text() == f"row 7: {table.cause.iloc[0]}"


def test_a_plot_names_the_kind_of_object_that_it_needs():
    classifier = relm.classify(X, Y > 0, relm.Auto(effort=0.1))
    for draw in (plot.doubtful, plot.residuals, lambda *rows: plot.effect(*rows, 0)):
        with pytest.raises(TypeError, match="must be a robustelm Model; got Classifier"):
            draw(classifier, X, Y > 0)
    for draw in (plot.importances, plot.convergence, plot.search_grid):
        with pytest.raises(TypeError, match="got RobustELMRegressor; pass its model_"):
            draw(RobustELMRegressor())
