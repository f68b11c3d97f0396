"""The same bits on every kind of CPU. Run as a program, this trains every method on one kind."""

import hashlib
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

from psartm import cli, load
from psartm.kernels import proofs, thetas
from psartm.training.known_cases import CASES, USUAL_CASES, bits_of
from tests import planted
from tests.families.cases import METHODS, settings_of
from tests.tiers import drill_except

# The compiler's name for a CPU, the feature that it needs, its widest registers, and its BLAS.
TARGETS = [
    ("skylake-avx512", "AVX512_SKX", "zmm", "SkylakeX"),
    ("haswell", "AVX2", "ymm", "Haswell"),
    ("x86-64", "SSE2", "xmm", "Nehalem"),
]
DECORRELATE = "--set=regularizer=[{name='decorrelate_phi', weight=0.05, relative=true}]"


def trainings(graph):
    """Yield the family, the method and the other arguments of each run."""
    for family, method in METHODS:
        settings = settings_of(family, method, graph)
        if family != "labeled_lda":  # These topics fill several vectors, and a part of one more.
            settings["model.n_topics"] = 37
        arguments = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        yield f"{family} {method}", arguments
        if method == "sparse":
            grown = "--set=model.n_topics=120", "--set=train.passes=12"
            yield "artm sparse, grown", [*arguments, *grown, DECORRELATE]
        elif family == "artm":
            yield "artm collapsed, decorrelated", [*arguments, DECORRELATE]
            yield "artm classic", [*arguments, DECORRELATE, "--set=train.e_step=classic"]
        if family == "author_topic" or (family, method) == ("lda", "gibbs"):
            yield f"{family} {method}, sparse", [*arguments, "--set=model.n_topics=350"]


def digests(corpus_path, graph, folder):
    """For each run, a digest of its phi, of its losses, and of the results for new documents."""
    rows = planted.plant(documents=20, seed=1).counts
    documents = [[f"w{w}" for w, n in enumerate(row) for _ in range(n)] for row in rows]
    proofs.PROVEN.update(CASES)  # They run here, so that this process compiles the kernels.
    found = {f"the known case {case}": bits_of(case) for case in USUAL_CASES}
    for number, (name, arguments) in enumerate(trainings(graph)):
        run = f"{folder}/{number}"
        sys.argv = ["psartm", "train", corpus_path, "-o", run, *arguments]
        with pytest.raises(SystemExit) as end:
            cli.main()
        assert not end.value.code, name
        model = load(run)
        results = {
            "phi": model.components_.tobytes(),
            "losses": str([scores.get("loss") for scores in model.history_]).encode(),
            "theta": model.transform(documents).tobytes(),
        }
        if hasattr(model, "predict_proba"):
            results["labels"] = model.predict_proba(documents).tobytes()
        found |= {f"{name}: {k}": hashlib.sha256(v).hexdigest() for k, v in results.items()}
    return found


@pytest.fixture(scope="module")
def result_on(corpus_path, graph, tmp_path_factory, pytestconfig):
    """The widest register and the digests, from a process with some variables."""

    def result(variables):
        folder = tmp_path_factory.mktemp("cpu")
        if variables:
            variables = variables | {"NUMBA_CACHE_DIR": str(folder)}
        command = [sys.executable, "-m", __name__, corpus_path, graph, folder]
        subprocess.run(
            command, env=os.environ | variables, cwd=pytestconfig.rootpath, check=True, timeout=600
        )
        return json.loads((folder / "result.json").read_text())

    return result


@pytest.mark.skipif(platform.machine() != "x86_64", reason="The targets are x86 CPUs.")
@pytest.mark.slow
@pytest.mark.parametrize(
    ("cpu", "feature", "register", "blas"), drill_except(TARGETS[-1:], TARGETS)
)
def test_the_kind_of_cpu_does_not_change_a_bit(result_on, cpu, feature, register, blas):
    if not (__cpu_features__[feature] and __cpu_features__["AVX2"]):
        pytest.skip(f"This CPU lacks {feature} or AVX2.")
    target = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": "", "OPENBLAS_CORETYPE": blas}
    if register == "xmm":
        target["NPY_DISABLE_CPU_FEATURES"] = " ".join(__cpu_dispatch__)

    widest, bits = result_on(target)

    assert widest == register  # Otherwise this proves nothing.
    assert bits == result_on({})[1]


if __name__ == "__main__":
    corpus_path, graph, folder = sys.argv[1:]
    bits = digests(corpus_path, graph, folder)
    widest = None
    if "NUMBA_CPU_NAME" in os.environ:  # Code from the cache has no assembly.
        assembly = "".join(thetas._fit_thetas.inspect_asm().values())
        widest = next(register for register in ("zmm", "ymm", "xmm") if register in assembly)
    Path(folder, "result.json").write_text(json.dumps([widest, bits]))
