"""Streams among threads, forks and values that overflow."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import robustelm as relm
from tests.helpers import assert_close, dirty, run_python

X, Y = dirty(4_100)


@pytest.mark.parametrize("size", [1, 125])
def test_threads_lose_no_rows(size):
    options = {"method": relm.Ridge(C=1), "hidden": relm.Hidden(20), "warmup": 100}
    stream = relm.Stream(**options).update(X[:100], Y[:100])

    def feed(start):
        stream.update(X[start : start + size], Y[start : start + size])
        if start % 500 == 100:
            assert pickle.loads(pickle.dumps(stream)).model.coef.shape == (20,)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(feed, range(100, 4_100, size)))
    assert stream.n_rows == 4_100
    assert_close(stream.model.coef, relm.Stream(**options).update(X, Y).model.coef, 1e-8)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_child_that_is_forked_during_an_update_has_the_stream_as_it_was():
    code = """
    import os, signal, threading, warnings
    import numpy as np, robustelm as relm
    X = np.random.default_rng(0).random((300, 2))
    stream = relm.Stream(relm.Ridge(C=1), warmup=50).update(X[:99], X[:99, 0])
    inside, forked = threading.Event(), threading.Event()

    def wait_in_the_core(frame, event, function):
        if event == "c_call" and function.__name__ == "accumulate":
            inside.set(), forked.wait()

    threading.setprofile(wait_in_the_core)
    thread = threading.Thread(target=stream.update, args=(X, X[:, 0]))
    thread.start(), inside.wait()
    if not (child := os.fork()):
        signal.alarm(20)
        print(stream.update(X[:1], X[:1, 0]).n_rows, stream.model.n_features, flush=True)
        os._exit(0)
    os.waitpid(child, 0), forked.set(), thread.join()
    print(stream.n_rows)
    """
    assert run_python(code).split() == ["100", "2", "399"]


def tiny_column():
    inputs = X[:400].astype(np.float32)
    inputs[:, 2] *= 1e-32
    return inputs


@pytest.mark.parametrize("method", [relm.Ridge(C=1), relm.IRLS()], ids=["Ridge", "IRLS"])
def test_a_row_that_the_scaling_makes_overflow_is_refused_at_once(method):
    inputs, hidden = tiny_column(), relm.Hidden(10, "leaky_relu")
    stream = relm.Stream(method, warmup=100, hidden=hidden).update(inputs[:110], Y[:110])
    with pytest.raises(ValueError, match="overflow"):
        stream.update(np.full((1, 4), 1e9, np.float32), Y[:1])
    assert stream.update(inputs[110:], Y[110:400]).n_rows == 400


def test_a_row_of_the_warm_up_that_overflows_later_does_not_block_the_stream():
    inputs, hidden = tiny_column(), relm.Hidden(10, "leaky_relu", scaling="robust")
    inputs[0, 2] = 1e9
    stream = relm.Stream(relm.Ridge(C=1), warmup=100, hidden=hidden).update(inputs[:1], Y[:1])
    with pytest.warns(relm.InputWarning, match="leaves out 1 of its first 100 rows"):
        stream.update(inputs[1:], Y[1:400])
    assert np.isfinite(stream.model.predict(inputs[1:])).all()


def test_chunks_that_are_harmless_one_by_one_never_block_the_stream():
    stream = relm.Stream(relm.Ridge(C=1), warmup=50, hidden=relm.Hidden(10, "relu"))
    for power in range(0, 320, 8):
        for rows, weight in (
            (X[:7] * 10.0 ** min(power, 300), 1),
            (X[:7], 10.0 ** min(power, 307)),
        ):
            try:
                stream.update(rows, Y[:7], np.full(7, weight))
            except ValueError as error:
                assert "overflow" in str(error)  # noqa: PT017
        assert np.isfinite(stream.update(X[:30], Y[:30]).model.predict(X[:5])).all()
