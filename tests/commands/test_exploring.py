import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psartm import load

TEXTS = {
    "=1+1": "cat dog pet",
    "b": "cat dog dog =A1",
    "c": "tax law court",
    "d": "tax law",
    "e": "",
}


@pytest.fixture
def model(psartm):
    lines = (json.dumps({"id": name, "text": f"{text} " * 9}) for name, text in TEXTS.items())
    Path("a.jsonl").write_text("\n".join(lines))
    psartm("train a.jsonl -o run --topics 2 --tokenizer spaces")
    return load("run")


def test_search_finds_documents_and_words(psartm, refused, model):
    def found(query, key="id"):
        return [hit[key] for hit in psartm(f"search run {query} --json").json]

    assert set(found("court --top 2")) == {"c", "d"}
    assert found("--like b")[0] == "=1+1"
    assert "b" not in found("--like b")
    assert found("court --in a.jsonl") == found("court")
    assert set(found("--word TAX --top 2", "token")) == {"law", "court"}
    for query, cause in ("zzz", "no word"), ("--like x", "No document"), ("", "Give one"):
        assert refused(f"search run {query}").is_refusal(cause)


def test_every_export_holds_the_model_and_text_stays_text(psartm, refused, model):
    thetas = model.transform("a.jsonl")

    for kind in "csv", "parquet", "npz", "pyldavis":
        psartm(f"export run -o out --to {kind}")

    for kind, read in ("csv", pd.read_csv), ("parquet", pd.read_parquet):
        phi, theta = (read(f"out/{name}.{kind}") for name in ("phi", "theta"))
        np.testing.assert_array_equal(phi.filter(like="topic").astype("f").T, model.components_)
        np.testing.assert_allclose(theta.filter(like="topic"), thetas, rtol=1e-6)
        mark = "'" * (kind == "csv")
        assert (theta["id"][0], f"{mark}=A1" in set(phi["token"])) == (f"{mark}=1+1", True)
    with np.load("out/phi.npz") as phi, np.load("out/theta.npz") as theta:
        np.testing.assert_array_equal(phi["values"].T, model.components_)
        assert (list(phi["token"]), list(theta["id"])) == (list(model.vocabulary_), list(TEXTS))
    arguments = json.loads(Path("out/pyldavis.json").read_text())
    np.testing.assert_allclose(arguments["doc_topic_dists"], thetas[:4], rtol=1e-6)
    assert arguments["doc_lengths"] == [27, 36, 27, 18]
    assert refused("export run -o out").is_refusal("phi.csv exists")


def test_an_exported_theta_carries_the_metadata_of_all_documents(psartm):
    records = [
        {"text": text, "when": "2024-03", "tag": [f"t{n % 2}", "all"], "n": n, "flags": "=1+1"}
        for n, text in enumerate(["cat dog", "tax law"] * 501)
    ]
    records[0] |= {"odd": "a", "when": None}
    records[-1] |= {"n": 0.5, "late": True, "odd": {"a": 1}, "long": "x" * 300}
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    psartm("train a.jsonl -o run --topics 2 --passes 2 --label-field tag --date-field when")

    asked = "--field n --field flags --field odd --field late --field long"
    said = [psartm(f"export run -o out {asked} --to {k}").err for k in ("csv", "parquet", "npz")]
    psartm("export run -o bare --no-metadata --words-only")

    sheet = pd.read_csv("out/theta.csv")
    table = pd.read_parquet("out/theta.parquet")
    bare = pd.read_csv("bare/theta.csv")
    fields = ["when", "tag", "n", "metadata.flags", "odd", "late"]
    assert list(sheet)[:4] == list(bare) == ["id", "topic_0", "topic_1", "flags"]
    assert sheet[fields].iloc[-1].tolist() == ["2024-03", "t1; all", 0.5, "'=1+1", '{"a": 1}', True]
    assert (list(table["tag"][0]), table["metadata.flags"][0]) == (["t0", "all"], "=1+1")
    assert table["when"].isna().tolist() == [True] + [False] * 1001
    with np.load("out/theta.npz") as arrays:
        assert arrays["n"].tolist() == table["n"].tolist() == [record["n"] for record in records]
        assert (arrays["tag"][1], "long" in arrays, "'long'" in said[2]) == ("t1; all", False, True)
    from_words = load("run").transform([record["text"] for record in records])
    np.testing.assert_allclose(bare.filter(like="topic"), from_words, rtol=1e-6)


def test_an_exported_phi_can_start_a_training(psartm, model):
    psartm("export run/model.h5 -o out")

    given = "--set model.initial_phi=out/phi.csv --set model.frozen_topics=all"
    psartm(f"train run/corpus.h5 -o again --topics 2 {given}")

    np.testing.assert_allclose(load("again").components_, model.components_, rtol=1e-5)
