import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import robustelm as relm
from reference.data import corrupt, generate

ROOT = Path(__file__).parent.parent

# One of each method with every setting given, run for a fixed number of steps.
GIVEN = [
    relm.Ridge(C=10.0),
    relm.RESELM(C=10.0, sigma=0.5, accelerate=False, max_iter=15, tol=0),
    relm.RESELM(C=10.0, sigma=0.5, max_iter=5, tol=0),
    relm.SuBER(C=10.0, keep=0.75),
    relm.IRLS(C=10.0, loss="huber", max_iter=6, tol=0),
    relm.IRLS(C=10.0, loss="bisquare", penalty="l1", max_iter=6, tol=0),
    relm.WELM(C=10.0),
    relm.IRWELM(C=10.0, max_iter=6, tol=0),
    relm.ORELM(C=10.0, max_iter=30, tol=0),
]
# Auto, and the methods with a robust start and a loss that ignores distant rows.
AUTOMATIC = [relm.Auto(), relm.RESELM(), relm.SuBER(), relm.IRLS(loss="bisquare")]


# For tests whose wrong rows are all shifted alike.
allow_cluster = pytest.mark.filterwarnings("ignore:.*form a cluster:robustelm.AssumptionWarning")


def method_id(method):
    return type(method).__name__


def dirty(rows=300, inputs=4, share=0.2, seed=0):
    X, y = generate(rows, inputs, seed=seed)
    return X, corrupt(y, share, seed=seed)[0]


def assert_close(actual, expected, tolerance):
    """Compare on the scale of the whole answer, which must not be zero."""
    scale = np.abs(expected).max()
    assert scale > 0
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def run_python(code, **options):
    """Run code in a new interpreter, and return what it prints."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
