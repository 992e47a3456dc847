"""The map from inputs to features, as arrays."""

from __future__ import annotations

from dataclasses import dataclass

from robustelm._types import Array, read_only


@dataclass(frozen=True, eq=False)
class Network:
    """The scaling and hidden layers of a `Model`.

    ``Z = clip((X - offset) * factor, low, high)`` goes through ``activation(Z @ weights + bias)``
    for each layer. The features are the last layer's outputs, then ``Z`` if ``direct``.

    Attributes
    ----------
    offset, factor, low, high : ndarray of shape (n_features,)
    weights : tuple of ndarray of shape (inputs, nodes)
    biases : tuple of ndarray of shape (nodes,)
    activation : str
    direct : bool
    """

    offset: Array
    factor: Array
    low: Array
    high: Array
    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    activation: str
    direct: bool

    def __post_init__(self) -> None:
        for array in (self.offset, self.factor, self.low, self.high, *self.weights, *self.biases):
            read_only(array)

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of nodes in each layer."""
        return tuple(len(bias) for bias in self.biases)
