"""Timing, peak memory and the test problem that the speed benchmarks share."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import robustelm as relm
from reference.data import corrupt, generate

C, SIGMA, KEEP = 64.0, 0.5, 0.75
RESELM_STEPS, SUBER_STEPS = 20, 10
METHODS = {
    "Ridge": relm.Ridge(C=C),
    "RESELM": relm.RESELM(C=C, sigma=SIGMA, accelerate=False, max_iter=RESELM_STEPS, tol=0),
    "SuBER": relm.SuBER(C=C, keep=KEEP, max_iter=SUBER_STEPS),
}


class Shape(NamedTuple):
    rows: int
    inputs: int
    nodes: int

    def __str__(self) -> str:
        return f"{self.rows:,} x {self.inputs:,} x {self.nodes:,}"

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a generated problem with 20 % gross outliers."""
        X, y = generate(self.rows, self.inputs)
        return X, corrupt(y, 0.2)[0]


TALL, WIDE = Shape(100_000, 20, 200), Shape(20_000, 50, 1_000)


def let_other_pools_sleep() -> None:
    """Wait until the threads of whatever ran last have stopped spinning."""
    time.sleep(0.2)


def reuse_freed_memory() -> None:
    """Make glibc keep blocks of up to 30 MB, which spares NumPy's temporaries their page faults."""
    np.ones(30 << 17).sum()


def _best_of(call: Callable[[], object], fewest: int, budget: float) -> float:
    best, spent, calls = float("inf"), 0.0, 0
    while calls < fewest or spent < budget:
        start = time.perf_counter()
        call()
        taken = time.perf_counter() - start
        best, spent, calls = min(best, taken), spent + taken, calls + 1
    return best


def seconds(call: Callable[[], object], budget: float = 0.5) -> float:
    """Return the best time of at least three calls."""
    let_other_pools_sleep()
    return _best_of(call, 3, budget)


def relative_times(calls: list[Callable[[], object]], turns: int) -> np.ndarray:
    """Return each call's time over the first's, as the median over short turns.

    A slow spell of the machine then falls on both sides of a ratio.
    """
    let_other_pools_sleep()
    times = np.array([[_best_of(call, 1, 0.01) for call in calls] for _ in range(turns)])
    return np.median(times / times[:, :1], axis=0)


def numpy_seconds(call: Callable[[], object]) -> float:
    """Return the best time with one BLAS thread or with all."""
    with threadpool_limits(1, user_api="blas"):
        serial = seconds(call)
    return min(serial, seconds(call))


def duration(time_taken: float) -> str:
    """Return seconds in a unit that suits them."""
    unit, name = next(
        u for u in [(1, "s"), (1e-3, "ms"), (1e-6, "µs")] if time_taken >= u[0] or u[0] == 1e-6
    )
    value = time_taken / unit
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {name}"


def _status(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def time_and_memory(call: Callable[[], Any]) -> tuple[float, int, Any]:
    """Return one call's seconds, the bytes it raised the peak by, and its result. Linux only."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = _status("VmRSS"), time.perf_counter()
    result = call()
    return time.perf_counter() - start, _status("VmHWM") - before, result


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function in a process of its own, which has no freed memory or warm threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
