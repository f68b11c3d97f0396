"""Concept drift and forgetting: a stream that goes through a corpus class after class."""

import argparse
import warnings
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks import plots, report
from benchmarks.data import imported, wide
from benchmarks.streams import lpp
from psartm import GCTM, PsartmWarning, StreamingLDA
from psartm.ingest.document import parsed
from psartm.ingest.readers import read_documents
from psartm.ingest.reading import Reading

TOPICS, MINIBATCH, PER_CLASS, HELD_OUT, WORDS = 50, 200, 4000, 300, 8000
EARLY = 5  # Minibatches after a change of class.


def by_class(arguments: argparse.Namespace) -> list[sparse.csr_array]:
    reading, chosen = Reading(modality_fields=(arguments.field,)), defaultdict(list)
    for document in map(parsed, read_documents(arguments.inputs, reading)):
        chosen[next(iter(document.bags[arguments.field]), "")].append(document._replace(bags={}))
    random, size = np.random.default_rng(0), PER_CLASS + HELD_OUT
    documents = [
        chosen[name][i]
        for name in arguments.classes
        for i in random.permutation(len(chosen[name]))[:size]
    ]
    if len(documents) < size * len(arguments.classes):
        raise SystemExit(f"Each class needs {size} documents.")
    with imported(documents, keep_order=True) as corpus:
        counts = sparse.vstack([wide(corpus, index) for index in range(corpus.n_batches)], "csr")
    return [
        counts[start:stop, :WORDS] for start, stop in pairwise(range(0, len(documents) + 1, size))
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.drift", description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("--field", required=True, help="its first tag is a document's class")
    parser.add_argument("--classes", nargs="+", required=True)
    report.add_arguments(parser)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PsartmWarning)
    classes, steps = by_class(arguments), PER_CLASS // MINIBATCH
    models = {
        m: StreamingLDA(TOPICS, method=m, minibatch=MINIBATCH)
        for m in ("svb", "svb_pp", "hpp", "pvb")
    }
    models["gctm"] = GCTM(TOPICS, minibatch=MINIBATCH)

    curves, rows = {}, []
    with plots.panels(
        arguments, "drift", f"{arguments.name}: {', '.join(arguments.classes)}", 2
    ) as (left, right):
        for name, model in models.items():
            kept = []
            for n, counts in enumerate(classes, 1):
                model.partial_fit(counts[HELD_OUT:])
                phi, alpha = model.components_.T, model.model_.topics.prior
                kept.append(np.mean([lpp(own[:HELD_OUT], phi, alpha) for own in classes[:n]]))
            curves[name] = np.reshape([scores["lpp"] for scores in model.history_], (-1, steps))
            left.plot(
                np.arange(2, curves[name].size + 1), curves[name].flat[1:], label=name, linewidth=1
            )
            right.plot(arguments.classes, kept, "o-")
            # The level to regain is where svb ends in each class.
            needed = [
                np.argmax([*(own >= end[-3:].mean()), True])
                for own, end in zip(curves[name][1:], curves["svb"][1:], strict=True)
            ]
            detail = (
                f"LPP {curves[name][1:, 1 : 1 + EARLY].mean():.3f} in the {EARLY} after a change, "
            )
            detail += f"{kept[-1]:.3f} on all classes at the end"
            rows.append(
                report.Row(
                    f"minibatches that `{name}` needs under drift",
                    f"{np.mean(needed):.1f}",
                    "",
                    detail,
                )
            )
        left.set(xlabel="minibatch", ylabel="LPP of the next minibatch")
        right.set(xlabel="after the class", ylabel="LPP of all classes so far")
    report.update(arguments, rows, "streams.md")


if __name__ == "__main__":
    main()
