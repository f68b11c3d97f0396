import json
import sys

import pytest

from tests.families.cases import settings_of
from tests.tiers import drill_except

CASES = [("author_topic", "ergodic"), ("labeled_lda", "gibbs"), ("lda", "gibbs")]
CASES += [("streaming_lda", "hpp"), ("gctm", "em"), ("lsa", "randomized"), ("artm", "sparse")]


@pytest.mark.parametrize(
    ("family", "method"), drill_except([("artm", "sparse"), ("lda", "gibbs")], CASES)
)
@pytest.mark.slow
def test_two_servers_and_a_killed_worker_give_the_model_of_one_process(
    cluster, corpus_path, graph, family, method
):
    sets = [
        f"--set={key}={json.dumps(value)}"
        for key, value in settings_of(family, method, graph).items()
    ]
    cluster.train = ["train", str(corpus_path), *sets, "-o", "run"]
    cluster.execute([sys.executable, "-m", "psartm", *cluster.train[:-1], "alone"])

    kill = {"at": "_compute", "call": 2, "do": "SIGKILL"}
    result = cluster.launch(4, "--set", "cluster.servers=2", plans=[kill])

    assert "died" in result.err
    assert cluster.model == (cluster.folder / "alone" / "model.h5").read_bytes()


@pytest.mark.slow
def test_every_rank_of_an_update_finds_the_old_documents(cluster, corpus_path):
    (cluster.folder / "new.vw").write_text("a w1 w2 novel\nb w3 w4 w1\n")
    program = [sys.executable, "-m", "psartm"]
    options = ["--passes", "3", "-o"]
    cluster.execute([*program, "train", str(corpus_path), "--family", "lda", *options, "old"])
    cluster.train = ["update", "old", "new.vw", *options, "run"]
    cluster.execute([*program, *cluster.train[:-1], "alone"])

    result = cluster.launch(3)

    assert "All 122 documents" in result.out + result.err
    assert cluster.model == (cluster.folder / "alone" / "model.h5").read_bytes()
