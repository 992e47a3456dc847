"""What cpp/bindings/bind_noise.cpp defines."""

from robustelm._model.noise import Noise
from robustelm._types import Array

def spreads(noise: Noise, levels: Array, leverages: Array, /) -> Array: ...
def outlier_probabilities(
    noise: Noise, residuals: Array, levels: Array, leverages: Array, /
) -> Array: ...
