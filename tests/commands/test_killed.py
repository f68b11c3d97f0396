"""A command that is killed leaves no process and no litter, and can be repeated."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from psartm.storage import claim
from psartm.storage.run_folder import RunFolder
from psartm.util import owners, scratch
from tests.tiers import slow

LINES = "".join(f"d{n} w{n % 97} w{n % 13}\n" for n in range(9000))
IMPORT = "import - --format vw -o c.h5 --threads 2"
TRANSFORM = "transform run - --format vw -o theta.csv --threads 2"


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.fixture
def half_done(psartm):
    """Start a command, and return it with its pool's processes while it waits for more input."""
    Path("a.vw").write_text(LINES)
    psartm("train a.vw -o run --topics 2 --passes 1 --threads 1")
    started = []

    def start(command):
        pipe = subprocess.PIPE
        job = subprocess.Popen(
            [sys.executable, "-m", "psartm", *command.split()], stdin=pipe, stderr=pipe, text=True
        )
        process = psutil.Process(job.pid)
        started.append(process)
        job.stdin.write(LINES * 12)  # It returns once all but the pipe's buffer has been read.
        job.stdin.flush()
        deadline = time.monotonic() + 60
        pool = []
        while len(pool) < 2:
            assert time.monotonic() < deadline
            family = process.children(recursive=True)
            pool = [child for child in family if "spawn_main" in " ".join(child.cmdline())]
            time.sleep(0.02)
        started.extend(family)
        return job, pool

    yield start
    _, alive = psutil.wait_procs(started, timeout=10)
    alive = [process for process in alive if not owners.is_gone(process.pid)]
    for process in alive:
        with suppress(psutil.Error):
            process.kill()
    assert not alive


@pytest.mark.parametrize(
    ("command", "number"),
    [
        (IMPORT, "SIGTERM"),
        slow(IMPORT, "SIGINT"),
        slow(TRANSFORM, "SIGTERM"),
        slow(TRANSFORM, "SIGHUP"),
    ],
)
def test_a_signal_ends_a_command_tidily(half_done, command, number):
    job, _ = half_done(command)
    assert any(map(scratch.is_temporary, names()))

    job.send_signal(signal.Signals[number])

    assert job.communicate(timeout=60)[1] == ""
    assert (job.returncode, names()) == (128 + signal.Signals[number], ["a.vw", "run"])


@pytest.mark.slow
def test_after_sigkill_the_pool_ends_and_a_repeat_sweeps_up(psartm, half_done):
    job, _ = half_done(IMPORT)

    job.kill()

    assert job.communicate(timeout=60)[1] == ""
    assert sum(map(scratch.is_temporary, names())) == 2
    psartm("import a.vw -o c.h5 --threads 1")
    assert names() == ["a.vw", "c.h5", "run"]


@pytest.mark.slow
def test_the_death_of_a_pools_process_is_one_message(half_done):
    job, pool = half_done(IMPORT)

    pool[0].kill()

    [said] = job.communicate(LINES, timeout=60)[1].splitlines()
    assert f"Process {pool[0].pid}, which was reading the input, has died" in said
    assert (job.returncode, names()) == (1, ["a.vw", "run"])


def test_only_what_is_abandoned_is_swept(tmp_path, monkeypatch):
    live = scratch.temporary_path(tmp_path / "out")
    with monkeypatch.context() as patch:
        patch.setattr(owners.socket, "gethostname", lambda: "elsewhere")
        recent, old, unrelated = (scratch.temporary_path(tmp_path / n) for n in ("out", "out", "x"))
    users = tmp_path / ".notes.partial"
    for path in live, recent, old, unrelated, users:
        path.touch()
        os.utime(path, None if path == recent else (0, 0))

    scratch.sweep(tmp_path, "out")

    assert set(tmp_path.iterdir()) == {live, recent, unrelated, users}


def test_an_export_that_was_cut_between_its_files_is_completed(psartm, refused):
    Path("a.txt").write_text("cat dog\ntax law\n")
    for seed in 0, 1:
        psartm(f"train a.txt -o run{seed} --topics {2 + seed}")
    psartm("export run0 -o out")
    whole = {path: path.read_bytes() for path in Path("out").iterdir()}
    Path("out/phi.csv").unlink()

    assert refused("export run1 -o out").is_refusal("theta.csv exists")
    assert not Path("out/phi.csv").exists()
    psartm("export run0 -o out")
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == whole


def test_a_claim_that_cannot_be_taken_over_is_announced_and_given_up(refused, monkeypatch):
    def never(_lease, timeout):
        time.sleep(timeout)
        raise claim.Timeout("claim")

    monkeypatch.setattr(claim.SoftFileLease, "acquire", never)
    monkeypatch.setattr(claim, "QUIET_SECONDS", 0)
    monkeypatch.setattr(claim, "EXPIRY_SECONDS", 1.1)
    Path("a.txt").write_text("cat dog\ntax law\n")

    result = refused("train a.txt -o run --topics 2")

    waiting, failure = result.err.splitlines()
    assert (result.code, "Waiting" in waiting, "Cannot take over" in failure) == (1, True, True)
    assert not RunFolder(Path("run")).exists


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="There is no device that is full.")
def test_printed_results_that_find_no_room_are_one_error():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "psartm", "settings"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, timeout=120)

    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1)
    assert b"No space left" in result.stderr
