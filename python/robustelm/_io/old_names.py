"""Where the private classes that earlier releases' pickles name are now."""

from __future__ import annotations

import importlib
import sys
from functools import partial
from types import ModuleType
from typing import Any

# A module that is gone, and for each class that was pickled from it, what now stands in for it.
_MOVED = {
    "_data": {"Data": "_input.data.Data"},
    "_noise": {
        "Noise": "_model.simple_errors.SimpleErrors",
        "Verdict": "_model.conclusion.Conclusion",
    },
    "_options": {"Options": "_settings.options.Options"},
    "_passes": {},
    "_passes.estimate": {"Estimate": "_fitting.streams.format1.Attributes"},
    "_passes.tracker": {
        "Tracker": "_fitting.streams.format1.Attributes",
        "Tracking": "_fitting.streams.format1.Tracking",
    },
}


def _find(old_module: str, name: str) -> Any:
    if name not in _MOVED[old_module]:
        raise AttributeError(f"module 'robustelm.{old_module}' has no attribute {name!r}")
    home, _, new_name = _MOVED[old_module][name].rpartition(".")
    return getattr(importlib.import_module(f"robustelm.{home}"), new_name)


def register_old_names() -> None:
    """Let pickle find each moved class under its old name. Nothing is imported until it asks."""
    for old in _MOVED:
        module = sys.modules[f"robustelm.{old}"] = ModuleType(f"robustelm.{old}")
        vars(module)["__getattr__"] = partial(_find, old)
