"""Wide sparse input, beside SciPy's sparse product followed by NumPy's ridge."""

import numpy as np
from scipy import sparse, special

import robustelm as relm
from bench.report import Report, markdown_table
from bench.speed.timing import METHODS, C, Shape, duration, in_new_process, seconds, time_and_memory

DENSITY = 0.001


def _data(shape: Shape) -> tuple[sparse.csr_array, np.ndarray]:
    rng = np.random.default_rng(0)
    count = round(DENSITY * shape.rows * shape.inputs)
    places = rng.integers(0, shape.rows, count), rng.integers(0, shape.inputs, count)
    X = sparse.csr_array((rng.normal(size=count), places), shape[:2])
    return X, X @ rng.normal(size=shape.inputs)


def _fit(X: sparse.csr_array, y: np.ndarray, nodes: int) -> relm.Model:
    return relm.fit(X, y, METHODS["Ridge"], hidden=relm.Hidden(nodes), intercept=False)


def _peak_bytes(shape: Shape) -> int:
    X, y = _data(shape)
    return time_and_memory(lambda: _fit(X, y, shape.nodes))[1]


def measure(report: Report) -> str:
    shape = Shape(2_000, 5_000, 50) if report.quick else Shape(20_000, 100_000, 200)
    X, y = _data(shape)
    model = _fit(X, y, shape.nodes)
    # SciPy is given the layer with the scaling already folded in.
    network = model.network
    weights = network.factor[:, None] * network.weights[0]
    biases = network.biases[0] - network.offset @ weights

    def features() -> np.ndarray:
        H = X @ weights
        H += biases
        return special.expit(H, out=H)

    def ridge() -> np.ndarray:
        H = features()
        return np.linalg.solve(H.T @ H + np.eye(shape.nodes) / C, H.T @ y)

    np.testing.assert_allclose(model.coef, ridge(), atol=1e-8 * np.abs(model.coef).max())
    rows = []
    for work, ours, theirs in [
        ("Ridge", lambda: _fit(X, y, shape.nodes), ridge),
        ("predict", lambda: model.predict(X), lambda: features() @ model.coef),
    ]:
        our_time, their_time = seconds(ours), seconds(theirs)
        rows.append(
            [work, duration(our_time), duration(their_time), f"{their_time / our_time:.2f}x"]
        )
    table = markdown_table(
        [f"{shape}, {DENSITY:.1%} non-zeros", "Time", "SciPy", "Its time over ours"], rows
    )
    peak = in_new_process(_peak_bytes, shape)
    return f"{table}\n\nThe fit's peak memory is {peak / 1e6:.0f} MB beyond the data."
