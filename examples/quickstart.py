"""Make 30 % of the targets of a real data set wrong, and see which methods notice."""

import time

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

import robustelm as relm

X, X_test, y, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
rng = np.random.default_rng(0)
wrong = rng.permutation(len(y)) < 0.3 * len(y)
dirty = y + wrong * rng.uniform(0, 5 * y.max(), len(y))

print(f"{wrong.sum()} of {len(y)} training targets are wrong\n")
print(f"{'':24}{'test RMSE':>10}{'fit time':>12}{'wrong rows found':>18}{'false alarms':>14}")
for name, targets, method in [
    ("ELM", dirty, relm.Ridge()),
    ("RESELM", dirty, relm.RESELM()),
    ("SuBER", dirty, relm.SuBER()),
    ("Auto", dirty, relm.Auto()),
    ("ELM on the true targets", y, relm.Ridge()),
]:
    start = time.perf_counter()
    model = relm.fit(X, targets, method)
    milliseconds = 1000 * (time.perf_counter() - start)

    error = np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))
    flagged, changed = model.solution.outliers, targets != y
    found, false_alarms = np.sum(flagged & changed), np.sum(flagged & ~changed)
    print(f"{name:24}{error:10.1f}{milliseconds:9.1f} ms{found:18}{false_alarms:14}")
