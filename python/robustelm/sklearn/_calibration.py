"""Class probabilities from a regression's scores, learnt from labels of which some are wrong."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from threadpoolctl import ThreadpoolController

from robustelm._types import Array

# One-hot scores differ by about 1, so these span a guess to near certainty.
_SHARPNESS_RANGE, _FIRST_SHARPNESS = (0.5, 100.0), 8.0
_NOISE_RANGE, _FIRST_NOISE = (1e-4, 0.9), 0.1
# The prior variance of a class's bias.
_BIAS_VARIANCE = 4.0
_STREAM_ROWS = 1_024

_thread_pools = cache(ThreadpoolController)


class Scored(NamedTuple):
    """Labelled rows, with the scores of a model that hadn't seen them."""

    scores: Array  # (rows, classes)
    labels: Array  # column numbers
    weights: Array

    def latest(self) -> Scored:
        """Return the last rows that have any weight: as many as a stream is calibrated on."""
        rows = np.flatnonzero(self.weights)[-_STREAM_ROWS:]
        return Scored(*(values[rows] for values in self))

    def followed_by(self, other: Scored) -> Scored:
        """Return the latest of both."""
        return Scored(*map(np.concatenate, zip(self, other, strict=True))).latest()


class Calibration(NamedTuple):
    """A row's true class follows ``softmax(sharpness * scores + bias)``.

    With probability `noise`, its label is instead drawn at random, in the `shares` of the labels.
    """

    sharpness: float
    bias: Array  # (classes,)
    noise: float
    shares: Array  # (classes,)
    cost: float  # minus the mean log-likelihood of the labels that it was fitted to

    @classmethod
    def of(cls, scored: Scored) -> Calibration:
        """Find the most likely values."""
        scores, labels, weights = scored
        weights = weights / weights[weights > 0].mean()
        rows, classes = np.arange(len(labels)), scores.shape[1]
        total = weights.sum()
        shares = np.bincount(labels, weights, classes) / total

        def cost(values: Array) -> tuple[float, Array]:
            sharpness, noise, bias = np.exp(values[0]), values[1], values[2:]
            true = softmax(sharpness * scores + bias, axis=1)
            own = true[rows, labels]
            likelihood = (1 - noise) * own + noise * shares[labels] + 1e-300
            believed = weights * (1 - noise) * own / likelihood
            by_logit = believed[:, None] * true
            by_logit[rows, labels] -= believed
            gradient = np.r_[
                sharpness * np.vdot(by_logit, scores),
                weights @ ((own - shares[labels]) / likelihood),
                by_logit.sum(axis=0) + bias / _BIAS_VARIANCE,
            ]
            value = bias @ bias / (2 * _BIAS_VARIANCE) - weights @ np.log(likelihood)
            return value / total, gradient / total

        start = np.r_[np.log(_FIRST_SHARPNESS), _FIRST_NOISE, np.zeros(classes)]
        bounds = [np.log(_SHARPNESS_RANGE), _NOISE_RANGE, *[(None, None)] * classes]
        # BLAS threads would take far longer to wake than these small products take.
        with _thread_pools().limit(limits=1, user_api="blas"):
            found = minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B")
        return cls(float(np.exp(found.x[0])), found.x[2:], float(found.x[1]), shares, found.fun)

    def favouring(self, factors: Array) -> Calibration:
        """Return the calibration with each class's probability multiplied by its factor."""
        return self._replace(bias=self.bias + np.log(np.maximum(factors, 1e-300)))

    def logits(self, scores: Array) -> Array:
        """Return the log-probabilities of the true class, up to a constant for each row."""
        return self.sharpness * scores + self.bias

    def beliefs(self, scored: Scored) -> Array:
        """Return the probability that each label is its row's true class."""
        scores, labels, _ = scored
        own = softmax(self.logits(scores), axis=1)[np.arange(len(labels)), labels]
        by_chance = self.noise * self.shares[labels] + 1e-300
        beliefs: Array = own * (1 - self.noise + by_chance) / ((1 - self.noise) * own + by_chance)
        return beliefs
