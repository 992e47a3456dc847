from robustelm._types import Array, CoreInputs

encoding_folds: int
target_bins: int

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
    X: CoreInputs, y: Array, weights: Array, most_levels: int, threads: int
) -> tuple[Array, Array]: ...
def level_centres(
    codes: Array, levels: int, folds: Array, places: Array, weights: Array, threads: int
) -> Array: ...
