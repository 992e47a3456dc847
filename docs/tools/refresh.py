"""Run the pages that show their output, and paste in what they print and draw today.

A ``text`` block straight after a ``python`` block is that code's output. A picture that the code
saves replaces the one of the same name in docs/images. This needs the ``test`` extra.
"""

import argparse
import contextlib
import io
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)


def shows_output(text: str) -> bool:
    """Return whether a page has pasted output. Its code must then run with nothing given."""
    return any(example["output"] is not None for example in EXAMPLE.finditer(text))


def rerun(text: str, names: dict[str, Any]) -> str:
    """Run a page's code in order, among those names, and return the page with the new output."""

    def run(example: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(example["code"], names)
        if example["output"] is None:
            return example[0]
        output = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())
        return f"```python\n{example['code']}```\n\n```text\n{output}```\n"

    plt.switch_backend("agg")
    try:
        return EXAMPLE.sub(run, text)
    finally:
        plt.close("all")


def refresh(page: Path) -> None:
    """Rewrite a page's output and pictures."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        text = rerun(page.read_text(encoding="utf-8"), {})
        os.chdir(ROOT)
        for picture in Path(folder).glob("*.png"):
            if f"images/{picture.name}" in text:
                shutil.copy(picture, ROOT / "docs/images")
    page.write_text(text, encoding="utf-8")


def main() -> None:
    """Refresh the pages on the command line, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=lambda name: Path(name).resolve(), default=PAGES)
    plt.rcParams.update({"figure.figsize": (8, 4.5), "figure.constrained_layout.use": True})
    for page in parser.parse_args().pages:
        if shows_output(page.read_text(encoding="utf-8")):
            refresh(page)
            print(f"Refreshed {page.name}")


if __name__ == "__main__":
    main()
