"""How the server's traffic, the time and the memory change when a corpus is ten times as large."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common.data import Data
from benchmarks.common.jobs import Log, train
from benchmarks.common.report import Row, Table
from psartm.storage.corpus_file import Corpus, StoredBatch, write_corpus

OFFLINE = {"model.n_topics": 100, "train.passes": 3, "train.schedule": "offline"}
OFFLINE["cluster.kept_gib"] = 0
TABLE = Table("growth", "measure | the corpus | ten copies | ratio", keys=1)


@contextmanager
def repeated(corpus: Corpus, times: int) -> Iterator[Path]:
    """Write a temporary corpus that holds each batch several times."""
    vocabulary = replace(
        corpus.vocabulary,
        frequency=times * corpus.vocabulary.frequency,
        document_frequency=times * corpus.vocabulary.document_frequency,
    )
    batches = (
        StoredBatch(corpus.batch(i), corpus.cards(i))
        for _ in range(times)
        for i in range(corpus.n_batches)
    )
    with TemporaryDirectory(dir=".") as folder:
        path = Path(folder, "corpus.h5")
        with path.open("wb+") as stream:
            write_corpus(stream, vocabulary, corpus.reading, batches)
        yield path


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    with data.corpus() as corpus, repeated(corpus, 10) as larger:
        logs = [train(path, OFFLINE, 3) for path in (corpus.path, larger)]
    for name, unit, value_of in [
        ("server traffic in a pass", "{:.1f} MB", _traffic),
        ("time of a pass", "{:.2f} s", lambda log: log.pass_seconds),
        ("memory of the largest rank", "{:.0f} MiB", _memory),
    ]:
        small, large = map(value_of, logs)
        yield TABLE.row(name, unit.format(small), unit.format(large), f"**{large / small:.2f}x**")


def _traffic(log: Log) -> float:
    server = log.of("usage")[0]
    return (server["bytes_sent"] + server["bytes_received"]) / 1e6 / OFFLINE["train.passes"]


def _memory(log: Log) -> float:
    return max(usage["peak_bytes"] for usage in log.of("usage")) / 2**20
