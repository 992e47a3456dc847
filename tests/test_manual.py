"""The manual's code runs, its site builds, and its links and reference are whole."""

import ast
import html
import inspect
import re
import subprocess
import sys
from collections import Counter
from dataclasses import fields, is_dataclass
from urllib.parse import urldefrag

import numpy as np
import pytest
from markdown.extensions.toc import slugify

import robustelm as relm
import robustelm.dask
import robustelm.plot
import robustelm.sklearn
from docs.tools.refresh import EXAMPLE, PAGES, rerun, shows_output
from tests.helpers import ROOT, dirty

TEXTS = {page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8") for page in PAGES}
NUMBER = r"-?\d[\d,]*\.?\d*"
REFRESH = "The page shows other output than this; run docs/tools/refresh.py"
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (relm, relm.dask, relm.plot, relm.sklearn)
    for name in module.__all__
}


def given_names():
    """Return what docs/index.md says that the guide takes as given."""
    (X, y), (X_new, y_new) = dirty(600), dirty(50, seed=1)
    return {"relm": relm, "X": X, "y": y, "X_new": X_new, "y_new": y_new}


@pytest.mark.parametrize("page", [page for page, text in TEXTS.items() if EXAMPLE.search(text)])
def test_a_pages_code_runs_without_a_warning(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = TEXTS[page]
    fresh = rerun(text, {} if shows_output(text) else given_names())
    for shown, printed in zip(EXAMPLE.finditer(text), EXAMPLE.finditer(fresh), strict=True):
        if shown["output"] is not None:
            assert is_like(shown["output"], printed["output"]), f"{REFRESH}\n{printed['output']}"


def is_like(shown, printed):
    """Return whether two outputs have the same words, and for the most part the same numbers.

    Another processor gives a slightly different fit, which can change a list's order and its end.
    """
    words = [Counter(re.findall(r"[^\W\d]+", text)) for text in (shown, printed)]
    if (words[0] & words[1]).total() < 0.8 * max(count.total() for count in words):
        return False
    ours, theirs = (
        np.array([float(found.replace(",", "")) for found in re.findall(NUMBER, text)])
        for text in (shown, printed)
    )
    near = np.isclose(ours[:, None], theirs, rtol=0.15, atol=0.02)
    return all(found.sum() >= 0.7 * len(found) for found in (near.any(axis=0), near.any(axis=1)))


def test_output_that_is_out_of_date_is_noticed():
    shown = "flagged 2,021 (20.2%)\nerror 579.7\n"
    assert is_like(shown, "flagged 2,019 (20.2%)\nerror 583.1\n")
    for printed in ("", "flagged 0 (0.0%)\nerror 579.7\n", "rows 2,021 (20.2%)\nnoise 579.7\n"):
        assert not is_like(shown, printed)


def prose(text):
    return re.sub(r"^ *```.*?^ *```$", "", text, flags=re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", TEXTS)
def test_links_work_in_the_repository(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(TEXTS[page])):
        path, anchor = urldefrag(link)
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        if anchor:
            text = prose(target.read_text(encoding="utf-8"))
            headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
            assert anchor in [slugify(heading, "-") for heading in headings], link


def test_the_files_that_the_architecture_names_exist():
    paths = re.findall(r"`([\w/]+\.(?:py|[ch]pp))`", TEXTS["docs/architecture.md"])
    assert paths
    folders = [ROOT, ROOT / "python/robustelm", ROOT / "cpp/auto"]
    assert [path for path in paths if not any((f / path).exists() for f in folders)] == []


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """Build the site strictly, and return the HTML under each heading of its reference."""
    site = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", site]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    parts = re.split(r'<h\d id="([^"]+)"', (site / "api/index.html").read_text(encoding="utf-8"))
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def members_of(cls):
    """Return a class's public members, but for those that other libraries give it."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("robustelm")]
    names = {name for base in ours for name in vars(base)}
    names |= {field.name for field in fields(cls)} if is_dataclass(cls) else set()
    added_by_sklearn = re.compile(r"set_\w+_request")
    return {name for name in names if name[0] != "_" and not added_by_sklearn.match(name)}


def gaps(reference, path, thing):
    """Yield what the reference lacks of a public object: itself, its arguments or its members."""
    entry = reference.get(path, "")
    if "<p>" not in entry:
        yield path
        return
    terms = " ".join(re.findall(r"<b><code>(.*?)</code></b>", entry))
    described = set(re.findall(r"\w+", re.sub("<.*?>", "", terms)))
    if "Parameters:" in entry:  # a short docstring may do without the list
        arguments = set(inspect.signature(thing).parameters) - {"self"}
        yield from (f"{path}({name})" for name in arguments - described)
    if inspect.isclass(thing):
        for name in members_of(thing) - described:
            yield from gaps(reference, f"{path}.{name}", getattr(thing, name, None))


def test_the_site_builds_and_its_reference_describes_everything_public(reference):
    assert [gap for path, thing in PUBLIC.items() for gap in gaps(reference, path, thing)] == []


def test_the_reference_gives_the_true_defaults(reference):
    item = re.compile(
        r"<b><code>(\w+)</code></b>(?:(?!</li>).)*?default:\s*<code>(.*?)</code>", re.S
    )
    shown = {
        (path, name): ast.literal_eval(html.unescape(default))
        for path in PUBLIC
        for name, default in item.findall(reference[path])
    }
    assert shown["robustelm.fit_chunks", "random_state"] == 0
    for (path, name), default in shown.items():
        assert default == inspect.signature(PUBLIC[path]).parameters[name].default, (path, name)
