"""Measure speed and memory, and write the benchmarks page. Linux only; leave the machine idle."""

import os
import platform
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

import robustelm as relm
from bench.page import DOCS, README, Page
from bench.report import Report, command_line, needing_data
from bench.speed import large_data, packages, phases, ratios, scaling, sparse, workflows
from bench.speed.timing import reuse_freed_memory


def hardware(_: Report) -> str:
    info, text = relm.build_info(), Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", text, re.MULTILINE))
    family = (
        f" (family {fields['cpu family']}, model {fields['model']})" if "model" in fields else ""
    )
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of "
        f"{fields.get('model name', platform.machine())}{family}, with the {info['isa']} module, "
        f"{info['compiler']}, Python {platform.python_version()} and NumPy {np.__version__}."
    )


SECTIONS: dict[str, Callable[[Report], str]] = {
    "hardware": hardware,
    "numpy": ratios.measure,
    "workflows": workflows.measure,
    "sparse": sparse.measure,
    "packages": packages.measure,
    "phases": phases.measure,
    "precision": scaling.precision_and_threads,
    "auto-threads": scaling.auto_threads,
    "growth": scaling.growth,
    "passes": large_data.out_of_core,
    "long-stream": large_data.long_stream,
}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(sorted(unknown))}")
    report = Report.of("speed", options)
    reuse_freed_memory()
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    target = (report.folder if report.quick else DOCS) / "benchmarks.md"
    for name in options.sections or SECTIONS:
        with needing_data():
            text = SECTIONS[name](report)
        print(f"{text}\n", flush=True)
        # The page's prose stays; what stands between a section's two markers is replaced.
        opening, closing = f"<!-- {name} -->\n", f"\n<!-- /{name} -->"
        page = page[: page.index(opening) + len(opening)] + text + page[page.index(closing) :]
        target.write_text(page, encoding="utf-8")
        if name == "numpy" and not report.quick:
            shutil.copy(report.folder / "speed_against_numpy.png", DOCS / "images")
            shown = re.findall(r"^\| (?:Rows|---|small|tall|many inputs).*", text, re.MULTILINE)
            Page(README, report).table("speed", "The headline figures", "\n".join(shown))


if __name__ == "__main__":
    main()
