import csv
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm.util.errors import InputError, PsartmWarning
from tests.ingest.test_readers import documents, read, texts_of


def rows_of(name, content):
    return [(own.id, own.text, own.metadata["party"]) for own in documents(name, content)]


def as_r_writes(rows, delimiter, quote):
    cells = ([f'"{cell.replace(chr(34), quote)}"' for cell in row] for row in rows)
    return "".join(delimiter.join(row) + "\n" for row in cells)


@pytest.mark.parametrize("order", [["id", "text"], ["text", "id"]])
@pytest.mark.parametrize("n_others", [0, 100])
def test_a_valid_tsv_is_read_by_its_quotes(order, n_others):
    texts = ["roses pond"] * n_others + ["Dear team,\nprices\trose again", "roses\tpond\nboats"]
    pd.DataFrame({"id": "a", "text": texts})[order].to_csv("a.tsv", sep="\t", index=False)

    assert texts_of("a.tsv") == texts


def test_stray_quotes_elsewhere_show_that_a_tsv_has_no_quoting():
    rows = 'kind\ttext\nnews\t"Boats leave\nad\ta screen of 15"\n'

    assert len(texts_of("a.tsv", rows)) == 1
    assert len(texts_of("a.tsv", f'{rows}news\tthe "best" boats\n')) == 3


def test_quotes_around_many_lines_that_could_be_rows_are_reported():
    text = "Prices:\nroses\t3\nboats\t500"

    with pytest.warns(PsartmWarning, match="lines 2 to 4 are read as one row"):
        assert texts_of("a.tsv", f'id\ttext\nmail\t"{text}"\n') == [text]


@pytest.mark.parametrize(("name", "delimiter"), [("a.tsv", "\t"), ("a.csv", ","), ("a.csv", ";")])
@pytest.mark.parametrize("quote", ['\\"', '""'])
@pytest.mark.parametrize("corner", [[], [""], ["id"]])
def test_rs_tables_keep_their_quotes_and_their_row_names(name, delimiter, quote, corner):
    texts = [
        'he said "boats" twice',
        'a screen of 15"',
        'two\n"lines", then',
        "C:\\",
        'a "b" \\',
        "pond",
    ]
    rows = [[f"d{n}", "green", text] for n, text in enumerate(texts)]
    content = as_r_writes([[*corner, "party", "text"], *rows], delimiter, quote)

    assert rows_of(name, content) == [(own, text, party) for own, party, text in rows]


@given(st.lists(st.text('ab \t\n"\\', max_size=6).map("x{}".format), min_size=1, max_size=5))
def test_any_texts_come_back_from_rs_write_table(texts):
    texts = ['a "first" one', *(text.replace(" \n", "_\n").strip() for text in texts)]
    rows = [[str(n), text, "green"] for n, text in enumerate(texts, 1)]

    found = rows_of("a.tsv", as_r_writes([["text", "party"], *rows], "\t", '\\"'))

    assert found == [(None, text, "green") for text in texts]


@pytest.mark.parametrize(
    "content",
    [
        '"text"\t"party"\n"1"\t"boats harbour"\t"green"\n"2"\t"roses pond"\tNA\n',
        "text\tparty\n1\tboats harbour\tgreen\n2\troses pond\tblue\n",
        '"text"\n"1"\t"boats harbour"\n"2"\t"roses pond"\n',
        "text\tparty\nboats harbour\tgreen\t\nroses pond\tblue\t\n",
    ],
)
def test_row_numbers_are_no_column(content):
    assert texts_of("a.tsv", content) == ["boats harbour", "roses pond"]


def test_an_unquoted_comma_is_not_taken_for_a_row_name():
    with pytest.raises(InputError, match="line 2: this row has 3 cells"):
        documents("a.csv", "text,party\nboats, harbour,green\nroses, pond,blue\n")


def test_a_backslash_before_a_closing_quote_is_a_backslash():
    with Path("a.csv").open("w", newline="") as file:
        rows = [["text", "party"], ["C:\\", 'a \\" b'], ['{"a": "\\"b\\""}', "x"]]
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)

    assert [[text, party] for _, text, party in rows_of("a.csv", None)] == rows[1:]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_a_quoted_na_is_text_and_the_others_are_counted(psartm, name):
    rows = '"say ""NA"", then","NA","N/A",NA\nroses,NA,2024,"NA"\n' * 30 + 'boats, "NA",NA,\n'
    Path(name).write_text(
        f"text,Region,day,note\n{rows}".replace(",", "\t" if "tsv" in name else ",")
    )

    found = documents(name, modality_fields=("region",), date_field="day")
    said = psartm(f"import {name} -o c.h5 --label-field region --date-field day").out

    assert [list(own.bags["region"]) for own in found] == [["NA"], []] * 30 + [["NA"]]
    assert [own.metadata["note"] for own in found] == ["", "NA"] * 30 + [""]
    assert "count as empty: 31 of 'day', 30 of 'region'." in said


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u3000"])
@pytest.mark.parametrize("word_order", [False, True])
def test_any_space_divides_vowpal_tokens(space, word_order):
    lines = "d1 boats:2 harbour |by ann \nd2 roses pond\n"
    Path("a.vw").write_text(lines.replace(" ", space, 5))

    assert read("a.vw", word_order=word_order) == [
        {"": {"boats": 2, "harbour": 1}, "by": {"ann": 1}},
        {"": {"roses": 1, "pond": 1}},
    ]
