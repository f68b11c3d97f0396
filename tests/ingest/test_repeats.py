"""What an import does about text that its documents repeat, and what a model then makes of it."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import psartm as package
from psartm.ingest import drafts
from psartm.storage import spool
from psartm.storage.corpus_file import Corpus
from psartm.storage.regrouping import write_part, write_stream

SUBJECTS = [
    ["moon", "orbit", "rocket", "satellite", "launch", "crater", "comet", "planet"],
    ["doctor", "nurse", "hospital", "disease", "patient", "vaccine", "clinic", "fever"],
    ["tax", "budget", "wages", "deficit", "bank", "credit", "market", "prices"],
]
FOOTER = "To unsubscribe, visit the settings page of your account.\nPlease read our posting guide"


def plain_texts(n=120, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(SUBJECTS[d % 3], 25)) + "." for d in range(n)]


def write(texts, name="posts.jsonl", **fields):
    pd.DataFrame({"text": texts, **fields}).to_json(name, orient="records", lines=True)


def counts_in(name):
    with Corpus(Path(name)) as corpus:
        vocabulary = corpus.vocabulary
        return dict(zip(vocabulary.tokens, vocabulary.frequency.tolist(), strict=True))


def words_in(texts):
    return Counter(" ".join(texts).replace(".", "").split())


def with_boilerplate(texts):
    """A third have a footer, a third quote another text, and the first one comes 40 more times."""
    spoiled = list(texts)
    for d in range(1, len(texts) - 1, 3):
        spoiled[d] = f"{texts[d]}\n\n{FOOTER}"
        spoiled[d + 1] = f"Ann wrote:\n> {texts[d]}\n> {FOOTER[:20]}\n\n{texts[d + 1]}"
    return spoiled + [f" {texts[0]}\r\nhttps://example.org/{n}" for n in range(40)]


@pytest.mark.parametrize("flags", ["", "--word-order", "--phrases"])
def test_planted_boilerplate_leaves_the_counts_of_the_plain_texts(psartm, flags):
    write(with_boilerplate(plain_texts()))

    summary = psartm(f"import posts.jsonl -o c.h5 {flags}").out

    expected = words_in(plain_texts())
    assert counts_in("c.h5") == expected
    with Corpus(Path("c.h5")) as corpus:
        batches = range(corpus.n_batches)
        assert (corpus.n_documents, corpus.n_originals) == (160, 120)
        assert corpus.totals.sum() == sum(corpus.batch(n).counts.sum() for n in batches) == 3000
        assert sum(corpus.batch(n, with_copies=True).counts.sum() for n in batches) == 4000
        if corpus.has_edges:
            assert sum(len(corpus.edges(n).items) for n in batches) == 3000
    assert "copies of other documents: 40," in summary
    assert "quotations in replies: 40," in summary
    assert "passages that many documents share: 40," in summary
    assert "'To unsubscribe, visit" in summary


def test_without_cleaning_everything_counts(psartm):
    write(with_boilerplate(plain_texts()))

    summary = psartm("import posts.jsonl -o c.h5 --no-cleaning --max-df 1").out

    counts = counts_in("c.h5")
    assert (counts["posting"], counts["https"], counts["ann"]) == (40, 40, 40)
    assert "cleaned" not in summary


def test_the_corpus_does_not_depend_on_how_the_work_is_cut(psartm, monkeypatch):
    texts = with_boilerplate(plain_texts(3000))
    write(texts)
    pd.DataFrame({"text": texts}).to_csv("posts.csv", index=False)
    psartm("import posts.jsonl -o whole.h5")
    monkeypatch.setattr(drafts, "STRETCH_DOCUMENTS", 1)
    for name in "LEAST_BYTES", "MOST_BYTES", "SAMPLE_BYTES":
        monkeypatch.setattr(spool, name, 20_000)

    psartm("import posts.csv -o cut.h5 --threads 1")

    with Corpus(Path("whole.h5")) as whole, Corpus(Path("cut.h5")) as cut:
        assert whole.fingerprint == cut.fingerprint
        assert whole.reading["tokenizer"] == cut.reading["tokenizer"]
    assert counts_in("cut.h5") == words_in(plain_texts(3000))


@pytest.mark.parametrize("flags", ["", "--set model.family=lda --set model.method=gibbs"])
def test_a_copy_has_its_row_and_the_topics_of_its_original(psartm, flags):
    write(with_boilerplate(plain_texts()))
    psartm(f"train posts.jsonl -o run --topics 3 {flags}")
    write([f"{plain_texts()[0]}\n\n{FOOTER}"], "new.jsonl")

    psartm("transform run run/corpus.h5 -o own.csv")
    psartm("transform run new.jsonl -o new.csv")

    own = pd.read_csv("own.csv").filter(like="topic").to_numpy()
    new = pd.read_csv("new.csv").filter(like="topic").to_numpy()
    assert len(own) == 160
    assert own[0].max() > 0.9
    np.testing.assert_allclose(np.vstack([own[120:], new]), own[[0] * 41], atol=0.02)


def test_a_model_cleans_new_texts_and_tells_of_it_without_holding_them(psartm):
    texts = [*with_boilerplate(plain_texts()), "posting guide", "posting guide"]
    write(texts)
    psartm("train posts.jsonl -o run --topics 3")
    model = package.load("run")
    text = plain_texts(1, seed=5)[0]

    thetas = model.transform([text, f"{text}\n{FOOTER}", f"{text} posting guide"])
    paragraph = " ".join(psartm("describe run").out.split())

    np.testing.assert_array_equal(thetas[0], thetas[1])
    assert not np.array_equal(thetas[0], thetas[2])
    assert "passages that many documents share (40)" in paragraph
    assert "left out 40 exact copies" in paragraph
    assert "unsubscribe" not in json.dumps(model.model_.reading)


def test_what_only_looks_repeated_stays(psartm):
    refrain = "and the river rolls on to the wide open sea tonight\n"
    songs = [f"{text}\n{refrain * 12}" for text in plain_texts(4)]
    answers = ["rising rents"] * 30
    title = "Annual report of the harbour commission for northern ports"
    formulas = [title] + [f"{title}\n{text}" for text in plain_texts(12, seed=1)]
    fields = [f"{text}\n\nhealthcare" for text in plain_texts(20, seed=2)]
    write([*songs, *answers, *formulas, *fields])

    psartm("import posts.jsonl -o c.h5")

    counts = counts_in("c.h5")
    assert (counts["river"], counts["rents"], counts["healthcare"]) == (48, 30, 20)
    assert counts["harbour"] == 1  # The document that has nothing else keeps it.


def test_the_tags_of_a_copy_are_known(psartm):
    write(plain_texts(3) + plain_texts(1) * 5, by=["ann", "bo", "cy", *["di"] * 5])

    psartm("import posts.jsonl -o c.h5 --author-field by")

    tags = {"ann": 1, "bo": 1, "cy": 1, "di": 5}
    assert counts_in("c.h5") == dict(words_in(plain_texts(3))) | tags


def test_copies_stay_copies_in_other_batches(psartm):
    write(with_boilerplate(plain_texts()))
    psartm("import posts.jsonl -o c.h5")

    psartm("import c.h5 -o again.h5 --batch-size 7")
    with Corpus(Path("c.h5")) as corpus:
        write_part(corpus, np.ones(160, bool), Path("part.h5"))
        write_stream(corpus, Path("stream.h5"), 50)

    for name in "again.h5", "part.h5", "stream.h5":
        assert counts_in(name) == counts_in("c.h5")
        with Corpus(Path(name)) as corpus:
            assert (corpus.n_documents, corpus.totals.sum()) == (160, 3000)


@pytest.mark.parametrize("documents", ["", "--in posts.jsonl"])
def test_a_search_shows_a_text_once(psartm, documents):
    write(plain_texts() + plain_texts(1) * 300)
    psartm("train posts.jsonl -o run --topics 3")

    hits = psartm(f"search run --json --top 40 {documents}", plain_texts(1)[0]).json

    assert sorted(int(hit["id"]) for hit in hits) == list(range(1, 121, 3))


def test_exact_terms_are_found_and_guide_topics(psartm):
    terms = ["IL-6", "IL-10", "vitamin D", "vitamin C", "C++", "C#", "COVID-19", "X-rays"]
    write([f"{term} levels rose" for term in terms])
    psartm("train posts.jsonl -o run --topics 3 --keywords COVID-19 --keywords X-Rays")

    for number, term in enumerate(terms, 1):
        first, *others = psartm("search run --json", term).json
        assert first["id"] == str(number)
        assert all(first["similarity"] > other["similarity"] for other in others)
    assert "covid-19" in psartm("topics run").out.splitlines()[0]


def test_a_corpus_is_filtered_again_and_still_reads_new_texts(psartm):
    write(with_boilerplate(plain_texts()))
    Path("stop.txt").write_text("Moon\ntax\n")
    psartm("import posts.jsonl -o c.h5")

    psartm("import c.h5 -o again.h5 --stop-words stop.txt")
    psartm("import posts.jsonl -o raw.h5 --stop-words stop.txt --stop-words english")

    assert counts_in("c.h5").keys() - counts_in("again.h5").keys() == {"moon", "tax"}
    with Corpus(Path("again.h5")) as again, Corpus(Path("raw.h5")) as raw:
        assert again.fingerprint == raw.fingerprint
        assert again.reading["tokenizer"] == raw.reading["tokenizer"]


def test_a_language_that_only_the_whole_input_shows_loses_its_stop_words(psartm):
    french = "la {} de la {} est dans les {} et des {} pour une {} avec du {} sur le {} qui"
    english = "the {} of the {} is in a {} and {} for some {} with {} on the {} that "
    words = np.random.default_rng(0).choice([f"word{n}" for n in range(99)], (600, 35))
    texts = [(english * 5).format(*own) for own in words]
    texts[::3] = [
        f"{text}{french.format(*own)}" for text, own in zip(texts[::3], words, strict=False)
    ]
    write(texts)

    summary = psartm("import posts.jsonl -o c.h5").out

    assert "(english, french)" in summary
    assert {"la", "de", "les", "des", "dans", "une"}.isdisjoint(counts_in("c.h5"))
