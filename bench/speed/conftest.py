"""Prints the table of ratios after the benchmarks."""

from collections.abc import Iterator
from typing import Any

import pytest

from bench.speed.ratios import ratios_of, table_of

_results: list[tuple[dict[str, str], float]] = []


@pytest.fixture(autouse=True)
def _keep_result(benchmark: Any) -> Iterator[None]:
    yield
    if benchmark.stats:
        _results.append((benchmark.extra_info, benchmark.stats.stats.min))


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: Any) -> None:
    if _results:
        terminalreporter.section("times as fast as NumPy (and robustelm's time)")
        terminalreporter.write_line(table_of(ratios_of(_results)))
