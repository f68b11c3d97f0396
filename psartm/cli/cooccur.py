"""The command `cooccur`, which counts the pairs of words in a corpus."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from psartm.analysis.cooccurrence import Cooccurrence
from psartm.cli import parameters as p
from psartm.cli.running import runner_of
from psartm.storage.corpus_file import Corpus
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.messages import say
from psartm.util.spreadsheet import check_replaceable, csv_bytes

HEADER = csv_bytes([["first", "second", "value", "modality"]])


def cooccur(
    context: Context,
    corpus: Annotated[Path, Argument(metavar="CORPUS.h5")],
    output: Annotated[Path, Option("-o", "--output", metavar="PAIRS.csv")],
    measure: Annotated[Literal["npmi", "ppmi", "count"], Option(help="A pair's value.")] = "npmi",
    window: Annotated[
        int | None,
        Option(metavar="N", min=2, max=1000, help="Its width in words; else a document."),
    ] = None,
    min_count: Annotated[int, Option(metavar="N", min=1, help="Leave out rarer pairs.")] = 5,
    neighbours: Annotated[
        int, Option(metavar="N", min=0, help="Keep each word's N best pairs; 0 keeps all.")
    ] = 50,
    modality: p.Modality = None,
    cores: p.Cores = None,
) -> None:
    if output.suffix.lower() != ".csv":
        raise InputError(f"The pairs are a CSV file, so {output} must end in .csv.")
    check_replaceable(output, HEADER)
    with Corpus(corpus) as opened, atomic_file(output) as file:
        vocabulary = opened.vocabulary
        n_pairs = 0
        modality = modality or next(iter(vocabulary.modalities))
        tokens = vocabulary.tokens
        vocabulary.index_of(modality, "--modality")
        counter = Cooccurrence(opened, modality, window, measure, min_count, neighbours)
        file.write(HEADER)
        for pairs in counter.pairs(runner_of(context, cores)):
            rows = zip(*(column.tolist() for column in pairs), strict=True)
            cells = ([tokens[u], tokens[v], float(f"{c:.7g}"), modality] for u, v, c in rows)
            file.write(csv_bytes(cells))
            n_pairs += len(pairs.values)
        if not n_pairs:
            raise InputError(f"No pair of words occurs {min_count} times, and more than by chance.")
    say(f"{output}: {n_pairs:,} pairs")
