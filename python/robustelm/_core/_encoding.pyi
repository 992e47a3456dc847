from robustelm._types import Array, CoreInputs

encoding_folds: int

def encode(
    X: Array,
    sources: Array,
    steps: Array,
    parameters: Array,
    fills: Array,
    table: Array,
    threads: int,
) -> Array: ...
def fingerprints(X: CoreInputs, salt: int, threads: int) -> Array: ...
def deal_folds(
    X: CoreInputs, y: Array, weights: Array, threads: int
) -> tuple[Array, Array, bool]: ...
