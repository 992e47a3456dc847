"""Rerun the SuBER paper: Tables 1 to 8, and Figures 1 and 2."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec

import numpy as np

from bench.report import Report, command_line, legend_above, needing_data, panels
from bench.suber_paper import experiments, tables
from bench.suber_paper.protocol import RIDGE_C, Case, real_cases, synthetic_cases

PERCENTS = range(0, 41, 5)
RIDGES = (*(RIDGE_C * 10.0**power for power in range(-3, 3)), np.inf)


def report_methods(report: Report, number: int, case: Case, runs: int) -> None:
    results = report.measure(f"table{number}", partial(experiments.compare, case, runs))
    title = f"Table {number}: {case.name}, mean of {runs} runs (published)"
    report.table(f"table{number}", title, tables.method_table(case.name, results))


def report_corruption(report: Report, number: int, case: Case, runs: int) -> None:
    experiment = partial(experiments.against_corruption, case, runs, PERCENTS)
    results = report.measure(f"figure{number}", experiment)
    figure, axes = panels(1, len(experiments.METRICS))
    for place, (panel, label) in enumerate(zip(axes, experiments.METRICS.values(), strict=True)):
        for name, values in results.items():
            style = "--" if name == "ELM+l2" else "-"  # it lies on top of ELM
            panel.semilogy(PERCENTS, values[..., place].mean(axis=1), style, label=name)
        panel.set(xlabel="Corrupted rows, %", title=label)
    axes[-1].set_yscale("linear")  # the corruption rate starts at zero
    legend_above(figure)
    report.figure(f"suber_{case.name}", figure)


def report_ridges(report: Report, case: Case, runs: int) -> None:
    results = report.measure("ridges", partial(experiments.against_ridge, case, runs, RIDGES))
    title = f"Test MSE against C: {case.name}, median of {runs} runs"
    report.table("ridges", title, tables.ridge_table(results, RIDGES))


def report_purity(report: Report, case: Case, runs: int) -> None:
    shares = report.measure("denoise", partial(experiments.corrupted_among_kept, case, runs))
    title = f"Corrupted rows among those kept: {case.name}, mean (worst) of {runs} runs"
    report.table("denoise", title, tables.purity_table(shares))


def report_networks(report: Report, cases: Sequence[tuple[Case, int]]) -> None:
    from bench.suber_paper.networks import train_networks

    for number, (case, runs) in enumerate(cases, 1):
        results = report.measure(f"table{number}", partial(train_networks, case, runs))
        title = f"Table {number}: a network on {case.name}, mean of {runs} runs (published)"
        report.table(f"table{number}", title, tables.network_table(case.name, results))


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--no-networks", action="store_true", help="leave out Tables 1 to 4")
    options = parser.parse_args()
    networks = not (options.quick or options.no_networks)
    if networks and not find_spec("torch"):
        parser.error(
            "Tables 1 to 4 need the denoising-bench extra; install it or use --no-networks"
        )
    with needing_data():
        synthetic, real = synthetic_cases(options.quick), real_cases(options.quick)
    report = Report.of("suber_paper", options)

    def runs(full: int) -> int:
        return 2 if options.quick else full

    for number, case in enumerate(synthetic, 5):
        report_methods(report, number, case, runs(20))
    for number, case in enumerate(real, 7):
        report_methods(report, number, case, runs(100))
    report_ridges(report, real[0], runs(20))
    report_purity(report, real[0], runs(100))
    for number, case in enumerate(synthetic, 1):
        report_corruption(report, number, case, runs(5))
    if networks:
        report_networks(report, [(case, 3) for case in synthetic] + [(case, 10) for case in real])


if __name__ == "__main__":
    main()
