import numpy as np
import pandas as pd
import pytest

import robustelm as relm
from robustelm import _native
from robustelm._input.data import Data
from robustelm._input.learning import learn_encoding
from robustelm._input.structure import structured
from robustelm._input.study import Factor

CURVES = {
    "slopes": lambda own, x: own * x,
    "waves": lambda own, x: np.sin(2 * x + 3 * own),
    "shifts": lambda own, x: own + np.sin(2 * x),
}


def plants(levels, curve, rows=5_000, seed=0):
    rng = np.random.default_rng(seed)
    plant, x = rng.integers(levels, size=rows), rng.uniform(-1.5, 1.5, rows)
    frame = pd.DataFrame({"idle": rng.normal(size=rows), "plant": pd.Categorical(plant), "heat": x})
    truth = CURVES[curve](rng.normal(size=levels)[plant], x)
    return frame, truth + rng.normal(0, 0.2, rows), truth


@pytest.mark.parametrize(
    ("levels", "curve"), [(12, "slopes"), (13, "slopes"), (100, "slopes"), (40, "waves")]
)
def test_each_level_gets_its_own_curve(levels, curve):
    frame, y, truth = plants(levels, curve)
    model = relm.fit(frame[:4_000], y[:4_000])
    assert np.std(model.predict(frame[4_000:]) - truth[4_000:]) < 0.1
    assert levels == 12 or "own curve in column 'heat'" in model.columns[1].reason


def test_curves_are_learned_among_wrong_targets():
    frame, y, truth = plants(40, "slopes")
    y[::5] = 999
    model = relm.fit(frame[:4_000], y[:4_000])
    assert np.std(model.predict(frame[4_000:]) - truth[4_000:]) < 0.15


@pytest.mark.parametrize("seed", range(4))
def test_levels_that_only_shift_get_no_curves(seed):
    frame, y, _ = plants(60, "shifts", seed=seed)
    assert "curve" not in learn_encoding(Data.of(frame, y)).encoding.columns[1].reason


def test_levels_that_are_the_groups_learn_nothing_from_their_own_fold():
    frame, y, _ = plants(40, "shifts", 1_000)
    data = structured(Data.of(frame, y), frame, "plant", None, None)
    with_cells = learn_encoding(data, cells=True)
    assert with_cells.encoding.levels == (40,)
    assert not with_cells.from_target
    assert np.corrcoef(learn_encoding(data).rows.Z[:, 1], y)[0, 1] > 0.6


def test_shrunken_means_are_those_of_a_balanced_analysis_of_variance():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20, 1)) + 2 * rng.normal(size=(20, 16))
    codes, folds = np.repeat(np.arange(20), 16), np.arange(320) % 8
    (table,), _, _ = _native.core.level_means(
        folds, np.ones(320), Factor.of_codes(codes, 20), scores.reshape(1, -1)
    )
    within = scores.var(axis=1, ddof=1).mean()
    between = scores.mean(axis=1).var(ddof=1) - within / 16
    for fold, rows in ((8, 16), (3, 14)):
        means = scores[:, np.arange(16) % 8 != fold].mean(axis=1) - scores.mean()
        np.testing.assert_allclose(table[:, fold], means * between / (between + within / rows))
