"""What cpp/bindings/bind_explain.cpp defines."""

from typing import Any

from robustelm._model.network import Network
from robustelm._types import Array, CoreInputs

class Game:
    def __init__(
        self,
        network: Network,
        coef: Array,
        head: dict[str, Any] | None,
        classes: bool,
        sources: Array,
        background: tuple[Array, Array, Array],
        effort: float,
        threads: int,
        /,
    ) -> None: ...
    def columns(self) -> list[int]: ...
    def values(self, X: CoreInputs, threads: int, /) -> Array: ...
    def of_background(self) -> Array: ...
