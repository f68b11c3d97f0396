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

from psartm.corpus.dates import finest_period, iso_date, period_of
from psartm.corpus.document import parsed
from psartm.corpus.readers import read_documents
from psartm.corpus.reading import Reading
from psartm.errors import InputError, PsartmWarning
from tests.corpus.test_readers import read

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

    clean, found = (list(read_documents([Path(f"{n}.h5")], Reading())) for n in ("clean", "saved"))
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

    [found] = read_documents([Path("c.h5")], Reading())
    assert (found.date, found.bags["by"]) == ("2024-02-01", {"Kim": 1, "Lee": 1})


texts = st.text(st.characters(codec="utf-8", exclude_characters="\0\r[\N{BOM}"), max_size=30)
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

    reading = Reading(modality_fields=("tags",), date_field="day")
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

    assert [document.text for document in read_documents([folder], Reading())] == contents


def test_a_folder_gives_ids_and_labels_and_says_what_it_leaves_out():
    for name in "pets/a.TXT", "pets/.hidden", "law/b", "law/c.pdf", ".git/d.txt":
        (path := Path("texts", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("two\nlines")

    with pytest.warns(PsartmWarning, match=r"1 files .* law/c\.pdf"):
        found = list(read_documents([Path("texts")], Reading(modality_fields=("folder",))))

    assert [(d.id, *d.bags["folder"]) for d in found] == [("law/b", "law"), ("pets/a.TXT", "pets")]


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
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


LAYOUTS = ["%F", "%Y/%m/%d", "%d.%m.%Y", "%b %d, %Y", "%d-%b-%Y", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y"]
LAYOUTS += ["%FT23:30:00-05:00", "%a, %d %b %Y 10:00:00 GMT"]


@given(st.dates(date(1900, 1, 1), date(2200, 1, 1)), st.sampled_from(LAYOUTS))
def test_a_date_is_read_right_unless_it_is_ambiguous(day, layout):
    if layout in ("%d/%m/%Y", "%m/%d/%Y") and day.month != day.day <= 12:
        with pytest.raises(ValueError, match="may be"):
            iso_date(day.strftime(layout))
    else:
        assert iso_date(day.strftime(layout)) == day.isoformat()
    assert iso_date(day.strftime(layout), layout.replace("%F", "%Y-%m-%d")) == day.isoformat()


def test_a_date_keeps_its_precision_and_a_bare_number_is_none():
    assert [iso_date(text) for text in ("2024", "2024.0", "March 2024", "03/2024", "")] == [
        "2024", "2024", "2024-03", "2024-03", ""
    ]  # fmt: skip
    assert period_of("2024-03-07", "week") == "2024-03-04"
    assert finest_period(["2024-03-07", "2024-03-20", "2024-04-01"], most=2) == "month"
    for text in "45321", "1711324800", "March 5", "2024-13-01", "soon":
        with pytest.raises(ValueError, match="not a date"):
            iso_date(text)
