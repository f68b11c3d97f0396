"""Commands that share a folder and a host name, but cannot see each other's processes."""

import errno
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from psartm import InputError
from psartm.storage import claim
from psartm.storage.corpus_file import Corpus
from psartm.storage.run_folder import RunFolder, RunRecord
from psartm.training.config import Config
from psartm.util import owners, scratch

CONTAINER = ["unshare", "--user", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
LINES = "".join(f"d{n} w{n % 97} w{n % 13}\n" for n in range(100))
# It holds a draft and a scratch folder until its input ends. Its id may be given.
HOLDER = """
import os, sys
from pathlib import Path
from psartm.util.atomic import atomic_file
from psartm.util.scratch import scratch_folder
os.getpid = lambda: int(sys.argv[1])
with atomic_file(Path("out")), scratch_folder(Path()):
    print(flush=True)
    sys.stdin.read()
"""
NO_PROCESS = 2**22 + 1  # Linux gives no process so high an id.
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has such containers.")


def temporaries():
    return [path for path in Path().iterdir() if scratch.is_temporary(path.name)]


def holder(pid):
    pipe = subprocess.PIPE
    job = subprocess.Popen([sys.executable, "-c", HOLDER, str(pid)], stdin=pipe, stdout=pipe)
    job.stdout.readline()
    assert len(temporaries()) == 2
    return job


@on_linux
def test_the_drafts_of_a_process_whose_id_means_nothing_here_stay(psartm):
    Path("a.vw").write_text(LINES)
    with holder(NO_PROCESS) as job:
        psartm("import a.vw -o c.h5 --threads 1")
        assert len(temporaries()) == 2

    assert (job.returncode, temporaries(), Path("out").exists()) == (0, [], True)


@on_linux
def test_a_killed_process_is_known_though_another_has_its_id(psartm):
    Path("a.vw").write_text(LINES)
    with holder(os.getpid()) as job:
        job.kill()

    psartm("import a.vw -o c.h5 --threads 1")

    assert temporaries() == []


@pytest.mark.slow
@on_linux
def test_two_imports_from_real_containers_both_finish(psartm):
    if not shutil.which("unshare") or subprocess.run([*CONTAINER, "true"], check=False).returncode:
        pytest.skip("This user cannot make namespaces.")
    Path("a.vw").write_text(LINES)
    program = [sys.executable, "-m", "psartm", "import", "--format", "vw", "--threads", "1"]
    late_id = ["sh", "-c", 'for n in $(seq 300); do env true; done; "$@"; exit $?', "sh"]
    first = [*CONTAINER, *late_id, *program, "-", "-o", "first.h5"]

    with subprocess.Popen(first, stdin=subprocess.PIPE, text=True) as job:
        deadline = time.monotonic() + 120
        while not temporaries():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        subprocess.run([*CONTAINER, *program, "a.vw", "-o", "second.h5"], check=True, timeout=600)
        job.stdin.write(LINES)

    assert (job.returncode, temporaries()) == (0, [])
    with Corpus(Path("first.h5")) as one, Corpus(Path("second.h5")) as other:
        assert one.fingerprint == other.fingerprint


@pytest.fixture
def on_another_machine(tmp_path_factory, monkeypatch):
    """Call a function as if under another kernel, with this host's name and no process of ours."""
    boot_id = tmp_path_factory.mktemp("proc") / "boot_id"
    boot_id.write_text("another")

    def call(function):
        with monkeypatch.context() as patch:
            patch.setattr(owners, "_BOOT_ID", boot_id)
            patch.setattr(owners, "_lock", lambda *_: None)
            patch.setattr(os, "getpid", lambda: NO_PROCESS)
            return function()

    return call


@on_linux
def test_another_machines_draft_stays_until_its_process_has_rested(tmp_path, on_another_machine):
    draft, spool = (
        on_another_machine(lambda n=n: scratch._new_path(tmp_path, n)) for n in ("out", "")
    )
    spool.mkdir()
    draft.touch()
    os.utime(draft, (0, 0))

    scratch.sweep(tmp_path, "out")
    assert set(tmp_path.iterdir()) == {draft, spool}
    os.utime(spool, (0, 0))
    scratch.sweep(tmp_path, "out")
    assert not any(tmp_path.iterdir())


def test_without_locks_the_process_id_decides_within_one_container(tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    def draft():
        path = scratch.temporary_path(tmp_path / "out")
        path.touch()
        return path

    monkeypatch.setattr(owners.fcntl, "fcntl", no_locks)
    live = draft()
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: NO_PROCESS)
        with patch.context() as inner:
            inner.setattr(owners, "process_scope", lambda: "00000000")
            foreign = draft()
        dead = draft()
    assert dead.exists()

    scratch.sweep(tmp_path, "out")

    assert set(tmp_path.iterdir()) == {live, foreign}


def test_a_job_in_another_container_is_running_and_keeps_its_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(claim, "TOUCH_SECONDS", 0.05)
    run = RunFolder(tmp_path)
    record = RunRecord("c.h5", "", Config.of({}).settings)
    run.save(replace(record, pid=NO_PROCESS, scope="another"))

    with run.claim.held():
        assert run.status().state == "running"
        with pytest.raises(InputError, match="in use"):
            RunFolder(tmp_path).prepare()


def test_a_job_leaves_the_drafts_of_other_commands_in_its_folder(psartm):
    Path("a.vw").write_text(LINES)
    psartm("train a.vw -o run --topics 2 --passes 1")
    left = Path("run/.model.h5.psartm-00000000-1-00000000.partial")
    left.touch()

    with scratch.scratch_folder(Path("run"), "search.h5") as in_use:
        psartm("train a.vw -o run --topics 2 --passes 2")
        assert (in_use.exists(), left.exists()) == (True, False)
