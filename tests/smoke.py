"""A check of an installed wheel that needs only NumPy. Usage: python smoke.py"""

import importlib.resources
import tempfile

import numpy as np

import robustelm as relm

X = np.random.default_rng(0).uniform(-1, 1, (400, 3))
y = np.sin(2 * X[:, 0]) + X[:, 1]
dirty = y + (np.arange(400) % 4 == 0) * np.linspace(2, 9, 400)
for method in (relm.Auto(), relm.RESELM(), relm.SuBER()):
    with tempfile.TemporaryDirectory() as folder:
        relm.fit(X, dirty, method).save(f"{folder}/model")
        assert np.abs(relm.load(f"{folder}/model").predict(X) - y).mean() < 0.02
many = np.tile(X, (20, 1)), np.tile(dirty, 20), relm.Ridge(C=1)
assert np.array_equal(relm.fit(*many, n_threads=1).coef, relm.fit(*many, n_threads=3).coef)
assert importlib.resources.files(relm).joinpath("py.typed").is_file()
print(relm.build_info())
