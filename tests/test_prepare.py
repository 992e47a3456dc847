import numpy as np
import pytest

from bench.prepare import INSTALLED, main
from reference.data import load


@pytest.mark.parametrize("name", INSTALLED)
def test_a_prepared_set_is_the_one_that_was_measured(name, tmp_path, monkeypatch):
    measured = np.column_stack(load(name))
    main([str(tmp_path)])
    monkeypatch.setenv("ROBUSTELM_DATA", str(tmp_path))
    prepared = np.column_stack(load(name))
    np.testing.assert_allclose(prepared.mean(axis=0), measured.mean(axis=0), rtol=0.005)
    assert prepared.shape == measured.shape
