import os
import platform
import subprocess
import sys

import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

PROGRAM = """
import hashlib, sys
import psartm
from psartm.kernels import thetas
from psartm.regularizers import DecorrelatePhi

decorrelate = DecorrelatePhi(weight=0.05, relative=True)
for form in "collapsed", "classic":
    model = psartm.ARTM(37, passes=5, e_step=form, regularizers=[decorrelate]).fit(sys.argv[1])
    losses = str([scores["loss"] for scores in model.history_])
    print(hashlib.sha256(model.components_.tobytes() + losses.encode()).hexdigest())
assembly = "".join(thetas._fit_thetas.inspect_asm().values())
print(next(register for register in ("zmm", "ymm", "xmm") if register in assembly))
"""

# The compiler's name for a CPU, the feature that it needs, and its widest registers.
TARGETS = [
    ("skylake-avx512", "AVX512_SKX", "zmm"),
    ("haswell", "AVX2", "ymm"),
    ("x86-64", "SSE2", "xmm"),
]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="The targets are x86 CPUs.")
def test_the_vector_width_does_not_change_a_bit(corpus_path, tmp_path):
    runnable = [target for target in TARGETS if __cpu_features__[target[1]]]
    results = set()
    for cpu, _, register in runnable:
        compiler = {
            "NUMBA_CPU_NAME": cpu,
            "NUMBA_CPU_FEATURES": "",
            "NUMBA_CACHE_DIR": str(tmp_path / cpu),
        }
        if register == "xmm":
            compiler["NPY_DISABLE_CPU_FEATURES"] = " ".join(__cpu_dispatch__)
        command = [sys.executable, "-c", PROGRAM, corpus_path]
        output = subprocess.check_output(command, env=os.environ | compiler, text=True, timeout=300)
        *hashes, widest = output.split()
        assert widest == register  # Otherwise this proves nothing.
        results.add(tuple(hashes))

    assert len(runnable) > 1
    assert len(results) == 1
