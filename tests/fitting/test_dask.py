import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import robustelm as relm
import robustelm.dask
from reference.data import generate, rmse
from tests.helpers import assert_close, dirty, method_id

X, Y = dirty(24_000)
X, Y = X[np.argsort(X[:, 0])], Y[np.argsort(X[:, 0])]
X_TEST, Y_TEST = generate(2_000, seed=9)
UNEVEN = (0, 9_000, 1, 0, 4_999, *[1_000] * 10, 0)
OPTIONS = {"hidden": relm.Hidden(50), "max_memory": 1e6}


@pytest.fixture(scope="module")
def client():
    addresses = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    scheduler = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **addresses
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    with dask.config.set(scheduler=client):
        yield client


def arrays():
    return da.from_array(X, (UNEVEN, 3)), da.from_array(Y, 7_000)


@pytest.mark.usefixtures("on_cluster")
@pytest.mark.parametrize(
    "method",
    [relm.Auto(), relm.Ridge(C=1), relm.RESELM(), relm.SuBER(), relm.IRLS()],
    ids=method_id,
)
def test_uneven_and_empty_partitions(method):
    model = robustelm.dask.fit(*arrays(), method, **OPTIONS)
    whole = relm.fit(X, Y, method, hidden=OPTIONS["hidden"])
    assert rmse(model.predict(X_TEST), Y_TEST) < 1.05 * rmse(whole.predict(X_TEST), Y_TEST)


def test_the_same_answer_when_a_worker_is_killed(on_cluster, tmp_path):
    def read(block, block_id=None):
        """Kill this worker when one partition is read for the second time: in the first pass."""
        if block_id == (6, 0):
            with (tmp_path / "reads").open("a") as log:
                log.write("x")
            if (tmp_path / "reads").stat().st_size == 2:
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return block

    inputs, targets = da.from_array(X, (UNEVEN, 4)), da.from_array(Y, (UNEVEN,))
    expected = robustelm.dask.fit(inputs, targets, relm.RESELM(), **OPTIONS)
    before = set(on_cluster.run(os.getpid).values())
    fragile = inputs.map_blocks(read, meta=X[:0])
    model = robustelm.dask.fit(fragile, targets, relm.RESELM(), **OPTIONS)
    assert len(before - set(on_cluster.run(os.getpid).values())) == 1
    np.testing.assert_array_equal(model.coef, expected.coef)


@pytest.mark.usefixtures("on_cluster")
def test_dataframes_with_weights_and_a_filter():
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=Y, w=np.arange(len(Y)) % 3)
    frame = dd.from_pandas(table, npartitions=6)
    frame, table, columns = frame[frame.a > -0.5], table[table.a > -0.5], list("abcd")
    method, hidden = relm.Ridge(C=1), relm.Hidden(20, scaling=None)
    expected = relm.fit(table[columns], table.y, method, hidden=hidden, sample_weight=table.w)
    for y in (frame.y, frame.y.values, da.from_array(table.y.to_numpy(), 5_000)):
        model = robustelm.dask.fit(frame[columns], y, method, hidden=hidden, sample_weight=frame.w)
        assert_close(model.coef, expected.coef, 1e-9)
    assert model.feature_names == tuple(columns)
    predicted = robustelm.dask.predict(model, frame[columns]).compute()
    pd.testing.assert_series_equal(predicted, pd.Series(model.predict(table[columns]), table.index))
    with pytest.raises(ValueError, match="wrong order"):
        robustelm.dask.predict(model, frame[columns[::-1]])


@pytest.mark.parametrize("outputs", [1, 2])
def test_predict_is_lazy(outputs):
    model = relm.fit(X[:99], Y[:99] if outputs == 1 else X[:99, :2], relm.Ridge(C=1))
    np.testing.assert_array_equal(robustelm.dask.predict(model, arrays()[0]), model.predict(X))
    spoiled = robustelm.dask.predict(model, arrays()[0] * np.nan)
    with pytest.raises(ValueError, match="NaN"):
        spoiled.compute()


def test_only_the_sample_and_the_sums_reach_the_client():
    received = []

    def scheduler(graph, keys, **options):
        received.append(dask.get(graph, keys, **options))
        return received[-1]

    with dask.config.set(scheduler=scheduler):
        model = robustelm.dask.fit(*arrays(), relm.RESELM(), **OPTIONS)
    sample, *sums = (result[0] for result in received)
    assert sample.data.rows == 4_096
    assert [array.shape for array in sums] == [(52 * 53 // 2 + 1,)] * model.solution.n_iter


def test_refusals():
    inputs, targets = arrays()
    for arguments, message in [
        ((X, targets), "X must be a Dask array or DataFrame; got ndarray"),
        ((targets, targets), "X must be 2-D"),
        (
            (da.where(inputs == X[9_000, 1], np.inf, inputs), targets),
            "in partition 2, X contains infinity at row 0, column 1",
        ),
        ((inputs, targets, relm.WELM()), "WELM needs all its rows"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            robustelm.dask.fit(*arguments)
