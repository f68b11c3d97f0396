"""What must not grow: the servers' traffic with the batches, and memory with the documents."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import Data
from benchmarks.jobs import train
from benchmarks.report import Row, judged
from psartm.storage.corpus_file import Corpus, Stored, write_corpus

OFFLINE = {"model.n_topics": 100, "train.passes": 3, "train.schedule": "offline"}


@contextmanager
def repeated(corpus: Corpus, times: int) -> Iterator[Path]:
    """A corpus that holds each batch several times."""
    vocabulary = replace(corpus.vocabulary, frequency=times * corpus.vocabulary.frequency)
    batches = (
        Stored(corpus.batch(i), corpus.labels(i))
        for _ in range(times)
        for i in range(corpus.n_batches)
    )
    with TemporaryDirectory(dir=".") as folder:
        with (path := Path(folder, "corpus.h5")).open("wb+") as stream:
            write_corpus(stream, vocabulary, corpus.reading, batches)
        yield path


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    with data.corpus() as corpus, repeated(corpus, 10) as larger:
        logs = [train(path, OFFLINE, 3) for path in (corpus.path, larger)]
    small, large = ((u := log.of("usage")[0])["bytes_sent"] + u["bytes_received"] for log in logs)
    detail = f"{small / 3e6:.1f} MB and {large / 3e6:.1f} MB a pass"
    yield Row(
        "server traffic with 10x the batches",
        f"{large / small:.2f}x",
        judged("1x", large < 1.05 * small),
        detail,
    )
    small, large = (log.pass_seconds for log in logs)
    detail = f"{small:.2f} s and {large:.1f} s a pass"
    yield Row(
        "time with 10x the documents",
        f"{large / small:.1f}x",
        judged("10x", large <= 10 * small),
        detail,
    )
    small, large = (max(usage["peak_bytes"] for usage in log.of("usage")) / 2**20 for log in logs)
    detail = f"{small:.0f} MiB and {large:.0f} MiB in the largest rank"
    yield Row(
        "memory with 10x the documents",
        f"{large / small:.2f}x",
        judged("1.2x", large < 1.2 * small),
        detail,
    )
