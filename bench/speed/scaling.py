"""How time and memory change with the precision, the threads and the rows."""

import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np

import robustelm as relm
from bench.report import Report, markdown_table
from bench.speed.timing import (
    METHODS,
    TALL,
    WIDE,
    Shape,
    in_new_process,
    relative_times,
    time_and_memory,
)
from robustelm import _native

CORES = (8, 16)


@contextmanager
def _steps_are_capped() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", relm.ConvergenceWarning)
        yield


def _fit(X: np.ndarray, y: np.ndarray, work: str, nodes: int, threads: int | None = None) -> None:
    relm.fit(X, y, METHODS[work], hidden=relm.Hidden(nodes), n_threads=threads)


def _gains(shape: Shape, work: str, turns: int) -> tuple[float, float, float]:
    """Return the gains from float32, from a second thread, and from a second fit beside it."""
    X, y = shape.data()
    serial = partial(_fit, X, y, work, shape.nodes, 1)
    calls = [partial(_fit, x, y, work, shape.nodes, 2) for x in (X, X.astype(np.float32))]
    with ThreadPoolExecutor(1) as pool:

        def side_by_side() -> None:
            other = pool.submit(serial)
            serial()
            other.result()

        _, in_float32, alone, pair = relative_times([*calls, serial, side_by_side], turns)
    return 1 / in_float32, alone, 2 * alone / pair


def precision_and_threads(report: Report) -> str:
    small, large = [Shape(50, 5, 20), Shape(100, 5, 400), Shape(500, 13, 200)], [TALL, WIDE]
    rows = []
    with _steps_are_capped():
        for shape in small if report.quick else small + large:
            turns = 1 if report.quick else 31 if shape in large else 151
            gains = np.array([_gains(shape, work, turns) for work in METHODS])
            cells = [" / ".join(f"{gain:.2f}" for gain in kind) for kind in gains.T]
            # Small fits side by side would mostly measure the wait for the GIL.
            rows.append([shape, *cells[:2], cells[2] if shape in large else ""])
    kinds = ["float32 over float64", "Two threads over one", "Two one-thread fits at once"]
    return markdown_table(["Rows x inputs x nodes", *kinds], rows)


def _thread_use(X: np.ndarray, y: np.ndarray) -> list[float]:
    """Return a fit's serial share, and the speed-up that its loops allow on each of CORES."""
    before, start = np.array(_native.core.loop_seconds()), time.perf_counter()
    relm.fit(X, y, n_threads=2)
    whole, loops = time.perf_counter() - start, _native.core.loop_seconds() - before
    serial, work, tasks = whole - loops.sum(), 2 * loops[2:], np.arange(2, len(loops))
    # A loop takes as many turns as its busiest thread has tasks.
    spans = [serial + work @ (np.ceil(tasks / cores) / tasks) for cores in CORES]
    return [serial / (serial + work.sum()), *((serial + work.sum()) / span for span in spans)]


def auto_threads(report: Report) -> str:
    rows = []
    for size in (3_000,) if report.quick else (10_000, 100_000, 1_000_000):
        X, y = Shape(size, 20, 0).data()
        turns = 1 if report.quick else 3 if size > 1e5 else 9
        calls = [partial(relm.fit, X, y, n_threads=count) for count in (2, 1)]
        gain = relative_times(calls, turns)[1]
        serial, *gains = np.median([_thread_use(X, y) for _ in range(turns)], axis=0)
        rows.append([f"{size:,}", f"{gain:.2f}", f"{serial:.0%}", *(f"{g:.1f}" for g in gains)])
    calculated = [f"{cores} cores, calculated" for cores in CORES]
    return markdown_table(["Rows", "2 cores, measured", "Serial share", *calculated], rows)


def _call(shape: Shape, work: str) -> Callable[[], None]:
    return partial(_fit, *shape.data(), work, shape.nodes)


def _memory(shape: Shape, work: str) -> int:
    with _steps_are_capped():
        return time_and_memory(_call(shape, work))[1]


def growth(report: Report) -> str:
    small = Shape(5_000, 20, 200) if report.quick else TALL
    large = small._replace(rows=10 * small.rows)
    rows = []
    for work in ["Ridge"] if report.quick else METHODS:
        before, after = (in_new_process(_memory, shape, work) for shape in (small, large))
        with _steps_are_capped():
            calls = [_call(small, work), _call(large, work)]
            slowdown = relative_times(calls, 1 if report.quick else 15)[1]
        of_h = [
            f"{size / (8 * s.rows * s.nodes):.2f}" for size, s in [(before, small), (after, large)]
        ]
        rows.append([work, f"{slowdown:.1f}x", f"{after / before:.1f}x", *of_h])
    peaks = [f"Peak memory over the size of H, {shape.rows:,} rows" for shape in (small, large)]
    return markdown_table(["Method", "Time", "Memory", *peaks], rows)
