"""The part of the ARM drill that runs on each CPU. It writes the trainings' digests to a file.

All happens in one process, which can then tell whether any kernel has not run.
"""

import argparse
import json
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from numba.core.dispatcher import Dispatcher

from psartm import kernels
from psartm.kernels import proofs
from psartm.kernels.cache import KernelCache
from psartm.training.known_cases import CASES, bits_of
from tests import planted
from tests.kernels.test_cpu_targets import digests

# The tests that compare kernels with a reference. Those that start other processes are left out.
TESTS = [
    "tests/kernels/test_intrinsics.py",
    "tests/kernels",
    "tests/sparse/test_step.py",
    "tests/ingest/test_fast_paths.py",
    "tests/ingest/test_graph_files.py",
    "tests/hooks/test_transactions.py",
    "tests/families/test_posteriors.py",
    "tests/families/test_variational.py",
    "tests/families/test_labels.py",
    "tests/families/test_gctm.py",
    "--ignore=tests/kernels/test_cache.py",
    "--ignore=tests/kernels/test_proofs.py",
]


def idle_kernels():
    """The names of the kernels that this process has never called."""
    for found in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        for name, value in vars(import_module(found.name)).items():
            is_kernel = isinstance(value, Dispatcher) and isinstance(value._cache, KernelCache)
            if is_kernel and value.__module__ == found.name and not value.signatures:
                yield f"{found.name}.{name}"


def trained_digests():
    with TemporaryDirectory() as name:
        folder = Path(name)
        documents = planted.documents_of(planted.plant())
        corpus = planted.write_corpus(folder / "corpus.h5", documents, batch_size=11)
        graph = folder / "edges.txt"
        graph.write_text("".join(f"w{n} w{(7 * n + 3) % 60}\n" for n in range(60)))
        return digests(str(corpus), graph, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path)
    parser.add_argument("--no-tests", action="store_true")
    arguments = parser.parse_args()
    proofs.PROVEN.update(CASES)  # They run below, without an emulated process for each.
    if not arguments.no_tests and pytest.main(["-x", "-q", "-m", "not slow", *TESTS]):
        sys.exit("A kernel's test has failed.")
    known = {f"the known case {case}": bits_of(case) for case in CASES}
    arguments.result.write_text(json.dumps(known | trained_digests()))
    if not arguments.no_tests and (idle := list(idle_kernels())):
        sys.exit(f"These kernels have not run: {', '.join(idle)}. Add their tests to TESTS.")


if __name__ == "__main__":
    main()
