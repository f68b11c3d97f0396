"""The time of a whole import on one core, against reading the same input with CountVectorizer.

The inputs are JSON Lines. Their documents are saved again in each format.
"""

import argparse
import csv
import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.common import report
from benchmarks.common.jobs import run
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table, speed_up
from benchmarks.contenders import timed
from psartm.cli.importing import write_corpus
from psartm.estimators.corpora import first_corpus
from psartm.estimators.inputs import data_of
from psartm.ingest.input import Input
from psartm.runtime.launcher import Launcher
from psartm.storage.corpus_file import Corpus
from psartm.storage.packing import COUNTS, EDGES
from psartm.util.input_options import InputOptions
from psartm.util.lines import read_lines

SPEED = Table("import", "input | psartm | CountVectorizer | speed-up", keys=1)
START = Table("import start", "first run, which compiles | later runs | sklearn")
CORES = Table("import cores", "one core | `--threads 2` | `mpirun -n 2`")
SIZES = Table("corpus size", "JSON Lines | corpus file | bytes for a nonzero count")
BATCHES = Table("batches", "batches | import, for each batch | opening the corpus")
FORMATS = {"jsonl": "JSON Lines", "csv": "CSV", "txt": "text", "vw": "Vowpal Wabbit"}
LIST = "list"  # This stands for a list of strings, which an estimator gets.

Record = dict[str, Any]


def cpu_time(action: Callable[[], object]) -> float:
    """The seconds of this process and its children, including those in the operating system."""

    def used() -> float:
        return sum(sum(getrusage(who)[:2]) for who in (RUSAGE_SELF, RUSAGE_CHILDREN))

    before = used()
    action()
    return used() - before


def save(records: Iterable[Record], path: Path) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        for number, record in enumerate(records):
            if path.suffix == ".jsonl":
                print(json.dumps(record, ensure_ascii=False), file=file)
            elif path.suffix == ".csv":
                cells = [";".join(own) if isinstance(own, list) else own for own in record.values()]
                table.writerows([cells] if number else [list(record), cells])
            elif path.suffix == ".txt":
                print(*record["text"].split(), file=file)
            else:
                counts = Counter(re.findall(r"\w\w+", record["text"].lower()))
                fields = (word if n == 1 else f"{word}:{n}" for word, n in counts.items())
                print(f"d{number} |text", *fields, file=file)


def vectorize(texts: Iterable[str]) -> None:
    """Lower case, an English stop list, and the filters that psartm has by default."""
    CountVectorizer(stop_words="english", min_df=5, max_df=0.5).fit_transform(texts)


def vectorize_file(path: Path) -> None:
    csv.field_size_limit(2**30)
    with path.open(newline="") as file:
        if path.suffix == ".jsonl":
            vectorize(json.loads(line)["text"] for line in file)
        elif path.suffix == ".csv":
            vectorize(row["text"] for row in csv.DictReader(file))
        elif path.suffix == ".txt":
            vectorize(file)
        else:
            CountVectorizer(analyzer=_vowpal_tokens).fit_transform(file)


def _vowpal_tokens(line: str) -> list[str]:
    """CountVectorizer takes no counts, so a token is repeated."""
    tokens = []
    for field in line.split()[2:]:
        if ":" in field:
            token, _, count = field.partition(":")
            tokens += [token] * int(count)
        else:
            tokens.append(field)
    return tokens


def contenders(records: list[Record], kind: str, folder: Path) -> list[Callable[[], object]]:
    """What `psartm import` or an estimator's `fit` does to get a corpus file, and the peer."""
    options = InputOptions()
    if kind == LIST:
        texts = [record["text"] for record in records]
        none = dict.fromkeys(["tokenizer", "tags", "tag_field", "vectors", "cores"])
        return [
            lambda: first_corpus(data_of(texts), options, folder, **none),
            lambda: vectorize(texts),
        ]
    path = folder / f"input.{kind}"
    save(records, path)
    return [
        lambda: write_corpus(Input([path], options).for_import(), folder / "corpus.h5"),
        lambda: vectorize_file(path),
    ]


def speed(records: list[Record], kind: str, repeats: int) -> Row:
    with TemporaryDirectory() as folder, on_cores(1):
        for warm_up in contenders(records[:: len(records) // 200 + 1], kind, Path(folder)):
            warm_up()
        both = contenders(records, kind, Path(folder))
        ours, peer = np.median([list(map(cpu_time, both)) for _ in range(repeats)], axis=0)
    name = FORMATS.get(kind, "a list, in Python")
    return SPEED.row(name, f"{ours:.2f} s", f"{peer:.2f} s", speed_up(ours, peer))


def start_up(records: list[Record]) -> Iterator[Row]:
    """The time of the command for ten documents, and that of loading the peer."""
    with TemporaryDirectory() as folder, on_cores(1):
        path = Path(folder, "input.jsonl")
        save(records[:10], path)
        command = [sys.executable, "-m", "psartm", "import", path, "--overwrite", "-o"]
        first, *later = (
            cpu_time(lambda: run([*command, Path(folder, "c.h5")], NUMBA_CACHE_DIR=folder))
            for _ in range(4)
        )
        loading = [sys.executable, "-c", "import sklearn.feature_extraction.text"]
        peer = median(cpu_time(lambda: run(loading)) for _ in range(3))
    yield START.row(f"{first:.0f} s", f"{median(later):.1f} s", f"{peer:.1f} s")


def two_cores(records: list[Record]) -> Iterator[Row]:
    """The whole command, start-up included. All three ways must write the same bytes."""
    with TemporaryDirectory() as folder, on_cores(2):
        path = Path(folder, "input.jsonl")
        save(records, path)
        command = [sys.executable, "-m", "psartm", "import", str(path), "--overwrite", "-o"]
        corpus = Path(folder, "corpus.h5")
        command.append(str(corpus))
        ranks = Launcher.find(ulfm=False).command(2, [], command)
        seconds = []
        digests = set()
        for own in [*command, "--threads=1"], [*command, "--threads=2"], ranks:
            seconds.append(median(timed(lambda own=own: run(own)) for _ in range(3)))
            digests.add(sha256(corpus.read_bytes()).digest())
    if len(digests) > 1:
        raise SystemExit("The corpus files differ.")
    yield CORES.row(*(f"{own:.1f} s" for own in seconds))


def sizes(records: list[Record]) -> Iterator[Row]:
    """The bytes of a nonzero leave out the labels and the vocabulary."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "input.jsonl")
        save(records, path)
        write_corpus(Input([path]).for_import(), stored := Path(folder, "corpus.h5"))
        with h5py.File(stored) as file:
            starts = file["batches/offsets"][:-1, 1:]
            n_entries = file["vocabulary/document_frequency"][:].sum()
        each = (starts[:, EDGES] - starts[:, COUNTS]).sum() / n_entries
        megabytes = [f"{own.stat().st_size / 1e6:,.0f} MB" for own in (path, stored)]
    yield SIZES.row(*megabytes, f"{each:.1f}")


def batches(records: list[Record]) -> Iterator[Row]:
    """The extra time for a batch of each document's first words, over batches of the usual size."""
    short = [{"text": record["text"][:40]} for record in records]
    with TemporaryDirectory() as folder, on_cores(1):
        path = Path(folder, "input.jsonl")
        save(short, path)
        corpus = Path(folder, "corpus.h5")
        seconds = []
        for size in 1000, 1000, 1:
            source = Input([path], InputOptions(batch_size=size)).for_import()
            seconds.append(cpu_time(lambda source=source: write_corpus(source, corpus)))
        opening = cpu_time(lambda: Corpus(corpus).__exit__())
    each = (seconds[2] - seconds[1]) / len(short)
    yield BATCHES.row(f"{len(short):,}", f"{each * 1e3:.2f} ms", f"{opening * 1e3:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path, help="JSON Lines with a field `text`")
    others = {"start": start_up, "cores": two_cores, "sizes": sizes, "batches": batches}
    kinds = [*FORMATS, LIST, *others]
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--copies", type=int, default=1, help="repeat the documents so many times")
    parser.add_argument("--repeats", type=int, default=3, help="each time is a median of so many")
    report.add_arguments(parser)
    arguments = parser.parse_args()
    lines = (line for path in arguments.inputs for _, line in read_lines(path))
    records = list(map(json.loads, lines)) * arguments.copies
    for kind in arguments.only:
        rows = (
            others[kind](records) if kind in others else [speed(records, kind, arguments.repeats)]
        )
        report.update(arguments.out, arguments.name, rows)
