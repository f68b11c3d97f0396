"""Training BigARTM on a psartm corpus, in the environment from `make peers`."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.common.data import wide
from benchmarks.contenders.bigartm import PYTHON
from psartm.storage.corpus_file import Corpus


def run_bigartm(
    corpus: Corpus, folder: Path, job: dict[str, Any], test: sparse.csr_array | None = None
) -> dict[str, np.ndarray]:
    """Return the phi before ("first") and after ("phi") training, and the test "theta" (D, T)."""
    if not PYTHON.exists():
        raise SystemExit("BigARTM is not installed. Run `make peers`.")
    vocabulary = corpus.vocabulary
    names = list(corpus.vocabulary.modalities)
    matrices = {str(index): wide(corpus, index) for index in range(corpus.n_batches)}
    for name, matrix in (matrices | ({} if test is None else {"test": test})).items():
        sparse.save_npz(folder / f"{name}.npz", sparse.csr_matrix(matrix))
    job |= {
        "modalities": [names[m] for m in vocabulary.modality_of_row],
        "shares": list(vocabulary.shares),
    }
    (folder / "job.json").write_text(json.dumps(job))
    command = [PYTHON, "-I", Path(__file__).with_name("child.py")]
    process = subprocess.run(command, cwd=folder, timeout=3600, capture_output=True, text=True)
    if process.returncode:
        raise SystemExit(f"BigARTM failed:\n{process.stderr}")
    with np.load(folder / "result.npz") as result:
        return dict(result)
