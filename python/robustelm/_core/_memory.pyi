"""What cpp/bindings/bind_memory.cpp defines."""

from typing import Any

def memory_need(
    options: dict[str, Any], rows: int, columns: int, outputs: int, sparse: bool, /
) -> tuple[int, float, float, float, float]: ...
def has_cells(settings: dict[str, Any], outputs: int, /) -> bool: ...
