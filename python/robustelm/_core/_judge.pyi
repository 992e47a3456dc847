"""What cpp/bindings/bind_judge.cpp defines."""

from typing import Any

from robustelm._types import Array, CoreInputs

class Judge:
    def __init__(self, errors: dict[str, Any], columns: int, /) -> None: ...
    def widenings(self, X: CoreInputs, leverages: Array, threads: int, /) -> Array: ...
    def intervals(
        self, means: Array, widenings: Array, coverage: float, threads: int, /
    ) -> tuple[Array, Array]: ...
    def causes(self, means: Array, widenings: Array, y: Array, threads: int, /) -> Array: ...
    def relearned(
        self, means: Array, widenings: Array, y: Array, weights: Array | None, /
    ) -> list[dict[str, Array]]: ...

def family_objection(
    family: str, y: Array, weights: Array | None, /
) -> tuple[str, int, int] | None: ...
