"""Measure streams: one-row updates, steady data, and drifting data beside river."""

from bench.page import Page
from bench.report import Report, command_line, needing_data
from bench.streams import drift, steady, updates

PARTS = {
    "updates": ("One row at a time", updates.measure),
    "steady": ("Steady data with 20 % wrong targets", steady.measure),
    "drift": ("Drifting data with 20 % wrong targets", drift.measure),
}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--only", choices=PARTS, help="run one part")
    options = parser.parse_args()
    report = Report.of("streams", options)
    with needing_data():
        for name, (title, measure) in PARTS.items():
            if options.only in (None, name):
                Page("streams.md", report).table(name, title, measure(report))


if __name__ == "__main__":
    main()
