"""Where a benchmark's results go: Markdown tables, figures and raw arrays in one folder."""

from __future__ import annotations

import argparse
import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from reference.data import MissingDataError, data_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Arrays = dict[str, np.ndarray]


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Return a table whose first column is aligned left, and the others right."""
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def published(name: str) -> list[dict[str, str]]:
    """Return the rows of a paper's published table, or none if the data folder lacks it."""
    try:
        with data_file(f"published/{name}").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))
    except MissingDataError:
        return []


def panels(rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    """Return a figure that needs no screen, and its axes in reading order."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(max(3 * columns, 5), 2.5 * rows + 0.5), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for panel in axes:
        panel.grid(alpha=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def legend_above(figure: Figure) -> None:
    """Give the figure one legend, that of its first panel."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)


@contextmanager
def needing_data() -> Iterator[None]:
    """Exit with advice, and no traceback, if a data set is missing."""
    try:
        yield
    except MissingDataError as error:
        raise SystemExit(f"{error}. See docs/data.md, or use --quick.") from None


def command_line(description: str | None) -> argparse.ArgumentParser:
    """Return a parser of the options that `Report.of` reads."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small run that needs no data")
    parser.add_argument("--output", type=Path, help="the results' folder (default: under build/)")
    parser.add_argument(
        "--resume", action="store_true", help="reuse the raw results that the folder already has"
    )
    return parser


@dataclass(frozen=True)
class Report:
    folder: Path
    quick: bool = False
    resume: bool = False

    @classmethod
    def of(cls, name: str, options: argparse.Namespace) -> Report:
        """Create the folder that the command line asks for."""
        folder = options.output or Path("build", f"{name}_quick" if options.quick else name)
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder, options.quick, options.resume)

    def measure(self, name: str, experiment: Callable[[], Arrays]) -> Arrays:
        """Run an experiment and keep its arrays; when resuming, return those kept before."""
        path = self.folder / ("raw_quick" if self.quick else "raw") / f"{name}.npz"
        if self.resume and path.is_file():
            with np.load(path) as kept:
                return dict(kept)
        arrays = experiment()
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial.npz")  # so that Ctrl-C leaves no broken file
        np.savez(partial, **arrays)
        partial.replace(path)
        return arrays

    def table(self, name: str, title: str, table: str, shown: bool = True) -> None:
        """Write a Markdown table under its title, and print it or its path."""
        path, text = self.folder / f"{name}.md", f"{title}\n\n{table}\n"
        path.write_text(text, encoding="utf-8")
        print(text if shown else f"{title}: {path}\n")

    def figure(self, name: str, figure: Figure) -> None:
        """Write a figure as a PNG of 128 colours, a third of the size in full colour."""
        from PIL import Image  # matplotlib depends on it

        path = self.folder / f"{name}.png"
        figure.savefig(path, dpi=90)
        with Image.open(path) as image:
            small = image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
        small.save(path, optimize=True)
        print(f"Figure: {path}")
