"""What cpp/bindings/bind_cells.cpp defines."""

from typing import Any

from robustelm._types import Array, CoreInputs

def solve_cells(
    X: CoreInputs,
    y: Array,
    weights: Array | None,
    folds: bytes,
    blocks: int,
    depth: int,
    rate: float,
    ridge: float,
    threads: int,
    /,
) -> tuple[dict[str, Any], Array]: ...
