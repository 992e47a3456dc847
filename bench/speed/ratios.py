"""The ratios to NumPy, from pytest-benchmark's results."""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from bench.report import Report, legend_above, markdown_table, panels
from bench.speed.timing import duration

# Our seconds and NumPy's over ours, by case and then by work.
Ratios = dict[str, dict[str, tuple[float, float]]]


def ratios_of(results: Iterable[tuple[dict[str, str], float]]) -> Ratios:
    """Pair each of our times with NumPy's best."""
    ours, theirs = {}, defaultdict(list)
    for labels, time_taken in results:
        key = labels["case"], labels["work"]
        if labels["side"] == "robustelm":
            ours[key] = time_taken
        else:
            theirs[key].append(time_taken)
    ratios: Ratios = defaultdict(dict)
    for (case, work), time_taken in ours.items():
        if theirs[case, work]:
            ratios[case][work] = time_taken, min(theirs[case, work]) / time_taken
    return ratios


def _works(ratios: Ratios) -> list[str]:
    return list(dict.fromkeys(work for row in ratios.values() for work in row))


def table_of(ratios: Ratios) -> str:
    def cell(row: dict[str, tuple[float, float]], work: str) -> str:
        return f"**{row[work][1]:.1f}x** ({duration(row[work][0])})" if work in row else ""

    works = _works(ratios)
    rows = [[case, *(cell(row, work) for work in works)] for case, row in ratios.items()]
    return markdown_table(["Rows x inputs x nodes", *works], rows)


def draw(ratios: Ratios, report: Report) -> None:
    figure, (axes,) = panels(1, 1)
    figure.set_size_inches(8, 3.4)
    works = _works(ratios)
    for offset, work in enumerate(works):
        bars = [(i, row[work][1]) for i, row in enumerate(ratios.values()) if work in row]
        places = [i + (offset + 0.5) * 0.8 / len(works) - 0.4 for i, _ in bars]
        axes.bar(places, [ratio for _, ratio in bars], 0.8 / len(works), label=work, zorder=2)
    axes.axhline(1, color="black", linewidth=0.8, zorder=3)
    names = [case.split(", ")[0].replace(" than", "\nthan") for case in ratios]
    axes.set_xticks(range(len(ratios)), names)
    axes.set_ylabel("times as fast as NumPy")
    legend_above(figure)
    report.figure("speed_against_numpy", figure)


def measure(report: Report) -> str:
    """Run the pytest benchmarks, draw their plot, and return their table."""
    results = report.folder / "against_numpy.json"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        str(Path(__file__).parent),
        "--benchmark-quiet",
    ]
    selection = ["-k", "small or fewer", "--benchmark-max-time=0.01"] if report.quick else []
    subprocess.run([*command, f"--benchmark-json={results}", *selection], check=True)
    entries = json.loads(results.read_text())["benchmarks"]
    ratios = ratios_of((entry["extra_info"], entry["stats"]["min"]) for entry in entries)
    draw(ratios, report)
    return table_of(ratios)
