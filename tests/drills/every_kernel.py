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
from psartm.training.known_cases import CASES
from tests import planted
from tests.kernels.test_cpu_targets import digests

# The tests that compare kernels with a reference. The long statistical tests of the samplers would
# take hours here. Their trainings must have the bits of x86, where those tests pass.
TESTS = {
    "kernels/test_intrinsics.py": "not experimental",
    "kernels/test_clustering.py": "",
    "kernels/test_e_step.py": "",
    "kernels/test_folding.py": "",
    "kernels/test_numerals.py": "",
    "commands/test_kept_topics.py": "long_table",
    "kernels/test_products.py": "",
    "kernels/test_randomness.py": "",
    "kernels/test_sums.py": "not 1000000",
    "commands/test_applying.py": "plain_fits",
    "commands/test_search.py": "strongest or bm25",
    "sparse/test_step.py": "",
    "survey/test_parts.py": "",
    "storage/test_corpus_file.py": "table_of_strings",
    "ingest/test_fast_paths.py": "",
    "ingest/test_cleaning.py": "not long_repetition",
    "ingest/test_graph_files.py": "nearest_words",
    "hooks/test_transactions.py": "with_the_reference or their_bits",
    "hooks/test_regularizers.py": "its_formula and confine",
    "families/test_posteriors.py": "exact_mean or alias_tables",
    "families/test_variational.py": "with_scipy or with_scikit_learn or dead_topics",
    "families/test_labels.py": "gradient or documented_formula",
    "families/test_gctm.py": "gradients or online_em",
    "report/test_parts.py": "",
    "themes/test_themes.py": "each_join",
    "effects/test_steps.py": "drawn_words",
    "effects/test_regression.py": "small_sample_correction or huge_document",
}


def run_tests():
    """`-k` sees the name of a test's file too, so one expression chooses from all files."""
    chosen = (f"({Path(file).name} and ({words or 'test'}))" for file, words in TESTS.items())
    files = (f"tests/{file}" for file in TESTS)
    if pytest.main(["-qx", "-m", "not slow", "-k", " or ".join(chosen), *files]):
        sys.exit("A kernel's test has failed.")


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
    # They run with the trainings, without an emulated process for each.
    proofs.PROVEN.update(CASES)
    if not arguments.no_tests:
        run_tests()
    arguments.result.write_text(json.dumps(trained_digests()))
    if not arguments.no_tests and (idle := list(idle_kernels())):
        sys.exit(f"These kernels have not run: {', '.join(idle)}. Add their tests to TESTS.")


if __name__ == "__main__":
    main()
