"""What launchers, batch systems and file servers do differently from one cluster to the next."""

import errno
import os
import pty
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from psartm.runtime import allocation, joining
from psartm.runtime.hosts import Hosts
from psartm.runtime.launcher import Launcher
from psartm.runtime.placement import Place, binding_warnings, memory_limits
from psartm.storage import claim
from psartm.storage.run_folder import RunFolder, RunRecord
from psartm.training.config import Config
from psartm.util.atomic import atomic_file
from tests.cluster.conftest import TOP

BANNERS = {
    "Open MPI 4": "mpirun (Open MPI) 4.1.6",
    "Open MPI 5": "mpirun (Open MPI) 5.0.11",
    "Intel MPI": "Intel(R) MPI Library for Linux* OS, Version 2021.19.2",
    "MPICH or MVAPICH": "HYDRA build details:\n    Version: 5.0.2",
    "Cray PALS": "mpiexec version 1.8.0",
    "srun": "slurm-wlm 22.05.8",
}
SRUN_SHELL = {"SLURM_PTY_PORT": "1", "SLURM_STEP_NUM_TASKS": "4", "PMIX_RANK": "0"}


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def launcher(tmp_path):
    """Make a stand-in that prints a launcher's banner, and find it."""

    def found(name, extra=()):
        program = script(tmp_path / "mpirun", f"echo '{BANNERS[name]}'")
        return Launcher.find(program, extra=extra)

    return found


@pytest.fixture
def variables(monkeypatch):
    def put(values):
        for name, value in values.items():
            monkeypatch.setenv(name, str(value))

    return put


def flags(launcher, ranks=4, hosts=("a", "b")):
    return " ".join(launcher.command(ranks, hosts, [])[1:])


@pytest.mark.parametrize("name", BANNERS)
def test_a_launcher_is_known_by_its_banner(launcher, name):
    found = launcher(name)

    assert found.dialect.name == name
    assert ("ulfm" in flags(found)) == (name == "Open MPI 5")


def test_intels_script_is_passed_over_because_it_dies_of_a_stop_request(launcher, tmp_path):
    real = script(tmp_path / "mpiexec.hydra", "")

    assert launcher("Intel MPI").program == real


@pytest.mark.parametrize(
    ("name", "mark", "variable", "value"),
    [
        ("Intel MPI", "I_MPI_HYDRA_UUID", "I_MPI_PIN", "off"),
        ("MPICH or MVAPICH", "MPI_LOCALRANKID", "MV2_ENABLE_AFFINITY", "0"),
    ],
)
def test_ranks_are_not_pinned_and_the_advice_is_the_launchers_own(
    launcher, variables, name, mark, variable, value
):
    assert launcher(name).environment[variable] == value

    variables({"MPI_LOCALRANKID": 0, mark: 0, variable: "mine"})
    pinned = Place("a", 0, frozenset([0]), 1, host_cores=8, memory=2**30)

    assert launcher(name).environment[variable] == "mine"
    assert f"{variable}={value}" in next(binding_warnings([pinned], None))


def test_pals_gets_room_for_all_ranks(launcher):
    assert flags(launcher("Cray PALS"), ranks=5).startswith("--ppn 3 --cpu-bind none")
    assert flags(launcher("Cray PALS", ["--ppn=8"])).count("--ppn") == 1


def test_open_mpi_sends_the_variables_that_a_rank_needs(launcher, variables):
    needed = "MPI4PY_LIBMPI", "NUMBA_CACHE_DIR", "PYTHONPATH", "LD_LIBRARY_PATH"
    variables(dict.fromkeys([*needed, "MY_SECRET"], "x"))

    line = flags(launcher("Open MPI 4"))

    assert all(f"-x {name} " in line for name in needed)
    assert "MY_SECRET" not in line


@pytest.mark.parametrize("variable", ["PBS_NODEFILE", "OMPI_MCA_orte_default_hostfile"])
def test_the_hosts_of_pbs_and_kubeflow_reach_the_launcher(psartm, refused, variables, variable):
    Path("hosts").write_text("a slots=2\nb slots=2\na slots=2\n")
    variables({variable: Path("hosts").absolute()})
    program = script(Path("mpirun").absolute(), f"echo '{BANNERS['Open MPI 4']}'; echo $* >>calls")

    refused(f"launch --tries 1 --mpirun {program} -- train c.h5 -o run")

    job = Path("calls").read_text().splitlines()[1]
    assert ("--host a,b " in job, " -n 4 " in job, "vader" in job) == (True, True, False)
    assert allocation.allocated_hosts(["--hostfile", "mine"]) == []


def test_a_lost_host_is_left_out_until_it_answers_again(tmp_path, monkeypatch):
    monkeypatch.setattr("psartm.runtime.hosts.RETRY_SECONDS", 0.2)
    down = tmp_path / "down"
    text = f'case "$*" in *far*) test ! -e {down};; *mute*) exec sleep 9;; esac'
    hosts = Hosts(Launcher.find(script(tmp_path / "mpiexec", text)), ["near", "far", "mute"])
    down.touch()

    hosts.call_roll(seconds=0.5)
    assert (hosts.present, hosts.returned()) == (["near"], set())

    down.unlink()
    deadline = time.monotonic() + 20
    while not hosts.returned() and time.monotonic() < deadline:
        time.sleep(0.02)
    hosts.call_roll(seconds=20)
    assert hosts.present == ["near", "far"]


@pytest.mark.parametrize(
    ("own", "size"),
    [
        (SRUN_SHELL, None),
        (SRUN_SHELL | {"PMI_SIZE": 4}, None),
        (SRUN_SHELL | {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 3}, 3),
        (SRUN_SHELL | {"MPI_LOCALRANKID": 0, "PMI_SIZE": 3}, 3),
        (SRUN_SHELL | {"SLURM_TASK_PID": os.getpid()}, 4),
        ({"SLURM_STEP_NUM_TASKS": 4}, 4),
        ({"SLURM_STEP_NUM_TASKS": 4, "PMI_SIZE": 3}, 3),
    ],
)
def test_the_variables_of_an_interactive_shell_make_no_rank(variables, own, size):
    variables(own)

    assert joining.launched_size() == size
    assert size or joining.join_world().network is None


@pytest.mark.parametrize("has_terminal", [True, False])
def test_a_second_srun_in_an_interactive_shell_starts_ranks(variables, has_terminal):
    ours, theirs = pty.openpty()
    code = "import os; os.login_tty(0); " * has_terminal + "print(flush=True); input()"
    streams = {"stdin": theirs, "stdout": theirs, "start_new_session": not has_terminal}
    with subprocess.Popen([sys.executable, "-c", code], **streams) as task:
        os.read(ours, 1)
        variables(SRUN_SHELL | {"SLURM_TASK_PID": task.pid})
        size = joining.launched_size()
        task.kill()
    os.close(ours)
    os.close(theirs)

    assert size == (None if has_terminal else 4)


@pytest.mark.slow
def test_a_single_rank_of_unknown_size_trains_alone(cluster, undisturbed):
    cluster.environment |= {"PALS_RANKID": "0", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"}

    assert cluster.execute([sys.executable, "-m", "psartm", *cluster.train]).code == 0
    assert cluster.model == undisturbed


def test_stale_names_and_a_wrong_clock_do_not_disturb_launch(cluster, undisturbed):
    cluster.environment["STALE_FILES"] = "1"

    result = cluster.launch(2)

    assert (result.code, result.err) == (0, "")
    assert cluster.model == undisturbed
    assert not list(cluster.folder.glob(".*"))


def test_status_is_right_when_the_file_servers_clock_is_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(claim, "TOUCH_SECONDS", 0.05)
    monkeypatch.setattr(claim, "QUIET_SECONDS", 1)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 120)
    run = RunFolder(tmp_path)
    run.save(RunRecord("c.h5", "", Config.of({}).settings, host="elsewhere"))

    with run.claim.held():
        assert run.status().state == "running"
    (tmp_path / "claim").touch()
    assert run.status().state == "interrupted"


def test_only_the_claim_of_the_ended_job_is_evicted(tmp_path, monkeypatch):
    monkeypatch.setattr(claim, "QUIET_SECONDS", 0)
    path = tmp_path / "claim"
    own = claim.Claim(path)
    with own.held():
        left = path.read_text().replace(f"host={socket.gethostname()}", "host=elsewhere")
    path.write_text(left)

    own.evict("elsewhere", os.getpid() + 1)
    own.evict("another", os.getpid())
    assert path.exists()
    own.evict("elsewhere", os.getpid())
    assert not path.exists()


@pytest.mark.parametrize(
    ("groups", "file", "unlimited"),
    [
        (
            "4:memory:/slurm/job/step\n1:cpu:/\n0::/",
            "memory/{}/memory.limit_in_bytes",
            2**63 - 4096,
        ),
        ("0::/slurm/job/step", "{}/memory.max", "max"),
    ],
    ids=["cgroup v1", "cgroup v2"],
)
def test_the_memory_is_that_of_the_jobs_control_group(tmp_path, groups, file, unlimited):
    for name, text in {
        "proc/self/cgroup": groups,
        f"sys/fs/cgroup/{file.format('slurm/job')}": 2**31,
        f"sys/fs/cgroup/{file.format('slurm/job/step')}": unlimited,
        f"sys/fs/cgroup/{file.format('slurm/other')}": 2**20,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")

    assert min(memory_limits(tmp_path)) == 2**31


@pytest.mark.parametrize("name", ["slurm.sbatch", "scaling.sbatch"])
def test_a_slurm_job_with_whole_nodes_asks_for_their_memory(name):
    assert "#SBATCH --exclusive\n#SBATCH --mem=0\n" in (TOP / "launch" / name).read_text()


def test_files_are_written_in_a_folder_that_cannot_be_synced(tmp_path, monkeypatch):
    refusals = []

    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            refusals.append(descriptor)
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    with atomic_file(tmp_path / "a") as file:
        file.write(b"whole")

    assert ((tmp_path / "a").read_bytes(), len(refusals)) == (b"whole", 1)
