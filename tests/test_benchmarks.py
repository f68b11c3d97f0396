"""The benchmarks drive the engine directly, so a change to it could break them unnoticed."""

import numpy as np
from scipy import sparse

from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data


def test_a_training_in_steps_gives_the_model_of_a_training_at_once():
    counts = sparse.csr_array(np.random.default_rng(0).poisson(0.5, (60, 20)).astype(float))

    with Data(counts, counts, [f"w{n}" for n in range(20)]).corpus() as corpus:
        stepped, whole = Psartm(corpus, 3, 1), Psartm(corpus, 3, 1)
        stepped.train(2), stepped.train(3), whole.train(5)

        assert len(stepped.pass_seconds) == 5
        np.testing.assert_array_equal(stepped.phi(), whole.phi())
