import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from psartm.ingest.sheets import workbooks
from psartm.util.errors import InputError
from tests.ingest.test_readers import documents, texts_of

TABLE = [["id", "text"], [1, "cat dog"]]


def save(hidden=(), cells=(), **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cell in cells:
            sheet[cell] = "stray"
    workbook.save("a.xlsx")


def rewrite(old, new):
    with zipfile.ZipFile("a.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))


def test_a_workbook_gives_the_documents_of_its_csv():
    rows = [
        ["Export of March"],
        [],
        ["ID", "Text", "label", "day"],
        [1, "cat_x000D_\ndog", 5, datetime(2024, 3, 25, 14)],
        [],
        [2, '=LOWER("TAX")', "NA", 45376],
        [3, "#DIV/0!", None, date(1999, 1, 2), None, "a note"],
        [4, 1984],
    ]
    save(Data=[[None, *row] for row in rows], cells=["Z100"])
    rewrite(b'<c r="C6">', b'<c r="C6" t="str">')
    rewrite(b"</f><v />", b"</f><v>tax</v>")
    table = 'id,text,label,day\n1,"cat\ndog",5,2024-03-25\n2,tax,"NA",2024-03-25\n'
    table += "3,#DIV/0!,,1999-01-02\n4,1984,,\n"
    options = {"modality_fields": ("label",), "date_field": "day"}

    assert documents("a.xlsx", **options) == documents("a.csv", table, **options)


def test_the_one_visible_sheet_with_the_header_is_read():
    save(Notes=[["Read me"]], Old=[["text"], ["tax"]], Data=TABLE, hidden=["Old"])

    assert texts_of("a.xlsx") == ["cat dog"]
    assert texts_of("a.xlsx", sheet="old") == ["tax"]
    with pytest.raises(InputError, match=r"no sheet 'x'.*'Notes', 'Old', 'Data'"):
        documents("a.xlsx", sheet="x")
    with pytest.raises(InputError, match=r"no sheet with 'body'.*'id', 'text'.*--no-header"):
        documents("a.xlsx", text_field=("body",))
    with pytest.raises(InputError, match=r"sheet 'Data', row 2: '1' is not a date"):
        documents("a.xlsx", date_field="id")


def test_two_tables_need_a_choice():
    save(First=TABLE, Second=TABLE)

    with pytest.raises(InputError, match=r"'First', 'Second'.*--sheet"):
        documents("a.xlsx")


def test_a_sheet_without_a_header_counts_its_columns_from_a():
    save(Data=[[None, "cat"], [None, "dog"]])

    assert texts_of("a.xlsx", no_header=True) == ["cat", "dog"]
    assert texts_of("a.xlsx", no_header=True, text_field=("2",)) == ["cat", "dog"]


@pytest.mark.parametrize("cell", ["XFD1048576", "CV900000"])
def test_a_far_cell_cannot_take_gigabytes(cell):
    save(Data=TABLE, cells=[cell])

    with pytest.raises(InputError, match="cells that lie far from the table"):
        documents("a.xlsx")


def test_a_workbook_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(workbooks, "MEMORY", 2**20)
    save(Data=TABLE)
    rewrite(b"</sheetData>", b" " * 2**22 + b"</sheetData>")

    with pytest.raises(InputError, match="MiB that its size allows"):
        documents("a.xlsx")
