"""The manual's code and the examples run, and its links and API reference are whole."""

import inspect
import re

import pytest

import robustelm as relm
import robustelm.dask
import robustelm.plot
import robustelm.sklearn
from tests.helpers import ROOT, run_python

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}
CODE = {name: re.findall(r"```python\n(.*?)```", text, re.DOTALL) for name, text in TEXTS.items()}

# What every page takes as given.
PRELUDE = """
import warnings
import matplotlib
import robustelm as relm
from tests.helpers import dirty
matplotlib.use("agg")
warnings.simplefilter("error", relm.RobustELMWarning)
(X, y), (X_new, y_new) = dirty(600), dirty(50, seed=1)
"""


@pytest.mark.parametrize("page", [name for name, blocks in CODE.items() if blocks])
def test_a_pages_code_runs(page, tmp_path):
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{PRELUDE}{''.join(CODE[page])}"
    assert run_python(f"{code}\nprint('done')", cwd=tmp_path).endswith("done")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#]+)", TEXTS[page]):
        assert (PAGES[page].parent / target).exists(), target


@pytest.mark.parametrize("module", [relm, relm.dask, relm.plot, relm.sklearn])
def test_the_reference_names_everything_public(module):
    words = set(re.findall(r"\w+", TEXTS["api.md"]))
    for name in module.__all__:
        public = getattr(module, name)
        arguments = inspect.signature(public).parameters if inspect.isfunction(public) else ()
        assert {name, *arguments} <= words
