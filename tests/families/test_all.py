"""What holds for every method of every family."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from psartm import load
from psartm.models.sampling import em_start
from psartm.models.variational import lda
from psartm.storage import regrouping
from psartm.storage.checkpoints import CheckpointFolder, MemoryStore
from psartm.training.start import arranged
from tests import planted
from tests.engine.faults import Ordeal
from tests.families.cases import METHODS, config_of, settings_of
from tests.planted import fit
from tests.tiers import drill_except, slow_except

# Training can end in a local optimum, or a chain can mix too slowly. For these methods, this many
# of 10 seeds were measured to find all planted topics. Every other method must do so on all 10.
SEEDS_THAT_FIND_ALL = {
    ("streaming_lda", "svb"): 9,
    ("streaming_lda", "svb_pp"): 9,
    ("streaming_lda", "hpp"): 9,
    ("streaming_lda", "pvb"): 9,
    ("gctm", "adam"): 9,
    ("gctm", "em"): 9,
}
ONE_OF_EACH_FAMILY = [*dict(METHODS).items(), ("artm", "em")]


@pytest.mark.parametrize(("family", "method"), slow_except(ONE_OF_EACH_FAMILY, METHODS))
def test_clusters_faults_and_resumes_change_no_bit(
    corpus, graph, family, method, monkeypatch, tmp_path
):
    monkeypatch.setattr(regrouping, "STREAM_BATCH", 8)
    monkeypatch.setattr(em_start, "AGE", 7)
    monkeypatch.setattr(lda, "START_UPDATES", 5)
    config = config_of(family, method, graph)
    with arranged(corpus, config) as own:
        ordeal = Ordeal(own, config)
        seen = Counter()
        for seed in range(12):
            store = MemoryStore() if seed % 3 else OnDisk(tmp_path / str(seed))
            seen += ordeal.survive(seed, store, servers=(3, 20) if seed == 1 else (1, 2, 3))
        wanted = ordeal.calm.bits

    assert seen["resumed inside a pass"]
    assert seen["batch computed twice"]
    threaded = fit(corpus, config_of(family, method, graph, {"cluster.threads": 3}))
    assert (threaded.phi.array().tobytes(), threaded.history) == wanted


class OnDisk:
    def __init__(self, path):
        folder = CheckpointFolder(path)
        self._folder = folder
        self.write = folder.write
        self.commit = folder.commit
        self.abandon = folder.abandon

    @property
    def newest(self):
        return self._folder.newest()


@pytest.mark.parametrize(("family", "method"), METHODS)
def test_every_command_works(psartm, refused, corpus_path, graph, family, method):
    truth = planted.plant(documents=30)
    words = (" ".join(f"w{w}:{n}" for w, n in enumerate(row) if n) for row in truth.counts)
    Path("new.vw").write_text(
        "".join(f"n{d} novel:3 {own} |tag fresh\n" for d, own in enumerate(words))
    )
    Path("odd.vw").write_text("a\nb zzz\nc w1 w2 w3 w4 w5 w6\n")
    sets = [
        f"--set={key}={json.dumps(value)}"
        for key, value in settings_of(family, method, graph).items()
    ]
    if family != "lsa":
        sets += ["--held-out=new.vw", "--set=score=[{name='top_words'}, {name='lpp'}]"]

    psartm("train", corpus_path, "-o", "run", *sets)

    model = load("run")
    thetas, flags = model.infer("odd.vw")
    assert flags.tolist() == ["no_known_words", "no_known_words", ""]
    np.testing.assert_array_equal(model.transform([[f"w{n}" for n in range(1, 7)]]), thetas[2:])
    assert len(psartm("topics run --json").json["topics"]) == 4
    assert len(psartm("search run w1 w2 w3 w4 --json").json) == 10
    assert len(psartm("search run --word w4 --json").json) == 10
    psartm("export run -o out")
    if family == "lsa":
        assert refused("evaluate run new.vw").is_refusal("probabilities")
        assert refused("update run new.vw -o later").is_refusal("cannot be updated")
        return
    np.testing.assert_allclose([*thetas.sum(axis=1), *model.components_.sum(axis=1)], 1, rtol=1e-5)
    scores = psartm("evaluate run new.vw --json").json
    assert scores["perplexity"] == pytest.approx(
        model.history_[-1]["held_out.perplexity.text"], rel=1e-4
    )
    assert model.history_[-1]["top_words.text.words"] == [
        t["words"] for t in psartm("topics run --json").json["topics"]
    ]
    psartm("report run")
    psartm("update run new.vw -o later --passes 3")
    later = load("later")
    assert list(later.vocabulary_)[: len(model.vocabulary_)] == list(model.vocabulary_)
    assert later.components_[:, later.vocabulary_["novel"]].max() > 1e-3
    old = later.components_[:4, : len(model.vocabulary_)]
    assert planted.match(old, model.components_)[1].tolist() == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore:.* documents have no")
@pytest.mark.slow
@pytest.mark.parametrize(("family", "method"), drill_except(ONE_OF_EACH_FAMILY, METHODS))
def test_planted_topics_are_found_at_the_stated_rate(tmp_path, family, method):
    is_stream = family in ("streaming_lda", "gctm")
    truth = planted.plant(documents=1500 if is_stream else 400, length=40)
    documents = planted.documents_of(truth)
    more = {"train.passes": 60}
    if is_stream:
        more = {"model.minibatch": 25}
    if is_stream and method != "adam":
        more |= {"model.first_rounds": 40}
    if family == "gctm":
        more |= {"model.graph": None, "model.steps": 3}
    if family == "author_topic":  # A token that may be either author's settles slowly.
        documents = planted.papers_of(truth)
        more = {"train.passes": 30, "model.alpha": 0.15}

    def finds_all(corpus, seed):
        config = config_of(family, method, None, more | {"train.seed": seed, "cluster.threads": 1})
        topics = planted.topics_of(fit(corpus, config), 60)
        if family == "lsa":  # Its directions span the topics' leading words.
            return np.linalg.norm(topics[:, truth.topics.argmax(axis=1)], axis=0).min() > 0.5
        return planted.match(topics, truth.topics)[0].min() > 0.95

    with planted.corpus_of(tmp_path, documents, batch_size=100) as corpus:
        good_seeds = [seed for seed in range(10) if finds_all(corpus, seed)]

    assert len(good_seeds) >= SEEDS_THAT_FIND_ALL.get((family, method), 10)
