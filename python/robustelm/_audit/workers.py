"""Running a step for each column, in parallel."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from robustelm import _native
from robustelm._fitting.progress import share_bar
from robustelm._warnings import silenced

Result = TypeVar("Result")


class Workers:
    """Some threads, and the share of the audit that they have done."""

    def __init__(
        self, pool: ThreadPoolExecutor | None, show: Callable[[float], object] | None
    ) -> None:
        self._pool, self._show, self._done = pool, show, 0.0

    def advance(self, share: float) -> None:
        """Count a share of the audit as done."""
        self._done += share
        if self._show:
            self._show(self._done)

    def each(
        self, work: Callable[[int], Result], columns: Collection[int], share: float = 0
    ) -> list[Result]:
        """Return the result for each column. The inner fits' warnings aren't for the caller."""

        def quietly(at: int) -> Result:
            with silenced():
                return work(at)

        results = []
        for result in self._pool.map(quietly, columns) if self._pool else map(quietly, columns):
            results.append(result)
            self.advance(share / len(columns))
        return results


@contextmanager
def working(threads: int, progress: bool) -> Iterator[Workers]:
    """Yield that many workers, or for 0 as many as are available."""
    threads = threads or _native.core.available_threads()
    pool = ThreadPoolExecutor(threads)
    try:
        with share_bar(progress, "audit") as show:
            yield Workers(pool if threads > 1 else None, show)
    finally:
        pool.shutdown(cancel_futures=True)
