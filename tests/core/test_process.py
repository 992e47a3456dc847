"""No call aborts, kills or hangs its process."""

import os
import sys

import pytest

from tests.helpers import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")
SETUP = """
import os, resource, signal, threading, time
import numpy as np
import robustelm as relm
rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 5))
y = np.sin(X[:, 0]) + rng.standard_cauchy(3000)
def fitted(threads):
    return relm.fit(X, y, relm.Ridge(C=1), n_threads=threads).coef.tobytes()
"""


def run(code, first="", **variables):
    env = {name: value for name, value in os.environ.items() if not name.startswith("KMP_")}
    return run_python(first + SETUP + code, env={**env, "OPENBLAS_NUM_THREADS": "1", **variables})


@pytest.mark.parametrize(
    "call",
    [
        "model.predict(X)",
        "relm.fit(X, y, relm.RESELM(C=1, sigma=1, max_iter=10**9, tol=0), n_threads=2)",
        "relm.search(X[:99], y[:99], relm.Ridge(), {'C': range(1, 9999)}, progress=True)",
    ],
    ids=["returning", "polling for signals", "reporting progress"],
)
def test_a_daemon_thread_may_be_inside_a_call_at_exit(call):
    # The slow finaliser keeps the dying interpreter there until the thread has asked for the GIL.
    code = f"""
model = relm.fit(X, y, relm.Ridge(C=1))
def loop():
    while True:
        {call}
class Slow:
    def __del__(self, sleep=time.sleep, write=os.write):
        sleep(0.15)
        write(1, b"left")
os.slow = Slow()
threading.Thread(target=loop, daemon=True).start()
time.sleep(0.3)
"""
    assert run(code) == "left"


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan maps terabytes")
@pytest.mark.parametrize("stacks", [0, 2])
def test_a_fit_goes_on_with_the_threads_that_can_start(stacks):
    # Threads take their stacks' size from the limit that the process started with.
    first = """
import os, resource, sys
if resource.getrlimit(resource.RLIMIT_STACK)[0] != 2**30:
    resource.setrlimit(resource.RLIMIT_STACK, (2**30, resource.RLIM_INFINITY))
    os.execv(sys.executable, sys.orig_argv)
"""
    code = f"""
serial, before = fitted(1), len(os.listdir("/proc/self/task"))
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + int({stacks + 0.9} * 2**30),) * 2)
print([fitted(threads) == serial for threads in (None, 2, 1000)])
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert run(code, first).splitlines() == ["[True, True, True]", str(stacks)]


@pytest.mark.parametrize("first", ["", "import sklearn"])
def test_a_forked_child_can_fit_with_threads(first):
    code = """
before = fitted(2)
fitted(3)
if os.fork() == 0:
    signal.alarm(60)
    same = fitted(2) == fitted(3) == before
    os._exit(not same or len(os.listdir("/proc/self/task")) < 3)
print(os.wait()[1], fitted(2) == before)
"""
    assert run(code, first) == "0 True"


def test_a_child_may_import_the_library_after_its_parent_has_used_openmp():
    parent = """
import os
from ctypes import CDLL, CFUNCTYPE, c_void_p, util
if system_openmp := util.find_library("gomp"):
    CDLL(system_openmp).GOMP_parallel(CFUNCTYPE(None, c_void_p)(lambda _: None), None, 3, 0)
if os.fork():
    print(os.wait()[1], flush=True)
    os._exit(0)
"""
    code = """
signal.alarm(60)
os._exit(fitted(2) != fitted(1))
"""
    assert run(code, parent, OMP_NUM_THREADS="2") == "0"


def test_a_fork_may_come_while_other_threads_fit():
    code = """
def loop(threads):
    while not done:
        fitted(threads)
done, statuses = False, set()
others = [threading.Thread(target=loop, args=(count,)) for count in (None, 3)]
for other in others:
    other.start()
for _ in range(10):
    if os.fork() == 0:
        signal.alarm(60)
        os._exit(fitted(None) != fitted(3))
    statuses.add(os.wait()[1])
done = True
print(statuses)
"""
    assert run(code) == "{0}"


def test_the_thread_count_follows_openmps_variables():
    code = "print(relm.build_info()['threads'], relm.build_info()['openmp'])"
    assert run(code, OMP_NUM_THREADS="1").split()[0] == "1"
    threads, openmp = run(code, OMP_THREAD_LIMIT="1").split()
    assert threads == "1" or openmp == "False"
