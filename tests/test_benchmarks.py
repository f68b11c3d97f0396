"""The benchmarks drive the engine directly, so a change to it could break them unnoticed."""

from unittest import mock

import numpy as np
from scipy import sparse

from benchmarks.cluster.model.costed import Network
from benchmarks.cluster.model.dealing import StepLoad, VirtualWorld, places_on
from benchmarks.common.data import Data
from benchmarks.contenders.ours import Psartm


def test_a_training_in_steps_gives_the_model_of_a_training_at_once():
    counts = sparse.csr_array(np.random.default_rng(0).poisson(0.5, (60, 20)).astype(float))

    with Data(counts, counts, [f"w{n}" for n in range(20)]).corpus() as corpus:
        stepped = Psartm(corpus, 3, 1)
        whole = Psartm(corpus, 3, 1)
        stepped.train(2), stepped.train(3), whole.train(5)

        assert len(stepped.pass_seconds) == 5
        np.testing.assert_array_equal(stepped.phi(), whole.phi())


def test_rank_0_of_a_large_job_needs_far_fewer_messages_than_tasks():
    network = Network([], message=1e-5, copied_byte=0, has_cards=True, link=1e10)
    world = VirtualWorld(places_on(4, 48, 3), network)
    tasks = np.random.default_rng(0).uniform(5, 15, 5000) / 100

    with mock.patch.object(world, "send", wraps=world.send) as send:
        seconds = world.run(StepLoad(tasks.tolist()))

    assert send.call_count < len(tasks) / 8
    assert seconds > tasks.sum() / (4 * 48)
