"""What cpp/bindings/bind_search.cpp defines."""

from collections.abc import Callable
from typing import Any, TypeAlias

from robustelm._types import Array, CoreInputs

_Rows: TypeAlias = tuple[CoreInputs, Array, Array | None]

def search(
    encodings: list[tuple[_Rows, _Rows | None, list[tuple[Array, Array]]]],
    options: dict[str, Any],
    grid: list[dict[str, Any]],
    robust: bool,
    advance: Callable[[], object] | None,
    /,
) -> tuple[Array, int]: ...
