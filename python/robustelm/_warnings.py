"""The library's warnings."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep
_silent = ContextVar("silent", default=False)


class RobustELMWarning(UserWarning):
    """The base class of this library's warnings."""


class AssumptionWarning(RobustELMWarning):
    """The data can't settle which rows are sound, so the fit may have believed the wrong ones."""


class ConvergenceWarning(RobustELMWarning):
    """A method reached ``max_iter``. The model is usable, and ``solution.converged`` is False."""


class InputWarning(RobustELMWarning):
    """A column or an index is probably not what the caller meant."""


class InterpolationWarning(RobustELMWarning):
    """A robust method passes through every row that it kept, so it can't tell which are wrong."""


@contextmanager
def silenced() -> Iterator[None]:
    """Drop the library's warnings in this thread. Python's own filters are for all threads."""
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


def warn(message: str, category: type[RobustELMWarning]) -> None:
    """Issue a warning that points at the first caller outside this package."""
    if _silent.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
