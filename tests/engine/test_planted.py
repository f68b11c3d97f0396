import numpy as np
import pytest

import psartm
from tests.planted import match, plant
from tests.tiers import drill, slow


@pytest.mark.parametrize("e_step", ["collapsed", "classic"])
@pytest.mark.parametrize("schedule", ["auto", drill("detsync"), drill("online"), slow("offline")])
def test_planted_topics_are_recovered_from_nine_of_ten_seeds(schedule, e_step):
    truth = plant(documents=2000, words=400, topics=6, length=60)

    models = [psartm.ARTM(6, schedule=schedule, e_step=e_step, random_state=s) for s in range(10)]
    models.sort(key=lambda model: model.fit(truth.counts).history_[-1]["loss"])

    # EM can end in a local optimum. The loss must then show which start it was.
    for model in models[:9]:
        cosines, partners = match(model.components_, truth.topics)
        assert cosines.min() > 0.99
        assert np.abs(model.transform(truth.counts)[:, partners] - truth.thetas).mean() < 0.03


def test_the_collapsed_step_predicts_short_documents_better_than_the_classic_one():
    truth = plant(documents=3000, words=500, topics=12, length=5)

    def distance(e_step):
        found = psartm.ARTM(12, e_step=e_step, passes=40).fit(truth.counts).components_
        return 1 - match(found, truth.topics)[0].mean()

    assert distance("collapsed") < 0.8 * distance("classic")


def test_a_background_topic_takes_the_words_that_every_document_has():
    truth = plant(documents=1000, words=200, topics=4, length=40)
    filler = np.random.default_rng(0).poisson(1.5, (1000, 10))

    model = psartm.ARTM(5, settings={"model.background_topics": 1, "model.background_share": 0.3})
    filler_mass = model.fit(np.hstack([filler, truth.counts])).components_[:, :10].sum(axis=1)

    assert filler_mass[-1] > 0.4
    assert filler_mass[:-1].max() < 0.03
