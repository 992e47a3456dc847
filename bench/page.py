"""A page of the manual whose figures a benchmark rewrites."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bench.report import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOCS, README = Path(__file__).parents[1] / "docs", "../README.md"


@dataclass(frozen=True)
class Page:
    """Reports each result and, unless the run is quick, puts it between the page's markers."""

    name: str
    report: Report

    def table(self, name: str, title: str, table: str) -> None:
        self.report.table(name, title, table)
        self._replace(name, table)

    def figure(self, name: str, title: str, figure: "Figure") -> None:
        self.report.figure(name, figure)
        self._replace(name, f"![{title}](images/{name}.png)")
        if not self.report.quick:
            shutil.copy(self.report.folder / f"{name}.png", DOCS / "images")

    def _replace(self, name: str, text: str) -> None:
        path, start, end = DOCS / self.name, f"<!-- {name} -->", f"<!-- end of {name} -->"
        before, _, rest = path.read_text(encoding="utf-8").partition(start)
        if end not in rest:
            raise ValueError(f"{self.name} has no markers {start} and {end}")
        if not self.report.quick:
            after = rest.partition(end)[2]
            path.write_text(f"{before}{start}\n\n{text}\n\n{end}{after}", encoding="utf-8")
