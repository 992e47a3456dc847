import pytest

from robustelm._support.memory import room_in_groups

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
    assert min(room_in_groups(str(tmp_path))) == 400
