"""What cpp/bindings/module.cpp defines."""

version: str
isa: str
compiler: str
eigen: str
openmp: bool

def available_threads() -> int: ...
def loop_seconds() -> list[float]: ...
