"""The measurements that need only this library: Tables 5 to 8, the figures, and `denoise`."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm, trange

import robustelm as relm
from bench.report import Arrays
from bench.suber_paper.protocol import DEPTHS, RIDGE_C, Case, Trial, denoised, hidden, methods

METRICS = {"mse": "MSE", "relative_error": "Relative error", "corruption_rate": "Corruption rate"}
PLOTTED = ("ELM", "SuBER", "ELM+l2", "IRLS+Huber")
RIDGED = ("SuBER", "ELM+l2", "IRLS+Huber")
INITS = {"normal": "N(0, 1), the paper's", "auto": "N(0, 1 / inputs), the default"}


def _metrics(trial: Trial, nodes: int, candidates: Sequence[relm.Method]) -> np.ndarray:
    """Return candidates x METRICS, all on the same random layer."""
    network = {"hidden": hidden(nodes), "intercept": False, "random_state": trial.seed}
    model = relm.fit(trial.X, trial.clean, relm.Ridge(C=RIDGE_C), **network)
    H, H_test = model.transform(trial.X), model.transform(trial.X_test)
    with warnings.catch_warnings():
        # With no ridge, the paper's 500 nodes do interpolate its real sets; the tables show it.
        warnings.simplefilter("ignore", relm.InterpolationWarning)
        warnings.simplefilter("ignore", relm.ConvergenceWarning)  # IRLS is cut off on purpose
        coefs = [relm.solve(H, trial.dirty, method).coef for method in candidates]
        ridges = {method.C for method in candidates}
        clean = {C: relm.solve(H, trial.clean, relm.Ridge(C=C)).coef for C in ridges}
    norm, rows = np.linalg.norm, []
    for method, coef in zip(candidates, coefs, strict=True):
        error, target = norm(H_test @ coef - trial.y_test), clean[method.C]
        mse, relative = error**2 / len(H_test), error / norm(trial.y_test)
        rows.append((mse, relative, norm(coef - target) / norm(target)))
    return np.array(rows)


def compare(case: Case, runs: int, names: Sequence[str] = (), C: float = RIDGE_C) -> Arrays:
    """Return runs x METRICS for each named method, or for all five."""
    results = []
    for seed in trange(runs, desc=f"{case.name}, {case.percent} %", leave=False):
        trial = case.trial(seed)
        available = methods(trial.keep, C)
        names = names or list(available)
        results.append(_metrics(trial, case.nodes, [available[name] for name in names]))
    return dict(zip(names, np.swapaxes(results, 0, 1), strict=True))


def stacked(results: Sequence[Arrays]) -> Arrays:
    return {name: np.array([result[name] for result in results]) for name in results[0]}


def against_corruption(case: Case, runs: int, percents: Sequence[int]) -> Arrays:
    """Return percents x runs x METRICS for each method of the figures."""
    cases = [replace(case, percent=percent) for percent in percents]
    return stacked([compare(each, runs, PLOTTED) for each in tqdm(cases, "Corruption levels")])


def against_ridge(case: Case, runs: int, ridges: Sequence[float]) -> Arrays:
    """Return ridges x runs x METRICS for each method that has a ridge."""
    return stacked([compare(case, runs, RIDGED, C) for C in tqdm(ridges, "Values of C")])


def corrupted_among_kept(case: Case, runs: int) -> Arrays:
    """Return runs x DEPTHS for each way to draw the denoiser's weights."""
    shares = {init: np.empty((runs, len(DEPTHS))) for init in INITS}
    for seed in trange(runs, desc=f"{case.name}, denoise", leave=False):
        trial = case.trial(seed)
        for init, rows in shares.items():
            rows[seed] = [trial.corrupted[denoised(trial, depth, init)].mean() for depth in DEPTHS]
    return shares
