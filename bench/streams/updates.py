"""The mean and the longest time of a one-row update, beside recursive least squares in NumPy."""

import time

import numpy as np

import robustelm as relm
from bench.report import Report, markdown_table
from bench.speed.timing import C, Shape, duration, numpy_seconds
from reference import elm

NODES, NUMPY_ROWS = 200, 500
LAYER = relm.Hidden(NODES, "sigmoid", direct=False)
STREAMS = [(relm.Ridge(C=C), 1), (relm.Auto(), 1), (relm.Auto(), 0.9999), (relm.Auto(), 0.999)]

Rows = list[tuple[np.ndarray, np.ndarray]]


def _ours(stream: relm.Stream, rows: Rows) -> tuple[float, float]:
    """Return the mean time of an update, warm-up and retuning included, and the longest."""
    longest, start = 0.0, time.perf_counter()
    before = start
    for X, y in rows:
        stream.update(X, y)
        now = time.perf_counter()
        if now - before > longest:
            longest = now - before
        before = now
    return (before - start) / len(rows), longest


def _least_squares(network: relm.Network, rows: Rows) -> None:
    inverse, coef, scratch = C * np.eye(NODES), np.zeros(NODES), np.empty((NODES, NODES))
    for inputs, target in rows:
        h = elm.sigmoid_layer(inputs, *network.weights, *network.biases)[0]
        spread = inverse @ h
        gain = spread / (1 + h @ spread)
        coef += gain * (target[0] - h @ coef)
        inverse -= np.dot(gain[:, None], spread[None], out=scratch)


def measure(report: Report) -> str:
    X, y = Shape(6_000 if report.quick else 100_000, 20, NODES).data()
    rows = [(X[i : i + 1], y[i : i + 1]) for i in range(len(y))]
    network = relm.fit(X[:99], y[:99], relm.Ridge(C=C), hidden=LAYER).network
    theirs = numpy_seconds(lambda: _least_squares(network, rows[:NUMPY_ROWS])) / NUMPY_ROWS
    table = [["Recursive least squares in NumPy", "", duration(theirs), "", ""]]
    for method, forget in STREAMS[:2] if report.quick else STREAMS:
        runs = [_ours(relm.Stream(method, forget=forget, hidden=LAYER), rows) for _ in range(2)]
        mean, longest = min(runs)
        ratio = f"{theirs / mean:.1f}x"
        table.append([type(method).__name__, forget, duration(mean), ratio, duration(longest)])
    header = ["Method", "`forget`", "Mean update", "NumPy's time over ours", "Longest pause"]
    return markdown_table(header, table)
