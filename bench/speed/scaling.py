"""How time and memory change with the precision, the threads and the rows."""

import warnings
from functools import partial

import numpy as np

import robustelm as relm
from bench.report import Report, markdown_table
from bench.speed.timing import METHODS, TALL, WIDE, Shape, in_new_process, seconds, time_and_memory


def _fit(X: np.ndarray, y: np.ndarray, work: str, nodes: int, threads: int | None = None) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", relm.ConvergenceWarning)
        relm.fit(X, y, METHODS[work], hidden=relm.Hidden(nodes), n_threads=threads)


def precision_and_threads(report: Report) -> str:
    shapes = [Shape(50, 5, 20), Shape(500, 13, 200), *([] if report.quick else [TALL, WIDE])]
    rows = []
    for shape in shapes:
        X, y = shape.data()
        single, gains = X.astype(np.float32), []
        for work in METHODS:
            # Taken in turns, so that a slow spell of the machine falls on all three.
            calls = [
                partial(_fit, x, y, work, shape.nodes, n) for x, n in [(X, 2), (single, 2), (X, 1)]
            ]
            times = [
                [seconds(call, 0.1) for call in calls] for _ in range(1 if report.quick else 3)
            ]
            base, in_float32, serial = np.min(times, axis=0)
            gains.append((base / in_float32, serial / base))
        rows.append(
            [shape, *(" / ".join(f"{g:.2f}" for g in kind) for kind in zip(*gains, strict=True))]
        )
    return markdown_table(
        ["Rows x inputs x nodes", "float32 over float64", "Two threads over one"], rows
    )


def _cost(shape: Shape, work: str) -> tuple[float, int]:
    call = partial(_fit, *shape.data(), work, shape.nodes)
    memory = time_and_memory(call)[1]
    return seconds(call), memory


def growth(report: Report) -> str:
    small = Shape(5_000, 20, 200) if report.quick else TALL
    large = small._replace(rows=10 * small.rows)
    rows = []
    for work in ["Ridge"] if report.quick else METHODS:
        (time_before, before), (time_after, after) = (
            in_new_process(_cost, shape, work) for shape in (small, large)
        )
        of_h = [
            f"{size / (8 * s.rows * s.nodes):.2f}" for size, s in [(before, small), (after, large)]
        ]
        rows.append([work, f"{time_after / time_before:.1f}x", f"{after / before:.1f}x", *of_h])
    peaks = [f"Peak over H, {shape.rows:,} rows" for shape in (small, large)]
    return markdown_table(["Method", "Time", "Memory", *peaks], rows)
