"""Each regularizer moves the model the way that it is meant to."""

import numpy as np
import pytest

from psartm.storage.model_file import save_model
from psartm.training.config import Config
from tests import planted
from tests.hooks.conftest import configure, documents
from tests.planted import fit
from tests.reference import norm
from tests.tiers import drill, slow

pytestmark = pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")


def text(w, model):
    return model.phi.array()[w.rows["text"]]


def last(key):
    return lambda _, model: model.history[-1][key]


def distinctness(w, model):
    return -np.triu(text(w, model).T @ text(w, model), 1).sum()


def linked_likeness(w, model):
    topics = norm(model.phi.array() * model.topics.shares, 1)
    return (w.links * (topics @ topics.T)).sum()


def neighbours_likeness(w, model):
    topics = norm(model.phi.array() * model.topics.shares, 1)
    texts = [[w.tokens.index(edge.tokens[0][1]) for edge in d.edges[:-2]] for d in documents(0)]
    return -np.abs(np.diff(topics[texts], axis=1)).sum()


def graph_smoothness(w, model):
    phi = model.phi.array()
    return -(w.links[..., None] * (phi[None] - phi[:, None]) ** 2).sum()


def time_smoothness(w, model):
    weeks = [w.tokens.index(f"week{n}") for n in range(7, 12)]
    return -np.abs(np.diff(model.phi.array()[weeks], axis=0)).sum()


def chosen_word(w, model):
    return model.phi.array()[w.tokens.index("w3"), 0]


def chosen_label(w, model):
    return model.phi.array()[w.tokens.index("t1")] @ model.topics.shares


def likeness_to_parent(w, model):
    parent = w.parent.phi.array()[w.rows["text"]]
    mixes = np.linalg.lstsq(text(w, model), parent)[0]
    return -np.abs(text(w, model) @ mixes - parent).sum()


EFFECTS = {
    "smooth_phi": ({"weight": 20, "dictionary": ["w3"], "topics": [0]}, chosen_word),
    "sparse_phi": ({"weight": 1}, last("phi_sparsity")),
    "specified_sparse_phi": ({"keep": 5}, last("phi_sparsity")),
    "decorrelate_phi": ({"weight": 0.1, "relative": True}, distinctness),
    "label_phi": ({"weight": 50, "dictionary": {"t1": 1}}, chosen_label),
    "coherence_phi": ({"weight": 0.3, "pairs": "pairs.csv"}, linked_likeness),
    "biterms_phi": ({"weight": 10, "pairs": "pairs.csv"}, linked_likeness),
    "net_plsa_phi": ({"weight": 0.1, "relative": True, "pairs": "pairs.csv"}, graph_smoothness),
    "smooth_time_phi": ({"weight": 1, "modalities": ["week"]}, time_smoothness),
    "hierarchy": ({"weight": 10, "parent": "parent.h5"}, likeness_to_parent),
    "smooth_theta": ({"weight": 5, "topics": [2]}, lambda _, model: model.topics.shares[2]),
    "sparse_theta": ({"weight": 1}, last("theta_sparsity")),
    "confine_theta": (
        {"dictionary": ["t2"], "topics": [0]},
        lambda w, m: m.phi.array()[w.tokens.index("t2"), 0],
    ),
    "select_topics": ({"weight": 0.6, "first_pass": 3}, last("dead_topics")),
    "smooth_ptdw": ({"weight": 1, "window": 2}, neighbours_likeness),
    "segment_ptdw": ({"window": 4}, last("theta_zeros")),
}


@pytest.mark.parametrize(
    ("name", "e_step"),
    [
        (name, e_step)
        for name in EFFECTS
        for e_step in ["collapsed", "classic"] + ["sparse"] * (not name.endswith("_ptdw"))
    ],
)
def test_a_regularizer_has_its_effect(world, name, e_step):
    options, measure = EFFECTS[name]
    settings = {"train.e_step": e_step, "train.passes": 12, "cluster.threads": 1}
    scores = [{"name": "theta_zeros", "epsilon": 0.02}]

    without, acting = (
        measure(world, fit(world.corpus, configure(world, settings, regularizer=r, score=scores)))
        for r in ([], [{"name": name, **options}])
    )

    assert acting - without > 0.03 * abs(without)


@pytest.mark.parametrize("e_step", ["collapsed", slow("sparse"), drill("classic")])
def test_a_hierarchy_puts_each_topic_under_the_parent_that_it_was_planted_in(tmp_path, e_step):
    random = np.random.default_rng(0)
    topics = planted.plant(words=200, topics=6).topics
    thetas = np.array(
        [np.roll([*random.dirichlet([0.3] * 3), 0, 0, 0], 3 * (d % 2)) for d in range(400)]
    )
    truth = planted.Planted(
        np.array([random.multinomial(60, t @ topics) for t in thetas]), topics, thetas
    )
    tables = {"model": {"n_topics": 2}, "train": {"e_step": e_step}}
    with planted.corpus_of(tmp_path, planted.documents_of(truth, tags=False)) as corpus:
        parent = fit(corpus, Config.of(tables))
        save_model(tmp_path / "p.h5", parent)
        link = {"name": "hierarchy", "parent": "p.h5"}
        tables |= {"model": {"n_topics": 6}, "regularizer": [link]}
        tries = (fit(corpus, Config.of(tables, {"train.seed": n}, tmp_path)) for n in range(4))
        child = min(tries, key=lambda model: model.history[-1]["loss"])

    cosines, partners = planted.match(planted.topics_of(child, 200), topics)
    assert cosines.min() > 0.95
    assert child.parents()[partners].argmax(axis=1).tolist() in (
        [0] * 3 + [1] * 3,
        [1] * 3 + [0] * 3,
    )


@pytest.mark.parametrize("e_step", ["collapsed", "classic"])
def test_keywords_find_a_rare_topic_that_a_plain_model_misses(tmp_path, e_step):
    random = np.random.default_rng(0)
    topics = planted.plant(words=400, topics=9).topics
    thetas = random.dirichlet([0.02] + [0.3] * 8, 600)
    counts = np.array([random.multinomial(80, theta @ topics) for theta in thetas])
    keywords = [f"w{word}" for word in np.argsort(-topics[0] / (topics[1:].sum(axis=0) + 0.01))[:5]]
    settings = {"model.n_topics": 5, "train.e_step": e_step}

    with planted.corpus_of(
        tmp_path, planted.documents_of(planted.Planted(counts, topics, thetas), False)
    ) as corpus:
        plain, guided = (
            fit(corpus, Config.of({}, settings | {"model.keywords": k})) for k in ([], keywords)
        )

    others = [f"w{word}" not in keywords for word in range(400)]
    assert planted.match(planted.topics_of(plain, 400)[:, others], topics[:1, others])[0] < 0.4
    assert planted.match(planted.topics_of(guided, 400)[:1, others], topics[:1, others])[0] > 0.7
