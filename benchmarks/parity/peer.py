"""Handing a corpus to BigARTM, which runs in the Python of `make peers`."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.contenders.bigartm import PYTHON
from benchmarks.data import wide
from psartm.storage.corpus_file import Corpus


def run_bigartm(
    corpus: Corpus, folder: Path, job: dict[str, Any], test: sparse.csr_array | None = None
) -> dict[str, np.ndarray]:
    """Its "first" and last "phi" (W, T), and the "theta" (D, T) of the test counts."""
    if not PYTHON.exists():
        raise SystemExit("BigARTM is not installed. Run `make peers`.")
    vocabulary, names = corpus.vocabulary, list(corpus.vocabulary.modalities)
    matrices = {str(index): wide(corpus, index) for index in range(corpus.n_batches)}
    for name, matrix in (matrices | ({} if test is None else {"test": test})).items():
        sparse.save_npz(folder / f"{name}.npz", sparse.csr_matrix(matrix))
    job |= {
        "modalities": [names[m] for m in vocabulary.modality_of_row],
        "shares": list(vocabulary.shares),
    }
    (folder / "job.json").write_text(json.dumps(job))
    command = [PYTHON, "-I", Path(__file__).with_name("child.py")]
    done = subprocess.run(command, cwd=folder, timeout=3600, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"BigARTM failed:\n{done.stderr}")
    with np.load(folder / "result.npz") as result:
        return dict(result)
