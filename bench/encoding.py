"""Raw tables: the time and memory of encoding them, one row from a dict, and a useless column.

Each figure stands beside its target. Unless the run is --quick, it rewrites the table in
docs/tables.md, and exits 1 if a target is missed.
"""

import sys
import warnings
from collections.abc import Callable

import lightgbm
import numpy as np
import pandas as pd

import robustelm as relm
from bench.page import Page
from bench.report import Report, command_line, markdown_table
from bench.speed.timing import duration, in_new_process, seconds, time_and_memory
from reference.data import corrupt, generate, rmse
from robustelm._input.data import Data
from robustelm._input.learning import learn_encoding

LEVELS = (2, 5, 12, 50, 1_000, 10_000)
Row = tuple[str, str, float, float]  # what, the measurements, their ratio, and the most it may be


def mixed_table(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return 20 columns: 12 of numbers, three with gaps; 6 of text; a Boolean; and a date."""
    rng = np.random.default_rng(0)
    X, y = generate(rows, 12)
    X[:, 9:][rng.random((rows, 3)) < 0.1] = np.nan
    frame = pd.DataFrame(X, columns=[f"number {at}" for at in range(12)])
    for count in LEVELS:
        codes = rng.integers(count, size=rows)
        names = pd.Index([f"level {code}" for code in range(count)])
        frame[f"text {count}"] = names.take(codes)
        y = y + 0.3 * rng.normal(size=count)[codes]
    frame["flag"] = rng.random(rows) < 0.3
    frame["date"] = pd.to_datetime(rng.integers(1.5e9, 1.7e9, rows), unit="s")
    return frame, y


def for_lightgbm(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame as LightGBM needs it: text as categories, and dates as numbers."""
    categories = dict.fromkeys((f"text {count}" for count in LEVELS), "category")
    return frame.astype({**categories, "date": "int64"})


def encoder(frame: pd.DataFrame, y: np.ndarray) -> Callable[[], object]:
    """Return the call that reads and encodes a table, as the default fit does."""
    return lambda: learn_encoding(Data.of(frame, y), cells=True, quiet=True)


def peak_bytes(rows: int) -> int:
    """Return how far reading and encoding raise the peak memory."""
    return time_and_memory(encoder(*mixed_table(rows)))[1]


def _times(what: str, ours: float, theirs: float, most: float) -> Row:
    return what, f"{duration(ours)} against {duration(theirs)}", ours / theirs, most


def reading(rows: int) -> list[Row]:
    """Time the encoding against LightGBM's Dataset, and against a tenth of the rows."""
    frame, y = mixed_table(rows)
    ready = for_lightgbm(frame)

    def dataset(table: pd.DataFrame) -> object:
        return lightgbm.Dataset(table, y, params={"verbose": -1}).construct()

    ours = seconds(encoder(frame, y))
    return [
        _times(
            f"{rows:,} rows with text, over LightGBM's conversion and Dataset",
            ours,
            seconds(lambda: dataset(for_lightgbm(frame))),
            1,
        ),
        _times(
            "The same with categories, over LightGBM's Dataset",
            seconds(encoder(ready.assign(date=frame.date), y)),
            seconds(lambda: dataset(ready)),
            1,
        ),
        _times("Ten times the rows: time", ours, seconds(encoder(*mixed_table(rows // 10))), 11),
    ]


def memory(rows: int) -> list[Row]:
    """Compare the peak memory with that for a tenth of the rows."""
    large, small = (in_new_process(peak_bytes, count) for count in (rows, rows // 10))
    figures = f"{large / 1e6:.0f} MB against {small / 1e6:.0f} MB"
    return [("Ten times the rows: memory", figures, large / small, 11)]


def one_row(rows: int) -> list[Row]:
    """Time a prediction from a dict against LightGBM's from a frame of one row."""
    frame, y = mixed_table(rows)
    ready = for_lightgbm(frame)
    model, trees = relm.fit(frame, y), lightgbm.LGBMRegressor(verbose=-1).fit(ready, y)
    row, first = frame[:1].to_dict("records")[0], ready[:1]
    ours, theirs = seconds(lambda: model.predict(row)), seconds(lambda: trees.predict(first))
    return [_times("One row from a dict, over LightGBM's one-row frame", ours, theirs, 0.1)]


def useless_column(repeats: int) -> list[Row]:
    """Add 1,500 meaningless levels to 4,000 rows, and compare the test errors."""
    results = []
    for share in (0.0, 0.4):
        errors = np.zeros(2)
        for seed in range(repeats):
            X, y = generate(6_000, 6, seed=seed)
            plain, dirty = pd.DataFrame(X), corrupt(y[:4_000], share, seed=seed)[0]
            codes = np.random.default_rng(seed).integers(1_500, size=len(y))
            for at, frame in enumerate((plain.assign(text=[f"c{k}" for k in codes]), plain)):
                predicted = relm.fit(frame[:4_000], dirty).predict(frame[4_000:])
                errors[at] += rmse(predicted, y[4_000:]) / repeats
        what = f"Test error with a useless column, {share:.0%} of the targets wrong"
        results.append((what, "{:.4f} against {:.4f}".format(*errors), errors[0] / errors[1], 1.1))
    return results


def main() -> None:
    """Measure, and print the table."""
    options = command_line(__doc__).parse_args()
    warnings.simplefilter("ignore", relm.InputWarning)  # few rows leave most levels on their own
    rows, fitted, repeats = (20_000, 2_000, 1) if options.quick else (1_000_000, 20_000, 5)
    results = [*reading(rows), *memory(rows), *one_row(fitted), *useless_column(repeats)]
    lines = [(what, figures, f"{ratio:.3g}", most) for what, figures, ratio, most in results]
    table = markdown_table(("", "Measured", "Ratio", "At most"), lines)
    Page("tables.md", Report.of("encoding", options)).table("encoding", "Raw tables", table)
    sys.exit(not options.quick and any(ratio > most for *_, ratio, most in results))


if __name__ == "__main__":
    main()
