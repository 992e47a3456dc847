import pytest

import robustelm as relm
from tests.helpers import assert_close, dirty


@pytest.mark.parametrize("unit", [1e-4, 1e6])
def test_with_an_automatic_setting_only_the_weights_ratios_move_the_scores(unit):
    X, y = dirty(200)
    weights = 1.5 + X[:, 0] / abs(X[:, 0]).max()
    options = {"hidden": relm.Hidden(20), "grid": {"keep": [0.6, 0.9]}}
    plain, scaled = (
        relm.search(X, y, relm.SuBER(), sample_weight=w, **options).scores
        for w in (weights, unit * weights)
    )
    assert_close(scaled, plain, 1e-8)
