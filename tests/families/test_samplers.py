import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from psartm import LDA, AuthorTopic, ConfigError, InputError, LabeledLDA, PsartmWarning, load
from psartm.analysis.authors import Authors
from psartm.ingest.document import Document
from psartm.storage.vocabulary import UNNAMED
from psartm.training.config import Config
from tests import planted
from tests.engine.simulation import simulate

COUNTS = planted.plant().counts
SUBJECTS = {"kim": "cat dog pet", "lee": "cat dog pet", "ng": "tax law court"}


@pytest.mark.filterwarnings("ignore:.* topics are dead")
@pytest.mark.parametrize("n_topics", [5, 350])
@pytest.mark.parametrize("em_start", [False, True])
def test_the_table_holds_every_token_once(n_topics, em_start):
    settings = {"model.em_start": em_start, "model.average": False}
    model = LDA(n_topics, passes=3, beta=1.0, settings=settings).fit(COUNTS * 20).model_

    np.testing.assert_allclose(model.counts().sum(axis=1), 20 * COUNTS.sum(axis=0), rtol=1e-6)


@pytest.mark.parametrize(("alpha", "beta"), [(1.5, 1.25), (4.0, 1.0), (1.0, 3.0)])
def test_map_agrees_with_em_for_the_mode_of_the_posterior(alpha, beta):
    def norm(values):
        return values / values.sum(axis=-1, keepdims=True)

    def topic_counts(theta, phi):
        """n_dw p(k | d, w), as (D, W, T)."""
        return COUNTS[:, :, None] * norm(theta[:, None] * phi.T + 1e-300)

    def trained(passes):
        model = LDA(4, method="map", alpha=alpha, beta=beta, schedule="offline", passes=passes)
        return model.set_params(settings={"train.inner_passes": 7, "model.em_start": False}).fit(
            COUNTS
        )

    def theta_of(phi):
        theta = np.full((len(COUNTS), 4), 1 / 4)
        for _ in range(7):
            theta = norm(topic_counts(theta, phi).sum(axis=1) + alpha - 1)
        return theta

    # The start is random, so both go on from the first pass.
    first = phi = trained(1).components_.astype(float)
    for _ in range(8):
        phi = norm(topic_counts(theta_of(phi), phi).sum(axis=0).T + beta - 1)

    model = trained(9)

    assert np.abs(phi - first).max() > 0.02  # Otherwise this proves nothing.
    np.testing.assert_allclose(model.components_, phi, atol=1e-5)
    np.testing.assert_allclose(model.transform(COUNTS), theta_of(phi), atol=1e-4)


@pytest.mark.parametrize("prior", ["alpha", "beta"])
def test_map_refuses_a_prior_below_one(psartm, refused, corpus_path, prior):
    train = f"train {corpus_path} --family lda --set model.method=map --passes 1"
    psartm(f"{train} -o run --set model.{prior}=1")

    for command in f"{train} -o new", f"update run {corpus_path} -o new":
        assert refused(f"{command} --set model.{prior}=0.5").is_refusal(f"{prior} is 0.5", "mode")
    assert not Path("new").exists()
    for folder in None, "new":
        with pytest.raises(ConfigError, match=f"{prior} is 0.5"):
            LDA(2, method="map", run_folder=folder, **{prior: 0.5}).fit(COUNTS)


@pytest.mark.slow
def test_a_planted_alpha_is_learned():
    random = np.random.default_rng(0)
    alpha = np.array([0.1, 0.4, 1.2])
    phi = np.kron(np.eye(3), np.full(10, 0.1))
    counts = [random.multinomial(60, theta @ phi) for theta in random.dirichlet(alpha, 800)]

    model = LDA(3, learn_alpha=True, passes=120).fit(np.array(counts))

    np.testing.assert_allclose(sorted(model.model_.topics.prior), alpha, rtol=0.2)


def test_fractional_counts_are_refused_even_if_they_add_up():
    for counts in [[0.5, 1]], [[0.5, 1], [0.5, 1]]:
        with pytest.raises(InputError, match=r"whole counts, not 0\.5"):
            LDA(2).fit(counts)


@pytest.mark.parametrize("rule", ["perplexity", "phi"])
def test_a_chain_stops_by_itself(rule):
    model = LDA(4, settings={"train.stop_by": rule}).fit(COUNTS)

    assert (50 if rule == "perplexity" else 10) <= len(model.history_) < 200
    if rule == "phi":
        samples = (LDA(4, passes=n, settings={"model.average": False}) for n in (6, 7))
        a, b = (sample.fit(COUNTS).model_.counts().toarray() for sample in samples)
        change = np.abs(a / a.sum(axis=0) - b / b.sum(axis=0)).sum(axis=0).mean()
        assert model.history_[6]["phi_change"] == pytest.approx(change, rel=1e-5)


def test_a_document_has_no_weight_on_a_label_that_is_not_its_own(psartm, refused):
    Path("a.vw").write_text("a cat dog |label pet\nb tax law |label gov\n")
    Path("b.vw").write_text("c ball |label sport\nd ball cat\n")
    psartm("train a.vw -o run --family labeled_lda")

    said = psartm("update run b.vw -o later").err
    idle = psartm("predict later b.vw -o labels.csv --set model.chains=9").err

    model = load("run").model_
    assert model.names == ["gov", "pet"]
    assert model.counts()[[model.vocabulary.tokens.index(w) for w in ("cat", "dog")], 0].sum() == 0
    assert load("later").model_.names == ["gov", "pet", "sport"]
    assert "1 documents have no label" in said
    assert "model.chains has no effect" in idle
    assert Path("labels.csv").read_text().splitlines()[1].startswith("c,sport,")
    assert refused("predict run b.vw -o x.csv --set model.alpha=1").is_refusal("model.chains")
    assert refused("train a.vw -o x --family lda --set model.rho=1").is_refusal("streaming_lda")


@pytest.mark.parametrize("prediction", ["classifier", "frozen", "own_counts"])
def test_the_common_topic_takes_general_words_and_is_never_predicted(prediction):
    texts = [f"{words} said said" for words in SUBJECTS.values()] * 20
    labels = ["pet", "pet", "law"] * 20

    model = LabeledLDA(common_topic=True, passes=60, alpha=1.0).fit(
        [t.split() for t in texts], labels
    )

    assert model.top_words(1)[1]["topic_0_common"] == "said"
    assert model.set_params(prediction=prediction).score(texts, labels) == 1
    assert [label for label, _ in model.ranked_labels(["said tax"])[0]] == ["law", "pet"]


@pytest.fixture
def _authors(psartm):
    papers = [([name], text, 2020) for name, text in SUBJECTS.items()] * 8
    papers += [(["kim", "ng"], "cat dog tax law", 2020)] * 4 + [
        (["kim"], "tax law court", 2021),
        ([], "cat", 2021),
    ]
    records = ({"text": f"{text} " * 5, "by": by, "year": year} for by, text, year in papers)
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    command = "train a.jsonl -o run --family author_topic --topics 2 --passes 50 --no-cleaning"
    assert (
        "1 documents have no author" in psartm(f"{command} --author-field by --date-field year").err
    )


@pytest.mark.usefixtures("_authors")
def test_questions_about_authors(psartm, refused):
    def asked(question):
        return psartm(f"authors run {question} --json").json

    Path("new.txt").write_text("court law\ntax\n")

    law = asked("ng")[0]
    assert law["share"] > 0.95
    assert set(law["words"].split()[:3]) == {"tax", "law", "court"}
    assert asked("lee --similar")[0]["author"] == "kim"
    assert asked(f"--topic {law['topic']}")[0] == {
        "author": "ng",
        "tokens": pytest.approx(160, abs=12),
    }
    assert (
        asked("--query court")[0]["author"] == asked("--new new.txt --similar")[0]["author"] == "ng"
    )
    assert asked("--new new.txt")[0]["topic"] == law["topic"]
    leading = [(row["period"], row["topic"]) for row in asked("kim --by year --top 1")]
    assert leading == [("2020", 1 - law["topic"]), ("2021", law["topic"])]
    assert refused("authors run kin").is_refusal("nearest is 'kim'")


@pytest.mark.usefixtures("_authors")
def test_perplexity_given_the_authors_agrees_with_its_definition():
    model = load("run")
    mix = (model.topics_of("kim") + model.topics_of("ng")) / 2

    found = model.evaluate(
        [{"text": "cat tax tax", "by": ["kim", "ng", "new"]}, {"text": "dog", "by": []}]
    )

    chances = mix @ model.components_[:, [model.vocabulary_[w] for w in ("cat", "tax", "tax")]]
    assert found.author_perplexity == pytest.approx(np.exp(-np.log(chances).mean()), rel=1e-5)


def test_the_first_sweeps_are_those_of_lda_and_co_authors_share_alike():
    texts = [text * 20 for text in ("cat dog ", "tax law ", "cat law ")]
    priors = {"alpha": 0.3}

    with pytest.warns(PsartmWarning, match="All sweeps were LDA's"):
        model = AuthorTopic(3, passes=5, **priors).fit(texts, [["kim", "ng"], "lee", "lee"])

    np.testing.assert_array_equal(
        model.components_, LDA(3, passes=5, beta=0.01, **priors).fit(texts).components_
    )
    tokens = dict(Authors(model.model_).experts(np.ones(3), 3))
    assert tokens == pytest.approx({"lee": 80, "kim": 20, "ng": 20}, abs=0.02)


@pytest.mark.slow
def test_memory_grows_with_the_authors_and_not_with_their_square(tmp_path):
    def peak_bytes(n):
        documents = (Document({UNNAMED: {f"w{d % 50}": 2}, "by": {f"a{d}": 1}}) for d in range(n))
        model = {"family": "author_topic", "lda_sweeps": 0}
        config = Config.of({"model": model, "train": {"passes": 1}})
        with planted.corpus_of(tmp_path, documents) as corpus:
            tracemalloc.start()
            simulate(corpus, config)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            return peak

    peak_bytes(100)  # It may have to compile.

    assert peak_bytes(40_000) < 2.3 * peak_bytes(20_000)
