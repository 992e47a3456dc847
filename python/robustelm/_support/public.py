"""Marks what the package exports."""

from __future__ import annotations

from typing import TypeVar

Exported = TypeVar("Exported")


def public(exported: Exported) -> Exported:
    """Let pickles name a class or function as ``robustelm.Name``, so that it is free to move."""
    exported.__module__ = "robustelm"
    return exported
