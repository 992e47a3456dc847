"""The public functions. Each checks its arguments, and hands the work to `_fitting`."""

from robustelm._api.amounts import denoise, fit, fit_chunks, solve
from robustelm._api.labels import classify
from robustelm._api.reviews import review
from robustelm._api.searches import search

__all__ = ["classify", "denoise", "fit", "fit_chunks", "review", "search", "solve"]
