"""What cpp/bindings/bind_faults.cpp defines."""

from typing import TypeAlias

from robustelm._types import Array

# The first row and the end, the kind, the size, the probability, and whether it is a whole group.
Found: TypeAlias = tuple[int, int, int, float, float, bool]

def find_faults(
    y: Array, expected: Array, times: Array, starts: Array, threads: int, /
) -> tuple[list[Found], Array, Array, Array]: ...
def broken_rows(values: Array, times: Array, starts: Array, far: bool, /) -> Array: ...
def careless_groups(labels: Array, probabilities: Array, starts: Array, /) -> list[Found]: ...
def disjoint_probabilities(spells: Array, odds: Array, /) -> Array: ...
