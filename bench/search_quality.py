"""How near the default score of `search`, which sees no clean row, comes to the best setting."""

from __future__ import annotations

from functools import partial

import numpy as np
from tqdm import tqdm

from bench.report import Arrays, Report, command_line, markdown_table, needing_data
from bench.reselm_paper.protocol import Trial, data_sets
from reference.data import geometric_mean

KINDS = ("add", "gross")
PERCENT = 30


def chosen_and_best(X: np.ndarray, y: np.ndarray, kind: str, seed: int) -> Arrays:
    """Return the clean test RMSE of the cross-validated choice, and the least on the grid."""
    trial = Trial.of(X, y, PERCENT, seed, kind)
    errors = trial.grid_errors("RESELM")
    return {"chosen": errors.flat[trial.search("RESELM").scores.argmin()], "best": errors.min()}


def main() -> None:
    options = command_line(__doc__).parse_args()
    with needing_data():
        sets = data_sets(options.quick)
    report, splits = Report.of("search_quality", options), 1 if options.quick else 3

    ratios = {}
    for name, table in tqdm(sets.items(), "Sets"):
        ratios[name] = []
        for kind in KINDS:
            runs = [
                report.measure(
                    f"{name}_{kind}_{seed}", partial(chosen_and_best, *table, kind, seed)
                )
                for seed in range(splits)
            ]
            ratios[name].append(geometric_mean(run["chosen"] / run["best"] for run in runs))
    ratios["Geometric mean"] = [geometric_mean(kind) for kind in zip(*ratios.values(), strict=True)]

    rows = [[name, *(f"{ratio:.3f}" for ratio in row)] for name, row in ratios.items()]
    title = f"Test RMSE of the chosen setting over the grid's least, {PERCENT} % outliers"
    report.table("search_quality", title, markdown_table(["Set", *KINDS], rows))


if __name__ == "__main__":
    main()
