import numpy as np
import pandas as pd
import pytest

from robustelm._fitting.streams.regions import best_region, clear_region, share_scores
from robustelm._input.reading import read

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "load": RANDOM.uniform(0, 1, 2_000),
        "site": RANDOM.choice(list("pqrstuvw"), 2_000),
        "alarm": RANDOM.random(2_000) < 0.03,
        "spare": np.where(RANDOM.random(2_000) < 0.1, np.nan, RANDOM.normal(size=2_000)),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(0, 3, 2_000), "D"),
    }
)
X, NAMES = read(TABLE)
SCATTERED = RANDOM.random(2_000) < 0.3
PLACES = {
    "column 'site' is 'r'": TABLE.site == "r",
    "column 'alarm' is 1": TABLE.alarm,
    "column 'spare' is missing": TABLE.spare.isna(),
    "column 'day' is 2024-01-02T00:00:00": TABLE.day == "2024-01-02",
    "column 'load' is from 0.": (TABLE.load > 0.5) & (TABLE.day > "2024-01-01"),
}


@pytest.mark.parametrize("words", PLACES)
def test_a_planted_region_is_found_and_named(words):
    inside = PLACES[words].to_numpy()
    region = clear_region(X, share_scores(SCATTERED | inside, 0.45, 0.85))
    assert np.sum(region.holds(X) != inside) <= 0.15 * inside.sum()
    assert words in region.words(X, NAMES)


def test_the_best_range_is_that_of_an_exhaustive_search():
    random = np.random.default_rng(1)
    values = random.integers(0, 4, (600, 1)).astype(float)
    scores = random.normal(size=600) + np.array([-1, 1, 0.5, -1])[values[:, 0].astype(int)]
    ranges = [(values >= low) & (values <= high) for low in range(4) for high in range(low, 4)]
    best = max(ranges, key=lambda inside: scores @ inside)
    np.testing.assert_array_equal(best_region(values, scores)[0].holds(values), best[:, 0])


def test_scattered_flags_have_no_region():
    for seed in range(1, 30):
        flags = np.random.default_rng(seed).random(2_000) < 0.4
        assert clear_region(X, share_scores(flags, 0.45, 0.85)) is None
