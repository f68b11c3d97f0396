"""Train BigARTM and psartm from the same first phi, and fail if their results differ."""

import argparse
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.common import report
from benchmarks.common.data import imported
from benchmarks.families.parity.peer import run_bigartm
from psartm.ingest.readers import read_documents
from psartm.storage.corpus_file import Corpus
from psartm.training.config import Config
from psartm.training.start import train
from psartm.util.input_options import InputOptions
from psartm.util.keyed import keyed_order
from psartm.util.spreadsheet import csv_bytes
from tests.planted import documents_of, plant

TOPICS = 10
PASSES = 3
WINDOW = 2
TAU0 = 16
KAPPA = 0.7
TOLERANCE = 1e-4
SCHEDULES = {"offline": "offline", "online": "online", "asynchronous": "detsync"}
REGULARIZERS = [
    ({"name": "smooth_phi", "weight": 0.05}, "SmoothSparsePhiRegularizer", {"tau": 0.05}),
    ({"name": "sparse_theta", "weight": 0.1}, "SmoothSparseThetaRegularizer", {"tau": -0.1}),
    (
        {"name": "decorrelate_phi", "weight": 0.02, "relative": True},
        "DecorrelatorPhiRegularizer",
        {"tau": 0.02, "gamma": 0},
    ),
    (
        {"name": "label_phi", "weight": 1e4},
        "LabelRegularizationPhiRegularizer",
        {"tau": 1e4, "dictionary": True},
    ),
]
COLUMNS = "schedule | regularized | difference from BigARTM | change during training"
TABLE = report.Table("parity", COLUMNS, keys=2)


def passes(masses: np.ndarray, schedule: str) -> list[tuple[list[int], dict[str, Any] | None]]:
    """psartm's order of batches, and its scaling of a window to the corpus, in BigARTM's terms."""
    ends = [*range(WINDOW, len(masses), WINDOW), len(masses)]
    listed = []
    for number in range(PASSES):
        order = keyed_order(len(masses), "batches", 0, number + 1)
        shares = np.diff(masses[order].cumsum()[np.subtract(ends, 1)], prepend=0) / masses.sum()
        updates = number * len(ends) + 1 + np.arange(len(ends))
        rhos = (TAU0 + updates) ** -KAPPA * np.minimum(1, shares * len(masses) / WINDOW)
        weights = {"decay_weight": list(1 - rhos), "apply_weight": list(rhos / shares)}
        windows = {"update_after": ends, "asynchronous": schedule == "detsync", **weights}
        listed.append((order, None if schedule == "offline" else windows))
    return listed


def difference(
    corpus: Corpus, schedule: str, regularizers: list[Any], folder: Path
) -> tuple[float, float]:
    """The largest difference in phi between the programs, and between the first and last phi."""
    vocabulary = corpus.vocabulary
    weights = {name: 1 + 2 * number for number, name in enumerate(vocabulary.modalities)}
    job = {"topics": TOPICS, "weights": weights, "regularizers": [r[1:] for r in regularizers]}
    job["passes"] = passes(corpus.totals @ list(weights.values()), schedule)
    theirs = run_bigartm(corpus, folder, job)

    names = np.array(list(weights))[vocabulary.modality_of_row]
    rows = zip(vocabulary.tokens, names, *theirs["first"].T.tolist(), strict=True)
    (folder / "first.csv").write_bytes(csv_bytes([["token", "modality", *range(TOPICS)], *rows]))
    windows = (
        {"update_every": WINDOW, "tau0": TAU0, "kappa": KAPPA} if schedule != "offline" else {}
    )
    tables = {
        "model": {"n_topics": TOPICS, "alpha": 0, "beta": 0, "modalities": weights},
        "train": {"schedule": schedule, "e_step": "classic", "passes": PASSES, **windows},
        "regularizer": [r[0] for r in regularizers],
    }
    config = Config.of(tables, {"model.initial_phi": folder / "first.csv"})
    ours = train(corpus, config).model().phi.array()
    return np.abs(ours - theirs["phi"]).max(), np.abs(ours - theirs["first"]).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", type=Path, help="corpora; by default a synthetic one")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="`docs` updates the manual")
    arguments = parser.parse_args()
    worst = 0.0
    sources = {path.name: read_documents([path], InputOptions()) for path in arguments.inputs}
    sources = sources or {"planted": documents_of(plant(600, 500))}
    for corpus_name, documents in sources.items():
        with imported(documents) as corpus, TemporaryDirectory() as folder:
            for (name, schedule), regularizers in product(SCHEDULES.items(), ([], REGULARIZERS)):
                apart, moved = difference(corpus, schedule, regularizers, Path(folder))
                worst = max(worst, apart)
                row = TABLE.row(
                    name, "yes" if regularizers else "no", f"{apart:.0e}", f"{moved:.2f}"
                )
                report.update(arguments.out, corpus_name, [row])
    raise SystemExit(not worst <= TOLERANCE)
