"""Simulate many trainings with faults, over all methods of all families, and check their bits."""

import argparse
import warnings
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from psartm.storage import regrouping
from psartm.training.start import arranged
from tests import planted
from tests.engine.faults import Ordeal
from tests.families.cases import METHODS, config_of

# The trainings are as short as they can be while still having windows, passes and both schedules.
SHORT = {"train.passes": 2, "train.warmup_passes": 1, "train.update_every": 2}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    regrouping.STREAM_BATCH = 6
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        documents = planted.documents_of(planted.plant(documents=24))
        corpus = stack.enter_context(planted.corpus_of(folder, documents, batch_size=6))
        graph = folder / "edges.txt"
        graph.write_text("".join(f"w{n} w{n + 1}\n" for n in range(40)))
        ordeals = []
        seen = Counter()
        for family, method in METHODS:
            is_stream = family in ("streaming_lda", "gctm")
            more = {"model.minibatch": 12} if is_stream else SHORT
            more = more | {"model.lda_sweeps": 1} if family == "author_topic" else more
            config = config_of(family, method, graph, more)
            ordeals.append(Ordeal(stack.enter_context(arranged(corpus, config)), config))
        for n, seed in enumerate(
            range(arguments.first_seed, arguments.first_seed + arguments.runs)
        ):
            seen += ordeals[seed % len(ordeals)].survive(seed, faulty_jobs=2)
            if (n + 1) % 1000 == 0 or n + 1 == arguments.runs:
                print(f"{n + 1:,} runs of {len(ordeals)} methods agree: {dict(seen)}", flush=True)


if __name__ == "__main__":
    main()
