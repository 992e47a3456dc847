"""What cpp/bindings/bind_search.cpp defines."""

from collections.abc import Callable
from typing import Any

from robustelm._types import Array, CoreInputs

def search(
    data: tuple[CoreInputs, Array, Array | None],
    validation: tuple[CoreInputs, Array, Array | None] | tuple[()],
    options: dict[str, Any],
    grid: list[dict[str, Any]],
    folds: list[tuple[Array, Array]],
    robust: bool,
    advance: Callable[[], object] | None,
    /,
) -> tuple[Array, int]: ...
