import matplotlib as mpl
import numpy as np
import pandas as pd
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
    flagged, predicted = model.solution.outliers, model.predict(X)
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


def drawn(ax, label):
    return next(line for line in ax.lines if line.get_label() == label)


def test_the_doubtful_rows_have_names_and_only_the_flagged_have_crosses():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.uniform(1, 2, 300)}, [f"$lot {k}^$" for k in range(300)])
    price = (50 * frame["size"] + rng.uniform(-2, 2, 300)).rename("price in $^$")
    price.iloc[[5, 9]] += [60, 30]
    model = relm.fit(frame, price)
    ax = plot.doubtful(model, frame, price, top=6)
    assert drawn(ax, "observed, flagged").get_xdata().tolist() == price.iloc[[5, 9]].tolist()
    assert drawn(ax, "observed, likely sound").get_ydata().tolist() == [2, 3, 4, 5]
    cause = model.review(frame, price).cause.iloc[0]
    assert ax.get_yticklabels()[0].get_text() == f"$lot 5^$: {cause}"
    assert ax.get_xlabel() == "price in $^$"
    ax = plot.doubtful(model, frame, price, names=np.arange(300) + 1000)
    assert ax.get_yticklabels()[1].get_text().startswith("row 1009: ")
    with pytest.raises(ValueError, match="a name for each of the 300 rows"):
        plot.doubtful(model, frame, price, names=["a"])


def test_training_rows_have_the_flags_that_the_summary_counts_and_new_rows_their_own():
    rng = np.random.default_rng(1)
    inputs = rng.normal(size=(600, 5))
    y = np.sin(2 * inputs).sum(axis=1) + rng.normal(0, 0.2, 600)
    y[::8] = rng.permutation(y[::8])
    model = relm.fit(inputs, y)
    crosses = plot.predictions(model, inputs, y).collections[-1].get_offsets()
    np.testing.assert_array_equal(crosses[:, 0], y[model.solution.outliers])
    other = np.where(np.arange(600) < 200, y + 5, y)
    crosses = plot.predictions(model, inputs, other).collections[-1].get_offsets()
    assert len(crosses) == np.sum(model.outlier_probability(inputs, other) > 0.5) > 190


def share_of_axis(ax, points):
    """Return how much of the width and the height the middle half of the points takes."""
    ax.figure.canvas.draw()
    places = (ax.transData + ax.transAxes.inverted()).transform(np.array(points.get_offsets()))
    return np.ptp(np.quantile(places, [0.25, 0.75], axis=0), axis=0)


def test_skewed_prices_are_not_squashed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.lognormal(4, 1.2, 800), "age": rng.uniform(size=800)})
    price = (900 * frame.area * rng.lognormal(0, 0.15, 800)).rename("price")
    price[:8] *= [100, 100, 10, 10, 0, 0, -1, -1]
    rows = relm.fit(frame, price), frame, price
    for ax, at in [(plot.predictions(*rows), 0), (plot.residuals(*rows), 1)]:
        assert share_of_axis(ax, ax.collections[at])[0] > 0.1
        assert "price" in ax.get_xlabel()
        assert "price" in ax.get_ylabel()
    ax = plot.effect(*rows, "area")
    assert share_of_axis(ax, ax.collections[1]).min() > 0.1


DAYS = np.datetime64("2019-03-01") + np.arange(200) * 3
ODD_COLUMNS = {
    "never ends": np.where(np.arange(200) % 3, DAYS, np.datetime64("9999-12-31")),
    "never began": np.where(np.arange(200) % 9, DAYS, np.datetime64("0001-01-01")),
    "beyond the calendar": DAYS + 4_000_000,
    "a huge code": np.where(np.arange(200) % 9, X[:, 1], -1.7e308),
    "huge": X[:, 1] * 1e305,
    "durations": DAYS - DAYS[0],
}


@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_any_column_that_fits_can_be_plotted(name):
    frame = pd.DataFrame({"x": X[:, 0], name: ODD_COLUMNS[name]})
    ax = plot.effect(relm.fit(frame, Y, relm.Auto(effort=0.1)), frame, Y, name)
    assert share_of_axis(ax, ax.collections[1])[0] > 0.2
    assert sum(len(points.get_offsets()) for points in ax.collections[1:]) == 200


@pytest.mark.parametrize("usual", [np.exp(4 * X[:, 0]), np.round(2 * X[:, 0]), 1e-200 * X[:, 0]])
def test_any_target_that_fits_can_be_plotted(usual):
    y = np.append([1e300, -1e300], usual[2:])
    rows = relm.fit(X, y, relm.Auto(effort=0.1)), X, y
    for ax in (plot.predictions(*rows), plot.doubtful(*rows)):
        assert "far off" in ax.get_xlabel()
    for ax in (plot.residuals(*rows), plot.effect(*rows, 0)):
        assert "far off" in ax.get_ylabel()


def test_a_plot_names_the_kind_of_object_that_it_needs():
    classifier = relm.classify(X, Y > 0, relm.Auto(effort=0.1))
    for draw in (plot.doubtful, plot.residuals, lambda *rows: plot.effect(*rows, 0)):
        with pytest.raises(TypeError, match="must be a robustelm Model; got Classifier"):
            draw(classifier, X, Y > 0)
    for draw in (plot.importances, plot.convergence, plot.search_grid):
        with pytest.raises(TypeError, match="got RobustELMRegressor; pass its model_"):
            draw(RobustELMRegressor())
