"""A planted corpus with 50 words for each topic, trained under mpirun and then explored."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

from benchmarks.common import report
from benchmarks.common.data import Data
from benchmarks.common.jobs import run
from benchmarks.contenders import timed
from psartm.runtime.launcher import Launcher
from psartm.scores.likeness import nearest, topic_directions
from psartm.storage.model_file import finished_model
from psartm.storage.run_folder import RunFolder

OWN_WORDS = 50
BORROWED_WORDS = 10
DOCUMENTS = 12
LENGTH = 70
COLUMNS = "training | largest rank | topics found | `topics` | `report`"
TABLE = report.Table("million words", COLUMNS)


def planted(n_topics: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the counts and the topics. A document has three topics, and a topic borrows words."""
    random = np.random.default_rng(0)
    n_words = n_topics * OWN_WORDS
    own = random.permutation(n_words).reshape(n_topics, OWN_WORDS)
    words = random.permuted(
        np.c_[own, random.integers(n_words, size=(n_topics, BORROWED_WORDS))], axis=1
    )
    shares = 1 / np.arange(3, words.shape[1] + 3)
    shares /= shares.sum()
    topics = sparse.csr_array(
        (np.tile(shares, n_topics), (np.repeat(range(n_topics), len(shares)), words.ravel()))
    )
    n_documents = DOCUMENTS * n_topics
    owners = np.repeat(np.arange(n_documents, dtype=np.int32), LENGTH)
    mixes = random.integers(n_topics, size=(n_documents, 3))
    drawn = mixes[owners, random.choice(3, len(owners), p=[0.5, 0.3, 0.2])]
    tokens = words[drawn, random.choice(len(shares), len(owners), p=shares)]
    return sparse.csr_array(
        (np.ones(len(owners)), (owners, tokens)), (n_documents, n_words)
    ), topics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--topics", type=int, default=20_000)
    report.add_arguments(parser)
    arguments = parser.parse_args()
    psartm = [sys.executable, "-m", "psartm"]
    counts, topics = planted(arguments.topics)
    data = Data(counts, counts[:0], [f"w{word}" for word in range(counts.shape[1])])
    with data.corpus() as corpus, TemporaryDirectory() as folder:
        train = [*psartm, "train", str(corpus.path), "-o", folder, f"--topics={arguments.topics}"]
        seconds = timed(lambda: run(Launcher.find(ulfm=False).command(3, [], train)))
        listing = timed(lambda: run([*psartm, "topics", folder]))
        page = timed(lambda: run([*psartm, "report", folder, "-o", Path(folder, "report.html")]))
        usages = [event for event in RunFolder(Path(folder)).events() if event["event"] == "usage"]
        found = topic_directions(finished_model(Path(folder)))
    truth = topics / np.sqrt(topics.multiply(topics).sum(axis=1))[:, None]
    cosines = nearest(truth.tocsr(), found, 1)[1]
    row = TABLE.row(
        f"{seconds:.0f} s",
        f"{max(usage['peak_bytes'] for usage in usages) / 2**30:.1f} GiB",
        f"{(cosines > 0.9).mean():.1%}",
        f"{listing:.1f} s",
        f"{page:.0f} s",
    )
    report.update(arguments.out, str(data), [row])
