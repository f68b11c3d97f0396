"""`psartm launch` supervises `update` and `transform` as it does `train`."""

import shutil
import sys

import pytest

from tests.cluster.conftest import Cluster
from tests.cluster.test_survival import server
from tests.tiers import slow

PSARTM = [sys.executable, "-m", "psartm"]


@pytest.fixture(scope="module")
def alone(inputs, undisturbed, tmp_path_factory):
    """A folder with a model, new documents, and their topics as one process finds them."""
    alone = Cluster(tmp_path_factory.mktemp("applying"), inputs)
    (alone.folder / "model.h5").write_bytes(undisturbed)
    lines = (f"d{n} w{n % 97} w{n % 1013}\n" for n in range(15000))
    (alone.folder / "a.vw").write_text("".join(lines))
    assert alone.execute([*PSARTM, "transform", "model.h5", "a.vw", "-o", "theta.csv"]).code == 0
    return alone.folder


@pytest.fixture
def transform(cluster, alone):
    cluster.train = ["transform", str(alone / "model.h5"), str(alone / "a.vw"), "-o", "theta.csv"]
    cluster.environment["SHORT_SILENCE"] = "1"
    return cluster


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        slow({"at": "attempt", "do": "SIGSTOP", "rank": 2}, "Rank 2 has been silent for 3 s"),
        ({"at": "attempt", "do": "SIGKILL", "rank": 1}, "Rank 1 died"),
        slow({"at": "_await", "do": "SIGKILL", "rank": 0}, "Restarting"),
    ],
    ids=["stopped", "killed", "rank 0"],
)
def test_transform_says_that_a_rank_failed_and_goes_on(transform, alone, plan, message):
    result = transform.launch(3, plans=[plan | {"call": 1}])

    assert (result.code, message in result.err) == (0, True), result.err
    assert (transform.folder / "theta.csv").read_bytes() == (alone / "theta.csv").read_bytes()
    assert not list(transform.folder.glob(".*"))


@pytest.mark.slow
def test_a_rank_that_holds_many_tasks_may_die(transform, alone):
    plan = {"at": "attempt", "do": "SIGKILL", "call": 1, "rank": 1}

    result = transform.launch(3, "--threads=50", plans=[plan])

    assert (result.code, "Rank 1 died" in result.err) == (0, True), result.err
    assert (transform.folder / "theta.csv").read_bytes() == (alone / "theta.csv").read_bytes()


@pytest.mark.slow
def test_rank_0_finishes_alone_if_the_only_other_rank_is_stopped(transform, alone):
    plan = {"at": "attempt", "do": "SIGSTOP", "call": 2, "rank": 1}

    result = transform.mpirun(2, "--threads=1", plans=[plan])

    assert (result.code, "Rank 1 has been silent" in result.err) == (0, True), result.err
    assert (transform.folder / "theta.csv").read_bytes() == (alone / "theta.csv").read_bytes()


@pytest.mark.slow
def test_an_update_is_restarted_from_its_checkpoint(cluster, alone):
    shutil.copy(alone / "model.h5", cluster.folder)
    update = ["update", "model.h5", str(alone / "a.vw"), "--passes=10"]
    cluster.execute([*PSARTM, *update, "-o", "calm"])
    cluster.train = [*update, "-o", "run", "--set=checkpoint.every_seconds=0"]

    result = cluster.launch(2, plans=server("SIGKILL", 0))

    assert result.code == 0, result.err
    assert [bool(start["checkpoint"]) for start in cluster.events("start")] == [False, True]
    assert cluster.model == (cluster.folder / "calm/model.h5").read_bytes()
