"""With scikit-learn, from a DataFrame with typing errors to suspect rows and a saved model.

Usage: python examples/pipeline.py [model file]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

from robustelm.sklearn import RobustELMRegressor

rng = np.random.default_rng(0)
flats = pd.DataFrame(
    {
        "district": rng.choice(["centre", "harbour", "suburb"], 2_000),
        "area": rng.uniform(25, 150, 2_000).round(),
        "age": rng.integers(0, 100, 2_000),
    }
)
rate = flats.district.map({"centre": 22, "harbour": 17, "suburb": 12}) + 6 * np.exp(-flats.age / 15)
flats["rent"] = (rate * flats.area**0.95 * rng.normal(1, 0.04, 2_000)).round()
mistyped = rng.random(2_000) < 0.1
flats.loc[mistyped, "rent"] *= rng.choice([0.1, 10], mistyped.sum())  # a slipped decimal point

X, y = flats.drop(columns="rent"), flats.rent
scores = cross_val_score(RobustELMRegressor(), X, y, scoring="neg_median_absolute_error", cv=3)
print(f"Median error on held-out rows: {-scores.mean():.0f}")

regressor = RobustELMRegressor().fit(X, y)
flagged = regressor.outliers_
suspects = flats.assign(expected=regressor.predict(X).round())[flagged]
print(suspects.head(8))
found = np.sum(flagged & mistyped)
print(f"{flagged.sum()} suspect rows, which include {found} of the {mistyped.sum()} mistyped")

# The file holds the encoding too, so serve.py can pass the district by its name.
path = sys.argv[1] if len(sys.argv) > 1 else "rent.relm"
regressor.model_.save(path)
print(f"Saved {path}")
