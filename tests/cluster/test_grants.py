"""A batch system grants a job some cores of a host that other jobs share."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing

import joblib
import pytest

from psartm import ARTM
from psartm.runtime import local_runner
from psartm.runtime.grants import granted_cores
from psartm.runtime.placement import Place, binding_warnings, cores_per_worker

HERE = socket.gethostname()
# The variables of jobs with 2 cores here. A value with a line feed is the content of a file.
TWO_CORES = {
    "Grid Engine": {"NSLOTS": "2"},
    "Grid Engine on two hosts": {
        "NSLOTS": "8",
        "PE_HOSTFILE": f"far 6 all.q@far UNDEFINED\n{HERE}.example 2 all.q@{HERE} UNDEFINED\n",
    },
    "Grid Engine in two queues": {"NSLOTS": "2", "PE_HOSTFILE": f"{HERE} 1 a\n{HERE} 1 b\n"},
    "PBS Pro": {"NCPUS": "2", "PBS_NODEFILE": f"{HERE}\nfar\n"},
    "PBS Pro with a thread for each rank": {"NCPUS": "1", "PBS_NODEFILE": f"{HERE}\n{HERE}\n"},
    "PBS Pro on a host without the file": {"NCPUS": "2", "PBS_NODEFILE": "absent"},
    "Torque": {"PBS_NUM_PPN": "4", "PBS_NODEFILE": "far\n" * 4 + f"{HERE}\n" * 2},
    "Torque with other names": {"PBS_NODEFILE": "a-ib\na-ib\nb-ib\nb-ib\nb-ib\n"},
    "LSF": {"LSB_DJOB_NUMPROC": "2"},
    "LSF on two hosts": {"LSB_DJOB_NUMPROC": "9", "LSB_MCPU_HOSTS": f"far 7 {HERE} 2 "},
    "Slurm without binding": {"SLURM_CPUS_ON_NODE": "2", "SLURM_JOB_NUM_NODES": "1"},
}


@pytest.fixture
def job(monkeypatch, tmp_path):
    """Sets a job's variables, on a host that seems to have 16 cores."""
    monkeypatch.setattr(joblib, "cpu_count", lambda: 16)

    def enter(variables):
        for name, value in variables.items():
            if "\n" in value:
                (tmp_path / name).write_text(value)
            monkeypatch.setenv(name, str(tmp_path / name) if "\n" in value else value)

    return enter


@pytest.mark.parametrize("system", TWO_CORES)
def test_a_job_uses_the_cores_that_it_was_granted(job, system):
    assert Place.here().usable == 16
    job(TWO_CORES[system])

    assert Place.here().usable == 2


@pytest.mark.parametrize("value", ["", "0", "-2", "many"])
def test_a_variable_without_a_count_grants_nothing(job, value):
    job({"NSLOTS": value, "LSB_MCPU_HOSTS": f"{HERE} {value}", "PE_HOSTFILE": f"{HERE} {value}\n"})

    assert granted_cores() is None


def test_training_inference_and_import_keep_to_the_grant(job, psartm, corpus_path, monkeypatch):
    job({"NSLOTS": "2"})
    monkeypatch.setattr(
        os, "cpu_count", lambda: 2
    )  # The libraries of this process stay as they are.
    sizes = []

    class Pool(local_runner.ThreadPoolExecutor):
        def __init__(self, size):
            sizes.append(size)
            super().__init__(size)

    monkeypatch.setattr(local_runner, "ThreadPoolExecutor", Pool)

    said = psartm("train -o run --topics 2 --passes 1", corpus_path)
    psartm("transform run -o theta.csv", corpus_path)
    ARTM(n_topics=2, passes=1).fit_transform([["cat", "dog"], ["tax", "law"]] * 5)

    assert " 2 threads" in said.out + said.err
    assert set(sizes) == {2}
    with closing(local_runner.LocalRunner(None, has_children=True)) as runner:
        assert len(set(runner.map(_process_of, range(12), holds_gil=True))) <= 2
    assert set(sizes) == {2}


def _process_of(_):
    return os.getpid()


def test_the_workers_of_a_host_divide_its_grant(job):
    def place(host, cores):
        return Place(host, 0, frozenset(cores), len(cores), host_cores=16, memory=2**30)

    job({"LSB_MCPU_HOSTS": "a 2 b 6 c 1"})
    by_socket = [place("b", range(8)), place("b", range(8, 16))]

    assert cores_per_worker([place("a", range(16)), *by_socket]) == [2, 3, 3]
    assert not list(binding_warnings([place("c", [0])], None))


LIBRARIES = """
import json, numpy, pyarrow, threadpoolctl
from psartm import ARTM
import scipy.linalg, sklearn.manifold
pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
print(json.dumps([pyarrow.cpu_count(), *pools]))
"""


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="One core leaves nothing to restrict.")
def test_other_libraries_keep_to_the_grant():
    variables = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    command = [sys.executable, "-c", LIBRARIES]

    printed = subprocess.check_output(command, env=variables | {"NSLOTS": "1"}, timeout=120)

    threads = json.loads(printed)
    assert len(threads) > 2
    assert set(threads) == {1}
