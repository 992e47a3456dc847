import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

import robustelm as relm
import robustelm.dask


def fed(stream, X, y, size, weights=None):
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        stream.update(X[rows], y[rows], None if weights is None else weights[rows])
    return stream


def in_chunks(size, *arrays):
    starts = range(0, len(arrays[0]), size)
    return lambda: (
        tuple(None if a is None else a[start : start + size] for a in arrays) for start in starts
    )


def lazily(table, size=1_500):
    if isinstance(table, (pd.DataFrame, pd.Series)):
        return dd.from_pandas(table, chunksize=size)
    return None if table is None else da.from_array(table, size)


def _on_dask(X, y, weights, method, **options):
    lazy = {"sample_weight": lazily(weights), "max_memory": 1}
    return robustelm.dask.fit(lazily(X), lazily(y), method, **lazy, **options)


# Each takes X, y, the weights, a method and options, and returns a model.
WAYS = {
    "memory": lambda X, y, w, method, **o: relm.fit(X, y, method, sample_weight=w, **o),
    "passes": lambda X, y, w, method, **o: relm.fit(
        X, y, method, sample_weight=w, max_memory=1, **o
    ),
    "chunks": lambda X, y, w, method, **o: relm.fit_chunks(
        in_chunks(700, X, y, w), method, max_memory=1, **o
    ),
    "dask": _on_dask,
    "stream": lambda X, y, w, method, **o: (
        fed(relm.Stream(method, warmup=600, forget=0.9995, **o), X, y, 700, w).model
    ),
}


def orders(rows, seed=0):
    """Return a raw table, targets of which 15 % are wrong, and the true ones.

    The depot "west" opens halfway through, and the first 700 rows have no size.
    """
    random = np.random.default_rng(seed)
    depots = np.where(np.arange(rows) < rows // 2, random.integers(0, 2, rows), np.arange(rows) % 3)
    size, hours = random.uniform(-1, 1, rows), random.integers(0, 24 * 300, rows)
    size[:700] = np.nan
    X = pd.DataFrame(
        {
            "depot": np.array(["north", "south", "west"])[depots],
            "size": size,
            "distance": (distance := random.uniform(-1, 1, rows)),
            "placed": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"),
        }
    )
    truth = np.array([0, 1, -2])[depots] + np.nan_to_num(size) + np.sin(2 * distance)
    errors = 0.1 * random.normal(size=rows) + (random.random(rows) < 0.15) * random.uniform(
        3, 9, rows
    )
    return X, pd.Series(truth + errors), truth
