"""Measure the search for faults, and rewrite the tables of the manual's pages on it."""

import warnings

import robustelm as relm
from bench.faults import made_up, real
from bench.page import README, Page
from bench.report import Report, command_line, needing_data


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--only", choices=("real", "alarms", "rates", "costs"), help="run one part")
    options = parser.parse_args()
    report = Report.of("faults", options)
    page, quick = Page("groups-and-time.md", report), report.quick
    warnings.simplefilter("ignore", relm.AssumptionWarning)
    with needing_data():
        if options.only in (None, "real"):
            faulty, sound = real.reviews(quick)
            page.table("real-faults", "F1 on series with real faults", faulty)
            page.table("real-sound", "Sound rows flagged in sound series", sound)
            Page(README, report).table("faults", "The headline figures", real.means(faulty, sound))
        if options.only in (None, "alarms"):
            Page("streams.md", report).table("alarms", "A stream's alarm", real.alarms(quick))
    if options.only in (None, "rates"):
        page.table("rates", "Made-up faults", made_up.rates(quick))
    if options.only in (None, "costs"):
        page.table("costs", "CPU time over a plain fit's", made_up.costs(quick))


if __name__ == "__main__":
    main()
