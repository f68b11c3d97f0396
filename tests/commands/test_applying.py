import csv
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from psartm import ARTM, load
from psartm.scores import completion
from psartm.scores.coherence import Coherence
from psartm.scores.held_out import held_out_likelihood
from psartm.scores.log_predictive import split_and_predict
from psartm.storage.batch import Batch
from psartm.tables.phi import Phi
from psartm.tables.table import dense
from tests import planted, reference


def rows_of(path="theta.csv"):
    with Path(path).open(newline="") as file:
        header, *rows = csv.reader(file)
    assert (header[0], header[-1]) == ("id", "flags")
    thetas = np.array([row[1:-1] for row in rows], float)
    np.testing.assert_allclose(thetas.sum(axis=1), 1, atol=1e-6)
    return [row[0] for row in rows], thetas, [row[-1] for row in rows]


@pytest.fixture
def _pets_and_taxes(psartm):
    Path("train.vw").write_text("a cat:9 dog:9\nb tax:9 law:9\n")
    psartm("import train.vw -o c.h5")
    psartm("train c.h5 -o run --topics 2")


@pytest.mark.usefixtures("_pets_and_taxes")
def test_every_document_gets_a_row_in_order_and_the_unknown_are_flagged(psartm):
    Path("new.vw").write_text("a cat dog\nb\nc zzz\nd tax law\n")

    said = psartm("transform run new.vw -o theta.csv").out

    ids, thetas, flags = rows_of()
    assert (ids, flags) == (list("abcd"), ["", "no_known_words", "no_known_words", ""])
    assert thetas[0].max() > 0.95 > 0.05 > thetas[3, thetas[0].argmax()]
    assert "2 flagged no_known_words" in said


@pytest.mark.usefixtures("_pets_and_taxes")
def test_ids_stay_text_in_a_spreadsheet(psartm):
    ids = ["=1+1", "@SUM(A1)", " -2+3", "-5", 'a,"b"\nc']
    Path("new.jsonl").write_text("".join(json.dumps({"id": i, "text": "Cat"}) + "\n" for i in ids))

    psartm("transform run new.jsonl -o theta.csv")

    assert rows_of()[0] == ["'=1+1", "'@SUM(A1)", "' -2+3", "-5", 'a,"b"\nc']


@pytest.mark.usefixtures("_pets_and_taxes")
def test_only_an_earlier_theta_is_replaced_and_only_by_a_whole_one(psartm, refused):
    Path("bad.vw").write_text("a cat\n" * 2000 + "b dog:-1\n")
    psartm("transform run train.vw -o theta.csv")
    psartm("transform run train.vw train.vw -o theta.csv")

    assert refused("transform run bad.vw -o theta.csv").is_refusal("line 2001")
    assert refused("transform run train.vw -o train.vw").is_refusal("other data")
    assert rows_of()[0] == list("abab")


def test_words_cannot_steer_the_terminal(psartm):
    Path("a.vw").write_text("a \x1b[2Jcat\n")
    psartm("import a.vw -o c.h5")
    psartm("train c.h5 -o run --topics 1")

    assert psartm("topics run").out.split()[-1] == r"\x1b[2Jcat"


def test_a_theta_that_sparsing_empties_falls_back_and_is_counted(psartm):
    Path("a.vw").write_text("a cat\nb cat:20 dog:20\n")
    psartm("import a.vw -o c.h5")

    said = psartm(
        "train c.h5 -o run --topics 2 --set regularizer=[{name='sparse_theta',weight=5}]"
    ).err
    psartm("transform run a.vw -o theta.csv")

    assert "left 1 documents no topic" in said
    assert rows_of()[2] == ["fallback", ""]


def test_a_shuffled_corpus_file_comes_out_in_its_original_order(psartm, corpus_path):
    truth = planted.plant()
    psartm("train", corpus_path, "-o", "run", "--topics", "4")

    psartm("transform run", corpus_path, "-o", "theta.csv")

    ids, thetas, _ = rows_of()
    assert ids == [str(n + 1) for n in range(len(truth.counts))]
    assert planted.match(thetas.T, truth.thetas.T)[0].min() > 0.9


def test_unknown_words_change_no_score_and_their_share_is_reported(psartm, refused, corpus_path):
    documents = [
        " ".join(f"w{w}:{n}" for w, n in enumerate(row) if n) for row in planted.plant().counts
    ]
    junk = " ".join(f"junk{n}" for n in range(200))
    Path("plain.vw").write_text("".join(f"d {words}\n" for words in documents))
    Path("padded.vw").write_text("".join(f"d {junk} {words}\n" for words in documents))
    Path("junk.vw").write_text(f"d {junk}\n")
    psartm("train", corpus_path, "-o", "run", "--topics", "4")

    plain, padded = (psartm(f"evaluate run {name}.vw --json").json for name in ("plain", "padded"))

    share = 200 * len(documents) / (200 * len(documents) + planted.plant().counts.sum())
    assert plain["unknown_share"] == 0
    assert padded == plain | {"unknown_share": pytest.approx(share)}
    assert plain["perplexity"] > load("run").history_[-1]["perplexity"]
    assert refused("evaluate run junk.vw").is_refusal("no word that the model knows")


def as_batch(counts):
    return Batch.from_matrix(sparse.csr_array(counts))


def test_held_out_perplexity_agrees_with_its_definition():
    truth = planted.plant(documents=40)
    frequencies = reference.norm(truth.counts.sum(axis=0) + 1.0, 0)
    batch = as_batch(truth.counts)

    score = held_out_likelihood(batch, truth.topics.T[batch.rows], frequencies[batch.rows])

    phi = 0.999 * truth.topics.T + 0.001 * frequencies[:, None]
    likelihood = 0
    tokens = 0
    for rows, counts in batch.documents():
        seen = reference.seen_part(rows, counts)
        assert seen.sum() == pytest.approx(counts.sum() // 2)
        theta = reference.norm(reference.fit_mass(seen, phi[rows], np.full(4, 0.1), 50), 0)
        likelihood += (counts - seen) @ np.log(phi[rows] @ theta)
        tokens += (counts - seen).sum()
    assert score.perplexity == pytest.approx(np.exp(-likelihood / tokens), rel=1e-5)


@pytest.mark.parametrize("n_topics", [16, 300])
def test_evaluate_agrees_with_the_plain_fits_over_all_topics(n_topics, monkeypatch):
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(900, 0.02), n_topics)
    mixes = random.dirichlet(np.full(n_topics, 3 / n_topics), 60)
    lengths = [0, 1, 4, 300, 5000, *random.integers(5, 90, 55)]
    counts = np.array(list(map(random.multinomial, lengths, mixes @ topics)))
    model = ARTM(2, passes=1).fit(counts + 1).model_
    phi = topics.T.astype(np.float32)
    phi[:, 3] = 0
    is_dead = np.arange(n_topics) == 3
    prior = np.full(n_topics, 0.02)
    model = SimpleNamespace(
        vocabulary=model.vocabulary,
        phi=Phi(dense(phi).packed(), model.vocabulary.modalities),
        topics=SimpleNamespace(dead=is_dead, prior=prior),
        n_topics=n_topics,
    )
    monkeypatch.setattr(completion, "KEPT_VALUES", 500 * n_topics)
    monkeypatch.setattr(completion, "GROUP_VALUES", 100 * n_topics)
    batch = as_batch(counts)
    scorer = completion.Completion(model, "text")

    likelihood, lpp = scorer.scores(batch)

    live = phi[batch.rows][:, ~is_dead]
    plain = held_out_likelihood(batch, live, model.vocabulary.shares[batch.rows])
    assert likelihood.tokens == plain.tokens
    assert likelihood.perplexity == pytest.approx(plain.perplexity, rel=2e-3)
    assert lpp == pytest.approx(split_and_predict(batch, live, prior[~is_dead]), rel=1e-3)
    assert scorer.likelihood(batch) == likelihood


def test_coherence_is_filed_under_the_right_topic_and_survives_an_absent_word():
    counts = np.array(
        [[1, 1, 0, 1, 0], [2, 1, 1, 1, 0], [0, 1, 0, 1, 0], [0, 1, 1, 1, 0], [1, 1, 0, 1, 0]]
    )
    score = Coherence([np.array(top, int) for top in ([0, 2], [], [0, 4], [1, 3])])

    score.add(as_batch(counts[:2]))
    score.add(as_batch(counts[2:]))

    assert score.by_topic() == [
        pytest.approx(np.log(0.2 / (0.6 * 0.4)) / -np.log(0.2)),
        None,
        -1,
        1,
    ]
