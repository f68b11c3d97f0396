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


def test_merged_cells_give_their_value_to_each_row():
    rows = [["Export"], ["text", "label", "votes"], [None, None, "yes", "no"]]
    rows += [["cat", "pets"], ["dog"], ["eel"], ["tax"], ["law", "NA"], [], ["vet", "pets"]]
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append([None, *row])
    for cells in "B1:E1", "B2:B3", "C2:C3", "D2:E2", "C4:C6", "B8:B9", "C8:C9":
        workbook.active.merge_cells(cells)
    workbook.save("a.xlsx")

    found = [(own.text, own.metadata["label"]) for own in documents("a.xlsx")]

    pets = [(text, "pets") for text in ("cat", "dog", "eel")]
    assert found == [*pets, ("tax", ""), ("law", "NA"), ("vet", "pets")]


def test_merged_cells_count_in_an_open_document_too():
    def cell(text, span=""):
        start = f'<table:table-cell office:value-type="string" {span}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    def row(cells, repeats=1):
        start = f'<table:table-row table:number-rows-repeated="{repeats}">'
        margin = '<table:table-cell table:number-columns-repeated="2"/>'
        return f"{start}{margin}{cells}</table:table-row>"

    body = row("", 3) + row(cell("text") + cell("label"))
    body += row(cell("cat") + cell("pets", 'table:number-rows-spanned="2"'))
    body += row(cell("dog") + "<table:covered-table-cell/>") + row(cell("tax"))
    notes = row(cell("Read me", 'table:number-rows-spanned="9"'))
    sheets = {"Notes": notes, "Data": body}.items()
    tables = "".join(f'<table:table table:name="{n}">{own}</table:table>' for n, own in sheets)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile("a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        content = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
        archive.writestr(
            "content.xml", f"<office:document-content {spaces}>{content}</office:document-content>"
        )

    assert [own.metadata["label"] for own in documents("a.ods")] == ["pets", "pets", ""]
