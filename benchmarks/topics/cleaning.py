"""What the cleaning of raw text gains and costs. The input is JSON Lines with `text`.

With `label`, the topics are compared with the labels, with and without cleaning.
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

import psartm
from benchmarks.common import data, report
from benchmarks.common.jobs import PSARTM, run
from benchmarks.common.likeness import recurring_share
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table
from benchmarks.speed.import_speed import cpu_time
from psartm.ingest.document import Document
from psartm.util.lines import read_lines

HARM = Table("cleaning", "fewer tokens | NMI without | with `--keep-quotes` | with cleaning")
PLANTED = Table("planted boilerplate", "topics | without | with cleaning")
COST = Table("cleaning time", "`--no-cleaning` | with cleaning | ratio")
SEEDS = 6
REPEATS = 5
PLANTED_TOPICS = 20
WITHOUT = {"no_cleaning": True}
FOOTER = """
______________________________________________
You get this letter as a member of the circle for lifelong readers.
To leave the circle or change your delivery, visit https://lists.example.org/readers
Please consult our house rules before posting, and trim your replies."""


def harm(texts: list[str], labels: list[str]) -> Row:
    """The tokens are counted before the filters, and with those of copies."""
    n_tokens = []
    scores = []
    for options in WITHOUT, {}:
        documents = (Document(text=text) for text in texts)
        with data.imported(documents, min_df=1, max_df=1, **options) as corpus:
            batches = (corpus.batch(n, with_copies=True) for n in range(corpus.n_batches))
            n_tokens.append(sum(batch.counts.sum(dtype=float) for batch in batches))
    for options in WITHOUT, {"keep_quotes": True}, {}:
        scores.append(np.mean([_nmi(texts, labels, seed, options) for seed in range(SEEDS)]))
    return HARM.row(f"{1 - n_tokens[1] / n_tokens[0]:.1%}", *(f"{own:.3f}" for own in scores))


def _nmi(texts: list[str], labels: list[str], seed: int, options: dict[str, bool]) -> float:
    """Each seed trains on another 80% of the documents."""
    chosen = np.random.default_rng(seed).permutation(len(texts))[: len(texts) * 4 // 5]
    model = psartm.ARTM(len(set(labels)), random_state=seed, input_options=options)
    model.fit([texts[d] for d in chosen])
    return float(normalized_mutual_info_score(labels, model.transform(texts).argmax(axis=1)))


def with_boilerplate(texts: list[str]) -> list[str]:
    """Four in ten quote another text, four in ten have a footer, and 20 have many copies."""
    random = np.random.default_rng(0)
    spoiled = []
    for text in texts:
        quote = "\n> ".join(["Ann wrote:", *texts[random.integers(len(texts))].splitlines()])
        before = f"{quote}\n\n" if random.random() < 0.4 else ""
        after = f"\n{FOOTER}" if random.random() < 0.4 else ""
        spoiled.append(before + text + after)
    return spoiled + spoiled[:: len(texts) // 20] * (len(texts) // 100)


def planted(texts: list[str]) -> Row:
    """The share of the plain texts' topics that come again."""
    plain = psartm.ARTM(PLANTED_TOPICS).fit(texts)
    shares = []
    for options in WITHOUT, {}:
        model = psartm.ARTM(PLANTED_TOPICS, input_options=options).fit(with_boilerplate(texts))
        words = sorted({*plain.vocabulary_, *model.vocabulary_})
        shares.append(recurring_share(_phi(plain, words), _phi(model, words)))
    return PLANTED.row(PLANTED_TOPICS, *(f"{share:.0%}" for share in shares))


def _phi(model: psartm.ARTM, words: list[str]) -> np.ndarray:
    padded = np.pad(model.components_, [(0, 0), (0, 1)])
    return padded[:, [model.vocabulary_.get(word, -1) for word in words]].T


def cost(path: Path) -> Row:
    """The CPU time of the whole command, on one core."""
    with TemporaryDirectory() as folder, on_cores(1):
        command = [*PSARTM, "import", path, "-o", Path(folder, "c.h5"), "--overwrite"]
        both = [lambda: run([*command, "--no-cleaning"]), lambda: run(command)]
        without, cleaning = np.median([list(map(cpu_time, both)) for _ in range(REPEATS)], axis=0)
    return COST.row(f"{without:.2f} s", f"{cleaning:.2f} s", f"**{cleaning / without:.2f}**")


def measure(path: Path, wanted: list[str]) -> Iterator[Row]:
    if "cost" in wanted:
        yield cost(path)
    records = [json.loads(line) for _, line in read_lines(path)]
    texts = [record["text"] for record in records]
    if "harm" in wanted:
        yield harm(texts, [record["label"] for record in records])
    if "planted" in wanted:
        yield planted(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("measures", nargs="+", choices=["harm", "planted", "cost"])
    report.add_arguments(parser)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", psartm.PsartmWarning)
    report.update(arguments.out, arguments.name, measure(arguments.input, arguments.measures))
