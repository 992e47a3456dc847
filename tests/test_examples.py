"""The examples run, and show what they claim."""

import re
import subprocess
import sys

from tests.helpers import ROOT


def run_example(name, folder):
    command = [sys.executable, ROOT / "examples" / f"{name}.py"]
    return subprocess.check_output(command, cwd=folder, text=True)


def test_the_quickstart_fits_a_raw_table_despite_wrong_targets(tmp_path):
    printed = run_example("quickstart", tmp_path)
    least_squares, robust, ideal = map(float, re.findall(r"targets +([\d.]+)", printed))
    assert robust < min(1.2 * ideal, least_squares / 5)
    assert int(re.search(r"(\d+)% of those", printed)[1]) > 95
    assert 290 < int(re.search(r"takes (\d+) minutes", printed)[1]) < 340


def test_the_pipeline_finds_typing_errors_and_its_model_is_served(tmp_path):
    counts = re.search(r"(\d+) suspect.* (\d+) of the (\d+)", run_example("pipeline", tmp_path))
    flagged, found, mistyped = map(int, counts.groups())
    assert found == mistyped > 0.95 * flagged
    doubts = re.findall(r"probability ([\d.]+)", run_example("serve", tmp_path))
    assert float(doubts[0]) < 0.1 < 0.9 < float(doubts[1])
