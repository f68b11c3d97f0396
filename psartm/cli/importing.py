"""The command `import`, and the summary that every import prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from psartm.cli import parameters as p
from psartm.cli.running import runner_of
from psartm.ingest.choosing import KeptWords
from psartm.ingest.importing import Imported, import_input
from psartm.ingest.input import Input
from psartm.storage import corpus_file as file
from psartm.storage.lineage import REMOVABLE
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.input_options import IMPORT_KEYS, InputOptions
from psartm.util.messages import say

EXAMPLES = 6
_WITH_EXAMPLES = "tags", "entities", "tex", "urls"  # The others are seldom alike, or are personal.


@p.with_input_options(IMPORT_KEYS)
def import_corpus(
    context: Context,
    inputs: p.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="CORPUS.h5")],
    *,
    options: InputOptions,
    seed: Annotated[int, Option(metavar="S", help="The seed of the shuffle.")] = 0,
    cores: p.Cores = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a corpus file.")] = False,
) -> None:
    file.FORMAT.check_replaceable(output)
    if output.exists() and not overwrite:
        raise InputError(f"{output} exists. Choose another name, or give --overwrite.")
    source = Input(inputs, options, runner=runner_of(context, cores), cores=cores)
    imported = write_corpus(source.for_import(), output, seed)
    summarize(imported, str(output))


def write_corpus(source: Input, path: Path, seed: int = 0) -> Imported:
    with atomic_file(path) as stream:
        return import_input(source, stream, path.parent, seed)


def summarize(imported: Imported, name: str = "Imported") -> None:
    """Tell the user what the corpus holds, and what was dropped."""
    empty = f", {imported.n_empty:,} of them empty," if imported.n_empty else ""
    lines = [f"{name}: {imported.n_documents:,} documents{empty} in {imported.n_batches:,} batches"]
    dates = imported.dates
    if dates.n_dated:
        lines.append(f"  {dates.n_dated:,} have a date, from {dates.first} to {dates.last}")
    lines += _cleaned(imported)
    for number, (modality, kept) in enumerate(imported.modalities.items()):
        lines += _kept(imported, modality, kept)
        if not number and imported.skipped:
            lists = f" ({', '.join(imported.stop_lists)})" if imported.stop_lists else ""
            lines.append(f"    dropped {imported.skipped:,} stop words{lists}, numbers and letters")
    if imported.n_placed:
        lines.append(_vectors(imported))
    lines += [f"  {note}" for note in imported.notes]
    say("\n".join(lines))


def _cleaned(imported: Imported) -> Iterator[str]:
    cleanup = imported.cleanup
    if not (cleanup and (cleanup.removed or cleanup.copies)):
        return
    yield "  cleaned the texts, which --no-cleaning turns off:"
    if cleanup.copies:
        yield f"    copies of other documents: {cleanup.copies:,}, which are left out of training"
    for kind, removed in cleanup.removed.items():
        share = removed.bytes / cleanup.text_bytes
        line = f"    {REMOVABLE[kind]}: {removed.places:,}, with {share:.1%} of the text"
        if kind == "passages":
            yield line
            yield from (f"      {own!r}" for own in imported.removals.examples(kind, EXAMPLES))
        elif kind in _WITH_EXAMPLES:
            yield line + _some(imported.removals.examples(kind, 3))
        else:
            yield line


def _vectors(imported: Imported) -> str:
    landmarks = imported.vocabulary.landmarks
    assert landmarks
    n_landmarks, size = landmarks.vectors.shape
    line = f"  vectors: {imported.n_placed:,} of {size:,} numbers, among {n_landmarks:,} landmarks"
    if round(landmarks.weight, 2) < 1:
        line += f"; their weight is {landmarks.weight:.2g}, as they add little to the words"
    return line


def _kept(imported: Imported, modality: str, kept: KeptWords) -> Iterator[str]:
    tokens = imported.vocabulary.tokens[imported.vocabulary.span(modality)]
    new = f", {kept.new:,} of them new" if kept.new < len(tokens) else ""
    examples = _some(tokens[len(tokens) - kept.new :])
    yield f"  {modality}: {kept.words:,} words{new}{examples}; {kept.tokens:,.0f} tokens"
    known = imported.tokenizer.phrases
    if known and (phrases := [token for token in tokens if token in known]):
        yield f"    {len(phrases):,} are phrases{_some(phrases)}"
    if dropped := kept.words_seen - kept.words:
        share = 1 - kept.tokens / kept.tokens_seen
        cause = f" by {kept.limits}" if kept.limits else ""
        yield f"    dropped {dropped:,} words{cause}, which are {share:.1%} of the tokens"
    if common := imported.vocabulary.too_common.get(modality):
        cause = "too common"
        if kept.new < len(tokens):
            cause += ", or an edit has removed them"
        yield f"    {len(common):,} of those are {cause}{_some(common)}"


def _some(tokens: Sequence[str]) -> str:
    shown = [token[:40] for token in tokens[:EXAMPLES]]
    if len(tokens) > EXAMPLES:
        shown.append("...")
    return f" ({', '.join(shown)})" if shown else ""
