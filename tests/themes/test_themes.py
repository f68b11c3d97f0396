"""The tree of themes, its names, and the commands that work at one of its levels."""

import re
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm import ARTM, LDA, load
from psartm.analysis.themes import Themes, tree
from psartm.analysis.themes.naming import topic_names
from psartm.kernels.clustering import joins_of
from psartm.storage.model import PLACES, titles_of
from tests.themes.planted import COMMON, FAMILIES, family_of, papers


@pytest.fixture
def run(psartm, themed_run):
    return shutil.copytree(themed_run, "run")


@pytest.fixture(scope="module")
def model(themed_run):
    return load(themed_run).model_


def families_in(model, groups):
    first = [model.vocabulary.tokens[row] for [row] in model.phi.top_rows("text", 1)]
    return sorted(" ".join({family_of(first[topic]) for topic in own}) for own in groups)


def test_the_themes_are_the_planted_families(psartm, run, model):
    rows = psartm("themes run/model.h5 --json").json

    assert families_in(model, [row["topics"] for row in rows]) == FAMILIES
    assert list(rows[0]) == ["theme", "name", "share", "words", "topics"]
    assert sorted(topic for row in rows for topic in row["topics"]) == list(range(49))
    assert sum(row["share"] for row in rows) == pytest.approx(1 - model.topics.shares[49])
    assert [row["share"] for row in rows] == sorted((row["share"] for row in rows), reverse=True)
    assert load("run").themes().to_dict("records") == rows
    assert rows[3]["name"] in psartm("themes run").out


def test_a_sampler_has_themes_too():
    model = LDA(48, passes=30).fit([paper["text"] for paper in papers(1200)]).model_

    found = families_in(model, Themes(model, 12).members)

    assert len(set(found) & set(FAMILIES)) >= 9


@pytest.mark.parametrize("most_joined", [2000, 3])
def test_each_cut_divides_one_theme_of_the_cut_before(model, monkeypatch, most_joined):
    monkeypatch.setattr(tree, "MOST_JOINED", most_joined)
    monkeypatch.setattr(tree, "MOST_TRIES", 2)

    cuts = [set(map(frozenset, Themes(model, n).members)) for n in range(1, 50)]

    for coarse, fine in pairwise(cuts):
        [divided] = coarse - fine
        assert frozenset.union(*(fine - coarse)) == divided


@given(st.integers(0, 99), st.integers(2, 12))
def test_each_join_is_the_cheapest(seed, n):
    points = np.random.default_rng(seed).random((n, 3)).astype(np.float32)
    left = dict(enumerate(points.astype(float)))

    def loss(a, b):
        return np.linalg.norm(left[a]) + np.linalg.norm(left[b]) - np.linalg.norm(left[a] + left[b])

    for (kept, gone), cost in zip(*joins_of(points), strict=True):
        least = min(loss(a, b) for a in left for b in left if a < b)
        assert loss(kept, gone) == pytest.approx(least, abs=1e-5) == cost
        left[kept] = left[kept] + left.pop(gone)


def test_a_model_without_places_has_a_tree_from_its_words():
    counts = np.kron(np.eye(2), np.eye(3) + 0.3).repeat(5, axis=1).repeat(20, axis=0) * 10
    model = ARTM(6).fit(np.random.default_rng(0).poisson(counts)).model_
    earlier = replace(model, arrays={k: v for k, v in model.arrays.items() if k != PLACES})
    halves = np.concatenate(model.phi.top_rows("text", 1)) // 15

    assert sorted(halves[own].tolist() for own in Themes(earlier, 2).members) == [[0] * 3, [1] * 3]


def test_names_differ_and_have_no_common_word(model):
    for names in topic_names(model)[:49], Themes(model).names[:12], Themes(model, 2).names[:2]:
        assert len(set(names)) == len(names)
        assert set(re.findall(r"\w+", " ".join(names))).isdisjoint(COMMON)


def test_twins_get_different_names_and_a_name_repeats_no_word():
    texts = ["galaxy galaxies dark matter halo"] * 20 + ["tax law court judge appeal"] * 20
    model = ARTM(2, input_options={"no_cleaning": True}).fit(texts).model_
    table = model.phi.table
    table.values[:, 1] = table.values[:, 0] = table.values[
        :, int(table.values[model.vocabulary.find("halo", ["text"]), 1] > 0.1)
    ]

    first, second = topic_names(model)

    assert first != second
    assert second.count("galax") == 1


def test_a_table_names_all_topics_and_a_users_names_win(psartm, run):
    psartm("topics run -o topics.csv")
    table = pd.read_csv("topics.csv")
    members = psartm("themes run --json").json[0]["topics"]
    table.loc[members, "name"] = "'=Größe, at most"
    table.to_csv("topics.csv", sep=";", index=False, encoding="utf-8-sig")

    psartm("edit run -o named --names topics.csv --name 49=Rest")

    assert psartm("themes named --json").json[0]["name"] == "=Größe, at most"
    topics = psartm("topics named --json").json["topics"]
    assert (topics[members[0]]["name"], topics[49]["name"]) == ("=Größe, at most", "Rest")
    Path("bad.csv").write_text("topic,name\n1,a\n1,b\n")
    assert psartm("edit run -o other --names bad.csv", check=False).is_refusal("line 3")


def test_titles_are_names_in_r():
    names = ["", "=Sum, of all", "Größe (m²)", "a_b"]

    assert titles_of("topic", names) == [
        "topic_0",
        "topic_1_Sum_of_all",
        "topic_2_Größe_m2",
        "topic_3_a_b",
    ]


def test_the_table_for_a_paper(psartm, run):
    psartm("topics run -o before.csv --top 3")
    stabilities = [row["stability"] for row in psartm("stability run --seeds 1 --json").json]
    for name in "t.csv", "t.md", "t.tex":
        psartm(f"topics run -o {name} --top 3")
    psartm("topics run -o bare.csv --no-documents")

    table = pd.read_csv("t.csv")
    assert list(table) == [*pd.read_csv("before.csv"), "stability"]
    assert table.stability.tolist() == pytest.approx(stabilities)
    for row in table[:49].itertuples():
        assert any(word in row.example for word in row.frequent.split(", "))
    assert "example" not in pd.read_csv("bare.csv")
    assert Path("t.md").read_text().count("\n| ") == 52
    assert table.name[0] in Path("t.tex").read_text()
    pd.testing.assert_frame_equal(
        load("run").topic_table(n_words=3).drop(columns="example_id"),
        table.drop(columns="example_id"),
    )


def test_distinctive_words_leave_out_what_all_topics_have(psartm):
    cells = [f"d{n} ribosome:50 marker{n % 3}:9 other{n % 3}:5" for n in range(60)]
    Path("cells.vw").write_text("\n".join(cells))
    psartm("train cells.vw -o run --topics 3")

    plain = psartm("topics run --top 1 --json").json["topics"]
    distinctive = psartm("topics run --top 1 --distinctive --json").json["topics"]

    assert [topic["words"] for topic in plain] == [["ribosome"]] * 3
    words = [word for topic in distinctive for word in topic["words"]]
    assert sorted(words) == ["marker0", "marker1", "marker2"]
    assert load("run").top_words(1, distinctive=True)[1].tolist() == words


def test_an_export_of_themes_adds_up_their_topics(psartm, run):
    groups = [row["topics"] for row in psartm("themes run --themes 5 --json").json] + [[49]]
    psartm("export run -o topics")

    psartm("export run -o themes --themes 5")
    psartm("export run -o long --themes 5 --top 1 --to parquet")

    of_topics = pd.read_csv("topics/theta.csv").filter(like="topic_").to_numpy()
    of_themes = pd.read_csv("themes/theta.csv").filter(like="theme_").to_numpy()
    expected = np.column_stack([of_topics[:, own].sum(axis=1) for own in groups])
    np.testing.assert_allclose(of_themes, expected, atol=1e-5)
    assert pd.read_parquet("long/theta.parquet").theme.tolist() == expected.argmax(axis=1).tolist()
    assert load("run").top_topics(n=1, themes=5).theme.tolist() == expected.argmax(axis=1).tolist()
    phi = pd.read_csv("themes/phi.csv").query("modality == 'text'").filter(like="theme_")
    np.testing.assert_allclose(phi.sum(), 1, atol=1e-3)


def test_reducing_gives_the_themes_and_keeps_the_tree(psartm, run):
    themes = psartm("themes run --json").json

    psartm("edit run -o small --reduce 13")

    members = load("small").model_.steps[-1].members
    assert members == sorted([*(sorted(row["topics"]) for row in themes), [49]])
    coarse = psartm("themes small --themes 3 --json").json
    assert len(coarse) == 3


@pytest.mark.parametrize("flags", ["", "--reruns 1"])
def test_the_interval_of_a_theme_is_that_of_its_sum(psartm, run, flags):
    """A paper's topics vary within its family, but their sum hardly does."""
    [theme] = [row for row in psartm("themes run --json").json if row["name"].startswith("geo")]
    of_topics = pd.DataFrame(psartm("effects run --by venue --cluster none --json").json)
    of_topics = of_topics[of_topics.topic.isin(theme["topics"]) & (of_topics.level == "geo.XY")]

    rows = psartm(
        f"effects run --by venue --cluster none --themes 12 --theme {theme['theme']} --json {flags}"
    ).json

    [row] = [own for own in rows if own["level"] == "geo.XY"]
    assert row["theme"] == theme["theme"]
    assert row["share"] == pytest.approx(of_topics.share.sum(), abs=1e-3)
    assert row["high"] - row["low"] < (of_topics.high - of_topics.low).sum() / 2


def test_tables_and_figures_name_the_themes(psartm, run):
    name = psartm("themes run --themes 3 --json").json[0]["name"]

    psartm("effects run --by year --themes 3 -o t.md --figure f.svg")

    assert f"| 0: {name} |" in Path("t.md").read_text()
    assert "each theme" in Path("t.md").read_text()
    assert load("run").effects("year", themes=3).name.unique().tolist()[::3] == [name, "background"]
    assert psartm("themes run --themes 50", check=False).is_refusal("1 to 49")


@pytest.mark.parametrize("flags", ["", "--family lda --passes 20"])
def test_the_expert_on_a_topic_has_papers_on_it_in_any_family(psartm, themed_run, flags):
    options = f"--topics 48 --author-field by {flags}"
    psartm(f"train {themed_run.parent / 'papers.jsonl'} -o run {options}")
    topics = psartm("topics run --top 8 --json").json["topics"]
    topic = next(
        own for own in topics if sum(word.startswith("geobb") for word in own["words"]) > 5
    )

    first, *_ = psartm(f"authors run --topic {topic['topic']} --json").json

    assert first["author"] == "geob-expert"
    assert [paper["snippet"][:5] for paper in first["papers"]] == ["geobb"] * 3
    assert load("run").search_authors(topic["topic"]).author[0] == "geob-expert"
