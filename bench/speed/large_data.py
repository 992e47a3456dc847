"""Fits by passes and by streams: their time, memory and accuracy."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import robustelm as relm
from bench.report import Report, markdown_table
from bench.speed.timing import duration, in_new_process, time_and_memory
from reference.data import corrupt, generate, rmse

_CHUNK, _INPUTS = 50_000, 20
_LAYER = relm.Hidden(200)


def _generated(rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for seed in range(1, rows // _CHUNK + 1):
        X, y = generate(_CHUNK, _INPUTS, seed=seed)
        yield X, corrupt(y, 0.2, seed=seed)[0]


def _test_error(model: relm.Model) -> float:
    X, y = generate(20_000, _INPUTS, seed=0)
    return rmse(model.predict(X), y)


def _fit_file(folder: str, rows: int, max_memory: float | None) -> list[str]:
    X, y = (np.load(Path(folder, f"{name}.npy"), mmap_mode="r")[:rows] for name in "Xy")
    X.sum(), y.sum()  # the data's own pages are then in the baseline
    time_taken, memory, model = time_and_memory(
        lambda: relm.fit(X, y, hidden=_LAYER, max_memory=max_memory)
    )
    # One read draws the sample, and the last one gives each row its residual.
    passes = "" if max_memory == np.inf else model.solution.n_iter + 2
    return [duration(time_taken), f"{memory / 1e6:,.0f} MB", passes, f"{_test_error(model):.4f}"]


def out_of_core(report: Report) -> str:
    small, limit = (_CHUNK, 1e7) if report.quick else (1_000_000, None)
    large = (2 if report.quick else 10) * small
    with tempfile.TemporaryDirectory() as folder:
        X = np.lib.format.open_memmap(Path(folder, "X.npy"), "w+", float, (large, _INPUTS))
        y = np.lib.format.open_memmap(Path(folder, "y.npy"), "w+", float, (large,))
        for start, chunk in zip(range(0, large, _CHUNK), _generated(large), strict=True):
            X[start : start + _CHUNK], y[start : start + _CHUNK] = chunk
        X.flush()
        cases = [
            ("in memory", small, np.inf),
            ("by passes", small, limit),
            ("by passes", large, limit),
        ]
        rows = [
            [f"{count:,} rows {way}", *in_new_process(_fit_file, folder, count, max_memory)]
            for way, count, max_memory in cases
        ]
    return markdown_table(
        ["Fit", "Time", "Memory beyond the data", "Reads of the data", "Test RMSE"], rows
    )


def long_stream(report: Report) -> str:
    total = 2 * _CHUNK if report.quick else 10_000_000
    stream, errors, busy = relm.Stream(forget=0.9999, hidden=_LAYER), [], 0.0
    for chunk in _generated(total):
        start = time.perf_counter()
        stream.update(*chunk)
        busy += time.perf_counter() - start
        errors.append(_test_error(stream.model))
    return (
        f"A stream with `forget=0.9999` took {duration(busy)} for {total:,} of the generated rows. "
        f"Its test RMSE, read every {_CHUNK:,} rows, began at {errors[0]:.4f}, ended at "
        f"{errors[-1]:.4f}, and was never above {max(errors):.4f}."
    )
