"""Splits, checked against planted topics that an edit has merged."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from psartm import ARTM, AuthorTopic, InputError, PsartmWarning, load
from psartm.analysis.editing import edited, lines
from psartm.analysis.partners import PARTNER
from psartm.models.survey.sample import Size
from psartm.regularizers import SparseTheta
from psartm.storage.lineage import Changes
from tests import planted
from tests.families.cases import config_of

WORDS = 200
KINDS = [
    ("artm", "em"),
    ("artm", "sparse"),
    ("lda", "gibbs"),
    ("lda", "vb"),
    ("lda", "map"),
    ("author_topic", "gibbs"),
]


@pytest.fixture(scope="module")
def truth():
    return planted.plant(documents=600, words=WORDS, length=60)


@pytest.fixture(scope="module")
def tagged(truth, tmp_path_factory):
    """A corpus in which each document is tagged with its main planted topics."""
    with planted.corpus_of(tmp_path_factory.mktemp("split"), planted.documents_of(truth)) as corpus:
        yield corpus


@pytest.fixture(scope="module", params=KINDS, ids="-".join)
def merged(request, tagged):
    """Three topics, of which the first holds two planted ones."""
    model = planted.fit(tagged, config_of(*request.param, None, {"train.passes": 10}))
    return edited(model, Changes(merge=[[0, 1]], names={0: "Both"}))


@pytest.fixture(scope="module")
def split(merged, tagged):
    return edited(merged, Changes(split=[0]), [tagged.path])


@pytest.fixture
def run(psartm, tagged):
    """The folder `merged`, with such a model."""
    shutil.copy(tagged.path, "c.h5")
    psartm("train c.h5 -o run --topics 4 --passes 8")
    psartm("edit run -o merged --merge 0,1")


def least_cosine(model, truth):
    return planted.match(planted.topics_of(model, WORDS), truth.topics)[0].min()


def test_a_topic_with_two_planted_subjects_is_split_into_those(merged, split, truth):
    assert least_cosine(split, truth) > 0.97 > 0.9 > least_cosine(merged, truth)
    assert split.names == ["Both", "", "", ""]


def test_the_other_topics_keep_their_bits(merged, split):
    np.testing.assert_array_equal(split.phi.array()[:, 1:3], merged.phi.array()[:, 1:])
    np.testing.assert_array_equal(split.arrays["sizes"][:, 1:3], merged.arrays["sizes"][:, 1:])
    for new, old in zip(split.topics, merged.topics, strict=True):
        np.testing.assert_array_equal(new[1:3], old[1:])


def test_the_halves_share_the_counts_and_are_smoothed_like_any_topic(merged, split):
    halves = split.counts().toarray()[:, [0, 3]]

    whole = merged.counts().toarray()[:, 0]
    np.testing.assert_allclose(halves.sum(axis=1), whole, rtol=1e-3, atol=2e-3)
    assert split.topics.shares[[0, 3]].sum() == pytest.approx(merged.topics.shares[0])
    words = halves[split.vocabulary.span("text")]
    np.testing.assert_allclose(split.arrays["sizes"][0, [0, 3]], words.sum(axis=0), rtol=1e-3)
    smoothed = words + split.arrays["smoothing"][0]
    expected = smoothed / smoothed.sum(axis=0)
    np.testing.assert_allclose(split.phi.array("text")[:, [0, 3]], expected, rtol=1e-3, atol=1e-6)


def test_a_learned_prior_is_divided_and_a_fixed_one_is_not(merged, split):
    priors = split.topics.prior[[0, 3]]

    is_learned = "alpha" in merged.history[-1]
    assert priors.sum() == pytest.approx(merged.topics.prior[0] * (1 if is_learned else 2))


@pytest.mark.parametrize("kind", ["weighted", "passive", "authors"])
def test_each_tag_goes_to_the_half_of_its_documents(truth, kind):
    texts = [[f"w{w}" for w in np.repeat(range(WORDS), counts)] for counts in truth.counts]
    tags = [[f"t{topic}"] for topic in truth.thetas.argmax(axis=1)]
    if kind == "authors":
        estimator = AuthorTopic(4, passes=10)
        X = texts
        y = tags
    else:
        field = "labels" if kind == "passive" else "tag"
        X = [{"text": " ".join(own), field: tag} for own, tag in zip(texts, tags, strict=True)]
        estimator = ARTM(4, passes=10)
        y = None

    model = estimator.fit(X, y).edit(merge=[(0, 1)]).edit(split=[0], X=X, y=y)

    partners = planted.match(planted.topics_of(model.model_, WORDS), truth.topics)[1]
    shares = model.phi(model.model_.trained_modalities[1])
    assert all(shares.loc[f"t{topic}"].iloc[partners[topic]] > 0.6 for topic in range(4))
    assert ("passive" in model.model_.arrays) == (kind == "passive")


def test_the_command_shows_the_halves_and_every_command_takes_them(psartm, run, truth):
    said = psartm("edit merged -o split --split 0 --name 0=Half")

    model = load("split")
    heading, _, second, *_ = said.out.splitlines()
    assert (heading, said.err) == ("Topic 0 is split into 0 and 3:", "")
    assert second.endswith(" ".join(model.top_words(10).iloc[3]))
    assert model.model_.names == ["Half", "", "", ""]
    np.testing.assert_array_equal(load("merged").edit(split=[0]).components_, model.components_)
    thetas = model.transform([document.bags[""] for document in planted.documents_of(truth)])
    partners = planted.match(planted.topics_of(model.model_, WORDS), truth.topics)[1]
    assert np.abs(thetas[:, partners] - truth.thetas).mean() < 0.05
    assert "4 topics and 600 documents" in psartm("report split").out
    assert min(topic["stability"] for topic in psartm("stability split --json").json) > 0.7
    with h5py.File("merged/model.h5") as old:
        assert b"split" not in old["steps"][:].tobytes()
        assert b"corpora" not in old["steps"][:].tobytes()


@pytest.mark.parametrize(
    "options", ["", "--set train.e_step=sparse", "--family lda", "--family author_topic"]
)
def test_a_split_follows_a_dropped_word_and_an_update_and_the_next_update_keeps_it(
    psartm, truth, options
):
    texts = [
        " ".join(f"w{w}:{counts[w]}" for w in counts.nonzero()[0]) + f" |@by a{theta.argmax()}"
        for counts, theta in zip(truth.counts, truth.thetas, strict=True)
    ]
    for name, own in ("a", texts[:400]), ("b", texts[400:590]), ("c", texts[590:]):
        Path(f"{name}.vw").write_text("".join(f"{name}{n} {x}\n" for n, x in enumerate(own)))
    psartm(f"train a.vw -o run --topics 4 --passes 10 {options}")
    psartm("update run b.vw -o later --passes 3")
    word = list(load("run").vocabulary_)[20]
    psartm(f"edit later -o merged --merge 0,1 --drop-word {word}")

    psartm("edit merged -o split --split 0")
    psartm("update split c.vw -o last --passes 3")

    for model in load("split").model_, load("last").model_:
        found = planted.topics_of(model, WORDS, model.main_modality)
        cosines, _ = planted.match(found, truth.topics * found.any(axis=0))
        assert cosines.min() > 0.95
        assert word not in model.vocabulary.tokens


def test_reruns_repeat_a_split_so_that_only_real_halves_recur(psartm, tagged):
    psartm("train -o run --topics 3 --passes 8", tagged.path)
    mixed = int(load("run").model_.topics.shares.argmax())
    pure = (mixed + 1) % 3
    psartm(f"edit run -o real --split {mixed}")
    warned = psartm(f"edit run -o noise --split {pure}").err

    real, noise = (load(name).stability(seeds=1)["stability"] for name in ("real", "noise"))

    assert f"The halves of topic {pure} hardly differ" in warned
    assert real.iloc[[mixed, 3]].min() > 0.7
    assert noise.iloc[[pure, 3]].max() < PARTNER


def test_the_new_half_has_the_roles_of_its_topic_and_comes_before_the_background(truth):
    model = ARTM(
        4,
        passes=8,
        regularizers=[SparseTheta(weight=0.1, topics="own", topic_weights=(1, 2, 3))],
        settings={"model.background_topics": 1, "model.groups.own": [0, 1, 3]},
    ).fit(truth.counts)
    model = model.edit(merge=[(1, 2)])

    new = model.edit(split=[1], X=truth.counts[:300]).partial_fit(truth.counts[:5])

    assert new.model_.topics.background.tolist() == [False, False, False, True]
    assert new.model_.settings["model"]["groups"] == {"own": [0, 1, 2, 3]}
    assert new.regularizers == [SparseTheta(weight=0.1, topics="own", topic_weights=(1, 2, 2, 3))]
    assert "other halves" in " ".join(new.describe().loc["notes", "value"])


def test_the_same_documents_give_the_same_halves_as_x_and_from_the_run(
    truth, tmp_path, monkeypatch
):
    monkeypatch.setattr(lines, "sample_size", lambda _: Size(5000, 10, 1000))
    model = ARTM(3, passes=8, run_folder=tmp_path / "run").fit(truth.counts)
    topics = [model.model_.topics.shares.argmax()]

    given = model.edit(split=topics, X=truth.counts)

    np.testing.assert_array_equal(given.components_, model.edit(split=topics).components_)
    assert "other halves" not in " ".join(given.describe().loc["notes", "value"])


def test_documents_of_one_word_divide_nothing():
    texts = [["cat"], ["dog"], ["tax"]] * 9

    with pytest.warns(PsartmWarning, match="hardly differ"):
        model = ARTM(1, passes=2).fit(texts).edit(split=[0], X=texts)

    np.testing.assert_allclose(model.components_.sum(axis=1), [1, 1], rtol=1e-6)


def test_a_wrong_split_is_refused_and_writes_nothing(psartm, refused, run):
    shutil.copy("merged/model.h5", "alone.h5")
    psartm("edit merged/model.h5 -o inside --split 0")

    for arguments, cause in {
        "merged --split 3": "0 to 2",
        "merged --split first": "numbers",
        "merged --split 0 --drop 1": "an edit of their own",
        "merged --split 0 --reduce 2": "an edit of their own",
        "alone.h5 --split 0": "not in its run folder",
    }.items():
        assert refused(f"edit {arguments} -o new").is_refusal(cause)
    Path("c.h5").unlink()
    assert refused("edit merged --split 0 -o new").is_refusal("c.h5 is gone")

    assert not Path("new").exists()
    with pytest.raises(InputError, match="Give them as X"):
        load("alone.h5").edit(split=[0])
    with pytest.raises(InputError, match="Only a split"):
        load("alone.h5").edit(drop=[0], X=[["w1"]])
    with pytest.raises(InputError, match="none of the model's words"):
        load("alone.h5").edit(split=[0], X=[["other", "words"]] * 9)


@pytest.mark.parametrize(
    ("family", "method", "more", "cause"),
    [
        ("labeled_lda", "gibbs", {}, "one label"),
        ("lsa", "randomized", {}, "probabilities"),
        ("streaming_lda", "svb", {}, "stream"),
        ("gctm", "em", {}, "stream"),
        ("artm", "em", {"model.background_topics": 1}, "background topic"),
        ("artm", "em", {"model.keywords": ["w1", "w2", "w3"]}, "keywords"),
    ],
)
def test_a_topic_with_a_role_of_its_own_is_not_split(corpus, graph, family, method, more, cause):
    model = planted.fit(corpus, config_of(family, method, graph, more))
    topic = int(model.topics.background.argmax())

    with pytest.raises(InputError, match=cause):
        edited(model, Changes(split=[topic]), [corpus.path])
