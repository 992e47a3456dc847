"""The tables and plots of the accuracy page. Ratios are to default LightGBM on clean targets."""

from typing import TYPE_CHECKING

import numpy as np

from bench.report import Arrays, markdown_table, panels
from bench.tables.sources import SEEN
from bench.tables.trials import (
    CASES,
    CATBOOST,
    CLEAN,
    EFFORTS,
    L1,
    LIGHTGBM,
    OURS,
    TUNED,
    at_effort,
)
from reference.data import geometric_mean

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Group = dict[str, Arrays]  # by table
Results = dict[str, Group]
ERROR, FIT_TIME, PREDICT_TIME = range(3)
WRONG_CASES = [case for case in CASES if case != CLEAN]
_FEWEST_IN_A_BIN = 200


def _ratio(table: Arrays, learner: str, case: str = CLEAN, figure: int = ERROR) -> float:
    """Return NaN for what wasn't measured."""
    figures = table.get(f"{learner}/{case}", np.full(3, np.nan))
    return figures[figure] / table[f"{LIGHTGBM}/{CLEAN}"][figure]


def _mean(group: Group, learner: str, case: str = CLEAN, figure: int = ERROR) -> float:
    return geometric_mean(_ratio(table, learner, case, figure) for table in group.values())


def _cells(*ratios: float) -> list[str]:
    return ["" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in ratios]


def _tables(results: Results) -> list[tuple[str, str, Arrays]]:
    return [(title, *named) for title, group in results.items() for named in group.items()]


def overview(results: Results) -> str:
    learners = [*map(at_effort, EFFORTS), LIGHTGBM, L1, TUNED, CATBOOST]
    rows = []
    for title, group in results.items():
        rows.append([f"**{title.capitalize()}: {len(group)} tables**", *[""] * (len(CASES) + 2)])
        for learner in learners:
            errors = [_mean(group, learner, case) for case in CASES]
            times = [_mean(group, learner, CLEAN, figure) for figure in (FIT_TIME, PREDICT_TIME)]
            if not np.isnan(errors[0]):
                rows.append([learner, *_cells(*errors, *times)])
    return markdown_table(["Learner", *CASES, "Fit time", "Predict time"], rows)


def headline(results: Results) -> str:
    cases, rows = list(CASES)[:4], []
    for title, group in results.items():
        for learner in (OURS, L1) if title != "messy" else ():
            errors = [_mean(group, learner, case) for case in cases]
            times = [_mean(group, learner, CLEAN, figure) for figure in (FIT_TIME, PREDICT_TIME)]
            rows.append([f"{len(group)} {title}: {learner}", *_cells(*errors, *times)])
    return markdown_table(["Tables and learner", *cases, "Fit time", "Predict time"], rows)


def each_table(results: Results) -> str:
    peers = [(L1, "mixed 40 %"), (TUNED, CLEAN), (CATBOOST, CLEAN)]
    rows = [
        [
            f"`{name}`" + " †" * (name in SEEN),
            title,
            *_cells(*(_ratio(table, OURS, case) for case in CASES)),
            *_cells(
                _ratio(table, OURS, CLEAN, FIT_TIME), *(_ratio(table, *peer) for peer in peers)
            ),
        ]
        for title, name, table in _tables(results)
    ]
    theirs = [f"{learner} ({case})" for learner, case in peers]
    return markdown_table(["Table", "Group", *CASES, "Fit time", *theirs], rows)


def losses(results: Results) -> str:
    rows = []
    for case in CASES:
        ratios = [(_ratio(table, OURS, case), name) for _, name, table in _tables(results)]
        lost = sorted((pair for pair in ratios if pair[0] > 1), reverse=True)
        worst = ", ".join(f"`{name}` {ratio:.2f}" for ratio, name in lost[:6])
        to_l1 = sum(
            _ratio(t, OURS, case) > 1.05 * _ratio(t, L1, case) for *_, t in _tables(results)
        )
        rows.append([case, f"{len(lost)} of {len(ratios)}", worst, to_l1])
    return markdown_table(["Our targets", "Tables lost", "The worst of them", "Lost to L1"], rows)


def honesty(results: Results) -> str:
    def spread(shares: np.ndarray) -> str:
        low, middle, high = 100 * np.nanquantile(shares, [0, 0.5, 1])
        return f"{middle:.1f} % ({low:.1f} to {high:.1f})"

    rows = [
        [title, *map(spread, np.array([table["honesty"] for table in group.values()]).T)]
        for title, group in results.items()
    ]
    coverages = ["In the 90 % interval", "In its lowest fifth", "In its highest fifth"]
    return markdown_table(["Group", "Total, of the true one", "Flagged", *coverages], rows)


def flags(results: Results) -> str:
    def pair(group: Group, case: str) -> str:
        means = np.mean([table[f"flags/{case}"] for table in group.values()], axis=0)
        return "{:.0f} % / {:.0f} %".format(*(100 * means))

    rows = [
        [title, *(pair(group, case) for case in WRONG_CASES)] for title, group in results.items()
    ]
    return markdown_table(["Group", *WRONG_CASES], rows)


def error_against_time(results: Results) -> "Figure":
    figure, axes = panels(1, len(results))
    for panel, (title, group) in zip(axes, results.items(), strict=True):
        for label, learners in {
            f"{OURS}, effort {EFFORTS[0]} to {EFFORTS[-1]}": list(map(at_effort, EFFORTS)),
            **{peer: [peer] for peer in (LIGHTGBM, TUNED, CATBOOST)},
        }.items():
            times = [_mean(group, learner, CLEAN, FIT_TIME) for learner in learners]
            panel.plot(times, [_mean(group, learner) for learner in learners], "o-", label=label)
        panel.set(title=title.capitalize(), xscale="log", xlabel="Fit time, over LightGBM's")
    axes[0].set_ylabel("Test RMSE, over LightGBM's")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def reliability(results: Results) -> "Figure":
    cases = WRONG_CASES[:3]
    figure, axes = panels(1, len(cases))
    for panel, case in zip(axes, cases, strict=True):
        panel.plot([0, 1], [0, 1], color="grey", linewidth=1)
        for title, group in results.items():
            sums = sum(table[f"reliability/{case}"] for table in group.values())
            rows, predicted, wrong = sums[:, sums[0] >= _FEWEST_IN_A_BIN]
            panel.plot(predicted / rows, wrong / rows, ".-", label=title.capitalize())
        panel.set(title=case, xlabel="Probability of being wrong")
    axes[0].set_ylabel("Share that is wrong")
    axes[0].legend(frameon=False)
    return figure
