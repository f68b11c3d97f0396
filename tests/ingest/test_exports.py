"""Files as other programs export them: bibliographies, surveys, data sets and nested records."""

import gzip
import json
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather, ipc, parquet

from psartm import ARTM
from psartm.ingest.document import parsed
from psartm.ingest.input import Input
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

BIBLIOGRAPHIES = {
    "pubmed.txt": """
PMID- 1001
OWN - NLM
DP  - 2020 Mar
TI  - Herring stocks
AB  - Numbers fell by 50% after warm
      winters.
FAU - Müller, Ann
AU  - Müller A
AD  - Some institute, whose address
      goes on.
FAU - Lee, Bo
AU  - Lee B

PMID- 1002
DP  - 2021
TI  - Cod and nets
FAU - Lee, Bo
""",
    "export.ris": """Provider: some library

TY  - JOUR
AU  - Müller, Ann
AU  - Lee, Bo
T1  - Herring stocks
AB  - Numbers fell by 50% after warm
winters.
PY  - 2020/03//
ID  - 1001
ER  - 

TY - JOUR
A1 - Lee, Bo
TI - Cod and nets
Y1 - 2021
AN - 1002
""",  # noqa: W291
    "savedrecs.txt": """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Muller, A
   Lee, B
AF Müller, Ann
   Lee, Bo
TI Herring
   stocks
AB Numbers fell by 50% after warm winters.
CR One, 1999
   Two, 1998
PY 2020
UT 1001
ER

PT J
AU Lee, Bo
TI Cod and nets
PY 2021
UT 1002
ER

EF
""",
    "works.bib": r"""% A comment.
@string{who = "Lee, Bo"}
@article{1001,
  Author = {M{\"u}ller, Ann and Lee, Bo and others},
  title = "{H}erring stocks", year = 2020, year = {2020},
  abstract = {Numbers fell by 50% after \emph{warm}
    winters.},
}
@book{1002, author = who, title = {Cod and {nets}}, date = {2021-05}}
""",
}
FRAME = pd.DataFrame(
    {"text": ["boats harbour", "roses pond", "cod nets"], "year": [2020, 2020, 2021]}
)


def documents(path, **options):
    source = Input([Path(path)], InputOptions.of(options)).for_import()
    return list(map(parsed, source.documents()))


def rows(path, **options):
    return [{"text": own.text, **own.metadata} for own in documents(path, **options)]


@pytest.mark.parametrize("name", BIBLIOGRAPHIES)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_reference_is_a_document_with_its_year_and_authors(psartm, name, encoding, end):
    Path(name).write_text(BIBLIOGRAPHIES[name], encoding, newline=end)

    found = documents(name)
    summary = psartm(f"import {name} -o c.h5 --author-field authors --text-field title").out

    texts = ["Herring stocks\n\nNumbers fell by 50% after warm winters.", "Cod and nets"]
    assert [own.text for own in found] == texts
    assert [(own.id, own.date) for own in found] == [("1001", "2020"), ("1002", "2021")]
    assert [own.metadata["authors"] for own in found] == [["Müller, Ann", "Lee, Bo"], ["Lee, Bo"]]
    assert "authors: 2 words" in summary


@pytest.mark.parametrize("tag", ["AB\xa0\xa0-\xa0", "AB  \N{EN DASH} "])
def test_a_tag_may_have_passed_through_a_word_processor(tag):
    Path("a.ris").write_text(f"TY  - JOUR\nAU  - Lee, Bo\n{tag}Cod and nets\nER  - \n")

    assert [own.text for own in documents("a.ris")] == ["Cod and nets"]


def test_a_broken_bibliography_is_refused():
    Path("a.bib").write_text("@misc{a, title={one}}\n@book{b, title={open }\n@misc{c, title={two}}")
    Path("a.ris").write_text("one line\n")

    with pytest.raises(InputError, match=r"line 2.*not closed"):
        documents("a.bib")
    with pytest.raises(InputError, match="no reference"):
        documents("a.ris")


@pytest.mark.parametrize(("name", "n_headers"), [("a.csv", 2), ("a.xlsx", 1), ("a.csv", 0)])
def test_the_further_headers_of_a_survey_are_no_documents(name, n_headers):
    headers = [["Response ID", "What worries you?"], ['{"ImportId":"_id"}', '{"ImportId":"Q1"}']]
    cells = [*headers[:n_headers], ["R_1", "rising rents"], ["R_2", "flooded roads"]]
    frame = pd.DataFrame(cells, columns=["ResponseId", "Q1"])
    frame.insert(0, "StartDate", "")  # A column may have been cleared for privacy.
    (frame.to_csv if name == "a.csv" else frame.to_excel)(name, index=False)

    texts = [own.text for own in documents(name, text_field="Q1")]

    assert texts == ["rising rents", "flooded roads"]


def test_a_partitioned_folder_has_the_columns_of_its_partitions(psartm):
    frame = FRAME.assign(place=["a b/c", "a b/c", "007"])
    frame.to_parquet("table.parquet", partition_cols=["year", "place"], index=False)
    Path("table.parquet/_SUCCESS").touch()

    psartm("import table.parquet -o c.h5 --date-field year --label-field place")

    assert rows("table.parquet") == frame.to_dict("records")


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_a_data_set_of_the_hub_has_its_shards_and_the_names_of_its_classes(psartm, suffix):
    classes = {"names": ["sea", "land"], "_type": "ClassLabel"}
    features = {"label": classes, "all": {"feature": classes, "_type": "List"}}
    table = pa.table({"text": FRAME.text, "label": [0, 1, -1], "all": [[0, 1], [1], []]})
    table = table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )
    Path("set/data").mkdir(parents=True)
    Path("set/README.md").write_text("# Dataset card")
    for number, part in enumerate([table[:2], table[2:]]):
        name = f"set/data/train-{number}.{suffix}"
        with (parquet.ParquetWriter if suffix == "parquet" else ipc.new_stream)(
            name, part.schema
        ) as file:
            file.write_table(part)

    found = rows("set")
    psartm("train set -o run --topics 2")
    Path(name).unlink()

    assert [own["label"] for own in found] == ["sea", "land", None]
    assert [own["all"] for own in found] == [["sea", "land"], ["land"], []]
    assert psartm("train set -o run --topics 2", check=False).code == 2


def test_shards_may_be_json_but_a_table_beside_documents_is_none():
    Path("set").mkdir()
    Path("set/README.md").write_text("# Dataset card")
    Path("set/a.jsonl.gz").write_bytes(gzip.compress(b'{"text": "boats"}\n'))
    assert rows("set") == [{"text": "boats"}]

    Path("set/letter.md").write_text("roses")
    with pytest.warns(UserWarning, match="left out 1 files"):
        assert [own.id for own in documents("set")] == ["README.md", "letter.md"]


def test_feather_is_read_as_parquet_is(psartm):
    frame = FRAME.assign(size=pd.Categorical(["s", "l", "s"], ["s", "l"], ordered=True))
    feather.write_feather(frame, "a.feather", chunksize=2)
    Path("cut.feather").write_bytes(Path("a.feather").read_bytes()[:-20])

    assert rows("a.feather") == frame.to_dict("records")
    assert Input([Path("a.feather")]).orders() == {"size": ["s", "l"]}
    assert psartm("import cut.feather -o c.h5", check=False).is_refusal("Cannot read cut.feather")


@pytest.mark.parametrize(
    "make",
    [
        lambda table: table,
        lambda table: table["text"],
        lambda table: table["text"].chunk(0),
        lambda table: table.to_reader(),
        lambda table: pl.from_arrow(table),
        lambda table: pl.from_arrow(table).lazy(),
        lambda table: pl.from_arrow(table)["text"],
    ],
)
def test_arrow_and_polars_give_the_model_of_a_list(make):
    expected = ARTM(2, passes=2).fit(FRAME.text.tolist())

    model = ARTM(2, passes=2).fit(make(pa.Table.from_pandas(FRAME)))

    assert (model.components_ == expected.components_).all()


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet"])
def test_fields_are_found_within_others(psartm, name):
    records = [
        {
            "body": [{"text": "boats"}, {"text": "harbour"}],
            "user": {"screen_name": "u1", "since": "2020-03-01"},
            "authorships": [{"author": {"name": "Bo"}}, {"author": {"name": "Ann"}}],
            "tags": [{"name": "sea"}],
        },
        {"body": [{"text": "roses"}], "user": None, "authorships": [], "tags": []},
    ]
    Path("a.json").write_text(json.dumps(records))
    Path("a.jsonl").write_text("".join(f"{json.dumps(own)}\n" for own in records))
    parquet.write_table(pa.Table.from_pylist(records), "a.parquet")
    fields = ["user.screen_name", "authorships.author.name", "tags"]
    options = {"text_field": "body.text", "date_field": "user.since", "modality": fields}

    first, second = documents(name, **options)
    model = ARTM(2, passes=1, input_options=options).fit(records)

    assert (first.text, first.date, second.text) == ("boats\n\nharbour", "2020-03-01", "roses")
    assert [list(first.bags[field]) for field in fields] == [["u1"], ["Bo", "Ann"], ["sea"]]
    assert not any(second.bags.values())
    assert set(model.model_.vocabulary.modalities) == {"text", *fields}
    refusal = psartm(
        f"import {name} -o c.h5 --text-field body.text --modality authorships", check=False
    )
    assert refusal.is_refusal("authorships.author")


def test_an_inverted_abstract_gives_its_text():
    record = {"id": "W1", "words": {"Herring": [0, 3], "eat": [1], "small": [2]}}
    Path("a.jsonl").write_text(json.dumps(record))

    assert rows("a.jsonl", text_field="words") == [{"text": "Herring eat small Herring"}]
