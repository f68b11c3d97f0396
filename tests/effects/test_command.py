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

    written, printed = pd.read_csv("t.csv"), psartm("effects run --by venue --json").out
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
