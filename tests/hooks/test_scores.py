from itertools import combinations

import numpy as np
import pytest

from psartm.analysis.collection import streamed
from psartm.analysis.evaluation import evaluate
from psartm.analysis.parts import Lens
from psartm.ingest.input import Input
from psartm.scores import score
from psartm.training.job import Job
from psartm.util.errors import ConfigError
from tests.engine.simulation import interrupted_and_resumed, simulate
from tests.hooks import reference
from tests.hooks.conftest import configure
from tests.reference import fit_mass, log_predictive, norm

SCORES = [
    {"name": "perplexity"},
    {"name": "perplexity", "modality": "tag", "zero_words": "document"},
    {"name": "phi_zeros", "modality": "week", "topics": [0, 1], "epsilon": 0.15},
    {"name": "theta_zeros", "topics": [2, 3], "epsilon": 0.05},
    {"name": "top_words", "words": 4, "pairs": "pairs.csv"},
    {"name": "topic_kernel", "topics": [0, 1, 2], "pairs": "pairs.csv", "label": "kernel"},
    {"name": "topic_mass", "modality": "tag", "topics": [1, 4]},
    {"name": "background_words", "delta": 2},
    {"name": "background_words", "delta": 0.9, "reverse": True, "label": "reverse"},
    {"name": "class_precision", "modality": "tag"},
    {"name": "class_precision", "modality": "tag", "held_out": True},
    {"name": "items"},
    {"name": "lpp"},
    {"name": "theta_snippet", "documents": 2},
]


def scored(world, overrides={}):  # noqa: B006
    return configure(world, {"train.held_out": world.folder / "test.h5"} | overrides, score=SCORES)


def mean_link(world, sets):
    means = [[world.links[pair] for pair in combinations(rows, 2)] for rows in sets]
    return np.mean([np.mean(links) for links in means if links])


def document_scores(world, state):
    logs = {"text": [], "tag": []}
    right = []
    predicted = []
    for name, edges in state.documents:
        rows, counts = np.array([(rows[0], n) for rows, n, _ in edges]).T.astype(int)
        for modality, own in logs.items():
            span = world.rows[modality]
            tokens = np.repeat(rows, counts * ((span.start <= rows) & (rows < span.stop)))
            own.extend(np.log(state.seen[tokens] @ state.thetas[name]))
        is_word = rows < world.rows["text"].stop
        predicted.append(log_predictive(state.seen, rows[is_word], counts[is_word], 0.03))
        others = (rows < span.start) | (rows >= span.stop)
        mass = fit_mass(counts[others], state.seen[rows[others]], np.full(5, 0.03), 4)
        right.append(span.start + (state.seen[span] @ mass).argmax() in rows)
    return {
        "perplexity.text": np.exp(-np.mean(logs["text"])),
        "perplexity.tag": np.exp(-np.mean(logs["tag"])),
        "theta_zeros": np.mean([theta[2:4] < 0.05 for theta in state.thetas.values()]),
        "class_precision.tag": np.mean(right),
        "lpp.text": np.mean(predicted),
        "items.text.documents": 60,
        "items.text.batches": 5,
        "items.text.tokens": 60 * 18,
        "theta_snippet": [state.thetas["d0"], state.thetas["d1"]],
    }


def phi_scores(world, state):
    text = world.rows["text"]
    tags = state.n[world.rows["tag"]].sum(axis=0)
    phi = state.phi[text]
    top = np.argsort(-state.phi[text].T)[:, :4]
    posterior = norm((phi * state.n[text].sum(axis=0))[:, :3], 1)
    kernels = [np.flatnonzero(column >= 0.5) for column in posterior.T]
    prior = norm(state.n.sum(axis=0), 0)
    given = norm(phi * prior, 1)
    return {
        "phi_zeros.week": (state.phi[world.rows["week"], :2] < 0.15).mean(),
        "top_words.text.words": [[world.tokens[row] for row in rows] for rows in top],
        "top_words.text.diversity": len(np.unique(top)) / 20,
        "top_words.text.coherence": mean_link(world, top),
        "kernel.size": np.mean([len(rows) for rows in kernels]),
        "kernel.purity": np.mean([phi[rows, t].sum() for t, rows in enumerate(kernels)]),
        "kernel.contrast": np.mean([posterior[rows, t].mean() for t, rows in enumerate(kernels)]),
        "kernel.coherence": mean_link(world, kernels),
        "topic_mass.tag.sizes": tags[[1, 4]],
        "topic_mass.tag.shares": tags[[1, 4]] / 120,
        "topic_mass.tag.total": tags[[1, 4]].sum() / 120,
        "background_words.text": ((prior * np.log(prior / given)).sum(axis=1) <= 2).mean(),
        "reverse": ((given * np.log(given / prior)).sum(axis=1) <= 0.9).mean(),
    }


def test_every_score_is_tested():
    built_in = {name for name, cls in score.items() if cls.__module__.startswith("psartm.")}

    assert {table["name"] for table in SCORES} == built_in


@pytest.mark.parametrize("e_step", ["classic", "collapsed"])
def test_scores_agree_with_their_formulas(world, e_step):
    config = scored(world, {"train.e_step": e_step, "cluster.servers": 3})

    history = simulate(world.corpus, config, threads=(2, 2)).store.newest.progress["history"]

    state = reference.train(world.corpus, world.first, config)
    wanted = document_scores(world, state) | phi_scores(world, state)
    assert history[-1]["top_words.text.words"] == wanted.pop("top_words.text.words")
    for key, value in wanted.items():
        assert np.all(np.not_equal(value, 0)), key
        slack = 0.02 * (key.startswith("class") and e_step == "collapsed")  # It is inferred so.
        np.testing.assert_allclose(history[-1][key], value, 1e-4, 1e-6 + slack, err_msg=key)
    assert [scores.keys() for scores in history] == [history[0].keys()] * 3


def test_held_out_scores_are_those_of_evaluating_the_model(world):
    outcome = simulate(world.corpus, scored(world))

    model = outcome.job.model_in(outcome.store.newest)
    source = Input([world.folder / "test.h5"]).for_model(model.reading, model.vocabulary)
    documents = streamed(Lens(model), list(source.chunks()))
    last = model.history[-1]
    assert last["held_out.perplexity.text"] == pytest.approx(evaluate(documents).perplexity)
    precision = evaluate(documents, modality="tag").precision
    assert last["held_out.class_precision.tag"] == pytest.approx(precision, abs=0.04)
    assert precision > 0.4


@pytest.mark.parametrize("schedule", ["auto", "detsync"])
def test_scores_change_no_bit_of_phi_and_keep_their_own(world, schedule):
    chosen = {"train.schedule": schedule}
    plain, wanted = (
        simulate(world.corpus, make(world, chosen)).bits for make in (configure, scored)
    )

    configs = [scored(world, chosen | {"cluster.servers": n}) for n in (2, 5, 3)]

    assert interrupted_and_resumed(world.corpus, configs).bits == wanted
    assert wanted[0] == plain[0]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ([{"name": "items", "modality": "tags"}], "'tags'"),
        ([{"name": "items"}, {"name": "items", "topics": [0]}], "`label`"),
        ([{"name": "items", "label": "loss"}], "`label`"),
        ([{"name": "items", "held_out": True}], "train.held_out"),
    ],
)
def test_a_score_that_cannot_be_kept_is_an_error_before_training(world, tables, cause):
    with pytest.raises(ConfigError, match=cause):
        Job(world.corpus, configure(world, score=tables))
