"""An optional progress bar."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from robustelm._extras import needs_extra
from robustelm._settings.rules import FLAG


@contextmanager
def progress_bar(
    shown: bool, label: str, unit: str, total: int | None
) -> Iterator[Callable[..., object] | None]:
    """Yield a function that advances a bar by a count (default 1), or None if it isn't shown."""
    FLAG.check("progress", shown)
    if not shown:
        yield None
        return
    with needs_extra("progress"):
        from tqdm import tqdm
    with tqdm(total=total, desc=label, unit=unit) as bar:
        yield bar.update


@contextmanager
def share_bar(shown: bool, label: str) -> Iterator[Callable[[float], object] | None]:
    """Yield a function that takes the share of the work that is done, or None."""
    with progress_bar(shown, label, "%", 100) as advance:
        if advance is None:
            yield None
            return
        done = 0

        def report(share: float) -> None:
            nonlocal done
            advance(step := max(int(100 * share) - done, 0))
            done += step

        yield report
        report(1)
