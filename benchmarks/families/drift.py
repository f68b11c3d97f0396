"""Concept drift and forgetting: a stream that gives the classes of a corpus one after another."""

import argparse
import warnings
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.common import plots, report
from benchmarks.common.data import imported, wide
from benchmarks.families.streams import lpp
from psartm import GCTM, PsartmWarning, StreamingLDA
from psartm.ingest.document import parsed
from psartm.ingest.readers import read_documents
from psartm.util.input_options import InputOptions

TOPICS = 50
MINIBATCH = 200
PER_CLASS = 4000
HELD_OUT = 300
WORDS = 8000
EARLY = 5  # The LPP after a change of class is the mean over this many minibatches.
TABLE = report.Table(
    "drift",
    "method | minibatches to recover | LPP after a change | final LPP on all classes",
    keys=1,
)


def by_class(arguments: argparse.Namespace) -> tuple[list[sparse.csr_array], list[str]]:
    """The counts of a random sample of each class, and the word of each column.

    The first HELD_OUT rows of a class are for testing.
    """
    reading = InputOptions(text_field=(arguments.text_field,), modality_fields=(arguments.field,))
    chosen = defaultdict(list)
    for document in map(parsed, read_documents(arguments.inputs, reading)):
        chosen[next(iter(document.bags[arguments.field]), "")].append(document._replace(bags={}))
    random = np.random.default_rng(0)
    size = PER_CLASS + HELD_OUT
    documents = [
        chosen[name][i]
        for name in arguments.classes
        for i in random.permutation(len(chosen[name]))[:size]
    ]
    if len(documents) < size * len(arguments.classes):
        raise SystemExit(f"Each class needs {size} documents.")
    with imported(documents, keep_order=True) as corpus:
        counts = sparse.vstack([wide(corpus, index) for index in range(corpus.n_batches)], "csr")
        words = list(corpus.vocabulary.tokens[:WORDS])
    ends = pairwise(range(0, len(documents) + 1, size))
    return [counts[start:stop, :WORDS] for start, stop in ends], words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("--text-field", default="text")
    parser.add_argument("--field", required=True, help="the field whose first tag is the class")
    parser.add_argument("--classes", nargs="+", required=True)
    report.add_arguments(parser)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PsartmWarning)
    classes = by_class(arguments)[0]
    steps = PER_CLASS // MINIBATCH
    models = {
        m: StreamingLDA(TOPICS, method=m, minibatch=MINIBATCH)
        for m in ("svb", "svb_pp", "hpp", "pvb")
    }
    models["gctm"] = GCTM(TOPICS, minibatch=MINIBATCH)

    curves = {}
    rows = []
    with plots.panels(
        arguments, "drift", f"{arguments.name}: {', '.join(arguments.classes)}", 2
    ) as (left, right):
        for name, model in models.items():
            kept = []
            for n, counts in enumerate(classes, 1):
                model.partial_fit(counts[HELD_OUT:])
                phi = model.components_.T
                alpha = model.model_.topics.prior
                kept.append(np.mean([lpp(seen[:HELD_OUT], phi, alpha) for seen in classes[:n]]))
            curves[name] = np.reshape([scores["lpp"] for scores in model.history_], (-1, steps))
            left.plot(
                np.arange(2, curves[name].size + 1), curves[name].flat[1:], label=name, linewidth=1
            )
            right.plot(arguments.classes, kept, "o-")
            # A method has recovered when it reaches the LPP with which svb ends the class.
            needed = [
                np.argmax(np.append(curve >= svb[-3:].mean(), True))
                for curve, svb in zip(curves[name][1:], curves["svb"][1:], strict=True)
            ]
            early = curves[name][1:, 1 : 1 + EARLY].mean()
            rows.append(
                TABLE.row(f"`{name}`", f"{np.mean(needed):.1f}", f"{early:.3f}", f"{kept[-1]:.3f}")
            )
        left.set(xlabel="minibatch", ylabel="LPP of the next minibatch")
        right.set(xlabel="after the class", ylabel="LPP of all classes so far")
    report.update(arguments.out, arguments.name, rows)
