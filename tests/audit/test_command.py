import csv
import subprocess
import sys
import unicodedata
from argparse import Namespace

import numpy as np
import pandas as pd
import pytest

from robustelm._cli.audit import read_table
from robustelm._cli.main import main
from tests.audit.tables import flats

TABLE = pd.DataFrame(
    {
        "town": ["Málaga", "Köln; Süd", "Bergen", 'The "Hill"', "Bergen", "Bergen"],
        "area": [50.5, 1234.25, np.nan, -3.0, 7.0, 8.5],
        "sold": pd.to_datetime([f"2024-02-{day:02}" for day in (1, 2, 3, 13, 14, 15)]).as_unit(
            "us"
        ),
    }
)
FLAGS = dict.fromkeys(("sheet", "header_row", "separator", "encoding", "decimal", "dates"))


def read(path, content=None, encoding_of_file="utf-8", **flags):
    if content is not None:
        path.write_bytes(content.encode(encoding_of_file))
    return read_table(Namespace(file=path, **FLAGS | flags))[0]


def assert_same(table, rows=range(2, 8)):
    pd.testing.assert_frame_equal(table, TABLE.set_axis(list(rows)), check_dtype=False)


@pytest.mark.parametrize(
    ("encoding", "form"),
    [
        ("utf-8", {}),
        ("cp1252", {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}),
        ("utf-16", {"sep": "\t", "date_format": "%m/%d/%y", "lineterminator": "\r\n"}),
        ("utf-8-sig", {"na_rep": "n/a", "float_format": "${:,.2f}".format}),
        ("utf-8", {"sep": "|", "quoting": csv.QUOTE_ALL, "date_format": "%d %b %Y"}),
    ],
)
def test_a_file_as_people_save_it_is_the_same_table(tmp_path, encoding, form):
    assert_same(read(tmp_path / "a.csv", TABLE.to_csv(index=False, **form), encoding))


def test_rows_keep_their_spreadsheet_numbers_under_a_title_and_among_empty_rows(tmp_path):
    lines = TABLE.to_csv(index=False).splitlines()
    text = "\n".join(["Flats sold,,", "", *lines[:3], ",,", "", lines[0], *lines[3:], "", ""])
    assert_same(read(tmp_path / "a.csv", text), [4, 5, 9, 10, 11, 12])
    TABLE.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    assert_same(read(tmp_path / "a.xlsx"), range(4, 10))
    TABLE.to_parquet(tmp_path / "a.parquet")
    assert_same(read(tmp_path / "a.parquet"))


@pytest.mark.parametrize(
    ("text", "message", "flags", "first"),
    [
        (
            "a;b\n01/02/2024;1\n03/04/2024;2",
            "--dates",
            {"dates": "day-first"},
            pd.Timestamp(2024, 2, 1),
        ),
        ("a;b\n1.234;1\n2.500;2", "'1.234' in row 2 of 'a'.*--decimal", {"decimal": "comma"}, 1234),
        ("1,2\n3,4", "--header-row", {"header_row": 0}, 1),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(tmp_path, text, message, flags, first):
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "a.csv", text)
    assert read(tmp_path / "a.csv", **flags).iloc[0, 0] == first


def test_an_accent_is_the_same_however_it_is_encoded(tmp_path):
    assert_same(read(tmp_path / "a.csv", unicodedata.normalize("NFD", TABLE.to_csv(index=False))))


def test_a_zero_byte_is_refused_with_its_line(tmp_path):
    with pytest.raises(ValueError, match=r"line 4 .* zero byte"):
        read(tmp_path / "a.csv", TABLE.to_csv(index=False).replace("Bergen", "Ber\0gen", 1))


def test_another_encoding_can_be_named(tmp_path):
    table = read(tmp_path / "a.csv", "\n".join(["город,n", "Минск,1"]), "cp1251", encoding="cp1251")
    assert table["город"].tolist() == ["Минск"]


@pytest.mark.parametrize(
    ("name", "text", "arguments", "message"),
    [
        ("a.csv", None, [], "not a file"),
        ("a.csv", "", [], "empty"),
        ("a.csv", "a,b\n", [], "no rows"),
        ("a.csv", "a,b\n1,2\n3,4\n5,6,7\n", [], "row 4 has 3 cells"),
        ("a.csv", 'a,b\n1,2\n"3,4\n5,6\n', [], "row 3"),
        ("a.xlsx", "a,b\n1,2\n", [], "not a workbook"),
        ("a.parquet", "a,b\n1,2\n", [], "Parquet"),
        ("a.csv", "a,b\n1,2\n", ["--columns", "a,c"], "--columns has 'c'"),
        ("a.csv", "a,b\n1,2\n", ["--output", "./a.csv"], "is the file to audit"),
        ("a.csv", "a,b\n1,2\n", ["--output", "no/b.csv"], "doesn't exist"),
    ],
)
def test_bad_input_exits_with_2(tmp_path, monkeypatch, capsys, name, text, arguments, message):
    monkeypatch.chdir(tmp_path)
    if text is not None:
        (tmp_path / name).write_text(text)
    assert main(["audit", name, *arguments]) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == [text] * (text is not None)


def test_findings_go_to_both_outputs_and_no_cell_is_a_formula(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = flats(300)[["area", "heating"]].astype(object).rename(columns={"area": "=1+1"})
    table.to_csv("sound.csv", index=False)
    assert main(["audit", "sound.csv", "--fail-on-findings"]) == 0
    table.iloc[4, 0], table.iloc[9, 1] = -55.5, "@SUM(A1);=2+2"
    table.to_csv("flats.csv", index=False)
    assert main(["audit", "flats.csv", "-o", "a.csv", "-o", "a.html", "--fail-on-findings"]) == 1
    assert "Row 6 has -55.5" in capsys.readouterr().out
    assert "Audit of flats.csv" in (tmp_path / "a.html").read_text(encoding="utf-8")
    lines = pd.read_csv("a.csv", dtype=str).iloc[:, :3].to_numpy().tolist()
    assert sorted(lines) == [["11", "heating", "'@SUM(A1);'=2+2"], ["6", "'=1+1", "-55.5"]]


def test_the_package_runs_as_a_module():
    command = [sys.executable, "-m", "robustelm", "audit", "a.csv", "--output", "a.pdf"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "must end in .html or .csv" in done.stderr) == (2, True)
