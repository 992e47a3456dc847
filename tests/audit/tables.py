"""Generated tables for the audit's tests."""

import numpy as np
import pandas as pd

TOWNS = {"Bergen": 1.0, "Trondheim": 1.6, "Stavanger": 2.6}


def flats(rows=500, seed=0):
    """Return a sound table in which each column follows from the others."""
    rng = np.random.default_rng(seed)
    town, area = rng.choice(list(TOWNS), rows), rng.uniform(30, 150, rows)
    level = pd.Series(town).map(TOWNS).to_numpy()
    return pd.DataFrame(
        {
            "town": town,
            "area": area.round(1),
            "rent": (9 * area * level * rng.lognormal(0, 0.03, rows)).round(),
            "heating": (300 + 12 * area + rng.normal(0, 15, rows)).round(),
        }
    )


def flags(audit):
    """Return the cause of each flagged cell, by its row and column."""
    cells = audit.cells
    lines = zip(*(np.asarray(cells[key]) for key in ("row", "column", "cause")), strict=True)
    return {(int(row), column): str(cause) for row, column, cause in lines if cause}
