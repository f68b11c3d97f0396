"""The cache of compiled kernels, tried on a copy of the package with one more kernel."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import psartm

KERNEL = """
from psartm.kernels.compiler import kernel
from psartm.kernels.part import part

@kernel
def answer(x):
    return part(x)
"""
PART = "from psartm.kernels.compiler import helper\n@helper\ndef part(x):\n    return x + {}\n"
PROGRAM = "from psartm.kernels.own import answer; print(answer(1), answer.stats.cache_hits.total())"


@pytest.fixture
def kernels(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(psartm.__file__).parent, tmp_path / "psartm", ignore=ignored)
    (package / "kernels/own.py").write_text(KERNEL)
    (package / "kernels/part.py").write_text(PART.format(1))
    return package / "kernels"


def start(kernels, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-B", "-c", PROGRAM]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=kernels.parents[1], env=environment, stdout=pipe)


def outcome(process):
    """The kernel's answer, and whether its code came from the cache."""
    return tuple(map(int, process.communicate(timeout=120)[0].split()))


def test_an_edit_to_another_file_and_a_damaged_entry_are_compiled_anew(kernels):
    assert [outcome(start(kernels)) for _ in range(2)] == [(2, 0), (2, 1)]

    (kernels / "part.py").write_text(PART.format(2))
    assert outcome(start(kernels)) == (3, 0)

    (kernels / "gammas.py").write_text("# The kernel does not import this file.")
    assert outcome(start(kernels)) == (3, 1)

    [entry] = kernels.glob("__pycache__/*.kernel")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert outcome(start(kernels)) == (3, 0)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="The targets are x86 CPUs.")
def test_each_cpu_type_has_files_of_its_own_and_shares_none(kernels):
    def compile_at_once():
        cpus = "x86-64", "nehalem"
        started = [start(kernels, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES="") for cpu in cpus]
        return list(map(outcome, started))

    assert [compile_at_once(), compile_at_once()] == [[(2, 0)] * 2, [(2, 1)] * 2]
    assert [path.suffix for path in kernels.glob("__pycache__/*")] == [".kernel"] * 2
