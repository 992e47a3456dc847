"""From a DataFrame with typing errors to a list of suspect rows and a model that serve.py loads.

Usage: python examples/pipeline.py [model file]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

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

encoder = make_column_transformer(
    (OneHotEncoder(sparse_output=False), ["district"]),
    remainder="passthrough",
    verbose_feature_names_out=False,
).set_output(transform="pandas")
pipeline = make_pipeline(encoder, RobustELMRegressor()).fit(flats.drop(columns="rent"), flats.rent)

flagged = pipeline[-1].outliers_
suspects = flats.assign(expected=pipeline.predict(flats.drop(columns="rent")).round())[flagged]
print(suspects.head(8))
found = np.sum(flagged & mistyped)
print(f"{flagged.sum()} suspect rows, which include {found} of the {mistyped.sum()} mistyped")

# The file holds the last step only. It names the columns that the encoder made, in their order.
path = sys.argv[1] if len(sys.argv) > 1 else "rent.relm"
pipeline[-1].model_.save(path)
print(f"Saved {path}")
