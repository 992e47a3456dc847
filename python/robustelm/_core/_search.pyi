"""What cpp/bindings/bind_search.cpp defines."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from robustelm._types import Array, CoreInputs

_Rows: TypeAlias = tuple[CoreInputs, Array, Array | None]

def search(
    encodings: Sequence[tuple[_Rows, _Rows | None, list[tuple[Array, Array]], Array | None]],
    options: dict[str, Any],
    grid: list[dict[str, Any]],
    robust: bool,
    advance: Callable[[], object] | None,
    /,
) -> tuple[Array, int]: ...
