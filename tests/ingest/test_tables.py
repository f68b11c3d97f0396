import bz2
import csv
import gzip
import io
import json
import lzma
import unicodedata
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm.ingest.document import parsed
from psartm.ingest.readers import read_documents
from psartm.ingest.readers.table import MISSING
from psartm.ingest.side_files import Word, read_values
from psartm.util.errors import InputError, PsartmWarning
from psartm.util.input_options import InputOptions
from tests.ingest.test_readers import documents, read, texts_of

IMPORT = "--text-field résumé --label-field tags --date-field day"
CLEAN = """id,résumé,tags,day
a,Café society,arts|food,2024-03-25
b,"Tax law, again",law,2023-12-31
"""
AS_SAVED = {
    "semicolons": 'id;résumé;tags;day\na;Café society;"arts; food";25.03.2024\n'
    "b;Tax law, again;law;31.12.2023\n",
    "header": CLEAN.replace("id,résumé,tags", " ID , RÉSUMÉ,Tags "),
    "title": f"Export of March,,,\n,,,\n{CLEAN}",
    "sep line": f"sep=,\n{CLEAN}",
    "empty rows": CLEAN.replace("\nb", "\n\n,,,\nb") + ",,,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "two files joined": CLEAN.replace("\nb", "\nid,résumé,tags,day\nb"),
    "Windows": "\N{BOM}" + CLEAN.replace("\n", "\r\n"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "US dates": CLEAN.replace("2024-03-25", "3/25/2024 14:00").replace("2023-12-31", "31 Dec 2023"),
    "pandas lists": CLEAN.replace("arts|food", "\"['arts', 'food']\"").replace(",law", ",['law']"),
}


@pytest.mark.parametrize("saved", AS_SAVED)
def test_a_table_as_people_save_it_gives_the_clean_ones_corpus(psartm, saved):
    for name, text in ("clean", CLEAN), ("saved", AS_SAVED[saved]):
        Path(f"{name}.csv").write_bytes(text.encode())
        psartm(f"import {name}.csv -o {name}.h5 {IMPORT}")

    clean, found = (
        list(read_documents([Path(f"{n}.h5")], InputOptions())) for n in ("clean", "saved")
    )
    assert found == clean
    assert (clean[0].id, clean[0].date, clean[0].snippet) == ("a", "2024-03-25", "Café society")
    assert clean[0].bags == {"": {"café": 1, "society": 1}, "tags": {"arts": 1, "food": 1}}


def test_what_is_ambiguous_is_named_and_an_option_settles_it(psartm, refused):
    Path("a.csv").write_text('text,by,day\ncats,"Kim, Lee",01/02/2024\n')

    assert refused("import a.csv -o c.h5 --date-field day").is_refusal("line 2", "2024-01-02 or")
    assert refused("import a.csv -o c.h5 --author-field by").is_refusal("Kim, Lee", "--separator")
    assert refused("import a.csv -o c.h5 --label-field kind").is_refusal("'kind'", "'by', 'day'")
    psartm(
        "import a.csv -o c.h5 --date-field day --date-format %d/%m/%Y --author-field by",
        "--separator=,",
    )

    [found] = read_documents([Path("c.h5")], InputOptions())
    assert (found.date, found.bags["by"]) == ("2024-02-01", {"Kim": 1, "Lee": 1})


texts = st.text(st.characters(codec="utf-8", exclude_characters="\0\r[\N{BOM}"), max_size=30)
texts = texts.filter(lambda text: text.strip() not in MISSING)
tags = st.lists(st.sampled_from(["a b", "c, d", "é"]), unique=True)


@given(st.lists(st.tuples(texts, tags, st.dates(date(1000, 1, 1))), min_size=1, max_size=5))
def test_any_records_come_back_from_each_format_with_fields(rows):
    records = [
        {"id": f"d{n}", "text": text.strip(), "tags": own, "day": day}
        for n, (text, own, day) in enumerate(rows)
    ]
    pd.DataFrame(records).to_parquet("a.parquet")
    pd.DataFrame(records).to_csv("pandas.csv")
    Path("a.jsonl").write_text("\n".join(json.dumps(record, default=str) for record in records))
    for name, delimiter in ("a.csv", ";"), ("a.tsv", "\t"):
        with Path(name).open("w", newline="") as file:
            cells = ((r | {"tags": "|".join(r["tags"])}).values() for r in records)
            csv.writer(file, delimiter=delimiter).writerows([records[0], *cells])

    reading = InputOptions(modality_fields=("tags",), date_field="day")
    for name in "a.parquet", "pandas.csv", "a.jsonl", "a.csv", "a.tsv":
        found = map(parsed, read_documents([Path(name)], reading))
        assert [
            {
                "id": d.id,
                "text": d.text or "",
                "tags": [*d.bags["tags"]],
                "day": date.fromisoformat(d.date),
            }
            for d in found
        ] == records


@given(st.lists(texts, min_size=1, max_size=4))
def test_any_texts_come_back_from_a_folder(tmp_path_factory, contents):
    folder = tmp_path_factory.mktemp("texts")
    for number, text in enumerate(contents):
        (folder / f"{number}.txt").write_text(f"{text}\n")

    assert [document.text for document in read_documents([folder], InputOptions())] == contents


def test_a_folder_gives_ids_and_labels_and_says_what_it_leaves_out():
    for name in "pets/a.TXT", "pets/.hidden", "law/b", "law/c.pdf", ".git/d.txt":
        path = Path("texts", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("two\nlines")

    with pytest.warns(PsartmWarning, match=r"1 files .* law/c\.pdf"):
        found = list(read_documents([Path("texts")], InputOptions(modality_fields=("folder",))))

    assert [(d.id, *d.bags["folder"]) for d in found] == [("law/b", "law"), ("pets/a.TXT", "pets")]


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    return packed.getvalue()


def zstd_frame(content):
    """One raw block, by RFC 8878."""
    block = (len(content) << 3 | 1).to_bytes(3, "little")
    return bytes.fromhex("28b52ffd20") + bytes([len(content)]) + block + content


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstd_frame,
    "zip": zipped,
}


@pytest.mark.parametrize("ending", PACKERS)
def test_a_compressed_file_is_read_whole_or_refused(ending):
    packed = PACKERS[ending](b"text\ncat dog\n")
    Path(f"a.csv.{ending}").write_bytes(packed)
    Path(f"cut.csv.{ending}").write_bytes(packed[:-5])

    assert read(f"a.csv.{ending}") == [{"": {"cat": 1, "dog": 1}}]
    with pytest.raises(InputError, match="Cannot read cut"):
        read(f"cut.csv.{ending}")


@pytest.mark.parametrize("missing", ["NA", "N/A", "#N/A", "NaN", "NULL", "<NA>", r"\N", "#DIV/0!"])
def test_a_missing_value_is_no_word_label_or_date(missing):
    content = f"text,label,day\nNone,None,2024\n{missing},{missing},{missing}\n"

    filled, empty = documents("a.csv", content, modality_fields=("label",), date_field="day")

    assert (filled.text, filled.bags, filled.date) == ("None", {"label": {"None": 1}}, "2024")
    assert (empty.text, empty.bags, empty.date) == (None, {"label": {}}, "")


def test_a_side_table_may_list_the_word_null():
    Path("a.csv").write_text("token,value\nnull,2\nNA,3\n")

    assert dict(read_values(Path("a.csv"))) == {Word("null"): 2, Word("NA"): 3}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", 'text\ncat dog\n""\n\ntax law\n', ["cat dog", None, "tax law"]),
        ("a.csv", 'id,text\n"",""\na,cat\n', ["cat"]),
        ("a.csv", "id,text\na,cat\n\N{BOM}id,text\nb,dog\n", ["cat", "dog"]),
        ("a.csv", 'id,text\na,cat\rdog\nb,"tax\rlaw"\n', ["cat dog", "tax law"]),
        ("a.csv", 'id,text\ra,"cat\ndog"\rb,tax\r', ["cat\ndog", "tax"]),
        ("a.tsv", 'id\ttext\na\t"cat\nb\ttax\nc\tscreen 15"\n', ['"cat', "tax", 'screen 15"']),
        ("a.tsv", 'id\ttext\na\t"cat\n\nb\ttax\n', ['"cat', "tax"]),
        ("a.tsv", 'id\ttext\na\t"cat\nb\t"tax\nlaw"\n', ['"cat', "tax\nlaw"]),
        ("a.tsv", 'id\ttext\na\t"Jaws" has a shark\n', ['"Jaws" has a shark']),
        ("a.tsv", 'text\n"Jaws" has a shark\n"cat\ndog"\n', ['"Jaws" has a shark', "cat\ndog"]),
        ("a.tsv", 'text\tsize\n"cat\t15"\n', ['"cat']),
        ("a.tsv", 'id\ttext\na\t"cat\n\tdog"\nb\t"""Jaws"""\n', ["cat\n\tdog", '"Jaws"']),
    ],
)
def test_quotes_and_line_ends_divide_rows_as_their_writer_meant(name, content, expected):
    assert texts_of(name, content) == expected


@given(st.lists(st.text('ab "', min_size=1).map("x{}x".format), min_size=1), st.booleans())
def test_an_unquoted_tsv_has_a_document_on_each_line(contents, opens_quotes):
    contents = ['"' * opens_quotes + text for text in contents]
    rows = "".join(f"d{n}\t{text}\n" for n, text in enumerate(contents))

    found = documents("a.tsv", f"id\ttext\n{rows}")

    assert [(d.id, d.text) for d in found] == [(f"d{n}", text) for n, text in enumerate(contents)]


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.csv", "cat, dog\ntax law\n", "text"),
        ("a.csv", '"cat, dog",\ntax law,\n', "text"),
        ("a.tsv", "cat, dog\ntax law\n", "1"),
        ("a.csv", '1,"cat, dog"\n2,tax law\n', "2"),
        ("a.csv", "1;cat, dog\n2;tax law\n", "2"),
        ("a.tsv", "a\tb\tcat, dog\na\tb\ttax law\n", "3"),
    ],
)
def test_the_columns_of_a_table_without_a_header_have_numbers(name, content, column):
    assert texts_of(name, content, no_header=True, text_field=(column,)) == ["cat, dog", "tax law"]


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("cat dog\ntax law\n", "text"),
        ("1,cat dog\n2,tax law\n3,vet\n", "2"),
        ("2,cat dog\n3,tax law\n", "2"),
        ("1,2,cat dog\n2,1,tax law\n", "2"),
        ("1,cat dog\n2,text\n3,tax law\n", "text"),
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(content, column):
    with pytest.raises(InputError, match="--no-header"):
        documents("a.csv", content, text_field=(column,))


def test_a_header_of_numbers_is_still_a_header():
    assert texts_of("a.csv", ",0,1\n0,a,cat dog\n", text_field=("1",)) == ["cat dog"]
    assert texts_of("a.csv", "id,2024\n1,cat dog\n", text_field=("2024",)) == ["cat dog"]


def test_a_header_in_doubt_is_reported():
    with pytest.warns(PsartmWarning, match="leaves out 2 filled rows.*--no-header"):
        assert texts_of("a.csv", "cat\ndog\ntext\ntax\n") == ["tax"]
    with pytest.warns(PsartmWarning, match="--text-field text"):
        assert texts_of("a.csv", "text\ntax\n", no_header=True) == ["text", "tax"]
