"""What cpp/bindings/bind_simple_errors.cpp defines."""

from robustelm._model.simple_errors import SimpleErrors
from robustelm._types import Array

def spreads(noise: SimpleErrors, levels: Array, leverages: Array, /) -> Array: ...
def outlier_probabilities(
    noise: SimpleErrors, residuals: Array, levels: Array, leverages: Array, /
) -> Array: ...
