"""What cpp/bindings/bind_classify.cpp defines."""

from typing import Any

from robustelm._types import Array, CoreInputs

def classify(
    X: CoreInputs, codes: Array, weights: Array | None, classes: int, settings: dict[str, Any], /
) -> dict[str, Any]: ...
def calibrate(
    scores: Array, codes: Array, weights: Array, doubting: bool, /
) -> tuple[float, Array, Array]: ...
def label_slopes(scores: Array, codes: Array, confusion: Array, /) -> tuple[Array, Array]: ...
