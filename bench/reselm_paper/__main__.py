"""Rerun the RESELM paper: Table I, and Figures 1 to 4."""

from __future__ import annotations

from bench.report import Report, command_line, needing_data
from bench.reselm_paper import figures, tables
from bench.reselm_paper.experiments import Errors, outlier_errors, width_errors
from bench.reselm_paper.protocol import data_sets

TABULATED_SETS = 10  # the paper prints its first ten sets, and plots the other eight
STUDIED_SETS = ("cooling", "yacht", "airfoil", "heating")


def report_tables(report: Report, errors: Errors, theirs: tables.Means) -> None:
    title = "Table I: test RMSE, mean and deviation over the splits"
    report.table("table1", title, tables.table_one(errors), shown=False)
    if theirs:
        title = "RESELM's test RMSE (published)"
        report.table("reselm_column", title, tables.reselm_column(errors, theirs))
    for shared, suffix, picking in ((False, "", "each split"), (True, "_shared", "all splits")):
        note = f"with one setting picked for {picking}"
        title = f"The number of sets on which each method is best, {note}"
        report.table(f"wins{suffix}", title, tables.wins(errors, shared))
        if theirs:
            title = f"Our RMSE over the published one, geometric mean over the sets, {note}"
            report.table(f"ratios{suffix}", title, tables.ratios(errors, theirs, shared))


def main() -> None:
    options = command_line(__doc__).parse_args()
    with needing_data():
        sets = data_sets(options.quick)
    report, names = Report.of("reselm_paper", options), list(sets)
    if options.quick:
        percents, splits, widths, studied = tables.COMPARED_PERCENTS, 2, (50, 100, 200), names
    else:
        percents, splits, widths, studied = range(0, 41, 5), 10, range(100, 1001, 100), STUDIED_SETS

    errors = outlier_errors(report, sets, percents, splits)
    theirs = tables.published_means(errors)
    report_tables(report, errors, theirs)

    report.figure("reselm_loss", figures.loss())
    groups = {"reselm_table": names[:TABULATED_SETS], "reselm_outliers": names[TABULATED_SETS:]}
    for name, group in groups.items():
        if group:
            report.figure(name, figures.against_outliers(errors, group, theirs))
    by_width = width_errors(report, {name: sets[name] for name in studied}, errors, widths)
    report.figure("reselm_width", figures.against_width(widths, by_width))
    report.figure("reselm_sigma", figures.against_sigma(errors, studied))


if __name__ == "__main__":
    main()
