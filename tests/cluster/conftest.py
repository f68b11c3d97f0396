import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from psartm.runtime.launcher import AS_ROOT, Launcher
from psartm.storage.run_folder import RunFolder
from tests import planted
from tests.conftest import Result
from tests.tiers import slow

TIMEOUT = 120
TOP = Path(__file__).parents[2]
# The cases that are named "mpich" run on any other MPI whose folder is in this variable.
MPICH = Path(os.environ.get("PSARTM_OTHER_MPI", Path(sys.prefix, "mpich")))
CONFIG = """
model = { n_topics = 40, background_topics = 2 }
train = { passes = 8, update_every = 4 }
cluster = { lease_seconds = 4 }
checkpoint = { every_seconds = 0 }
regularizer = [{ name = "decorrelate_phi", weight = 0.01, relative = true }]
"""


class Cluster:
    """Runs trainings of one corpus under a real mpirun, in a folder of its own."""

    def __init__(self, folder, inputs, mpi="openmpi"):
        self.folder = folder
        self.run = RunFolder(folder / "run")
        self.train = ["train", str(inputs / "c.h5"), "-c", str(inputs / "c.toml"), "-o", "run"]
        code = Path(__file__).with_name("sabotage"), TOP  # Another copy of psartm may be installed.
        self.environment = AS_ROOT | {"PYTHONPATH": os.pathsep.join(map(str, code))}
        self.program = None
        if mpi == "mpich":
            self.program = str(MPICH / "bin" / "mpirun")
            self.environment |= {"MPI4PY_LIBMPI": str(MPICH / "lib"), "UCX_TLS": "sm,self"}
        (folder / "traces").mkdir()

    def mpirun(self, ranks, *options, plans=(), ulfm=False):
        program = [sys.executable, "-m", "psartm", *self.train, *options]
        return self.execute(Launcher.find(self.program, ulfm).command(ranks, [], program), plans)

    def launch(self, ranks, *options, plans=(), flags=(), meanwhile=None):
        flags = [*flags, *(["--mpirun", self.program] if self.program else [])]
        launch = [sys.executable, "-m", "psartm", "launch", "-n", str(ranks), *flags]
        return self.execute([*launch, "--", *self.train, *options], plans, meanwhile)

    def execute(self, command, plans=(), meanwhile=None):
        environment = os.environ | self.environment | {"SABOTAGE": json.dumps(plans)}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, cwd=self.folder, env=environment, stdout=pipe, stderr=pipe, text=True
        ) as job:
            try:
                if meanwhile:
                    meanwhile(job)
                out, err = job.communicate(timeout=TIMEOUT)
            finally:
                if job.poll() is None:
                    for process in *psutil.Process(job.pid).children(recursive=True), job:
                        process.kill()
        return Result(job.returncode, out, err)

    def traces(self, kind):
        return [path.name.split(".")[1:] for path in self.folder.glob(f"traces/{kind}.*")]

    def events(self, kind):
        return [event for event in self.run.events() if event["event"] == kind]

    def survivors(self):
        ranks = []
        for _, pid in self.traces("rank"):
            with suppress(psutil.Error):
                rank = psutil.Process(int(pid))
                if rank.cwd() == str(self.folder):
                    ranks.append(rank)
        return psutil.wait_procs(ranks, timeout=5)[1]

    @property
    def model(self):
        assert self.run.status().state == "finished"
        return self.run.model.read_bytes()


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    documents = planted.documents_of(planted.plant(documents=480, words=3000, topics=8))
    planted.write_corpus(folder / "c.h5", documents, batch_size=20)
    (folder / "c.toml").write_text(CONFIG)
    return folder


@pytest.fixture(scope="session")
def undisturbed(inputs, tmp_path_factory):
    """The model file of one process with one thread."""
    alone = Cluster(tmp_path_factory.mktemp("alone"), inputs)
    alone.execute([sys.executable, "-m", "psartm", *alone.train, "--threads", "1"])
    return alone.model


@pytest.fixture
def cluster(request, inputs, tmp_path):
    cluster = Cluster(tmp_path, inputs, getattr(request, "param", "openmpi"))
    yield cluster
    survivors = cluster.survivors()
    for rank in survivors:
        rank.kill()
    assert not survivors


on_both = pytest.mark.parametrize("cluster", ["openmpi", slow("mpich")], indirect=True)
