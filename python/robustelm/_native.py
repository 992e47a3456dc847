"""Chooses and loads the build of the core that suits the processor."""

from __future__ import annotations

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING, Any

from robustelm import _cpu

_LEVELS = {"baseline": 1, "x86-64-v3": 3, "x86-64-v4": 4}


def _module_name(isa: str) -> str:
    return "robustelm._core_" + isa.replace("-", "_")


def usable_isas() -> list[str]:
    """Return the instruction sets that are installed and that the processor has, best last."""
    return [
        isa
        for isa, level in _LEVELS.items()
        if level <= _cpu.level and importlib.util.find_spec(_module_name(isa))
    ]


def load_core(isa: str | None) -> Any:
    """Import the core for one instruction set, or for the best one."""
    usable = usable_isas()
    isa = isa or (usable[-1] if usable else "baseline")
    if isa not in usable:
        raise ImportError(f"ROBUSTELM_ISA is {isa!r}, but the choices on this machine are {usable}")
    return importlib.import_module(_module_name(isa))


if TYPE_CHECKING:
    from robustelm import _core as core
else:
    core = load_core(os.environ.get("ROBUSTELM_ISA"))

__all__ = ["build_info", "core", "load_core", "usable_isas"]


def build_info() -> dict[str, Any]:
    """Describe the compiled core, for bug reports and benchmarks.

    Returns
    -------
    dict
        ``version``, ``eigen`` and ``compiler``; ``isa``, the instruction set in use, and
        ``available_isas``, those that ``ROBUSTELM_ISA`` may name; ``openmp``; and ``threads``,
        the number that a large call would use now.
    """
    return {
        "version": core.version,
        "eigen": core.eigen,
        "compiler": core.compiler,
        "isa": core.isa,
        "available_isas": usable_isas(),
        "openmp": core.openmp,
        "threads": core.available_threads(),
    }
