"""Stability, on planted topics that must recur and on noise that must not."""

import shutil

import numpy as np
import pytest

from psartm import ARTM, LSA, InputError, load
from tests import planted


def test_planted_topics_recur_and_topics_of_noise_do_not():
    truth = planted.plant(documents=400, words=100, topics=3)
    noise = np.random.default_rng(0).multinomial(30, np.full(400, 1 / 400), 400)
    counts = np.block([[truth.counts, np.zeros((400, 400))], [np.zeros((400, 100)), noise]])
    model = ARTM(12, passes=15).fit(counts)

    table = model.stability(counts, seeds=2)

    _, real = planted.match(model.components_[:, :100] + 1e-9, truth.topics)
    is_noise = model.components_[:, :100].sum(axis=1) < 0.5
    assert (table.recurs.iloc[real] == 2).all()
    assert table.stability[is_noise].max() < table.stability.iloc[real].min()
    assert (table.recurs[is_noise] == 0).all()
    assert is_noise.sum() > 2


def test_the_command_gives_the_cosines_of_models_trained_and_updated_by_hand(psartm, papers):
    for seed in 5, 6, 7:
        psartm(f"train old.jsonl -o run{seed} --topics 6 --passes 3 --seed {seed}")
        psartm(f"edit run{seed} -o edited{seed} --drop-word w1")
        psartm(f"update edited{seed} new.jsonl -o later{seed} --passes 2")

    found = psartm("stability later5 --seeds 2 --json").json

    ours, *others = (load(f"later{seed}").components_ for seed in (5, 6, 7))
    unit = [phi / np.linalg.norm(phi, axis=1, keepdims=True) for phi in (ours, *others)]
    cosines = np.array([(unit[0] @ other.T).max(axis=1) for other in unit[1:]])
    assert cosines.min() < 0.99
    np.testing.assert_allclose([topic["stability"] for topic in found], cosines.mean(0), atol=1e-5)
    np.testing.assert_allclose([topic["lowest"] for topic in found], cosines.min(0), atol=1e-5)
    assert load("later5").stability(seeds=2).to_dict("records") == found


def test_a_merged_topic_is_compared_with_a_merge_of_the_other_models_topics(psartm, papers):
    psartm("train old.jsonl -o run --topics 4")
    psartm("edit run -o edited --merge 0,1,2 --name 0=Three")
    psartm("update edited new.jsonl -o later")

    for run in "edited", "later":
        found = psartm(f"stability {run} --seeds 1 --json").json
        assert min(topic["stability"] for topic in found) > 0.95
    assert "[Three]" in psartm("stability edited --seeds 1").out


@pytest.mark.slow
@pytest.mark.parametrize("family", ["author_topic", "labeled_lda", "streaming_lda", "gctm"])
def test_every_family_is_repeated_through_an_edit_and_an_update(psartm, papers, graph, family):
    more = [f"--set=model.graph={graph}"] * (family == "gctm")
    psartm(f"train old.jsonl -o run --modality tag --family {family} --topics 4 --passes 5", *more)
    psartm("edit run -o edited --merge 1,2 --drop-word w1")
    psartm("update edited new.jsonl -o later --passes 2")

    found = psartm("stability later --seeds 1 --json").json

    assert len(found) == 3
    assert all(0.3 < topic["stability"] <= 1 for topic in found)


def test_it_is_refused_without_all_the_documents(psartm, refused, papers):
    psartm("train old.jsonl -o run --topics 2 --passes 1")
    psartm("update run new.jsonl -o later --passes 1")
    shutil.rmtree("run")

    assert refused("stability later").is_refusal("every corpus")
    assert refused("stability later/model.h5").is_refusal("every corpus")
    with pytest.raises(InputError, match="as X"):
        load("later/model.h5").stability()
    with pytest.raises(InputError, match="probabilities"):
        LSA(2).fit(papers.counts).stability(papers.counts)
