"""A clear error for an optional dependency that isn't installed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that one of the package's extras provides."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{error}. This needs robustelm's {extra!r} extra: install robustelm[{extra}]"
        ) from error
