"""Many rows with a sharp step in the function, and one row."""

import lightgbm
import numpy as np

import robustelm as relm
from bench.report import markdown_table
from bench.speed.timing import duration, in_new_process, seconds, time_and_memory
from reference.data import generate, rmse

_INPUTS, _NOISE, _TEST_ROWS = 10, 0.3, 50_000
_FITS = {"robustelm": relm.fit, "LightGBM": lightgbm.LGBMRegressor(verbose=-1).fit}


def _stepped(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = generate(rows, _INPUTS, _NOISE, seed)
    return X, y + 3 * ((X[:, 3] > 0.2) & (X[:, 4] < 0.5))


def _measured(learner: str, rows: int) -> list[str]:
    (X, y), (X_test, y_test) = _stepped(rows, 0), _stepped(_TEST_ROWS, 1)
    _FITS[learner](X[:200], y[:200])  # so that no import is timed
    taken, peak, model = time_and_memory(lambda: _FITS[learner](X, y))
    return [f"{rmse(model.predict(X_test), y_test):.3f}", duration(taken), f"{peak / 1e6:.0f} MB"]


def many_rows(rows: int) -> str:
    lines = [
        [learner, f"{count:,}", *in_new_process(_measured, learner, count)]
        for count in (rows // 10, rows)
        for learner in _FITS
    ]
    return markdown_table(["Learner", "Rows", "Test RMSE", "Fit", "Memory added"], lines)


def one_row(rows: int) -> str:
    X, y = _stepped(rows, 0)
    model, booster, row = relm.fit(X, y), _FITS["LightGBM"](X, y).booster_, X[:1]
    ours, theirs = seconds(lambda: model.predict(row)), seconds(lambda: booster.predict(row))
    cells = [duration(ours), duration(theirs), f"{ours / theirs:.2f}"]
    return markdown_table(["", "robustelm", "LightGBM's booster", "Ratio"], [["One row", *cells]])
