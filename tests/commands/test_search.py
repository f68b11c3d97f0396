import errno
import json
import os
import pickle
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from psartm import ARTM, LDA, LSA, AuthorTopic, InputError, PsartmWarning, load
from psartm.analysis.search import keeping, ranking
from psartm.kernels.inverting import strongest
from psartm.kernels.strings import Strings
from psartm.storage import postings, sections
from psartm.storage.index_file import FORMAT, word_keys

PETS = ["cat dog pet vet", "dog dog leash pet", "cat purr vet", "pet purr leash cat"]
LAW = ["tax law court judge", "court judge appeal", "law appeal tax tax", "judge law court"]
PAPERS = [
    {"id": "empty", "text": "", "by": ["nobody"]},
    {"id": "erratum", "text": "Erratum", "by": ["nobody"]},
    *({"id": f"pet{n}", "text": f"{text} " * 3, "by": ["kim"]} for n, text in enumerate(PETS * 4)),
    *({"id": f"law{n}", "text": f"{text} " * 3, "by": ["ng"]} for n, text in enumerate(LAW)),
    {"id": "once", "text": "Lexomatic court law judge tax appeal", "by": ["lee"]},
    {"id": "both", "text": "cat dog pet vet purr leash law", "by": ["kim"]},
]
IMPORT = "import a.jsonl -o a.h5 --author-field by --min-df text=2 --batch-size 5 --no-cleaning"


def write(name, papers):
    Path(name).write_text("\n".join(map(json.dumps, papers)))


@pytest.fixture
def found(psartm, tmp_path, monkeypatch):
    """Train `run`, and return a function that gives the ids that a search finds."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write("a.jsonl", PAPERS)
    psartm(IMPORT)
    psartm("train a.h5 -o run --topics 2 --passes 10")
    return lambda query: [hit["id"] for hit in psartm(f"search {query} --json").json]


def test_documents_with_the_word_lead_and_those_on_its_topic_follow(found):
    hits = found("run appeal --top 99")

    assert set(hits[:3]) == {"law1", "law2", "once"}
    assert set(hits[3:5]) == {"law0", "law3"}
    assert not {"empty", "erratum"} & set(hits)
    assert found("run appeal --in a.jsonl --top 5") == hits[:5]
    assert found("run leash dog --top 4") == ["pet1", "pet5", "pet9", "pet13"]  # They tie.
    assert found("run --like pet1 --top 3") == ["pet5", "pet9", "pet13"]


def test_a_name_that_the_import_dropped_as_too_rare_is_found(psartm, found):
    assert "lexomatic" not in load("run").vocabulary_
    assert found("run Lexomatic")[0] == "once"
    assert "found no 'lexomatc' in" in psartm("search run Lexomatc court").err


def test_without_topics_the_scores_are_those_of_bm25(monkeypatch):
    monkeypatch.setattr(ranking, "TOPIC_WEIGHT", 0)
    monkeypatch.setattr(postings, "POSTINGS_AT_ONCE", 500)
    monkeypatch.setattr(postings, "SEGMENT_RUNS", 2)
    monkeypatch.setattr(sections, "BLOCK_BYTES", 200)
    monkeypatch.setattr(sections, "TASK_BLOCKS", 30)
    counts = np.random.default_rng(0).poisson(0.4, (2100, 12))
    model = LDA(2, passes=2).fit(counts).index(counts)

    hits = model.search(["3", "7", "unknown"], n=5000)

    own = counts[:, [3, 7]]
    lengths = counts.sum(axis=1, keepdims=True)
    idf = np.log((len(counts) + 1) / ((own > 0).sum(axis=0) + 0.5))
    wanted = own / (own + 1.2 * (0.25 + 0.75 * lengths / lengths.mean())) @ idf / idf.sum()
    assert len(hits) == np.count_nonzero(wanted)
    np.testing.assert_allclose(hits.similarity, wanted[hits.id.astype(int) - 1], rtol=1e-3)
    assert hits.similarity.is_monotonic_decreasing


@given(arrays(np.float32, (4, 7), elements=st.integers(-5, 5)), st.integers(1, 8))
def test_the_strongest_values_are_those_of_a_sort(values, n):
    rows = sparse.csr_array(values)

    columns, strong = strongest(rows.indptr, rows.indices, rows.data, n)

    kept = np.zeros_like(values)
    np.add.at(kept, (np.arange(4)[:, None], columns), strong)
    assert ((kept == values) | (kept == 0)).all()
    assert (np.count_nonzero(kept, axis=1) <= n).all()
    np.testing.assert_array_equal(np.sort(abs(kept))[:, -n:], np.sort(abs(values))[:, -n:])


def test_documents_without_a_text_are_shown_by_their_most_frequent_words(psartm):
    counts = pd.DataFrame([[1, 5, 3, 0], [0, 0, 2, 7]] * 20, columns=["cat", "dog", "tax", "law"])
    model = LDA(2, passes=2, run_folder="run").fit(counts)

    assert list(model.search("cat", 1).snippet) == ["dog tax cat"]
    assert list(model.index(counts).search("law", 1).snippet) == ["law tax"]


def test_the_index_is_built_again_only_for_another_model_or_corpus(psartm, found, monkeypatch):
    builds = []
    build = keeping.build_index
    monkeypatch.setattr(keeping, "build_index", lambda *given: builds.append(build(*given)))

    assert found("run Lexomatic") == list(load("run").search("Lexomatic").id)
    assert len(builds) == 1

    psartm("train a.h5 -o run --topics 2 --passes 11")
    found("run cat")
    assert len(builds) == 2

    write("a.jsonl", [paper | {"id": paper["id"].upper()} for paper in PAPERS])
    psartm(f"{IMPORT} --overwrite")
    assert found("run Lexomatic")[0] == "ONCE"

    write("b.jsonl", [{"id": "new", "text": "ferret cat", "by": ["kim"]}])
    psartm("update run b.jsonl -o next --passes 2")
    assert found("next ferret Lexomatic")[:2] == ["new", "ONCE"]


def test_the_bytes_of_the_index_do_not_depend_on_the_cores(found, monkeypatch):
    found("run cat --threads 1")
    alone = Path("run/search.h5").read_bytes()
    Path("run/search.h5").unlink()
    monkeypatch.setattr(postings, "POSTINGS_AT_ONCE", 5)

    found("run cat --threads 3")

    assert Path("run/search.h5").read_bytes() == alone


def test_a_word_has_the_key_that_stored_indexes_give_it():
    """Another hash needs another version of the index."""
    factor = key = 0x9E3779B97F4A7C15
    for byte in "né".encode() + b"\xff":
        key = (key ^ byte) * factor % 2**64
        key ^= key >> 32

    assert word_keys(Strings.of(["né"])).tolist() == [key | 1]


def test_a_read_only_run_says_that_it_keeps_its_index_in_a_private_cache(
    psartm, found, monkeypatch
):
    closed = [Path("run")]

    def check_writable(folder):  # The tests may run as root, whom no permission stops.
        if folder in closed:
            raise PermissionError

    monkeypatch.setattr(keeping, "check_writable", check_writable)

    first = psartm("search run appeal")

    [kept] = Path("cache/psartm").absolute().iterdir()
    assert f"kept in {kept}, because no file can be made in run." in first.err
    assert kept.parent.stat().st_mode & 0o077 == 0
    assert psartm("search run appeal") == first._replace(err="")
    kept.unlink()
    closed.append(kept.parent)
    last = psartm("search run appeal")
    assert last.out == first.out
    assert "Each search must build its index anew" in last.err
    assert not Path("run/search.h5").exists()
    assert not kept.exists()


def test_an_empty_index_or_a_full_disk_sends_nothing_to_the_cache(refused, found, monkeypatch):
    def check_writable(folder):
        if folder == Path("run"):
            raise OSError(errno.ENOSPC, "No space left on device", "run")

    Path("run/search.h5").touch()
    assert found("run Lexomatic")[0] == "once"
    assert Path("run/search.h5").stat().st_size

    Path("run/search.h5").unlink()
    monkeypatch.setattr(keeping, "check_writable", check_writable)
    assert refused("search run appeal") == (1, "", "psartm: run: No space left on device.\n")
    assert not Path("cache").exists()


def test_a_damaged_index_is_never_believed_and_another_file_is_never_replaced(refused, found):
    hits = found("run appeal")
    index = Path("run/search.h5")

    os.truncate(index, index.stat().st_size // 2)
    assert found("run appeal") == hits
    with h5py.File(index, "r+") as file:
        file.attrs["version"] = FORMAT.version + 1
    assert found("run appeal") == hits
    for lost in "lists/documents", "lists/weights", "documents/places":
        with h5py.File(index, "r+") as file:
            file[lost][:] = 0
        assert refused("search run appeal").is_refusal("damaged", "Remove it")
        index.unlink()
        assert found("run appeal") == hits
    index.write_text("my notes")
    assert "because run/search.h5 holds other data" in refused("search run appeal").err
    assert found("run appeal") == hits
    assert index.read_text() == "my notes"


def test_experts_have_written_on_the_query_and_their_papers_are_shown(psartm, found):
    experts = psartm("authors run --query law --json --papers 9").json

    assert [own["author"] for own in experts] == ["ng", "lee", "kim"]  # Kim has written the most.
    papers = [{paper["id"] for paper in own["papers"]} for own in experts]
    assert papers == [{"law0", "law2", "law3"}, {"once"}, {"both"}]
    assert load("run").search_authors("law", papers=9).to_dict("records") == experts
    lines = psartm("authors run --query lexomatic").out.splitlines()
    assert lines == ["1.000  lee", "    once  Lexomatic court law judge tax appeal"]


def test_an_author_of_one_paper_is_not_the_most_similar():
    texts = [f"{text} " * 9 for text in (*PETS, *PETS, *LAW, PETS[0], "cat dog law")]
    names = ["kim"] * 4 + ["ng"] * 4 + ["judge"] * 4 + ["once", "ng"]
    model = AuthorTopic(2, passes=40, random_state=3, input_options={"no_cleaning": True})
    model.fit(texts, names)

    assert [name for name, _ in model.similar_authors("kim", 2)] == ["ng", "once"]
    assert model.experts("appeal", 1)[0][0] == "judge"  # Only the model is at hand.
    assert model.index(texts, names).experts("appeal", 1) == [("judge", pytest.approx(2, abs=0.3))]


@pytest.mark.parametrize("model", [ARTM(2, e_step="sparse", passes=8), LDA(2, passes=20), LSA(2)])
def test_every_kind_of_model_searches_documents_from_python(model):
    model.fit((PETS + LAW) * 5)
    with pytest.raises(InputError, match=r"index\(X\)"):
        model.search("cat")

    model.index(["", "dog leash", "court judge", "vet cat"])

    assert list(model.search("leash", 2).id) == ["2", "4"]
    assert model.search(like="4").id[0] == "2"
    with pytest.warns(PsartmWarning, match="only have similar topics"):
        assert model.search("appeal").id[0] == "3"
    with pytest.raises(InputError, match=r"index\(X\)"):
        pickle.loads(pickle.dumps(model)).search("cat")
    assert model.search_words("appeal", 1).token[0] in " ".join(LAW).split()
    for call, cause in [
        (lambda: model.search("zebra"), "no word"),
        (lambda: model.search("the"), "no word"),
        (lambda: model.search(like="1"), "no word"),
        (lambda: model.search("cat", 0), "at least 1"),
        (lambda: model.search_authors("cat"), "no authors"),
        (lambda: model.index([]), "empty"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
