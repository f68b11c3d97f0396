"""Writing a corpus file from an input, or from a matrix of counts."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import fsum
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.batching import Batching, PlacedStretch
from psartm.ingest.choosing import Chooser, KeptWords
from psartm.ingest.cleaning.removals import Removals
from psartm.ingest.document import Vector
from psartm.ingest.drafts import StretchReader
from psartm.ingest.findings import Dates, Findings
from psartm.ingest.input import Input
from psartm.ingest.language.fitting import script_warnings
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.merging import Candidates, Sieve
from psartm.ingest.origin import reading_of
from psartm.ingest.readers import WITH_CELLS
from psartm.ingest.row_finder import RowFinder
from psartm.ingest.spreading import Inputs, read_stretches
from psartm.ingest.steps import Steps
from psartm.ingest.stretches import CountedStretch, collector_paused
from psartm.ingest.tallies import Census
from psartm.ingest.vectors.finding import Found, Survey, found_in
from psartm.ingest.vectors.placing import Vectors
from psartm.ingest.vectors.sampling import Holding
from psartm.ingest.waiting import Waiting
from psartm.ingest.whole_texts import example_among
from psartm.ingest.wording import Wording
from psartm.storage.batch import Batch, Card
from psartm.storage.corpus_file import PackedCorpus, StoredBatch, splice_corpus, write_corpus
from psartm.storage.lineage import CLOSING_WORDS, Cleanup
from psartm.storage.portions import PORTIONS, Portion
from psartm.storage.spool import Spool, open_spool
from psartm.storage.vocabulary import UNNAMED, Vocabulary
from psartm.util.errors import InputError
from psartm.util.input_options import LIMITS, InputOptions
from psartm.util.iterables import in_groups
from psartm.util.messages import warn


class Imported(NamedTuple):
    """What an import has found, for the summary that the user sees."""

    n_documents: int
    n_empty: int
    n_batches: int
    modalities: dict[str, KeptWords]
    vocabulary: Vocabulary
    tokenizer: Tokenizer
    skipped: int  # The number of stop words, numbers and single letters that were dropped.
    dates: Dates
    notes: Sequence[str]  # What the user should know of the documents, in whole sentences.
    n_placed: int  # The documents whose vectors are used.
    stop_lists: Sequence[str]
    cleanup: Cleanup | None
    removals: Removals  # It has examples, which a corpus does not store.


class TagCounts(NamedTuple):
    """A second modality of a matrix of counts, such as the labels of its documents."""

    modality: str
    tokens: list[str]
    counts: sparse.csr_array  # (documents, tokens)
    given: Sequence[list[str]] = ()  # Each document's tags in their order.


def import_input(source: Input, stream: BinaryIO, scratch: Path | None, seed: int = 0) -> Imported:
    """Write the corpus, and warn of what looks wrong in its words.

    The input is read once, and waits in files in `scratch` until the vocabulary is known.
    """
    with (
        source.opened(scratch, with_digests=True) as opened,
        open_spool(scratch, source.runner) as spool,
        collector_paused(),
    ):
        imported = _import(opened, stream, spool, scratch, seed)
    warn(*_spelling_warnings(imported.vocabulary, source.options.modality_fields))
    return imported


def _import(
    source: Input, stream: BinaryIO, spool: Spool, scratch: Path | None, seed: int
) -> Imported:
    options = source.options
    inputs = Inputs(portions=[], named=[])
    reader = StretchReader(spool, source.tokenizer, options, source.vectors)
    waiting = Waiting(list(read_stretches(source, inputs, reader)), spool, source.runner)
    wording = Wording(source, waiting)
    raw_text = bool(waiting.n_texts) and wording.tokenizer.splitter != "spaces"
    while True:
        source = replace(source, tokenizer=wording.tokenizer)
        read = _read(waiting.counted(source.tokenizer, options.word_order), source.base)
        vocabulary, kept = _chosen(read, source, wording, raw_text, scratch)
        if not wording.learns_from(vocabulary):
            break
    waiting.remove()
    if waiting.n_texts and not source.base:
        warn(*script_warnings(source.tokenizer, vocabulary))

    earlier = [Portion(digest, 0) for digest in source.base.sources] if source.base else []
    portions = [*earlier, *inputs.portions]
    vocabulary = replace(vocabulary, sources=[own.digest for own in portions if own.digest])
    found, batches = _packed(read, source, vocabulary, kept, spool, seed)
    removals = waiting.removals()
    removals.add(read.removals)
    cleanup = None
    if source.tokenizer.cleaning and waiting.n_texts:
        cleanup = Cleanup(
            text_bytes=waiting.n_bytes, removed=removals.amounts, copies=read.census.n_copies
        )
    reading = reading_of(source, inputs.named, seed, kept, raw_text, cleanup) | {PORTIONS: portions}
    if wording.closing_words is not None:
        reading[CLOSING_WORDS] = wording.closing_words
    splice_corpus(stream, found.vocabulary, reading, batches, source.orders(), source.runner)
    return Imported(
        n_documents=read.census.n_documents,
        n_empty=sum(listing.n_empty for listing in batches.listings),
        n_batches=len(batches.listings),
        modalities=kept,
        vocabulary=found.vocabulary,
        tokenizer=source.tokenizer,
        skipped=read.census.skipped,
        dates=read.findings.dates,
        notes=list(read.findings.notes()),
        n_placed=found.n_placed,
        stop_lists=wording.stop_lists,
        cleanup=cleanup,
        removals=removals,
    )


class _Read(NamedTuple):
    """An input that waits in the spool."""

    census: Census
    findings: Findings
    stretches: list[PlacedStretch]
    removals: Removals

    def steps(self, source: Input) -> Steps:
        return Steps(source.runner, sum(stretch.n_bytes for stretch in self.stretches))


def _read(counted: Iterable[CountedStretch], base: Vocabulary | None) -> _Read:
    census = Census(base)
    findings = Findings()
    stretches = []
    removals = Removals()
    for stretch in counted:
        first = census.n_documents
        kinds = census.add(stretch.tally)
        findings = findings.followed_by(stretch.findings)
        removals.add(stretch.removals)
        stretches.append(
            PlacedStretch(
                documents=stretch.documents,
                n_bytes=stretch.n_bytes,
                tokens=stretch.tokens,
                positions=range(first, census.n_documents),
                kinds=kinds,
                vectors=stretch.vectors,
            )
        )
    return _Read(census, findings, stretches, removals)


def _chosen(
    read: _Read, source: Input, wording: Wording, raw_text: bool, scratch: Path | None
) -> tuple[Vocabulary, dict[str, KeptWords]]:
    _check_documents(read.census, source)
    allowed = wording.filter(main=next(iter(read.census.modalities)))
    chooser = Chooser(read.census, source.options, raw_text, allowed)
    candidates = _candidates(read, chooser, source, raw_text, scratch)
    _check_fields(read, source)
    return chooser.choose(candidates)


def _candidates(
    read: _Read, chooser: Chooser, source: Input, raw_text: bool, scratch: Path | None
) -> dict[str, Candidates]:
    """The tokens from which the vocabulary is chosen. Those that are whole texts are refused."""
    census = read.census
    tokens = [stretch.tokens for stretch in read.stretches]
    # A user's own tokenizer may give tokens of any length.
    may_be_ready_made = not (raw_text and source.tokenizer.function)
    with open_spool(scratch, source.runner) as spool:
        sieve = Sieve(
            fewest=chooser.fewest_documents,
            base=RowFinder(source.base, census.modalities, spool) if source.base else None,
            gathers_evidence=may_be_ready_made and census.has_divided,
        )
        candidates, evidence = sieve.merged(tokens, spool, read.steps(source))
    if evidence.shows_texts(census.n_filled, is_update=bool(source.base)):
        text = example_among(next(filter(None, (own.tokens(UNNAMED) for own in tokens))))
        raise InputError(
            f"{source.name} holds lists, which are read as ready-made tokens, but {text!r:.60} "
            "and others look like whole texts. Give each text as one string, and not in a list or "
            "a tuple. If they are tokens, join their words with _."
        )
    return candidates


def _packed(
    read: _Read,
    source: Input,
    vocabulary: Vocabulary,
    kept: dict[str, KeptWords],
    spool: Spool,
    seed: int,
) -> tuple[Found, PackedCorpus]:
    """The batches, and the vocabulary with any landmarks."""
    census = read.census
    finder = RowFinder(vocabulary, census.modalities, spool)
    main = kept.get(vocabulary.input_modalities[0])
    length = main.tokens / (census.n_documents - census.n_copies or 1) if main else 0
    survey = read.findings.vectors
    found = _placed(source, spool, read.stretches, survey, vocabulary, finder, length)
    stretches = [
        own._replace(landmarks=found.counts.get(own.positions.start)) for own in read.stretches
    ]
    batching = Batching.of(source.options, census.n_documents, seed)._replace(
        with_edges=source.options.word_order or bool(found.vocabulary.types),
        first_landmark=found.vocabulary.n_input_rows,
        modality_ends=found.vocabulary.modality_ends,
    )
    return found, batching.packed(spool, stretches, finder, read.steps(source))


def _placed(
    source: Input,
    spool: Spool,
    stretches: Sequence[PlacedStretch],
    survey: Survey,
    vocabulary: Vocabulary,
    finder: RowFinder,
    length: float,
) -> Found:
    """Turn the vectors of the stretches into landmarks, which wait in the spool."""
    options = source.options
    having = [stretch for stretch in stretches if stretch.vectors]
    if not having:
        if source.vectors.is_wanted and options.needs_vector_field:
            raise InputError(f"{source.name} has no vector in the field {options.vector_field!r}.")
        if options.embed and not source.base:
            raise InputError(f"--embed needs texts, and {source.name} holds ready-made tokens.")
        return Found(vocabulary, {})
    n_words = len(vocabulary.modalities[vocabulary.input_modalities[0]])
    holdings = [stretch.holding(finder, n_words) for stretch in having]
    mapper = partial(source.runner.map, label="Placing the vectors")
    known = source.vectors.landmarks
    return found_in(holdings, survey, vocabulary, length, known, spool.save, mapper)


def import_matrix(
    counts: sparse.csr_array,
    words: list[str],
    stream: BinaryIO,
    options: InputOptions,
    tags: TagCounts | None = None,
    ids: Sequence[str | None] | None = None,
    vectors: Sequence[Vector] = (),
) -> None:
    """Write a corpus of the counts (documents, words). Every column is kept, in its place."""
    if not counts.count_nonzero():
        raise InputError("The matrix holds only zeros.")
    tokens = {"text": words}
    if tags and tags.tokens:
        tokens[tags.modality] = tags.tokens
        counts = sparse.hstack([counts, tags.counts], "csr")
    frequency = np.bincount(counts.indices, counts.data, counts.shape[1])
    document_frequency = np.bincount(counts.indices[counts.data > 0], minlength=counts.shape[1])
    vocabulary = Vocabulary.of(tokens, "text", frequency, document_frequency)
    given = Vectors.of(vectors)
    if given.size:
        of_words = counts[:, : len(words)]
        holding = Holding(0, lambda: given, lambda: of_words)
        length = fsum(frequency[: len(words)].tolist()) / counts.shape[0]
        found = found_in([holding], Survey.of(given), vocabulary, length, None, lambda own: own)
        vocabulary = found.vocabulary
        counts = sparse.hstack([counts, *found.counts.values()], "csr")
    batching = Batching.of(options, counts.shape[0])
    order = np.argsort(batching.keys(range(counts.shape[0])), kind="stable").tolist()

    def card(position: int) -> Card:
        own = ids[position] if ids else None
        metadata = {}
        if tags and tags.given and (listed := tags.given[position]) != sorted(listed):
            metadata[tags.modality] = listed
        return Card(position, own or str(position + 1), metadata)

    batches = (
        StoredBatch(Batch.from_matrix(counts[group]), list(map(card, group)))
        for group in in_groups(order, batching.size)
    )
    reading = reading_of(Input(options=options, tokenizer=Tokenizer(stop_words=())))
    write_corpus(stream, vocabulary, reading, batches)


def _check_documents(census: Census, source: Input) -> None:
    if not census.n_documents:
        raise InputError(f"{source.name} is empty: there are no documents.")
    if not census.modalities:
        raise InputError(f"{source.name} holds only empty documents: none has a word.")


def _check_fields(read: _Read, source: Input) -> None:
    options = source.options
    present = read.census.modalities
    new_fields = () if source.base else options.modality_fields
    limited = (name for key in LIMITS for name in getattr(options, key) if name)
    for name in *new_fields, *limited:
        if name not in present.values():
            raise InputError(
                f"{source.name} has no token in the modality {name!r}. "
                f"The modalities present are: {', '.join(present.values())}."
            )
    if new_fields and UNNAMED not in present:
        raise InputError(f"{source.name} has no word in the field {options.text_field[0]!r}.")
    in_cells = source.in_cells or source.formats & WITH_CELLS
    for name in options.modality_fields if in_cells and not options.separator else ():
        listing = read.census.listings.get(name)
        if listing and name not in read.census.several_per_document:
            raise InputError(
                f"The cells of {name!r} hold commas, as in {listing!r:.60}. Give --separator , if "
                "they divide tags, or --separator ';' if they do not."
            )
    if options.date_field in options.required_fields and not read.findings.dates.n_dated:
        raise InputError(f"{source.name} has no date in the field {options.date_field!r}.")


def _spelling_warnings(vocabulary: Vocabulary, modalities: Iterable[str]) -> Iterator[str]:
    """Warn of tags that differ only in spelling. They are not merged: `us` and `US` may be two."""
    for name in filter(vocabulary.modalities.__contains__, modalities):
        seen: dict[str, str] = {}
        for tag in vocabulary.tokens[vocabulary.span(name)]:
            first = seen.setdefault(unicodedata.normalize("NFKC", tag).casefold().rstrip("."), tag)
            if first != tag:
                yield (
                    f"The field {name!r} holds both {first!r:.60} and {tag!r:.60}, which count as "
                    "two tags. If they are one, spell them alike."
                )
                break
