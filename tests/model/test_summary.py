from xml.etree import ElementTree

import numpy as np
import pytest

import robustelm as relm
from tests.helpers import GIVEN, ROOT, dirty
from tests.input.tables import sales

MARKUP = "<script>alert('&')</script>"


@pytest.fixture(scope="module")
def model():
    frame, y, _ = sales()
    y[:60] = -999
    frame = frame.rename(columns={"shop": MARKUP, "new": "two\nlines \x1b[31m"}).assign(same="a")
    return relm.fit(frame, y)


def test_the_summary_names_each_columns_role(model):
    lines = str(model).splitlines()
    assert all(line.isprintable() for line in lines)
    assert any(MARKUP in line and "target encoding" in line for line in lines)
    assert any("same" in line and "left out" in line for line in lines)


def test_names_stay_text_in_html(model):
    page = ElementTree.fromstring(model._repr_html_())
    assert page.find(".//script") is None
    cells = [cell.text for cell in page.iter("td")]
    assert MARKUP in cells
    assert len(list(page.iter("span"))) == model.n_features


def test_the_summary_survives_saving(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = relm.load(tmp_path / "model")
    assert (str(loaded), loaded._repr_html_()) == (str(model), model._repr_html_())


def test_every_kind_of_model_has_a_short_summary():
    X, y = dirty(100)
    wide = relm.fit(np.tile(X, 100), y, GIVEN[0])
    old = relm.load(ROOT / "tests/fixtures/format1/stacked.relm")
    for model in (wide, old, relm.fit_chunks(lambda: [(X, y)]), relm.Stream().update(X, y).model):
        assert type(model.solution.method).__name__ in str(model)
        assert len(str(model).splitlines()) < 12
        assert len(list(ElementTree.fromstring(model._repr_html_()).iter("tr"))) < 42
