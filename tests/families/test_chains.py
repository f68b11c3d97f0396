"""What a sampler does besides its sweeps: its start, its priors, its mean and its updates."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from psartm import LDA, AuthorTopic, load
from psartm.models.sampling.anchor import anchored
from psartm.models.sampling.averaging import weight_of
from psartm.tables.table import Packed
from tests import planted
from tests.tiers import slow

TRUTH = planted.plant(documents=300)
LAST_SAMPLE = {"model.average": False}


def counts_of(estimator):
    return estimator.model_.counts().toarray()


def test_one_sweep_after_em_finds_topics_that_a_random_start_does_not():
    def worst_cosine(em_start):
        model = LDA(4, passes=1, settings={"model.em_start": em_start}).fit(TRUTH.counts)
        return planted.match(model.components_, TRUTH.topics)[0].min()

    assert worst_cosine(False) < 0.9 < 0.98 < worst_cosine(True)


def test_the_model_is_the_weighted_mean_of_the_samples():
    def trained(passes, **settings):
        return counts_of(LDA(4, passes=passes, alpha=0.5, **settings).fit(TRUTH.counts))

    samples = [trained(n, settings=LAST_SAMPLE) for n in range(1, 5)]
    weights = [n * (n + 1) for n in range(1, 5)]

    mean = trained(4)

    assert np.abs(mean - samples[-1]).max() > 1  # Otherwise this proves nothing.
    np.testing.assert_allclose(mean, np.average(samples, 0, weights), atol=0.15)
    np.testing.assert_allclose(mean.sum(axis=1), TRUTH.counts.sum(axis=0), rtol=1e-5)
    assert weight_of(10**6) > 0.01


def test_the_learned_beta_is_where_the_evidence_of_the_counts_is_greatest():
    model = LDA(4, passes=40, settings=LAST_SAMPLE).fit(TRUTH.counts)
    counts = counts_of(model)
    n_words = model.n_features_in_

    def loss(beta):
        sizes = gammaln(counts.sum(axis=0) + n_words * beta) - gammaln(n_words * beta)
        return sizes.sum() - (gammaln(counts + beta) - gammaln(beta)).sum()

    best = minimize_scalar(loss, bounds=(1e-3, 1)).x
    assert model.model_.arrays["smoothing"][0] == pytest.approx(best, rel=0.1)
    assert best > 0.03  # That is far from where it starts.


def test_a_given_prior_is_kept():
    model = LDA(4, passes=3, alpha=0.2, beta=0.3).fit(TRUTH.counts).model_

    assert (set(model.topics.prior), model.arrays["smoothing"][0]) == ({0.2}, 0.3)


def test_an_update_loses_no_token_of_a_mean():
    model = LDA(4, passes=5, alpha=0.5).fit(TRUTH.counts)
    assert (np.abs(counts_of(model) % 1 - 0.5) < 0.3).sum() > 20

    model.partial_fit(TRUTH.counts[:9])

    wanted = TRUTH.counts.sum(axis=0) + TRUTH.counts[:9].sum(axis=0)
    np.testing.assert_allclose(counts_of(model).sum(axis=1), wanted, rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_anchoring_agrees_with_its_formula(seed):
    random = np.random.default_rng(seed)
    sampled, equal = random.poisson(0.7, (2, 30, 3)).astype(np.int32) * np.int32(5)
    grains = random.choice([1, 16], 30)
    e = equal / grains[:, None]
    trust = ((e * np.minimum(e, sampled)).sum(axis=1) + 1e-30) / ((e * e).sum(axis=1) + 1e-30)

    found = anchored(*(Packed.of(sparse.csr_array(own)) for own in (sampled, equal)), grains)

    wanted = trust[:, None] * sampled + (1 - trust[:, None]) * e
    np.testing.assert_allclose(found.array(), wanted, atol=1e-5)


def test_an_author_does_not_lose_her_theme_to_a_constant_co_author():
    texts = [["cat", "dog", "tax", "law"] * 2] * 4 + [["cat", "dog"] * 4, ["tax", "law"] * 4] * 9
    authors = [["kim", "ng"]] * 4 + ["lee", "ito"] * 9

    def least_weight(anchor):
        model = AuthorTopic(2, passes=150, alpha=0.01, settings={"model.anchor": anchor})
        return model.fit(texts, authors).topics_of("kim").min()

    assert least_weight(False) < 0.02
    assert least_weight(True) > 0.2


@pytest.mark.parametrize(
    ("n_topics", "n_authors", "method"),
    [(20, 6, "gibbs"), slow(400, 1, "gibbs"), slow(300, 6, "mhatm")],
)
def test_the_sampler_is_chosen_by_the_topics_and_the_authors(psartm, n_topics, n_authors, method):
    authors = " ".join(f"a{n}" for n in range(n_authors))
    Path("a.vw").write_text(f"d cat dog |authors {authors}\n" * 3)

    train = f"train a.vw -o run --family author_topic --topics {n_topics} --passes 1"
    said = psartm(f"{train} --set model.em_start=false")

    assert f"The sampler is {method}." in said.out + said.err
    assert load("run").model_.steps[-1].method == method


@pytest.fixture
def _old_and_new(psartm):
    """The old documents hold two subjects, and the new ones a word that goes with one of them."""
    old = ["cat dog pet |tag a", "tax law court |tag b"] * 10
    for name, lines in ("old", old), ("new", ["cat dog kitten |tag c"] * 5):
        Path(f"{name}.vw").write_text("".join(f"{name}{n} {own}\n" for n, own in enumerate(lines)))


def tokens_by_word(run):
    model = load(run).model_
    words = model.vocabulary.span("text")
    totals = model.counts(words).sum(axis=1).round(3)
    return dict(zip(model.vocabulary.tokens[words], totals, strict=True))


@pytest.mark.usefixtures("_old_and_new")
@pytest.mark.parametrize("family", ["lda --topics 2", "author_topic --topics 2", "labeled_lda"])
def test_an_update_revisits_all_earlier_documents_and_counts_each_once(psartm, family):
    Path("more.vw").write_text("m tax fine |tag b\n")
    psartm(f"train old.vw -o run --family {family} --passes 7")
    psartm("update run new.vw -o later --passes 7")

    said = psartm("update later more.vw -o last --passes 7")

    assert "All 26 documents are sampled" in said.out + said.err
    wanted = {"cat": 15, "dog": 15, "pet": 10, "tax": 11, "law": 10, "court": 10}
    assert tokens_by_word("last") == wanted | {"kitten": 5, "fine": 1}
    old = load("run")
    new = load("last")
    for word in "pet", "law":
        assert len({own.components_[:, own.vocabulary_[word]].argmax() for own in (old, new)}) == 1
    assert [step.corpus.documents for step in new.model_.steps] == [20, 5, 1]


@pytest.mark.usefixtures("_old_and_new")
def test_only_a_revisit_can_move_old_tokens_and_a_description_repeats_either(psartm):
    """The first training is a single sweep from a random start, so its topics are mixed."""
    start = "--set model.em_start=false --set model.alpha=5"
    psartm(f"train old.vw -o run --family lda --topics 2 --passes 1 {start}")

    def purity(name, more=""):
        psartm(f"update run new.vw -o {name} --passes 60 --set model.alpha=0.05 {more}")
        facts = psartm(f"describe {name} --json").json
        for command in facts["command"].split("&&"):
            psartm("", *shlex.split(command)[1:])
        model = load(name)
        np.testing.assert_array_equal(load(facts["output"]).components_, model.components_)
        phi = model.components_[:, [model.vocabulary_[w] for w in ("pet", "tax", "law", "court")]]
        return abs(phi[0] - phi[1]) @ [1, 1, 1, 1] / phi.sum(), np.sign(phi[0] - phi[1]) @ [
            -1,
            1,
            1,
            1,
        ]

    assert purity("all") in [(pytest.approx(1, abs=0.05), sign) for sign in (4, -4)]
    assert purity("few", "--set model.revisit=false") not in [
        (pytest.approx(1, abs=0.05), sign) for sign in (4, -4)
    ]
    assert len(psartm("stability all --seeds 1 --json").json) == 2


@pytest.mark.usefixtures("_old_and_new")
@pytest.mark.parametrize("reason", ["gone", "copied", "memory", "edited"])
def test_an_update_keeps_the_old_counts_if_it_cannot_revisit(psartm, reason):
    psartm("train old.vw -o run --family lda --topics 2 --passes 3")
    source = {"copied": "copy.h5", "edited": "edited", "memory": "run --set model.memory=0.5"}
    shutil.copy("run/model.h5", "copy.h5")
    psartm("edit run -o edited --merge 0,1")
    if reason == "gone":
        Path("run/corpus.h5").unlink()

    said = psartm(f"update {source.get(reason, 'run')} new.vw -o later --passes 2")

    assert "Only the new documents are sampled" in said.out + said.err
    assert tokens_by_word("later")["cat"] == (10 if reason == "memory" else 15)
    assert json.loads(Path("later/run.json").read_text())["settings"]["model"]["revisit"] is False


@pytest.mark.usefixtures("_old_and_new")
def test_a_revisit_is_not_resumed_without_the_old_documents(psartm, refused):
    psartm("train old.vw -o run --family lda --topics 2 --passes 3")
    psartm("update run new.vw -o later --passes 2")
    Path("run/corpus.h5").unlink()

    said = refused("update run new.vw -o later --passes 4")

    assert (said.code, "no longer at hand" in said.err) == (2, True)
