import os
import signal
from itertools import pairwise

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
from tests.fitting.helpers import lazily, orders
from tests.helpers import GIVEN, assert_close, dirty, method_id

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
    by_name = robustelm.dask.predict(model, frame[["w", *columns[::-1]]])
    pd.testing.assert_series_equal(by_name.compute(), predicted)
    with pytest.raises(ValueError, match="columns differ"):
        robustelm.dask.predict(model, frame[columns[1:]])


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


def _table():
    keys = np.random.default_rng(0).integers(0, 40, 3_000)
    columns = dict(zip("abcd", X[::8].T, strict=True))
    return pd.DataFrame({**columns, "y": Y[::8], "w": 1 + keys % 3, "key": keys})


def _from_parquet(frame, folder):
    frame.to_parquet(folder)
    return dd.read_parquet(folder)


REARRANGED = {
    "set_index": lambda frame, _: frame.set_index("key"),
    "shuffle": lambda frame, _: frame.shuffle("key", ignore_index=True),
    "merge": lambda frame, _: frame.merge(
        dd.from_pandas(pd.DataFrame({"key": range(40), "more": 1}), 3), broadcast=False
    ),
    "parquet": _from_parquet,
    "another order at each evaluation": lambda frame, _: frame.map_partitions(
        lambda part: part.iloc[np.random.default_rng().permutation(len(part))]
    ),
}


@pytest.mark.parametrize("scheduler", ["threads", "cluster"])
@pytest.mark.parametrize("way", REARRANGED)
def test_columns_of_one_frame_stay_matched(way, scheduler, client, tmp_path):
    table, columns = _table(), list("abcd")
    options = {"method": relm.Ridge(C=1), "hidden": relm.Hidden(10)}
    expected = relm.fit(table[columns], table.y, sample_weight=table.w, **options)
    with dask.config.set(scheduler=client if scheduler == "cluster" else scheduler):
        frame = REARRANGED[way](dd.from_pandas(table, 4), tmp_path)
        model = robustelm.dask.fit(frame[columns], frame.y, sample_weight=frame.w, **options)
    assert_close(model.coef, expected.coef, 1e-8)


def test_slices_of_one_array_stay_matched():
    def reordered(block):
        return np.random.default_rng().permutation(block)

    both = da.from_array(np.column_stack([X, Y]), (6_000, 5)).map_blocks(reordered, meta=X[:0])
    options = {"method": relm.Ridge(C=1), "hidden": relm.Hidden(10, scaling=None)}
    model = robustelm.dask.fit(both[:, :4], both[:, 4], **options)
    assert_close(model.coef, relm.fit(X, Y, **options).coef, 1e-8)


def test_arrays_of_separate_shuffles_are_warned_of():
    frame = dd.from_pandas(_table(), 4).shuffle("key")
    with pytest.warns(relm.InputWarning, match="X and y come from separate shuffles"):
        robustelm.dask.fit(frame[list("abcd")].values, frame.y.values, relm.Ridge(C=1))


@pytest.mark.parametrize("method", [relm.Auto(), *GIVEN[::3]], ids=method_id)
def test_every_model_predicts_and_reviews_raw_frames(method):
    table, y, _ = orders(1_500)
    table.index, y.index = table.index + 50, y.index + 50
    model, frame = relm.fit(table, y, method, hidden=relm.Hidden(10)), lazily(table, 400)
    predicted = robustelm.dask.predict(model, frame).compute()
    pd.testing.assert_series_equal(predicted, pd.Series(model.predict(table), table.index))
    reviewed = robustelm.dask.review(model, frame, lazily(y, 700)).compute()
    expected = model.review(table, y).sort_index()
    pd.testing.assert_frame_equal(reviewed.sort_index(), expected, check_dtype=False)


def test_review_is_lazy_and_takes_arrays_of_several_outputs():
    inputs, targets = X[::60], X[::60, :2] + Y[::60, None]
    model = relm.fit(inputs, targets, relm.RESELM(), hidden=relm.Hidden(10))
    worst = robustelm.dask.review(model, lazily(inputs, 150), lazily(targets, 150)).compute()
    expected = pd.DataFrame(model.review(inputs, targets))
    for name in ("row", "probability", "observed"):
        assert_close(np.sort(worst[name]), np.sort(expected[name]), 1e-9)
    spoiled = robustelm.dask.review(model, lazily(inputs * np.nan), lazily(targets))
    with pytest.raises(ValueError, match="in partition 0, X contains NaN"):
        spoiled.compute()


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


def test_a_classifier_predicts_and_reviews_lazily():
    frame, y, _ = orders(3_000)
    labels = pd.Series(np.where(y > 0, "up", "down"))
    classifier = relm.classify(frame, labels, relm.Auto(effort=0.1))
    predicted = robustelm.dask.predict(classifier, lazily(frame)).compute()
    assert predicted.tolist() == classifier.predict(frame).tolist()
    table = robustelm.dask.review(classifier, lazily(frame), lazily(labels)).compute()
    assert_close(
        table.sort_values("row").probability, classifier.outlier_probability(frame, labels), 1e-9
    )


FEW = _table()[:300]
QUICK = {"method": relm.Ridge(C=1), "hidden": relm.Hidden(5, scaling=None)}


def cut_at(table, *starts):
    """Return a frame whose divisions are unknown."""
    parts = [dask.delayed(table.iloc[a:b]) for a, b in pairwise([0, *starts, len(table)])]
    return dd.from_delayed(parts, meta=table.iloc[:0])


GAP = np.arange(300) == 210
WITH_A_GAP = {
    "masked": lambda size: da.from_array(np.ma.array(np.ones(300), mask=GAP), size, asarray=False),
    "masked in one chunk": lambda size: da.concatenate(
        [da.ones(200, chunks=size), da.ma.masked_array(da.ones(100, chunks=size), GAP[200:])]
    ),
    "nullable": lambda size: lazily(pd.Series(1, range(300), "Int64").mask(GAP), size),
    "categories": lambda size: lazily(pd.Series(1, range(300), "category").mask(GAP), size),
    "arrow": lambda size: lazily(pd.Series(1, range(300), "int64[pyarrow]").mask(GAP), size),
}


@pytest.mark.parametrize("size", [100, 70])
@pytest.mark.parametrize("kind", WITH_A_GAP)
def test_a_missing_target_or_weight_is_refused_however_it_is_cut(kind, size):
    inputs, gappy = da.from_array(X[:300], (100, 2)), WITH_A_GAP[kind](size)
    with pytest.raises(ValueError, match=r"in partition 2, y .* at row 10"):
        robustelm.dask.fit(inputs, gappy, **QUICK)
    with pytest.raises(ValueError, match=r"in partition 2, sample_weight .* at row 10"):
        robustelm.dask.fit(inputs, inputs[:, 0], sample_weight=gappy, **QUICK)
    with pytest.raises(ValueError, match=r"in partition 2, y .* at row 10"):
        robustelm.dask.review(relm.fit(X[:50], Y[:50], **QUICK), inputs, gappy).compute()


def test_masked_outputs_are_refused_when_their_columns_are_chunked():
    targets = da.ma.masked_array(da.ones((300, 2), chunks=(70, 1)), np.c_[GAP & False, GAP])
    with pytest.raises(ValueError, match="masked entry at row 10, column 1"):
        robustelm.dask.fit(lazily(X[:300], 100), targets, **QUICK)


def test_frames_of_unknown_divisions_are_matched_by_position():
    inputs, expected = cut_at(FEW[["a", "b"]], 50, 120), relm.fit(FEW[["a", "b"]], FEW.y, **QUICK)
    whole = cut_at(FEW, 10, 20, 200)
    for X_lazy, y_lazy in [
        (inputs, cut_at(FEW.y, 200, 201)),
        (whole[["a", "b"]], whole.y.repartition(npartitions=1).repartition(npartitions=4)),
    ]:
        assert_close(robustelm.dask.fit(X_lazy, y_lazy, **QUICK).coef, expected.coef, 1e-9)
        reviewed = robustelm.dask.review(expected, X_lazy, y_lazy).compute()
        np.testing.assert_array_equal(reviewed.sort_values("row").observed, FEW.y)


def test_columns_of_one_frame_are_not_read_to_be_counted(tmp_path):
    frame, model = _from_parquet(lazily(FEW, 100), tmp_path), relm.fit(FEW[["a"]], FEW.y, **QUICK)
    frame = frame[frame.a < 0]
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("the rows were read")):
        assert robustelm.dask.review(model, frame[["a"]], 2 * frame.y).npartitions == 3


@pytest.mark.parametrize("name", ["y", "sample_weight"])
@pytest.mark.parametrize("starts", [(100, 200), (70,)], ids=["cut alike", "cut otherwise"])
def test_an_index_in_another_order_across_partitions_is_warned_of(name, starts):
    inputs, shuffled = cut_at(FEW[["a"]], 100, 200), FEW.w.sample(frac=1, random_state=0)
    others = {"y": cut_at(FEW.y, 100, 200), name: cut_at(shuffled, *starts)}
    with pytest.warns(relm.InputWarning, match=f"{name}'s index is X's in another order"):
        model = robustelm.dask.fit(inputs, **others, **QUICK)
    with pytest.warns(relm.InputWarning, match="y's index is X's in another order"):
        robustelm.dask.review(model, inputs, others[name]).compute()
    robustelm.dask.fit(inputs, cut_at(FEW.y, *starts).reset_index(drop=True), **QUICK)


@pytest.mark.parametrize("way", ["set_index", "merge"])
def test_columns_of_a_persisted_frame_stay_matched(way):
    frame = REARRANGED[way](lazily(FEW, 50), None).persist()
    expected = relm.fit(FEW[["a"]], FEW.y, **QUICK).coef
    assert_close(robustelm.dask.fit(frame[["a"]], frame.y, **QUICK).coef, expected, 1e-9)
    assert_close(
        robustelm.dask.fit(frame[["a"]].values, frame.y.values, **QUICK).coef, expected, 1e-9
    )


@pytest.mark.parametrize("classes", [["no", "yes"], [False, True], [3, 7]])
def test_labels_have_one_type_in_every_partition(classes, tmp_path):
    labels = pd.Series(classes).iloc[(FEW.b > 0).astype(int)].reset_index(drop=True)
    classifier = relm.classify(FEW[["b"]], labels, relm.Auto(effort=0.1))
    inputs, targets = cut_at(FEW[["b"]], 0, 100), cut_at(labels, 0, 100)
    robustelm.dask.predict(classifier, inputs).to_frame("label").to_parquet(tmp_path / "labels")
    robustelm.dask.review(classifier, inputs, targets).to_parquet(tmp_path / "review")
    expected = classifier.predict(FEW[["b"]]).tolist()
    assert pd.read_parquet(tmp_path / "labels").label.tolist() == expected
    assert pd.read_parquet(tmp_path / "review").sort_values("row").expected.tolist() == expected
