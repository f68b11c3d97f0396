"""Compiled kernels prove themselves on known cases before they are used."""

import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.caching import UserProvidedCacheLocator
from scipy import special

from psartm import LSA, PsartmError
from psartm.kernels import cache, proofs
from psartm.kernels.shares import unrolled
from psartm.models.families import FAMILIES
from psartm.runtime.launcher import Launcher
from psartm.training.job import Job
from psartm.training.known_cases import CASES, USUAL_CASES, bits_of
from psartm.training.start import arranged
from tests.families.cases import METHODS, config_of

WRONG = "has failed the test"


# The last bits of these depend on the CPU or on the C library.
INEXACT = {
    np: [
        "log",
        "log2",
        "log10",
        "log1p",
        "exp",
        "exp2",
        "expm1",
        "power",
        "float_power",
        "tanh",
        "dot",
        "matmul",
        "einsum",
    ],
    math: ["log", "log2", "log1p", "exp", "expm1", "pow", "lgamma"],
    special: ["gammaln", "digamma", "psi", "expit", "logsumexp", "softmax", "xlogy"],
    np.linalg: ["norm", "solve", "inv", "svd", "eigh", "qr", "cholesky", "lstsq"],
}


def test_every_case_has_its_known_bits_and_needs_no_inexact_function(monkeypatch):
    monkeypatch.setattr(proofs, "PROVEN", set(CASES))
    advice = "If the results were meant to change, run `python -m psartm.training.known_cases`."
    assert set(CASES) == set(proofs.KNOWN), advice
    known = {case: proofs.KNOWN[case] for case in USUAL_CASES}

    assert {case: bits_of(case) for case in USUAL_CASES} == known, advice

    for module, names in INEXACT.items():  # The kernels have been compiled by now.
        for name in names:
            monkeypatch.setattr(module, name, lambda *_, name=name, **__: pytest.fail(name))
    assert {case: bits_of(case) for case in USUAL_CASES} == known


@pytest.mark.parametrize(("family", "method"), METHODS)
def test_every_method_has_a_case(corpus, graph, family, method):
    for n_topics in [4] if family == "lsa" else [4, 400]:
        config = config_of(family, method, graph, {"model.n_topics": n_topics})
        with arranged(corpus, config) as ordered:
            assert Job(ordered, config).family.known_case in proofs.KNOWN
    assert proofs.of_width(FAMILIES[family].inference.case, 4) in proofs.KNOWN


def test_a_case_compiles_the_width_that_will_be_used():
    for n_topics in range(1, 200):
        own = CASES[proofs.of_width("artm", n_topics)].args[-1]
        assert unrolled(own) == unrolled(n_topics)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs Python with a cache that has all kernels of a case, except for those of one name."""
    monkeypatch.setattr(proofs, "PROVEN", set(CASES))

    def with_cache_of(case, without):
        bits_of(case)
        kept = [
            path for path in map(Path, cache.USED) if path.exists() and without not in path.name
        ]
        for name in set(map(UserProvidedCacheLocator.get_suitable_cache_subpath, cache.SOURCES)):
            folder = tmp_path / "cache" / name
            folder.mkdir(parents=True)
            for path in kept:
                shutil.copy(path, folder)
        return run

    def run(*arguments, ranks=None, **variables):
        command = [sys.executable, *map(str, arguments)]
        environment = dict(os.environ)
        if ranks:
            launcher = Launcher.find(ulfm=False)
            command = launcher.command(ranks, [], command)
            environment = launcher.environment
        if "MISCOMPILE" in variables:
            paths = [str(Path(__file__).with_name("miscompiler")), *map(os.path.abspath, sys.path)]
            environment["PYTHONPATH"] = os.pathsep.join(paths)
        is_one_rank = variables.get("MISCOMPILE", "").isdigit()
        environment["FAULTY_CACHE" if is_one_rank else "NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
        options = {"capture_output": True, "text": True, "timeout": 600}
        return subprocess.run(command, cwd=tmp_path, env=environment | variables, **options)

    return with_cache_of


DOCUMENTS = [["w1", "w2", "w2"], ["w7", "w40"]]
TRANSFORM = f"""
import psartm, psartm.kernels.cache as cache
print(psartm.load("lsa.h5").transform({DOCUMENTS}).tolist(), cache.COMPILED)
"""


@pytest.fixture
def thetas(corpus_path, tmp_path):
    """What TRANSFORM prints first."""
    model = LSA(n_topics=3).fit(corpus_path)
    model.save(tmp_path / "lsa.h5")
    return str(model.transform(DOCUMENTS).tolist())


@pytest.mark.slow
def test_wrong_code_is_refused_and_not_kept_and_a_warm_start_proves_nothing(start, thetas):
    run = start("projection", without="_sparse_matmul")

    wrong = run("-c", TRANSFORM, MISCOMPILE="all")
    cold = run("-c", TRANSFORM)
    warm = run("-c", TRANSFORM)

    assert f"{WRONG} 'projection': its result is wrong" in wrong.stderr
    assert not wrong.stdout
    assert cold.stdout.startswith(f"{thetas} ['projection'")
    assert warm.stdout == f"{thetas} []\n"


@pytest.mark.slow
def test_a_proof_does_not_hold_for_a_kernel_that_is_compiled_again(start, thetas, tmp_path):
    run = start("projection", without="no kernel")
    assert run("-c", TRANSFORM).stdout.startswith(thetas)
    for path in tmp_path.glob("cache/*/*_sparse_matmul*"):
        path.unlink()

    assert "crashed with SIGSEGV" in run("-c", TRANSFORM, MISCOMPILE="crash").stderr
    assert WRONG in run("-c", TRANSFORM, MISCOMPILE="all").stderr


WITH_LATER_NUMPY = """
from psartm.kernels import proofs
proofs.LIBRARIES["numpy"] = "99.0.0"
proofs.KNOWN["projection"] = "the bits of an earlier NumPy"
"""


@pytest.mark.slow
def test_a_later_library_may_change_the_bits_but_does_not_excuse_wrong_code(start, thetas):
    run = start("projection", without="_sparse_matmul")

    assert WRONG in run("-c", WITH_LATER_NUMPY + TRANSFORM, MISCOMPILE="own").stderr
    assert run("-c", WITH_LATER_NUMPY + TRANSFORM).stdout.startswith(thetas)


def test_a_process_that_fails_for_another_cause_does_not_blame_the_compiler(monkeypatch):
    monkeypatch.setitem(proofs.KNOWN, "absent", "some bits")
    monkeypatch.setattr(proofs, "_PROGRAM", "no_such_module")

    with pytest.raises(PsartmError, match=r"did not finish: .* no_such_module\.$"):
        proofs.prove("absent")


@pytest.mark.slow
def test_without_a_folder_for_the_cache_every_start_is_proved(start, thetas):
    run = start("projection", without="no kernel")
    nowhere = {
        "NUMBA_CACHE_DIR": f"{os.devnull}/cache",
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }

    assert run("-c", TRANSFORM, **nowhere).stdout.startswith(thetas)
    assert WRONG in run("-c", TRANSFORM, MISCOMPILE="all", **nowhere).stderr


@pytest.mark.parametrize(
    ("ranks", "faulty"), [(None, "all"), pytest.param(3, "2", marks=pytest.mark.slow)]
)
def test_a_training_with_wrong_code_fails_on_any_rank(start, corpus_path, tmp_path, ranks, faulty):
    run = start("artm, width 16", without="m_step.blend")
    train = "-m", "psartm", "train", corpus_path, "-o", "run", "--topics", 4, "--passes", 20_000

    ended = run(*train, ranks=ranks, MISCOMPILE=faulty)

    assert ended.returncode
    assert "the test 'artm, width 16'" in ended.stderr
    assert "Traceback" not in ended.stderr
    assert not (tmp_path / "run/model.h5").exists()
    assert not list(tmp_path.glob("cache/*/m_step.blend*"))


@pytest.mark.slow
def test_a_rank_of_transform_proves_its_own_kernels(start, thetas, corpus_path, tmp_path):
    run = start("projection", without="_sparse_matmul")
    transform = "-m", "psartm", "transform", "lsa.h5", corpus_path, "-o", "theta.csv"

    ended = run(*transform, ranks=2, MISCOMPILE="1")

    assert f"{WRONG} 'projection'" in ended.stderr
    assert not (tmp_path / "theta.csv").exists()
