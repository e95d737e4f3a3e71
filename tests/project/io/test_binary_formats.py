"""Spreadsheets, Parquet and Polars frames give the records of the CSV file."""

import sys
import zipfile
from datetime import date

import pytest
from openpyxl import Workbook, load_workbook

from linklab.errors import UserError
from linklab.io.binary_formats import serialize_columns
from linklab.io.tables import read_table
from loadDataset import load_data_set, load_table, load_truth_data
from saveLinkResult import save_for_review

HEADER = ["rec_id", "name", "born", "postcode", "income"]
ROWS = [["R1", "Zoë", date(1981, 1, 5), "0812", 0.3], ["R2", "Null", None, "2600", 37.0]]
EXPECTED = {"r1": ["", "zoë", "5/1/1981", "0812", "0.3"], "r2": ["", "null", "", "2600", "37"]}
ODS_CELL = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'


@pytest.fixture
def workbook(tmp_path):
    book = Workbook()
    book.active.title = "Empty"
    sheet = book.create_sheet("People")
    for row in [["Residents"], [], HEADER, *ROWS]:
        sheet.append([None, *row])
    sheet["E4"], sheet["F4"] = 812, 0.1 + 0.2
    sheet["E4"].number_format = "0000"
    for row in ["id", "name"], ["p1", "Rex"]:
        (book["Pets"] if "Pets" in book else book.create_sheet("Pets")).append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_a_workbook_is_read_as_shown(workbook):
    assert load_data_set(workbook, None, None, True) == EXPECTED
    assert "read the sheet 'People'. Use --sheet for Pets" in load_table([workbook]).warnings[0]


def test_choosing_a_sheet(workbook):
    for sheet in "pets", 2, "2":
        assert load_table([workbook], sheet=sheet).ids == ["p1"]
    assert load_table([workbook] * 2, sheet=["People", "Pets"]).ids == ["r1", "r2", "p1"]
    with pytest.raises(UserError, match="no sheet 'Pet'.*Empty, People, Pets"):
        load_table([workbook], sheet="Pet")
    with pytest.raises(UserError, match="no file is a spreadsheet"):
        load_table([[{"id": 1, "x": 2}]], sheet="Pets")


def test_opendocument(tmp_path):
    cells = [["id", "postcode"], ["R1", "0812"]]
    rows = "".join(
        f"<table:table-row>{''.join(map(ODS_CELL.format, row))}</table:table-row>" for row in cells
    )
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert load_data_set(tmp_path / "t.ods", None, None, True) == {"r1": ["", "0812"]}


def test_polars_and_parquet(tmp_path):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(ROWS, HEADER, orient="row").cast({"income": polars.Float32})
    frame.write_parquet(tmp_path / "t.parquet")
    for source in frame, tmp_path / "t.parquet":
        assert load_data_set(source, None, None, True) == EXPECTED
    assert load_table(frame).ids == ["r1", "r2"]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_written_text_stays_text(tmp_path, suffix):
    pytest.importorskip("polars")
    columns = [("id_a", ["007", "=1+1"]), ("id_b", ["1e5", "é"]), ("score", [0.5, 1.0])]
    (path := tmp_path / f"t{suffix}").write_bytes(serialize_columns(suffix, columns))
    assert read_table(path).rows == [["007", "1e5", "0.5"], ["=1+1", "é", "1"]]
    assert load_truth_data(path) == {("007", "1e5"), ("=1+1", "é")}
    assert serialize_columns(suffix, columns) == path.read_bytes()
    if suffix == ".xlsx":
        assert [cell.data_type for cell in load_workbook(path).active[3]] == ["s", "s", "n"]


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls", "t.ods", "t.parquet"])
def test_a_damaged_or_absent_file_is_named(tmp_path, name):
    with pytest.raises(UserError, match=f"no file .*{name}"):
        read_table(tmp_path / name)
    for content in b"", b"PK\3\4 and no more":
        (tmp_path / name).write_bytes(content)
        with pytest.raises(UserError, match=name):
            read_table(tmp_path / name)


def test_a_review_workbook_keeps_its_answers(tmp_path):
    path, rec_dict = tmp_path / "review.xlsx", {"007": ["ann"], "008": ["anne"], "009": ["an"]}
    save_for_review(path, {("007", "008"): 0.5}, rec_dict, rec_dict)
    book = load_workbook(path)
    book.active["D2"] = "yes"
    book.save(path)
    save_for_review(path, {("007", "009"): 0.25}, rec_dict, rec_dict)
    rows = [row[:4] for row in read_table(path).rows]
    assert rows == [["007", "008", "0.5", "yes"], ["007", "009", "0.25", ""]]


def test_limits_and_a_missing_library_are_named(monkeypatch):
    with pytest.raises(UserError, match="1,048,576 rows do not fit"):
        serialize_columns(".xlsx", [("id", [""] * 2**20)])
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(UserError, match="pip install polars"):
        serialize_columns(".parquet", [("id", ["a"])])
