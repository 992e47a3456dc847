"""Threads, interruption, memory and the choice of module."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import robustelm as relm
from robustelm._fitting.memory import Needs
from robustelm._settings.options import Options
from tests.conftest import ways_into_the_core
from tests.helpers import GIVEN, dirty, method_id, run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")
SETUP = """
import os, signal, threading, time
import numpy as np
import robustelm as relm
rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 5))
y = np.sin(X[:, 0]) + rng.standard_cauchy(3000)
"""


def bits(model, X):
    solution = model.solution
    arrays = (model.predict(X), model.coef, solution.weights, solution.objective)
    return [array.tobytes() for array in arrays]


@pytest.mark.usefixtures("each_isa")
@pytest.mark.parametrize("method", GIVEN, ids=method_id)
@pytest.mark.parametrize(
    ("rows", "nodes", "dtype"),
    [(2_700, 130, np.float64), (2_700, 130, np.float32), (190, 310, np.float64)],
)
def test_the_same_bits_at_any_thread_count(method, rows, nodes, dtype):
    X, y = dirty(rows)
    X[::2], y[::2] = X[1::2], y[1::2]  # residuals tie at any cut
    results = [
        bits(relm.fit(X, y, method, hidden=relm.Hidden(nodes), dtype=dtype, n_threads=count), X)
        for count in (1, 2, 3, 8)
    ]
    assert all(result == results[0] for result in results[1:])


@pytest.mark.usefixtures("each_isa")
def test_the_orthogonal_form_has_the_same_bits_at_any_thread_count():
    X, y = dirty(1_500, 2)
    one, three = (relm.fit(X, y, relm.Ridge(C=np.inf), n_threads=count) for count in (1, 3))
    assert bits(one, X) == bits(three, X)


def test_python_threads_get_the_serial_results():
    X, y = dirty(1_000)
    shared = relm.fit(X, y, GIVEN[0])

    def work(task):
        return bits(relm.fit(X, y, GIVEN[task % 4], random_state=task), X), bits(shared, X[task:])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == [work(task) for task in range(16)]


@pytest.mark.skipif(not relm.build_info()["openmp"], reason="threadpoolctl acts on OpenMP")
def test_the_thread_count_follows_threadpoolctl():
    with threadpool_limits(1):
        assert relm.build_info()["threads"] == 1


def test_the_thread_count_follows_joblib(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)  # joblib would pass it on
    workers = joblib.Parallel(n_jobs=max(2, joblib.cpu_count()), return_as="list")
    counts = workers(joblib.delayed(relm.build_info)() for _ in range(2))
    assert [info["threads"] for info in counts] == [1, 1]


@linux_only
@pytest.mark.skipif(joblib.cpu_count() < 2, reason="one processor")
def test_threads_start_only_for_large_work_and_follow_the_affinity():
    code = """
def extra_threads(rows):
    before = len(os.listdir("/proc/self/task"))
    relm.fit(X[:rows], y[:rows], relm.Ridge(C=1)).predict(X[:rows])
    return len(os.listdir("/proc/self/task")) - before
allowed = os.sched_getaffinity(0)
os.sched_setaffinity(0, {min(allowed)})
pinned = extra_threads(3000)
os.sched_setaffinity(0, allowed)
print(pinned, extra_threads(30), extra_threads(3000))
"""
    assert run_python(SETUP + code, env={**os.environ, "OMP_NUM_THREADS": "2"}) == "0 0 1"


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "relm.fit(X, y, relm.RESELM(C=1, sigma=1, max_iter=10**9, tol=0))",
        "relm.fit(X[:9], y[:9], relm.ORELM(C=1, max_iter=10**12, tol=0))",
        "relm.search(X, y, relm.RESELM(C=1, max_iter=10**9, tol=0), {'sigma': range(1, 30)})",
    ],
)
def test_another_thread_can_interrupt_an_endless_call(call):
    # The timer's thread runs only if the GIL is released.
    code = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
before = relm.fit(X, y, relm.Ridge(C=1)).coef
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {call}
except KeyboardInterrupt:
    print("interrupted", np.array_equal(before, relm.fit(X, y, relm.Ridge(C=1)).coef))
"""
    assert run_python(SETUP + code) == "interrupted True"


@linux_only
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan maps terabytes")
@pytest.mark.parametrize("nodes", [10**7, 100_000])
def test_a_fit_too_large_is_refused_under_a_small_address_space(nodes):
    code = f"""
import resource
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
try:
    relm.fit(X, y, relm.Ridge(C=1), hidden=relm.Hidden({nodes}))
except MemoryError as error:
    print(error)
"""
    message = run_python(SETUP + code, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
    assert f"{nodes:,} features needs about" in message
    assert "GB" in message


@pytest.mark.parametrize("method", [relm.Auto(), relm.Ridge(C=1)], ids=method_id)
@pytest.mark.parametrize("rows", [100, 2_000, 12_000])
def test_the_memory_estimate_knows_the_cores_widths(method, rows):
    X = np.random.default_rng(0).uniform(-1, 1, (rows, 6))
    y = np.sin(3 * X[:, :3]).prod(axis=1)  # hard and noiseless, so Auto takes its widest layer
    needs = Needs.of(Options.of(method).for_inputs(X).for_core(), *X.shape, outputs=1)
    assert 0.5 * needs.features <= relm.fit(X, y, method).network._width <= needs.features


@pytest.mark.parametrize("isa", relm.build_info()["available_isas"])
def test_the_instruction_set_can_be_chosen(isa):
    code = "import robustelm; print(robustelm.build_info()['isa'])"
    assert run_python(code, env={**os.environ, "ROBUSTELM_ISA": isa}) == isa


def test_the_tests_switch_reaches_the_fit_and_the_prediction(each_isa, monkeypatch):
    for other in set(relm.build_info()["available_isas"]) - {each_isa}:
        for name in ("fit", "Predictor"):
            monkeypatch.delattr(relm._native.load_core(other), name)
    X, y = dirty()
    assert relm.fit(X, y, GIVEN[0]).predict(X).shape == y.shape


def test_a_module_that_escapes_the_switch_is_noticed(monkeypatch):
    monkeypatch.setattr(relm._api, "shortcut", relm._native.core.search, raising=False)
    assert "robustelm._api.shortcut" in ways_into_the_core()


def test_an_unusable_instruction_set_is_refused():
    with pytest.raises(ImportError, match="'sse9', but the choices on this machine are"):
        relm._native.load_core("sse9")


def test_import_changes_no_environment_variable():
    code = "import os; before = dict(os.environ); import robustelm; print(os.environ == before)"
    assert run_python(code) == "True"


@pytest.mark.parametrize("order", ["robustelm, lightgbm, sklearn", "sklearn, lightgbm, robustelm"])
def test_other_libraries_openmp_can_come_first_or_last(order):
    code = f"""
        import {order}
        import numpy as np
        from sklearn.ensemble import HistGradientBoostingRegressor
        X = np.random.default_rng(0).normal(size=(3_000, 5))
        serial = robustelm.fit(X, X[:, 0] ** 2, n_threads=1).coef
        for other in (lightgbm.LGBMRegressor(verbose=-1), HistGradientBoostingRegressor()):
            other.fit(X, X[:, 0])
            print((robustelm.fit(X, X[:, 0] ** 2, n_threads=2).coef == serial).all())
    """
    assert run_python(code).split() == ["True", "True"]
