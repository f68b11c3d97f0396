"""From raw text to answers, every command gives one process's bytes on any number of ranks."""

import json
import sys

import numpy as np
import pytest

from psartm.runtime.launcher import Launcher
from tests.cluster.conftest import Cluster
from tests.tiers import drill, slow

PSARTM = [sys.executable, "-m", "psartm"]
# Each is the first to need something that the run folder keeps, or reads what is kept.
STEPS = [
    "train {texts} -o run --topics 6 --passes 2 --batch-size 40 --date-field year",
    "export run -o tables --to parquet --top 3",
    "search run wab --json",
    "effects run --by venue --json",
    "report run -o report.html",
    "evaluate run run/corpus.h5 --json",
]
FILES = "run/corpus.h5", "run/model.h5", "tables/theta.parquet", "tables/phi.parquet", "report.html"


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    random = np.random.default_rng(0)
    path = tmp_path_factory.mktemp("texts") / "texts.jsonl"
    with path.open("w") as file:
        for n in range(800):
            words = [f"w{chr(97 + n % 6)}{chr(97 + k)}" for k in random.integers(0, 26, 12)]
            record = {"text": " ".join(words), "venue": f"v{n % 4}", "year": 2000 + n % 9}
            print(json.dumps(record), file=file)
    return path


def outputs(cluster, texts, run):
    """What the steps write, and what those that answer in JSON print."""
    printed = {}
    for step in STEPS:
        result = run(step.format(texts=texts).split())
        assert result.code == 0, result.err
        if "--json" in step:
            printed[step] = result.out
    return printed | {name: (cluster.folder / name).read_bytes() for name in FILES}


@pytest.fixture(scope="module")
def alone(inputs, texts, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("whole"), inputs)
    return outputs(cluster, texts, lambda step: cluster.execute([*PSARTM, *step, "--threads=1"]))


@pytest.mark.parametrize(("ranks", "victim"), [drill(2, None), slow(5, 3)])
def test_ranks_give_the_bytes_of_one_process_even_if_one_dies(cluster, texts, alone, ranks, victim):
    plans = [{"at": "attempt", "do": "SIGKILL", "call": 1, "rank": victim}] if victim else []

    def run(step):
        (cluster.folder / "traces/plan.0").unlink(missing_ok=True)  # So it dies in every step.
        cluster.train = step
        result = cluster.launch(ranks, plans=plans)
        assert (f"Rank {victim} died" in result.err) == bool(victim), result.err
        return result

    assert outputs(cluster, texts, run) == alone


def test_a_command_that_reads_no_documents_runs_once(cluster, undisturbed, psartm):
    (cluster.folder / "model.h5").write_bytes(undisturbed)
    command = Launcher.find(ulfm=False).command(3, [], [*PSARTM, "topics", "model.h5"])

    result = cluster.execute(command)

    assert (result.code, result.out) == (0, psartm("topics model.h5").out)
