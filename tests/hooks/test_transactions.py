from functools import partial
from pathlib import Path

import numpy as np
import pytest

from benchmarks.topics.planted_baskets import recoveries
from psartm import load
from psartm.ingest.document import Edge, document_of, parsed
from psartm.ingest.readers import read_documents
from psartm.models.artm import transactions
from psartm.protocol.messages import Interrupt
from psartm.storage.vocabulary import UNNAMED
from psartm.training.config import Config
from psartm.util.input_options import InputOptions
from tests import planted
from tests.engine.simulation import interrupted_and_resumed, simulate
from tests.hooks import reference
from tests.planted import fit

FROM_NOISE = {"model.start": "random"}
TABLES = {
    "model": {"n_topics": 4, "modalities": {"user": 3}, "transactions": {"buy": 2.5}},
    "train": {"passes": 3, "warmup_passes": 1, "update_every": 2, "inner_passes": 4},
}


@pytest.fixture(scope="module")
def baskets(tmp_path_factory):
    random = np.random.default_rng(0)

    def edge():
        tokens = [(UNNAMED, f"w{w}") for w in random.integers(20, size=random.integers(1, 4))]
        tokens += [("user", f"u{random.integers(5)}")] * random.integers(2)
        return Edge(tokens, random.choice([0.5, 1, 3]), random.choice(["default", "buy"]))

    documents = [document_of([edge() for _ in range(1 + d % 9)], f"d{d}") for d in range(50)]
    with planted.corpus_of(tmp_path_factory.mktemp("baskets"), documents, batch_size=11) as corpus:
        yield corpus


@pytest.mark.parametrize("e_step", ["collapsed", "classic"])
def test_transactions_agree_with_the_reference(baskets, e_step, monkeypatch):
    monkeypatch.setattr(transactions, "VALUES_AT_ONCE", 100)
    config = Config.of(TABLES, {"train.e_step": e_step, "cluster.servers": 2} | FROM_NOISE)
    first = simulate(baskets, config, faults=[(0, Interrupt("at once"))]).phi.astype(float)

    outcome = simulate(baskets, config, threads=(2, 1))

    state = reference.train(baskets, first, config, True, types=[1, 2.5])
    np.testing.assert_allclose(outcome.phi, state.phi, atol=2e-5)
    edges = [(state.thetas[name], *edge) for name, own in state.documents for edge in own]
    log = sum(n * np.log(state.seen[rows].prod(axis=0) @ theta) for theta, rows, n, _ in edges)
    wanted = np.exp(-log / sum(n * len(rows) for _, rows, n, _ in edges))
    assert outcome.bits[1][-1]["perplexity"] == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("storage", ["dense", "sparse"])
def test_transactions_keep_their_bits(baskets, storage):
    configured = partial(Config.of, TABLES)
    configs = [configured({"model.storage": storage, "cluster.servers": n}) for n in (1, 3, 2)]

    assert interrupted_and_resumed(baskets, configs).bits == simulate(baskets, configs[0]).bits


def test_planted_topics_are_recovered_better_than_from_bags_of_words():
    whole, flat = np.mean([recoveries(seed, 150, {}) for seed in range(3)], axis=0)

    assert whole > 0.97
    assert 1 - flat > 2 * (1 - whole)


def test_a_long_transaction_does_not_underflow(tmp_path):
    edges = [Edge([(UNNAMED, f"w{w}") for w in range(start, start + 400)]) for start in (0, 400)]

    with planted.corpus_of(tmp_path, [document_of([edge], None) for edge in edges * 5]) as corpus:
        model = fit(corpus, Config.of({"model": {"n_topics": 2}}))

    assert model.history[-1]["perplexity"] == pytest.approx(400, rel=0.02)


def test_bigartms_syntax_is_read(tmp_path):
    line = "d1 hello ||buy |user u1 |item tea:2 || |user u2 |item jam || bye "
    line += "||@default_transaction a b ||"
    path = tmp_path / "a.vw"
    path.write_text(line)

    [document] = map(parsed, read_documents([path], InputOptions()))

    assert document.edges == [
        ([("", "hello")], 1, "default"),
        ([("user", "u1"), ("item", "tea")], 2, "buy"),
        ([("user", "u2"), ("item", "jam")], 1, "buy"),
        ([("", "bye")], 1, "buy"),
        ([("", "a"), ("", "b")], 1, "default"),
    ]
    assert document.bags["item"] == {"tea": 2, "jam": 1}


def test_transform_reads_transactions_and_skips_one_with_an_unknown_token(psartm, refused):
    Path("a.vw").write_text("d a b || a b ||\nd x y || x y ||\nd a b || x y ||\n" * 5)
    Path("new.vw").write_text("p a b ||\nq a b || x zzz ||\nr x zzz ||\ns x\nt a b || x y ||\n")
    psartm("import a.vw -o c.h5")
    psartm("train c.h5 -o run --topics 2")

    thetas, flags = load("run").infer("new.vw")

    np.testing.assert_array_equal(thetas[0], thetas[1])
    assert flags.tolist() == ["", "", "no_known_words", "", ""]
    assert thetas[0].argmax() != thetas[3].argmax()
    np.testing.assert_allclose(thetas[4], 0.5, atol=0.05)
    np.testing.assert_array_equal(load("run").transform("c.h5"), load("run").transform("a.vw"))
    assert refused("train c.h5 -o r --set model.transactions.buy=2").is_refusal("'buy'")
