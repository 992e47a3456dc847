"""Each phase of a fit beside the machine's limit, from bench/phases.cpp."""

import subprocess
from pathlib import Path

import robustelm as relm
from bench.report import Report, markdown_table
from bench.speed.timing import METHODS, TALL, WIDE, Shape, duration, seconds

ROOT = Path(__file__).parents[2]


def _run(shape: Shape) -> dict[str, tuple[float, float, float]]:
    """Return seconds, flops and bytes by phase, as the best of three runs."""
    info = relm.build_info()
    command = [ROOT / "build" / info["isa"] / f"phases-{info['isa']}"]
    command += map(str, (*shape, info["threads"]))
    output = "".join(subprocess.check_output(command, text=True) for _ in range(3))
    best: dict[str, tuple[float, float, float]] = {}
    for name, *numbers in (line.split(",") for line in output.splitlines()):
        best[name] = min(best.get(name, (float("inf"),)), tuple(map(float, numbers)))
    return best


def measure(report: Report) -> str:
    if report.quick:
        return "Not measured: the quick run compiles nothing."
    subprocess.run([ROOT / "scripts" / "build", relm.build_info()["isa"], "phases"], check=True)
    columns = {shape: _run(shape) for shape in (TALL, WIDE)}
    limits = [(run.pop("fma peak"), run.pop("memory bandwidth")) for run in columns.values()]
    peak = max(flops / time_taken for (time_taken, flops, _), _ in limits)
    bandwidth = max(size / time_taken for _, (time_taken, _, size) in limits)

    def cell(time_taken: float, flops: float, size: float) -> str:
        share, limit = max((flops / peak, "FMA peak"), (size / bandwidth, "bandwidth"))
        return duration(time_taken) + (f", {share / time_taken:.0%} of {limit}" if share else "")

    rows = [[name, *(cell(*run[name]) for run in columns.values())] for name in columns[TALL]]
    (X, y), layer = Shape(2, 1, 1).data(), relm.Hidden(1)
    overhead = seconds(lambda: relm.fit(X, y, METHODS["Ridge"], hidden=layer).solution)
    return (
        f"The machine's limits are {peak / 1e9:.0f} GFLOP/s and {bandwidth / 1e9:.0f} GB/s. "
        f"The smallest fit takes {duration(overhead)}, with its solution read.\n\n"
        + markdown_table(["Phase", *columns], rows)
    )
