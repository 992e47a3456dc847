"""What cpp/bindings/bind_classify.cpp defines."""

from robustelm._types import Array

def calibrate(
    scores: Array, codes: Array, weights: Array, doubting: bool, /
) -> tuple[float, Array, Array]: ...
