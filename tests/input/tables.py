"""Raw tables for the tests."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}
SHOPS = np.array([f"shop {number}" for number in range(40)], object)
SHOP_EFFECTS = np.random.default_rng(0).normal(size=len(SHOPS))
NOISE = 0.1


def sales(rows=600, seed=0, gaps=0.1):
    """Return a frame with every kind of column, and its noisy and its true targets."""
    rng = np.random.default_rng(seed)
    shop, colour = rng.integers(len(SHOPS), size=rows), rng.integers(3, size=rows)
    frame = pd.DataFrame(
        {
            "area": rng.uniform(-1, 1, rows),
            "rooms": rng.integers(1, 6, rows),
            "shop": SHOPS[shop],
            "colour": np.array(["red", "green", "blue"], object)[colour],
            "grade": pd.Categorical(rng.choice([10, 20, 30], rows)),
            "new": rng.random(rows) < 0.5,
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1e8, size=rows), "s"),
            "wait": pd.to_timedelta(rng.integers(1_000, size=rows), "s"),
        }
    )
    truth = np.sin(2 * frame.area) + SHOP_EFFECTS[shop] + np.array([0, 1, -1])[colour]
    truth += 0.5 * (frame.grade == 20) + 0.5 * (frame.sold.dt.day_of_week >= 5)
    for name, effect in (("area", 2.0), ("colour", 3.0), ("wait", 0.0)):
        gone = rng.random(rows) < gaps
        own = {"area": np.sin(2 * frame.area), "colour": np.array([0, 1, -1])[colour]}.get(name, 0)
        truth += gone * (effect - own)
        frame[name] = frame[name].mask(gone)
    return frame, truth.to_numpy() + NOISE * rng.normal(size=rows), truth.to_numpy()


def onnx_feed(frame, session):
    """Return a frame as the inputs that the manual describes."""
    feed = {}
    for declared, (_, column) in zip(session.get_inputs(), frame.items(), strict=True):
        if declared.type == "tensor(string)":
            feed[declared.name] = column.astype(object).where(column.notna(), "").to_numpy(object)
        elif column.dtype.kind in "mM":
            start = (
                pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else pd.Timedelta(0)
            )
            feed[declared.name] = (column - start).dt.total_seconds().to_numpy()
        else:
            feed[declared.name] = column.astype(float).to_numpy()
    return feed
