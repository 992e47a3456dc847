from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import robustelm as relm
from tests.helpers import assert_close
from tests.input.tables import LIBRARIES, sales

SMALL = {"method": relm.Ridge(C=10), "hidden": relm.Hidden(20, direct=True)}


@pytest.fixture(scope="module")
def fitted():
    frame, y, _ = sales()
    return relm.fit(frame, y, **SMALL), frame, y


@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_are_found_by_name_and_others_are_ignored(fitted, library):
    model, frame, y = fitted
    served = frame.assign(sold=frame.sold.map(datetime.isoformat), id=np.inf).iloc[:, ::-1]
    tagged = LIBRARIES[library](served.assign(tags=[["a"]] * len(frame)))
    assert_close(model.predict(tagged), model.predict(frame), 1e-12)
    assert_close(
        model.outlier_probability(tagged, y),
        model.outlier_probability(frame, y),
        1e-9,
    )


def test_a_dict_may_have_other_keys_and_iso_dates(fitted):
    model, frame, _ = fitted
    row = frame.iloc[0].to_dict()
    served = {"trace": {"id": [1]}, **row, "sold": row["sold"].isoformat()}
    assert model.predict(served) == model.predict(row)
    with pytest.raises(ValueError, match=r"missing \['shop'\]"):
        model.predict({key: value for key, value in served.items() if key != "shop"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [("03/04/2021", "must be in ISO 8601"), ("2021-02-30", "ISO"), ("2021-03-04T10:00Z", "zone")],
)
def test_no_other_date_is_guessed(fitted, text, cause):
    model, frame, _ = fitted
    for rows in (frame[:3].assign(sold=text), {**frame.iloc[0].to_dict(), "sold": text}):
        with pytest.raises(ValueError, match=f"'sold'.*{cause}"):
            model.predict(rows)


def test_an_offset_is_the_same_instant(fitted):
    frame = fitted[1].assign(sold=fitted[1].sold.dt.tz_localize("UTC"))
    model, row = relm.fit(frame, fitted[2], **SMALL), frame.iloc[0].to_dict()
    texts = "2021-03-04T10:00:00Z", "2021-03-04T12:00:00+02:00", pd.Timestamp("2021-03-04 10:00Z")
    assert len({model.predict({**row, "sold": each})[0] for each in texts}) == 1


def test_labels_that_only_count_take_no_extra_column():
    X = np.random.default_rng(0).normal(size=(50, 4))
    model = relm.fit(pd.DataFrame(X[:, 1:]), X[:, 1], **SMALL)
    assert_close(model.predict(pd.DataFrame(X[:, 1:])[[2, 0, 1]]), model.predict(X[:, 1:]), 1e-12)
    with pytest.raises(ValueError, match="unexpected"):
        model.predict(pd.DataFrame(X))


def test_what_is_unknown_in_a_row(fitted):
    model, frame, _ = fitted
    encoding, rows = model._features.encoding, frame[:4].astype({"rooms": float})
    assert encoding.unknown(frame) == ({}, {})
    rows.loc[0, ["area", "colour"]] = None  # these had gaps in training
    rows.loc[1, "rooms"], rows.loc[2, "shop"] = None, "a new shop"
    rows.loc[3, "sold"] = frame.sold.max() + (frame.sold.max() - frame.sold.min()) / 2
    lacking, beyond = encoding.unknown(rows)
    assert {at: each.tolist() for at, each in lacking.items()} == {1: [0, 1, 0, 0], 2: [0, 0, 1, 0]}
    np.testing.assert_allclose(beyond[6], [0, 0, 0, 0.5], atol=1e-6)
    assert list(encoding.unknown(rows.iloc[2].to_dict()).lacking) == [2]
