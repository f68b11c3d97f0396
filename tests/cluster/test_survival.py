import os
import signal
import sys
import time
from pathlib import Path

import pytest

from tests.cluster.conftest import on_both
from tests.tiers import drill, slow


def worker(deed, **when):
    return [{"at": "_compute", "do": deed} | (when or {"call": 30})]


def server(deed, rank):
    return [{"at": "_begin_update", "call": 9, "do": deed, "rank": rank}]


def test_under_ulfm_a_killed_workers_batches_go_to_the_others(cluster, undisturbed):
    result = cluster.mpirun(4, plans=worker("SIGKILL") + worker("SIGSEGV", call=50), ulfm=True)

    assert (result.code, result.err.count("died. Its batches go to the others")) == (0, 2)
    assert cluster.model == undisturbed


@pytest.mark.slow
def test_a_lost_worker_is_brought_back_when_much_is_left_to_do(cluster):
    def stop_when_restarted(job):
        while len(cluster.events("start")) < 2:
            assert job.poll() is None
            time.sleep(0.05)
        job.send_signal(signal.SIGUSR1)

    plans = worker("SIGKILL")
    result = cluster.launch(3, "--passes=99999", plans=plans, meanwhile=stop_when_restarted)

    assert (result.code, "bring back 1 lost worker" in result.err) == (75, True)
    assert [(bool(e["checkpoint"]), e["workers"]) for e in cluster.events("start")] == [
        (False, 2),
        (True, 2),
    ]


@on_both
@pytest.mark.slow
def test_without_ulfm_a_killed_worker_costs_a_restart(cluster, undisturbed):
    assert cluster.launch(3, plans=worker("SIGKILL"), flags=["--no-ulfm"]).code == 0
    assert [bool(start["checkpoint"]) for start in cluster.events("start")] == [False, True]
    assert cluster.model == undisturbed


@on_both
@pytest.mark.parametrize("rank", [slow(0), 1])
def test_a_killed_server_costs_a_restart(cluster, undisturbed, rank):
    assert cluster.launch(3, "--set=cluster.servers=2", plans=server("SIGKILL", rank)).code == 0
    assert [bool(start["checkpoint"]) for start in cluster.events("start")] == [False, True]
    assert cluster.model == undisturbed


@on_both
@pytest.mark.slow
def test_all_killed_inside_a_checkpoint_write_resume_on_other_ranks(cluster, undisturbed):
    plans = [{"at": "_sha256", "call": 5, "do": "kill all", "rank": 1}]
    cluster.mpirun(4, "--set=cluster.servers=2", plans=plans)

    assert cluster.run.status().state == "interrupted"
    assert list(cluster.run.path.glob("checkpoints/000005/*.partial"))
    assert not cluster.run.model.exists()
    assert cluster.mpirun(2, "--threads=2").code == 0
    assert cluster.events("start")[1]["checkpoint"] == 4
    assert cluster.model == undisturbed


@pytest.mark.parametrize(
    ("cluster", "ulfm", "deed"),
    [
        ("openmpi", False, "SIGSTOP"),
        drill("openmpi", True, "SIGSTOP"),
        drill("mpich", False, "SIGSTOP"),
        ("openmpi", False, "hang"),
    ],
    indirect=["cluster"],
)
@pytest.mark.slow
def test_a_hung_worker_is_left_behind_and_the_job_ends(cluster, undisturbed, ulfm, deed):
    result = cluster.mpirun(3, plans=worker(deed), ulfm=ulfm)

    assert result.code == 0
    assert "Its batches go to the others" in result.err
    assert cluster.model == undisturbed


@pytest.mark.parametrize(("at", "rank"), [("attempt", 1), slow("_await", 0)])
def test_a_rank_may_die_while_the_ranks_write_the_model(cluster, undisturbed, at, rank):
    result = cluster.launch(3, plans=[{"at": at, "call": 2, "do": "SIGKILL", "rank": rank}])

    assert (result.code, bool(cluster.traces("plan"))) == (0, True), result.err
    assert cluster.model == undisturbed
    assert not list(cluster.run.path.glob(".*.partial"))


@pytest.mark.slow
def test_a_rank_that_dies_before_mpi_is_set_up_costs_a_restart(cluster, undisturbed):
    plans = [{"at": "_initialize", "call": 1, "do": "SIGKILL", "rank": 1}]

    assert cluster.launch(3, plans=plans).code == 0
    assert cluster.model == undisturbed


@pytest.mark.slow
def test_a_stopped_rank_0_costs_a_restart(cluster, undisturbed):
    assert cluster.launch(3, "--set=cluster.lease_seconds=1", plans=server("SIGSTOP", 0)).code == 0
    assert cluster.model == undisturbed


@pytest.mark.parametrize(
    ("cluster", "plans"),
    [("openmpi", worker("raise")), ("mpich", worker("raise")), ("openmpi", server("raise", 0))],
    indirect=["cluster"],
)
@pytest.mark.slow
def test_an_error_on_any_rank_ends_the_job_with_its_cause(cluster, undisturbed, plans):
    result = cluster.launch(3, plans=plans)

    assert (result.code, result.err.count("ZeroDivisionError: the planted cause")) == (1, 1)
    assert cluster.run.status().state == "failed"
    assert "the planted cause" in cluster.run.status().reason
    assert cluster.mpirun(2).code == 0
    assert cluster.events("start")[1]["checkpoint"]
    assert cluster.model == undisturbed


@pytest.mark.parametrize(
    ("cluster", "ranks"), [("openmpi", 5), ("openmpi", 2), drill("mpich", 3)], indirect=["cluster"]
)
@pytest.mark.slow
def test_a_batch_that_kills_every_worker_is_named(cluster, ranks):
    result = cluster.launch(ranks, plans=worker("SIGKILL", batch=7))

    assert result.code == 1
    assert "Batch 7 " in result.err
    assert cluster.run.status().state == "failed"


@on_both
@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGINT], ids=lambda number: number.name)
@pytest.mark.slow
def test_a_signal_gives_a_checkpoint_and_exit_code_75(cluster, number):
    def signal_when_training(job):
        while not cluster.events("pass"):
            assert job.poll() is None
            time.sleep(0.01)
        job.send_signal(number)

    seldom = "--set=checkpoint.every_seconds=1000"
    result = cluster.launch(3, seldom, "--passes=9999", meanwhile=signal_when_training)

    assert (result.code, cluster.run.status().state) == (75, "interrupted")
    assert len(cluster.events("checkpoint")) == 1
    passes = f"--passes={len(cluster.events('pass')) + 8}"
    assert cluster.mpirun(2, passes).code == 0
    resumed = cluster.model
    cluster.run.path.rename(cluster.folder / "resumed")
    cluster.mpirun(1, passes)
    assert resumed == cluster.model


@on_both
@pytest.mark.parametrize(
    "number", [slow(signal.SIGKILL), signal.SIGHUP], ids=lambda number: number.name
)
def test_when_launch_is_killed_all_ranks_end_at_a_checkpoint(cluster, number):
    def kill_when_training(job):
        while len(cluster.events("pass")) < 5:
            assert job.poll() is None
            time.sleep(0.01)
        job.send_signal(number)

    seldom = "--set=checkpoint.every_seconds=1000"
    cluster.launch(3, seldom, "--passes=9999", meanwhile=kill_when_training)

    status = cluster.run.status()
    assert (status.state, status.by_accident) == ("interrupted", False)
    assert len(cluster.events("checkpoint")) == 1


@pytest.mark.slow
def test_a_signal_to_one_worker_stops_the_job_too(cluster, undisturbed):
    assert cluster.mpirun(3, plans=worker("SIGUSR1")).code == 75
    assert cluster.mpirun(3).code == 0
    assert cluster.model == undisturbed


@pytest.mark.slow
def test_the_time_limit_holds_across_restarts(cluster):
    assert (
        cluster.launch(2, "--passes=99999", "--time-limit=8s", plans=server("SIGKILL", 0)).code
        == 75
    )


@pytest.mark.slow
def test_an_earlier_success_is_not_taken_for_this_one(cluster):
    cluster.mpirun(1)

    result = cluster.launch(2, "--passes=9", flags=["--mpirun", "true", "--tries", "2"])

    assert result.code == 1
    assert "Giving up" in result.err


@pytest.mark.slow
def test_the_pbs_script_resubmits_itself_until_it_is_done(cluster, inputs):
    script = Path(__file__).parents[2].joinpath("launch/pbs.sh").read_text()
    for name, text in {
        "short.sh": script.replace("23.8h", "0.1s"),
        "pbs.sh": script,
        "nodes": "localhost\nlocalhost\n",
        "qsub": "#!/bin/sh\necho submitted $1\n",
    }.items():
        (cluster.folder / name).write_text(text)
        (cluster.folder / name).chmod(0o755)
    (cluster.folder / "corpus.h5").symlink_to(inputs / "c.h5")
    cluster.environment |= {
        "PATH": os.pathsep.join(
            [str(cluster.folder), str(Path(sys.executable).parent), os.defpath]
        ),
        "PBS_O_WORKDIR": str(cluster.folder),
        "PBS_NODEFILE": "nodes",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,sm",
    }

    first = cluster.execute(["./short.sh"])
    second = cluster.execute(["./pbs.sh"])

    assert (first.code, "submitted ./short.sh" in first.out) == (75, True)
    assert (second.code, "submitted" in second.out) == (0, False)
