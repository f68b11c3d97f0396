import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from psartm import load

ODD = "=A1 & $x_1$ \\input{a} <b>"


@pytest.fixture
def run(psartm):
    """Pets are all of 2020, half of 2021, and absent from 2022."""
    rows = [
        ("cat dog pet " * 3 if n < pets else "tax law court " * 3, ODD if n % 2 else "b", year, n)
        for year, pets in {2020: 20, 2021: 10, 2022: 0}.items()
        for n in range(20)
    ]
    for name, own in ("a.csv", rows[:40]), ("b.csv", rows[40:]):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows([("Text", "Venue", "Published", "Pages"), *own])
    psartm("train a.csv -o first --topics 2 --label-field venue --date-field published")
    psartm("update first b.csv -o run")
    return int(load("run").top_words(1).iloc[0, 0] not in ("cat", "dog", "pet"))


def test_effects_cover_all_inputs_by_any_field_and_python_agrees(psartm, run):
    rows = psartm("effects run --by published --control venue --json").json

    assert list(rows[0]) == ["topic", "level", "documents", "share", "low", "high"]
    pets = [row for row in rows if row["topic"] == run]
    assert [(row["level"], row["documents"]) for row in pets] == [(f"202{n}", 20) for n in range(3)]
    assert [row["share"] for row in pets] == pytest.approx([1, 0.5, 0], abs=0.01)
    assert all(0 <= row["low"] <= row["share"] <= row["high"] <= 1 for row in rows)
    assert (
        load("run").effects("date", controls="Venue").drop(columns="name").to_dict("records")
        == rows
    )
    assert len(psartm("effects run --by pages --min-documents 30 --json").json) == 4
    assert len(psartm("effects run/model.h5 a.csv --by date --json").json) == 4
    rising, falling = psartm("effects run --by date").out.split("Falling")
    assert ("tax" in rising, "cat" in rising, "cat" in falling) == (True, False, True)
    assert "30 documents" in psartm("effects run --by venue --topic 1").out
    assert "falling" in psartm("effects run --by date --slopes").out


def test_tables_and_figures_keep_text_as_text_and_replace_only_their_like(psartm, refused, run):
    for table, figure in ("t.csv", "f.png"), ("t.md", "f.pdf"), ("t.tex", "f.svg"):
        for field in "date", "venue":
            psartm(f"effects run --by {field} -o {table} --figure {figure}")

    written = pd.read_csv("t.csv")
    printed = psartm("effects run --by venue --json").out
    assert written["level"].tolist() == [f"'{ODD}", "b"] * 2
    assert written["share"].tolist() == [row["share"] for row in json.loads(printed)]
    assert r"| =A1 \& \$x\_1\$ \\input{a} \<b\> | b |" in Path("t.md").read_text()
    assert r"\$x\_1\$ \textbackslash{}input\{a\} \textless{}b" in Path("t.tex").read_text()
    assert "DejaVuSans-24" in Path("f.svg").read_text()  # The dollar sign is drawn as a letter.
    assert ElementTree.parse("f.svg").getroot().tag.endswith("svg")
    Path("paper.pdf").write_bytes(b"%PDF-1.4")
    assert refused("effects run --by date --figure paper.pdf").is_refusal("other data")
    assert refused("effects run --by date -o a.csv").is_refusal("other data")
    assert refused("effects run --by date -o t.doc").is_refusal(".tex")
    assert refused("effects run --by year").is_refusal("'published', 'venue', 'Pages'")


def test_the_first_author_is_the_default_cluster_and_the_heading_says_so(psartm):
    rows = (
        f"{'cat dog pet' if lead % 3 else 'tax law court'},z{lead}; a{n % 2},{lead % 2},{lead}\n"
        for lead in range(30)
        for n in range(10)
    )
    Path("a.csv").write_text("text,names,party,lead\n" + "".join(rows))
    psartm("train a.csv -o run --topics 2 --max-df 1 --author-field names")

    default, named, alone = (
        psartm(f"effects run --by party --json {cluster}").json
        for cluster in ("", "--cluster lead", "--cluster none")
    )

    assert default == named
    assert default[0]["high"] - default[0]["low"] > 2.5 * (alone[0]["high"] - alone[0]["low"])
    assert "in 30 clusters by the first of names" in psartm("effects run --by party").out
    assert "300 documents, taken as independent" in psartm("effects run --by names").out
    psartm("report run --by party --by lead --cluster lead")
    assert "in 30 clusters by lead" in Path("report.html").read_text("utf-8")
    Path("one.csv").write_text("text,names,party\n" + "cat dog,me,0\ntax law,me,1\n" * 5)
    assert "10 documents, taken as independent" in psartm("effects run one.csv --by party").out


def test_a_stored_column_takes_its_order_and_the_options_for_dates(psartm, refused):
    order = ["low", "medium", "high"]
    frame = pd.DataFrame(
        {
            "text": ["cat dog pet", "tax law court", "cat tax"] * 9,
            "level": pd.Categorical(order[::-1] * 9, order, ordered=True),
            "day": ["01/02/2020", "01/03/2020", "01/04/2020"] * 9,
        }
    )
    frame.to_parquet("a.parquet")
    psartm("train a.parquet -o run --topics 2")

    def levels(words):
        return [row["level"] for row in psartm(f"effects {words} --topic 0 --json").json]

    months = ["2020-02", "2020-03", "2020-04"]
    assert levels("run --by level") == levels("run a.parquet --by level") == order
    assert refused("effects run --by day").is_refusal("--date-format")
    for source in "run", "run a.parquet", "run a.parquet --date-field day":
        assert levels(f"{source} --by day --date-format %d/%m/%Y --period month") == months


def test_a_field_that_has_shaped_the_topics_is_called_circular(psartm, run):
    psartm("train a.csv -o shaped --topics 2 --modality venue")

    shaped, plain = (psartm(f"effects {name} --by venue") for name in ("shaped", "run"))

    assert "has shaped the topics" in shaped.err
    assert "exaggerates" in shaped.out
    assert (plain.err, "exaggerates" in plain.out) == ("", False)
