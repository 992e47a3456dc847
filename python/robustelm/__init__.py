"""Fast non-linear regression that stays accurate when many training targets are wrong."""

import importlib
import os
import threading
from typing import TYPE_CHECKING

from robustelm import _native
from robustelm._io.old_names import register_old_names
from robustelm._native import build_info
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import (
    IRLS,
    IRWELM,
    ORELM,
    RESELM,
    WELM,
    Auto,
    Method,
    Ridge,
    SuBER,
)
from robustelm._support.public import public as _public
from robustelm._warnings import (
    AssumptionWarning,
    ConvergenceWarning,
    InputWarning,
    InterpolationWarning,
    RobustELMWarning,
)

if TYPE_CHECKING:
    from robustelm._api import classify, denoise, fit, fit_chunks, review, search, solve
    from robustelm._audit.api import audit
    from robustelm._audit.patterns import Pattern
    from robustelm._audit.result import Audit
    from robustelm._audit.sources import ColumnFault
    from robustelm._fitting.search import SearchResult
    from robustelm._fitting.streams.health import Health
    from robustelm._fitting.streams.stream import Stream
    from robustelm._input.treatment import Column
    from robustelm._model.classifier import Classifier
    from robustelm._model.explanation import Explanation
    from robustelm._model.faults import Fault
    from robustelm._model.labels import LabelSolution
    from robustelm._model.loading import load
    from robustelm._model.model import Model
    from robustelm._model.network import Network
    from robustelm._model.solution import Solution

__version__: str = _native.core.version

__all__ = [
    "IRLS",
    "IRWELM",
    "ORELM",
    "RESELM",
    "WELM",
    "AssumptionWarning",
    "Audit",
    "Auto",
    "Classifier",
    "Column",
    "ColumnFault",
    "ConvergenceWarning",
    "Explanation",
    "Fault",
    "Health",
    "Hidden",
    "InputWarning",
    "InterpolationWarning",
    "LabelSolution",
    "Method",
    "Model",
    "Network",
    "Pattern",
    "Ridge",
    "RobustELMWarning",
    "SearchResult",
    "Solution",
    "Stream",
    "SuBER",
    "audit",
    "build_info",
    "classify",
    "denoise",
    "fit",
    "fit_chunks",
    "load",
    "review",
    "search",
    "solve",
]

# These are imported when first used, so that a server doesn't wait for the code that fits.
_HOMES = {
    "denoise": "_api",
    "fit": "_api",
    "fit_chunks": "_api",
    "solve": "_api",
    "classify": "_api",
    "review": "_api",
    "search": "_api",
    "audit": "_audit.api",
    "Audit": "_audit.result",
    "ColumnFault": "_audit.sources",
    "Pattern": "_audit.patterns",
    "SearchResult": "_fitting.search",
    "Health": "_fitting.streams.health",
    "Stream": "_fitting.streams.stream",
    "Column": "_input.treatment",
    "Classifier": "_model.classifier",
    "Fault": "_model.faults",
    "LabelSolution": "_model.labels",
    "Explanation": "_model.explanation",
    "load": "_model.loading",
    "Model": "_model.model",
    "Network": "_model.network",
    "Solution": "_model.solution",
}

# A child that was forked in the middle of an import would wait for ever for the rest of it.
_importing = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_importing.acquire,
        after_in_parent=_importing.release,
        after_in_child=_importing.release,
    )


def _find(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with _importing:
        home = importlib.import_module(f"{__name__}.{_HOMES[name]}")
    return globals().setdefault(name, _public(getattr(home, name)))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or a checker would accept any name
    __getattr__ = _find
for _name in {*__all__} - {*_HOMES}:
    _public(globals()[_name])
register_old_names()
