"""No estimate depends on a pattern in the order of the rows."""

import numpy as np
import pytest

import robustelm as relm
from reference.data import generate, rmse
from tests.helpers import method_id

ROWS = 505
PLACES = np.arange(ROWS)
PATTERNS = {
    "every fifth": PLACES % 5 == 0,
    "two of every five": PLACES % 5 < 2,
    "the first": PLACES < 0.4 * ROWS,
    "the last": PLACES > 0.6 * ROWS,
}


@pytest.mark.parametrize("method", [relm.RESELM(), relm.SuBER()], ids=method_id)
@pytest.mark.parametrize("wrong", PATTERNS.values(), ids=PATTERNS)
def test_huge_targets_cost_the_others_no_digits_wherever_they_stand(method, wrong):
    X, y = generate(ROWS, 2)
    model = relm.fit(X, np.where(wrong, -1e25, y), method, hidden=relm.Hidden(40))
    assert rmse(model.predict(X), y) < 0.25 * y.std()
