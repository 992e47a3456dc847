"""How much memory the process can still have, and the refusal of a task that needs more."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

# Asking the system takes longer than a small fit, so needs below this are taken as met.
SURELY_AVAILABLE = 64 * 2**20


class _Controller(NamedTuple):
    """The names that one version of Linux's control groups gives to its memory files."""

    mount: str
    limit: str
    usage: str
    stat_prefix: str  # of the lines of memory.stat that count the group's descendants too


_VERSION_1 = _Controller(
    "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
)
_VERSION_2 = _Controller("sys/fs/cgroup", "memory.max", "memory.current", "")


def _lines(path: str) -> list[str]:
    with suppress(OSError), open(path) as file:
        return file.read().splitlines()
    return []


def _number(path: str, label: str = "", default: float = math.inf) -> float:
    """Return the number after `label` at the start of a line of a file of Linux's."""
    for line in _lines(path):
        if line.startswith(label):
            with suppress(ValueError, IndexError):
                return float(line[len(label) :].split()[0])
    return default


def _room_in_group(folder: str, files: _Controller) -> float:
    limit = _number(f"{folder}/{files.limit}")
    if limit >= 2**62:  # version 1's way to say "no limit"
        return math.inf
    # The usage counts cached files, which the kernel drops before it kills anything.
    labels = (f"{files.stat_prefix}{age}_file " for age in ("active", "inactive"))
    cached = sum(_number(f"{folder}/memory.stat", label, 0) for label in labels)
    return limit - max(_number(f"{folder}/{files.usage}", default=0) - cached, 0)


def room_in_groups(root: str = "") -> Iterator[float]:
    """Yield the bytes left in the process's control group and in each that holds it."""
    for line in _lines(f"{root}/proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if controllers == "" or "memory" in controllers.split(","):
            files, steps = _VERSION_1 if controllers else _VERSION_2, path.rstrip("/").split("/")
            # A container may see its own group as the top one, and then the deeper ones are absent.
            for depth in range(1, len(steps) + 1):
                yield _room_in_group(f"{root}/{files.mount}{'/'.join(steps[:depth])}", files)


def _room_on_windows() -> float:
    """Return the least of the free memory, what may still be committed, and the address space."""
    import ctypes

    # MEMORYSTATUSEX: its size and the load in one word, then a total and what is left of each.
    status = (ctypes.c_uint64 * 8)(64)
    succeeded = vars(ctypes)["windll"].kernel32.GlobalMemoryStatusEx(status)
    return float(min(status[2], status[4], status[6])) if succeeded else math.inf


def _free_share_on_macos() -> float:
    """Return the share of the memory that the `memory_pressure` command calls free."""
    import ctypes

    percent, size = (ctypes.c_int32 * 1)(), (ctypes.c_size_t * 1)(4)
    name, unchanged = b"kern.memorystatus_level", (None, ctypes.c_size_t(0))
    failed = ctypes.CDLL(None).sysctlbyname(name, percent, size, *unchanged)
    return 1.0 if failed else float(percent[0] / 100)


def available_memory() -> float:
    """Return the least of the free memory and of what the process's limits leave."""
    if sys.platform == "win32":
        return _room_on_windows()
    import resource

    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    rooms = [physical * (_free_share_on_macos() if sys.platform == "darwin" else 1.0)]
    rooms += [1024 * _number("/proc/meminfo", "MemAvailable:"), *room_in_groups()]
    for kind, label in ((resource.RLIMIT_AS, "VmSize:"), (resource.RLIMIT_DATA, "VmData:")):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            rooms.append(limit - 1024 * _number("/proc/self/status", label, 0))
    return max(0.0, min(rooms))


def in_units(size: float) -> str:
    """Return a number of bytes as people read it."""
    power = min(4, int(math.log10(max(size, 1)) // 3))
    return f"{size / 1000**power:,.1f} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def require_memory(size: float, task: str, remedy: str) -> None:
    """Raise MemoryError if the process can't have that many bytes."""
    if size > SURELY_AVAILABLE and size > (available := available_memory()):
        raise MemoryError(
            f"{task} needs about {in_units(size)} of memory, but only {in_units(available)} "
            f"is available; {remedy}"
        )


def require_features_fit(rows: int, features: int, dtype: np.dtype[Any]) -> None:
    """Raise MemoryError if there is no room for a matrix of features."""
    size = rows * features * dtype.itemsize
    require_memory(size, f"transforming {rows:,} rows", "pass fewer at a time")
