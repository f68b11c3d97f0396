"""launch/slurm.sbatch, with stand-ins for Slurm and psartm. A drill runs it with the real ones."""

import os
import subprocess

import pytest

from tests.cluster.conftest import TOP

# It notes its command. The one named in LATE is running when Slurm's signal comes.
PSARTM = """#!/bin/bash
echo $3 >>calls
[ $3 = "$FAILING" ] && exit 2
if [ $3 = "$LATE" ]; then
    trap 'is_asked=1' USR1
    kill -USR1 $PPID
    until [ -n "$is_asked" ]; do sleep 0.01; done
    [ $CODE = 0 ] || exit $CODE
fi
mkdir -p out/run out/tables
case $3 in
export) touch out/tables/theta.csv ;;
search) touch out/run/search.h5 ;;
import | effects | report) touch "${@: -1}" ;;
esac
"""
STEPS = ["import", "train", "export", "search", "effects", "report"]


@pytest.fixture
def submit(tmp_path):
    for name, text in {"psartm": PSARTM, "scontrol": "#!/bin/sh\necho $1 >>calls\n"}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    def submit(**variables):
        (tmp_path / "calls").write_text("")
        environment = {"PATH": f"{tmp_path}:{os.defpath}", "BY": "year", **variables}
        command = ["bash", TOP / "launch/slurm.sbatch", "out", "a.jsonl"]
        job = subprocess.run(command, cwd=tmp_path, env=environment, timeout=30, check=False)
        return job.returncode, (tmp_path / "calls").read_text().split()

    return submit


@pytest.mark.parametrize(
    ("late", "code", "rest"),
    [
        ("train", "75", STEPS[2:]),
        ("search", "138", STEPS[3:]),
        ("search", "0", STEPS[4:]),
    ],
)
def test_a_requeued_job_goes_on_where_it_was(submit, late, code, rest):
    first = submit(LATE=late, CODE=code)
    second = submit()

    assert first == (75, [*STEPS[: STEPS.index(late) + 1], "requeue"])
    assert second == (0, ["train", *rest])


def test_a_job_that_could_only_fail_again_is_not_requeued(submit):
    assert submit(LATE="import", CODE="138") == (1, ["import"])
    assert submit(FAILING="export") == (2, STEPS[:3])
