"""Where the private classes that released pickles name are now."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType

# A module of format 1, and the present home of each class that was pickled from it.
_MOVED = {
    "_data": {"Data": "_input.data"},
    "_noise": {"Noise": "_model.noise", "Verdict": "_model.noise"},
    "_options": {"Options": "_settings.options"},
    "_passes": {},
    "_passes.estimate": {"Estimate": "_fitting.estimate"},
    "_passes.tracker": {"Tracker": "_fitting.tracker", "Tracking": "_fitting.tracker"},
}


def register_old_names() -> None:
    """Let pickle find each moved class under its old name."""
    for old, classes in _MOVED.items():
        module = sys.modules[f"robustelm.{old}"] = ModuleType(f"robustelm.{old}")
        for name, home in classes.items():
            setattr(module, name, getattr(importlib.import_module(f"robustelm.{home}"), name))
