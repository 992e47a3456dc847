"""Fast non-linear regression that stays accurate when many training targets are wrong."""

from robustelm import _native
from robustelm._api import denoise, fit, fit_chunks, solve
from robustelm._fitting.review import review
from robustelm._fitting.search import SearchResult, search
from robustelm._fitting.streams.health import Health
from robustelm._fitting.streams.stream import Stream
from robustelm._io.old_names import register_old_names
from robustelm._model.explanation import Explanation
from robustelm._model.fitted import load
from robustelm._model.model import Model
from robustelm._model.network import Network
from robustelm._model.solution import Solution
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
from robustelm._warnings import (
    AssumptionWarning,
    ConvergenceWarning,
    InputWarning,
    InterpolationWarning,
    RobustELMWarning,
)

__version__: str = _native.core.version

__all__ = [
    "IRLS",
    "IRWELM",
    "ORELM",
    "RESELM",
    "WELM",
    "AssumptionWarning",
    "Auto",
    "ConvergenceWarning",
    "Explanation",
    "Health",
    "Hidden",
    "InputWarning",
    "InterpolationWarning",
    "Method",
    "Model",
    "Network",
    "Ridge",
    "RobustELMWarning",
    "SearchResult",
    "Solution",
    "Stream",
    "SuBER",
    "build_info",
    "denoise",
    "fit",
    "fit_chunks",
    "load",
    "review",
    "search",
    "solve",
]

# Pickles then name the public place of each class, and outlive any move of the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
register_old_names()
