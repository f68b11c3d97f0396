import sys
from pathlib import Path

import pytest

from psartm.runtime.launcher import Launcher
from psartm.runtime.placement import Place, binding_warnings, cores_per_worker
from psartm.training.plan import ranks_for_steps
from tests.cluster.conftest import MPICH, on_both
from tests.hooks.test_commands import OWN
from tests.tiers import drill, slow


@pytest.mark.parametrize(
    ("ranks", "servers", "threads"),
    [(3, 1, 2), slow(2, 1, 2), slow(5, 3, 1), drill(2, 1, 1), drill(3, 1, 1), drill(5, 1, 2)],
)
def test_any_number_of_ranks_gives_the_same_model_file(
    cluster, undisturbed, ranks, servers, threads
):
    result = cluster.mpirun(ranks, f"--threads={threads}", f"--set=cluster.servers={servers}")

    assert (result.code, result.err) == (0, "")
    assert cluster.model == undisturbed
    assert sorted(cluster.traces("_compute")) == [[str(rank)] for rank in range(servers, ranks)]
    assert "\x1b" not in result.out


@pytest.mark.parametrize("cluster", ["mpich"], indirect=True)
def test_another_mpi_gives_the_same_model_file(cluster, undisturbed):
    assert cluster.mpirun(3).code == 0
    assert cluster.model == undisturbed


@on_both
@pytest.mark.parametrize(
    "mistake", ["--set=train.scheduel=1", slow("--set=cluster.servers=3"), slow("--topic=3")]
)
def test_a_mistake_stops_every_rank_with_one_message(cluster, mistake):
    result = cluster.mpirun(3, mistake)

    assert result.code == 2
    assert result.err.count("psartm: ") + result.err.count("Error: ") == 1
    assert "Traceback" not in result.err
    assert not cluster.run.path.exists()


@pytest.mark.slow
def test_the_launcher_of_another_mpi_is_refused(cluster):
    cluster.program = str(MPICH / "bin" / "mpiexec")

    result = cluster.mpirun(2)

    assert result.code == 2
    assert "started 2 ranks, but Open MPI sees 1" in result.err
    assert not cluster.run.path.exists()


@on_both
@pytest.mark.slow
def test_the_wire_under_pytest_mpi(cluster):
    tests = Path(__file__).with_name("test_wire.py")
    program = [sys.executable, "-m", "pytest", "--with-mpi", "-p", "no:cacheprovider", str(tests)]

    result = cluster.execute(Launcher.find(cluster.program, ulfm=False).command(3, [], program))

    assert (result.code, result.out.count("1 passed")) == (0, 3), result.out


def test_the_demo_finds_readable_topics(cluster):
    result = cluster.execute([sys.executable, "-m", "psartm", "demo", "-o", "run"])

    topics = [set(line.split()) for line in result.out.splitlines()]
    assert (result.code, cluster.events("start")[0]["ranks"]) == (0, 3), result.err
    assert any(
        {"distribution", "random"} <= words or {"filter", "frequency"} <= words for words in topics
    )


def test_workers_share_the_cores_that_they_are_bound_to():
    def place(host, cores):
        return Place(host, 0, frozenset(cores), len(cores), host_cores=8, memory=2**30)

    unbound = [place("a", range(8))] * 3
    by_socket = [place("b", range(4)), place("b", range(4, 8))]

    assert cores_per_worker(unbound + by_socket) == [3, 3, 2, 4, 4]
    assert not list(binding_warnings(unbound + [place("c", [n]) for n in range(7)], None))
    assert "1 of its 8 cores" in next(binding_warnings([place("c", [0]), place("c", [1])], None))


@pytest.mark.slow
def test_transform_under_mpirun_writes_the_file_of_one_process(cluster):
    lines = "".join(f"d{n} w{n % 97} w{n % 1013}\n" for n in range(7500))
    (cluster.folder / "a.vw").write_text(lines)
    (cluster.folder / "bad.vw").write_text(f"{lines}d x:y\n")
    cluster.mpirun(1)

    def transform(ranks, name, output):
        cluster.train = ["transform", "run", name, "-o", output]
        return cluster.mpirun(ranks)

    assert transform(1, "a.vw", "1.csv").code == transform(3, "a.vw", "3.csv").code == 0
    refusal = transform(3, "bad.vw", "3.csv")
    assert (refusal.code, refusal.err.count("bad.vw, line 7501")) == (2, 1)
    assert (cluster.folder / "1.csv").read_bytes() == (cluster.folder / "3.csv").read_bytes()


@pytest.mark.slow
def test_own_classes_and_rows_from_other_servers_work_under_mpirun(cluster, inputs):
    def psartm(*words):
        assert cluster.execute([sys.executable, "-m", "psartm", *words]).code == 0

    psartm("cooccur", str(inputs / "c.h5"), "-o", "p.csv")
    linked = '{ name = "biterms_phi", weight = 1, pairs = "p.csv" }, { name = "no_short'
    (cluster.folder / "c.toml").write_text(OWN.replace('{ name = "no_short', linked))
    options = "-c", "c.toml", "--passes=2", "--held-out", str(inputs / "c.h5")
    psartm(*cluster.train, *options, "-o", "alone")

    result = cluster.mpirun(4, *options, "--set=cluster.servers=2")

    assert (result.code, result.err) == (0, "")
    assert cluster.model == (cluster.folder / "alone" / "model.h5").read_bytes()


@pytest.mark.slow
def test_a_dead_model_stops_every_server_with_one_message(cluster):
    deadly = "--set=regularizer.0.name=sparse_phi", "--set=regularizer.0.weight=1000"

    result = cluster.mpirun(
        4, *deadly, "--set=model.background_topics=0", "--set=cluster.servers=3"
    )

    assert result.err.count("Every topic died") == 1
    assert cluster.run.status().state == "failed"


@pytest.mark.parametrize(
    ("cores", "model_gib", "ranks"), [(2, 0, 2), (32, 0, 8), (32, 2, 5), (32, 50, 3)]
)
def test_steps_get_a_rank_for_four_cores_if_the_models_fit(cores, model_gib, ranks):
    assert ranks_for_steps(cores, 64 * 2**30, model_gib * 2**30) == ranks
