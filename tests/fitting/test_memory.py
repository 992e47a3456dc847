import ctypes
import math
import os
import struct
from types import SimpleNamespace

import numpy as np
import pytest

import robustelm as relm
from robustelm._support import memory
from tests.fitting.helpers import WAYS

STAT = "anon 5\n{0}inactive_file 100\n{0}active_file 50\n"
MACHINES = {
    "version 2, where a parent is fuller than the process's own group": {
        "proc/self/cgroup": "0::/jobs/mine/task\n",
        "sys/fs/cgroup/jobs/memory.max": "2000",
        "sys/fs/cgroup/jobs/memory.current": "1750",
        "sys/fs/cgroup/jobs/memory.stat": STAT.format(""),
        "sys/fs/cgroup/jobs/mine/memory.max": "1000",
        "sys/fs/cgroup/jobs/mine/memory.current": "10",
        "sys/fs/cgroup/jobs/mine/task/memory.max": "max",
    },
    "version 2, in a namespace": {
        "proc/self/cgroup": "0::/\n",
        "sys/fs/cgroup/memory.max": "1000",
        "sys/fs/cgroup/memory.current": "600",
    },
    "version 1, nested": {
        "proc/self/cgroup": "5:cpu:/other\n4:hugetlb,memory:/a:b\n0::/\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712",
        "sys/fs/cgroup/memory/other/memory.limit_in_bytes": "1",
        "sys/fs/cgroup/memory/a:b/memory.limit_in_bytes": "1000",
        "sys/fs/cgroup/memory/a:b/memory.usage_in_bytes": "750",
        "sys/fs/cgroup/memory/a:b/memory.stat": "inactive_file 1\n" + STAT.format("total_"),
    },
    "version 1, in a container that sees its group as the top one": {
        "proc/self/cgroup": "4:memory:/docker/3f2a\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000",
        "sys/fs/cgroup/memory/memory.usage_in_bytes": "600",
    },
}


@pytest.mark.parametrize("machine", MACHINES)
def test_the_fullest_control_group_sets_the_room(machine, tmp_path):
    for name, text in MACHINES[machine].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert min(memory.room_in_groups(str(tmp_path))) == 400


def pretend_to_be(platform, monkeypatch):
    monkeypatch.setattr(memory, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(memory, "_lines", lambda path: [])


@pytest.mark.parametrize(
    ("left", "expected"),
    [((3e9, 9e9, 1e14), 3e9), ((5e9, 2e9, 1e14), 2e9), ((5e9, 9e9, 1e9), 1e9), (None, math.inf)],
    ids=["memory", "commit", "addresses", "failure"],
)
def test_windows_is_asked_for_its_free_memory(left, expected, monkeypatch):
    """The stand-in is a C function that fills a MEMORYSTATUSEX, as Microsoft lays it out."""

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
    def fill(address):
        if left is None or struct.unpack("I", ctypes.string_at(address, 4)) != (64,):
            return 0
        pairs = [int(size) for each in left for size in (2 * each, each)]
        ctypes.memmove(address, struct.pack("2I7Q", 64, 50, *pairs, 0), 64)
        return 1

    libraries = SimpleNamespace(kernel32=SimpleNamespace(GlobalMemoryStatusEx=fill))
    monkeypatch.setattr(ctypes, "windll", libraries, raising=False)
    pretend_to_be("win32", monkeypatch)
    assert memory.available_memory() == expected


@pytest.mark.skipif(os.name == "nt", reason="the stand-in needs sysconf")
@pytest.mark.parametrize(("percent", "share"), [(25, 0.25), (None, 1)])
def test_macos_is_asked_for_its_free_share(percent, share, monkeypatch):
    pointers = (ctypes.POINTER(ctypes.c_int), ctypes.POINTER(ctypes.c_size_t), ctypes.c_void_p)

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, *pointers, ctypes.c_size_t)
    def sysctlbyname(name, value, size, new, _):
        if percent is None or (name, size[0], new) != (b"kern.memorystatus_level", 4, None):
            return -1
        value[0] = percent
        return 0

    monkeypatch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(sysctlbyname=sysctlbyname))
    pretend_to_be("darwin", monkeypatch)
    whole = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert memory.available_memory() == share * whole


@pytest.fixture
def one_gigabyte(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 1e9)


@pytest.mark.usefixtures("one_gigabyte")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("nodes", "outputs"), [(10**7, 1), (20, 20_000)])
def test_too_many_nodes_or_outputs_are_refused_with_the_amount(way, nodes, outputs):
    X, y = np.random.default_rng(0).random((40, 30)), np.ones((40, outputs))
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ [GT]B of memory, but only 1.0 GB"):
        WAYS[way](X, y, None, relm.Ridge(C=1), hidden=relm.Hidden(nodes))


@pytest.mark.usefixtures("one_gigabyte")
def test_a_search_counts_its_folds_before_it_makes_them():
    X = np.random.default_rng(0).random((100_000, 1))
    with pytest.raises(MemoryError, match="a search of 100,000 fits on 100,000 rows needs about"):
        relm.search(X, X[:, 0], relm.Ridge(), {"C": [1]}, cv=100_000, hidden=relm.Hidden(2))
