"""Tables 1 to 4: a 64-64 network trained on raw and on denoised rows. Needs PyTorch."""

from __future__ import annotations

import numpy as np
import torch
from torch import nn
from tqdm import trange

from bench.report import Arrays
from bench.suber_paper.experiments import stacked
from bench.suber_paper.protocol import DEPTHS, Case, Trial, denoised

WIDTH = 64
EPOCHS = 100
BATCH = 32
DROPOUT = 0.2


def _network(inputs: int, dropout: float) -> nn.Module:
    layers = []
    for width in (inputs, WIDTH):
        layers += [nn.Linear(width, WIDTH), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(WIDTH, 1), nn.Flatten(0))


def _test_errors(trial: Trial, kept: np.ndarray, dropout: float = 0) -> tuple[float, float]:
    """Train on the kept rows; return the Huber loss and the MSE on the clean test rows."""
    mean, deviation, middle = trial.X.mean(axis=0), trial.X.std(axis=0), np.median(trial.dirty)

    def tensors(X: np.ndarray, y: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        return torch.tensor((X - mean) / deviation).float(), torch.tensor(y - middle).float()

    X, y = tensors(trial.X[kept], trial.dirty[kept])
    torch.manual_seed(trial.seed)
    network, huber = _network(X.shape[1], dropout), nn.HuberLoss()
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(y)).split(BATCH):
            optimiser.zero_grad()
            huber(network(X[batch]), y[batch]).backward()
            optimiser.step()

    X, y = tensors(trial.X_test, trial.y_test)
    with torch.no_grad():
        predicted = network.eval()(X)
    return huber(predicted, y).item(), nn.functional.mse_loss(predicted, y).item()


def train_networks(case: Case, runs: int) -> Arrays:
    """Return runs x (loss, MSE) for each row of the paper's table."""
    torch.set_flush_denormal(True)  # Adam's moments for dead units decay into slow denormals
    results = []
    for seed in trange(runs, desc=f"{case.name}, networks", leave=False):
        trial = case.trial(seed)
        every_row = np.ones(len(trial.dirty), bool)
        errors = {
            "Original": _test_errors(trial, every_row),
            "Original+Dropout": _test_errors(trial, every_row, DROPOUT),
        }
        for depth in DEPTHS:
            errors[f"{depth + 1}-Layer Denoise"] = _test_errors(trial, denoised(trial, depth))
        results.append(errors)
    return stacked(results)
