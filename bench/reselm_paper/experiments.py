"""The measurements behind Table I and Figures 2 to 4."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from tqdm import tqdm

import robustelm as relm
from bench.report import Arrays, Report
from bench.reselm_paper.protocol import C_GRID, METHODS, SIGMA_GRID, Tables, Trial
from reference.data import rmse


@dataclass(frozen=True)
class Errors:
    """Test RMSEs: for each set and outlier percentage, each method's splits x grid."""

    grids: dict[tuple[str, int], Arrays]

    @property
    def sets(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.grids))

    @property
    def percents(self) -> list[int]:
        return sorted({percent for _, percent in self.grids})

    def picked(self, name: str, percent: int, method: str, shared: bool = False) -> np.ndarray:
        """Return each split's least RMSE; if `shared`, that of the setting with the least mean."""
        grid = self.grids[name, percent][method]
        errors = grid.reshape(len(grid), -1)
        return errors[:, errors.mean(axis=0).argmin()] if shared else errors.min(axis=1)


def _grid_errors(X: np.ndarray, y: np.ndarray, percent: int, splits: int) -> Arrays:
    trials = [Trial.of(X, y, percent, seed) for seed in range(splits)]
    return {method: np.array([trial.grid_errors(method) for trial in trials]) for method in METHODS}


def outlier_errors(report: Report, sets: Tables, percents: Sequence[int], splits: int) -> Errors:
    """Fit every method's whole grid on every set, outlier level and split."""
    cells = [(name, percent) for name in sets for percent in percents]
    grids = {}
    for name, percent in tqdm(cells, "Table I"):
        experiment = partial(_grid_errors, *sets[name], percent, splits)
        grids[name, percent] = report.measure(f"{name}_{percent}", experiment)
    return Errors(grids)


def _width_errors(X: np.ndarray, y: np.ndarray, grids: np.ndarray, widths: Sequence[int]) -> Arrays:
    errors = np.empty((len(grids), len(widths)))
    for seed, grid in enumerate(grids):
        trial = Trial.of(X, y, 0, seed)
        row, column = np.unravel_index(grid.argmin(), grid.shape)
        best = replace(METHODS["RESELM"], C=C_GRID[row], sigma=SIGMA_GRID[column])
        for place, nodes in enumerate(widths):
            model = relm.fit(*trial.train, best, **trial.network(nodes))
            errors[seed, place] = trial.unit * rmse(model.predict(trial.test[0]), trial.test[1])
    return {"rmse": errors}


def width_errors(report: Report, sets: Tables, errors: Errors, widths: Sequence[int]) -> Arrays:
    """Return RESELM's splits x widths on each clean set, at the C and sigma of Table I."""
    result = {}
    for name, table in tqdm(sets.items(), "Figure 3"):
        experiment = partial(_width_errors, *table, errors.grids[name, 0]["RESELM"], widths)
        result[name] = report.measure(f"{name}_widths", experiment)["rmse"]
    return result
