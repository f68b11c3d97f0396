"""psartm import"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from psartm.cli import parameters as p
from psartm.cli.documents import intake_of
from psartm.ingest.census import Kept
from psartm.ingest.importing import Imported
from psartm.ingest.intake import Intake
from psartm.ingest.intake_options import IntakeOptions
from psartm.storage import corpus_file as file
from psartm.training.start import scratch_beside
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.messages import say
from psartm.util.text import JOINER

EXAMPLES = 6


@p.with_options
def import_corpus(
    inputs: p.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="CORPUS.h5")],
    *,
    options: IntakeOptions,
    seed: Annotated[int, Option(metavar="S", help="Of the shuffle.")] = 0,
    cores: p.Cores = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a corpus file.")] = False,
) -> None:
    """Turn texts or word counts into a corpus file."""
    file.FORMAT.check_replaceable(output)
    if output.exists() and not overwrite:
        raise InputError(f"{output} exists. Choose another name, or give --overwrite.")
    write_corpus(intake_of(inputs, cores), output, options, seed, str(output))


def write_corpus(intake: Intake, path: Path, options: IntakeOptions, seed: int, name: str) -> None:
    with atomic_file(path) as stream:
        imported = intake.write_new(stream, path.parent, options, seed)
    summarize(name, imported, intake.stop_lists)


@contextmanager
def corpus_for(intake: Intake, options: IntakeOptions, folder: Path) -> Iterator[tuple[Path, bool]]:
    """The input as a corpus file, and whether that is a draft, made just now."""
    if intake.is_corpus(options):
        yield intake.paths[0], False
        return
    with scratch_beside(folder) as scratch:
        write_corpus(intake, scratch / "corpus.h5", options, 0, "Imported")
        yield scratch / "corpus.h5", True


def summarize(name: str, imported: Imported, stop_lists: Sequence[str] = ()) -> None:
    empty = f", {imported.n_empty:,} of them empty," if imported.n_empty else ""
    lines = [f"{name}: {imported.n_documents:,} documents{empty} in {imported.n_batches:,} batches"]
    if dates := imported.dates:
        lines.append(f"  {dates.total():,} have a date, from {min(dates)} to {max(dates)}")
    for number, (modality, kept) in enumerate(imported.modalities.items()):
        lines += _kept(imported, modality, kept)
        if not number and imported.skipped:
            lists = f" ({', '.join(stop_lists)})" * bool(stop_lists)
            lines.append(f"    dropped {imported.skipped:,} stop words{lists}, numbers and letters")
    say("\n".join(lines))


def _kept(imported: Imported, modality: str, kept: Kept) -> Iterator[str]:
    tokens = imported.vocabulary.tokens[imported.vocabulary.span(modality)]
    new = f", {kept.new:,} of them new" * (kept.new < len(tokens))
    examples = _some(tokens[len(tokens) - kept.new :])
    yield f"  {modality}: {kept.words:,} words{new}{examples}; {kept.tokens:,.0f} tokens"
    if phrases := [t for t in tokens if JOINER in t and t in imported.reading.tokenizer.phrases]:
        yield f"    {len(phrases):,} are phrases{_some(phrases)}"
    if dropped := kept.words_seen - kept.words:
        share = 1 - kept.tokens / kept.tokens_seen
        cause = f" by {kept.filters}" * bool(str(kept.filters))
        yield f"    dropped {dropped:,} words{cause}, which are {share:.1%} of the tokens"
    if common := imported.vocabulary.too_common.get(modality):
        yield f"    {len(common):,} of those are too common{_some(common)}"


def _some(tokens: Sequence[str]) -> str:
    shown = [token[:40] for token in tokens[:EXAMPLES]] + ["..."] * (len(tokens) > EXAMPLES)
    return f" ({', '.join(shown)})" * bool(shown)
