"""Diagnostic plots. Each draws on the given or new axes and returns them. Needs ``plot`` extra."""

from robustelm._extras import needs_extra

with needs_extra("plot"):
    import matplotlib as _  # noqa: F401

from robustelm.plot._columns import effect, importances
from robustelm.plot._fits import convergence, search_grid
from robustelm.plot._rows import doubtful, predictions, residuals
from robustelm.plot._timeline import timeline

__all__ = [
    "convergence",
    "doubtful",
    "effect",
    "importances",
    "predictions",
    "residuals",
    "search_grid",
    "timeline",
]

for _name in __all__:
    globals()[_name].__module__ = __name__
