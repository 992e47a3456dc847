import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import robustelm as relm
from robustelm._audit.findings import Findings
from robustelm._audit.result import audit_of
from robustelm._audit.sheet import Sheet
from tests.audit.tables import flats

NAME, LEVEL = "<img src=x onerror=alert(1)>", "</td><script>$&\"'{0}</script>"
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
# Asks the browser what it made of the report, which is in a frame beside this script.
PROBE = """<iframe src="report.html" width="400" onload="
  const page = this.contentDocument, all = (what) => [...page.querySelectorAll(what)];
  document.body.textContent = JSON.stringify({
    title: page.title,
    active: all('script, img, link, iframe, [src], [onerror]').length,
    marks: all('mark').map((mark) => mark.textContent),
    colour: getComputedStyle(all('mark')[0]).backgroundColor,
    headings: all('section h2 bdi').map((heading) => heading.textContent),
    pictures: all('svg').map((svg) => svg.getBoundingClientRect().height),
    broken: all('a').filter((a) => !page.querySelector(a.getAttribute('href'))).length,
    spill: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  })"></iframe>"""


@pytest.fixture(scope="module")
def audit():
    table = flats(400).replace("Bergen", LEVEL).rename(columns={"area": NAME})
    table.loc[3, NAME] = 4_321
    table.loc[np.flatnonzero(table.town == LEVEL)[-1], "town"] = LEVEL.upper()
    return relm.audit(table.set_axis([f"<b>{row}" for row in table.index]))


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on the path")
def test_a_browser_shows_the_findings_and_users_text_as_text(audit, tmp_path, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD", raising=False)  # Chromium hangs with ASan preloaded
    audit.to_html(tmp_path / "report.html", title="<i>Flats")
    (tmp_path / "probe.html").write_text(PROBE)
    command = [BROWSER, "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]
    command += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
    shown = subprocess.run([*command, (tmp_path / "probe.html").as_uri()], capture_output=True)
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown.stdout.decode())[1]))
    assert seen["title"] == "<i>Flats"
    assert (seen["active"], seen["broken"], seen["spill"]) == (0, 0, 0)
    assert sorted(seen["marks"]) == ["4321", LEVEL.upper()]
    assert sorted(seen["headings"]) == [NAME, "town"]
    assert seen["colour"] == "rgb(201, 48, 44)"
    assert [height > 20 for height in seen["pictures"]] == [True, True]


def test_the_file_holds_what_a_notebook_shows_and_no_markup_of_the_table(audit, tmp_path):
    audit.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert audit._repr_html_() in page
    assert "2 cells in 2 columns look wrong" in page
    assert page.count('<tr class="similar">') == 6
    assert not re.search(r"<script|<img|<b>\d|https?:", page, re.I)


def test_a_failed_write_leaves_the_old_file(audit, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "report.html").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        audit.to_html(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_the_report_is_small_though_everything_is_long_and_wrong():
    rows, width = 300, 70
    texts = ['"' * 500 + str(row) for row in range(rows)]
    table = pd.DataFrame({'"' * 500 + str(at): texts for at in range(width)}, texts)
    wrong = np.tile(np.arange(rows)[:, None] > 10, width) * 1.0
    columns = dict.fromkeys(range(width), "")
    found = Findings(wrong, wrong, 0 * wrong, np.zeros(wrong.shape, int), columns, {}, wrong[0])
    assert 1e6 < len(audit_of(table, Sheet.of(table), found)._repr_html_().encode()) < 5e6
