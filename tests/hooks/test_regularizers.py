from functools import partial

import numpy as np
import pytest

from psartm.regularizers import regularizer
from psartm.training.job import Job
from psartm.util.errors import ConfigError, InputError
from tests.engine.simulation import interrupted_and_resumed, simulate
from tests.hooks import reference
from tests.hooks.conftest import configure
from tests.hooks.formulas import CASES

both_steps = pytest.mark.parametrize("e_step", ["collapsed", "classic"])


def test_every_regularizer_has_a_formula():
    built_in = {name for name, cls in regularizer.items() if cls.__module__.startswith("psartm.")}

    assert {case.table["name"] for case in CASES.values()} == built_in


@both_steps
@pytest.mark.parametrize("name", CASES)
def test_a_regularizer_agrees_with_its_formula(world, name, e_step):
    table, kind, formula = CASES[name]
    config = configure(world, {"train.e_step": e_step, "cluster.servers": 3}, regularizer=[table])

    phi = simulate(world.corpus, config, threads=(2, 1)).phi

    train = partial(reference.train, world.corpus, world.first, config, kind == "text")
    np.testing.assert_allclose(phi, train(**{kind: partial(formula, world)}).phi, atol=3e-5)
    assert np.abs(phi - train().phi).max() > 3e-3  # Otherwise this proves nothing.


@pytest.mark.parametrize("storage", ["dense", "sparse"])
@pytest.mark.parametrize("name", CASES)
def test_a_regularizer_keeps_its_bits_on_any_cluster_and_across_resumes(world, name, storage):
    configured = partial(configure, world, regularizer=[CASES[name].table])
    wanted = simulate(world.corpus, configured({"model.storage": storage})).bits

    configs = [configured({"model.storage": storage, "cluster.servers": n}) for n in (4, 2, 3)]

    assert interrupted_and_resumed(world.corpus, configs).bits == wanted


def test_frozen_topics_stay_as_given_and_the_others_learn(world):
    config = configure(
        world, {"model.frozen_topics": [1, 3], "model.n_topics": 7, "cluster.servers": 2}
    )

    phi = simulate(world.corpus, config).phi

    np.testing.assert_allclose(phi[:, [1, 3]], world.first[:, [1, 3]], rtol=3e-7)
    assert (np.abs(phi[:, :5] - world.first).max(axis=0) > 0.05).tolist() == [1, 0, 1, 0, 1]
    np.testing.assert_allclose(phi[world.rows["text"]].sum(axis=0), 1, rtol=1e-5)


def test_a_model_can_be_the_start_of_another(world):
    overrides = {"model.initial_phi": world.folder / "parent.h5", "model.frozen_topics": "old"}
    config = configure(world, overrides | {"model.groups.old": [0, 1]})

    phi = simulate(world.corpus, config).phi

    np.testing.assert_allclose(phi[:, :2], world.parent.phi.array(), rtol=3e-7)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"name": "label_phi", "modalities": ["tags"]}, "'tags'.*text, .*tag"),
        ({"name": "smooth_phi", "topics": [5]}, "topic 5.*0 to 4"),
        ({"name": "smooth_phi", "topics": "subjects"}, "nearest is 'subject'"),
        ({"name": "smooth_phi", "topics": "keyword"}, "there are none"),
        ({"name": "smooth_phi", "dictionary": "gone.txt"}, "gone.txt"),
        ({"name": "smooth_phi", "dictionary": ["zzz"]}, "no word"),
        ({"name": "biterms_phi", "pairs": "values.csv"}, "'first' and 'second'"),
        ({"name": "biterms_phi", "pairs": "pairs.csv", "modalities": ["tag"]}, "no pair"),
        ({"name": "decorrelate_phi", "pairs": [[0, 7, 1]]}, "pairs 0 with 7"),
        ({"name": "smooth_theta", "topic_weights": [1, 2]}, "2 weights for 5"),
        ({"name": "smooth_theta", "documents": "documents.csv", "topics": [0]}, "has 1 topics"),
        ({"name": "select_topics", "relative": True}, "Drop `relative`"),
        ({"name": "hierarchy", "parent": "c.h5"}, "not a psartm model"),
        ({"name": "hierarchy", "parent": "."}, "no finished model"),
    ],
    ids=str,
)
def test_what_is_absent_is_an_error_before_training(world, table, cause):
    with pytest.raises(InputError, match=cause):
        Job(world.corpus, configure(world, regularizer=[{"weight": 1, **table}])).check()


def test_a_regularizer_of_running_text_needs_the_order_of_words(world, corpus):
    with pytest.raises(ConfigError, match="--word-order"):
        Job(corpus, configure(world, regularizer=[{"name": "segment_ptdw"}]))
