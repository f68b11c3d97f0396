"""Writing a corpus file from an input, or from a matrix of counts."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from math import fsum
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.batching import Batching, PlacedStretch
from psartm.ingest.choosing import Chooser, KeptWords
from psartm.ingest.chunks import Group, groups_of, parsed_all
from psartm.ingest.document import Document, RawDocument, Vector
from psartm.ingest.findings import Dates, Findings
from psartm.ingest.input import Input
from psartm.ingest.language.fitting import dictionary_filter, fitted_tokenizer, language_warnings
from psartm.ingest.language.phrases import SAMPLE_CHARACTERS, with_phrases
from psartm.ingest.language.sampling import LANGUAGE_SAMPLE, texts_in
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.merging import Candidates, Sieve
from psartm.ingest.origin import reading_of
from psartm.ingest.readers import WITH_CELLS
from psartm.ingest.row_finder import RowFinder
from psartm.ingest.spreading import Inputs, can_be_spread, counted_by_file, counted_in_turn
from psartm.ingest.steps import Steps
from psartm.ingest.stop_words import lists_and_words
from psartm.ingest.stretches import CountedStretch, StretchCounter, collector_paused
from psartm.ingest.tallies import Census
from psartm.ingest.vectors.finding import Found, Survey, found_in
from psartm.ingest.vectors.placing import Vectors
from psartm.ingest.vectors.sampling import Holding
from psartm.ingest.whole_texts import example_among
from psartm.storage.batch import Batch, Label
from psartm.storage.corpus_file import StoredBatch, splice_corpus, write_corpus
from psartm.storage.portions import PORTIONS, Portion
from psartm.storage.spool import Spool, open_spool
from psartm.storage.vocabulary import UNNAMED, Vocabulary
from psartm.util.errors import InputError
from psartm.util.input_options import LIMITS, InputOptions
from psartm.util.iterables import in_groups
from psartm.util.messages import warn, warnings_diverted_to

# It counts all stretches of an input with the function that it gets.
Counting = Callable[[StretchCounter], Iterator[CountedStretch]]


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
    sample: Sequence[str]  # The beginnings of some texts, drawn from the whole input.
    notes: Sequence[str]  # What the user should know of the documents, in whole sentences.
    n_placed: int  # The documents whose vectors are used.
    stop_lists: Sequence[str] = ()


class TagCounts(NamedTuple):
    """A second modality of a matrix of counts, such as the labels of its documents."""

    modality: str
    tokens: list[str]
    counts: sparse.csr_array  # (documents, tokens)
    given: Sequence[list[str]] = ()  # Each document's tags in their order.


def import_input(source: Input, stream: BinaryIO, scratch: Path | None, seed: int = 0) -> Imported:
    """Write the corpus, and warn of what looks wrong in its words.

    For a new corpus, the tokenizer is first fitted to the language of the first documents.
    """
    with source.opened(scratch, with_digests=True) as opened:
        return _import_opened(opened, stream, scratch, seed)


def _import_opened(source: Input, stream: BinaryIO, scratch: Path | None, seed: int) -> Imported:
    options = source.options
    inputs = Inputs(portions=[], named=[])
    stop_lists: list[str] = []
    counting: Counting
    if can_be_spread(source):
        with warnings_diverted_to(lambda _: None):  # The tasks read these documents again.
            texts, _ = _first_texts(source.groups_by_file([]))
        counting = partial(counted_by_file, source, inputs)
    else:
        texts, groups = _first_texts(source.groups_by_file(inputs.portions))
        counting = partial(counted_in_turn, groups, source, inputs)
    lists, words = lists_and_words(options.stop_words, may_be_words=source.from_python)
    if source.base is None:
        tokenizer, stop_lists = fitted_tokenizer(
            source.tokenizer,
            texts,
            is_named=bool(options.tokenizer or source.function),
            stop_lists=lists,
            stop_words=words,
        )
        if options.phrases:
            tokenizer = with_phrases(tokenizer, _read_again(source))
        source = replace(source, tokenizer=tokenizer)
    imported = _import(
        counting,
        stream,
        source,
        raw_text=bool(texts) and source.tokenizer.splitter != "spaces",
        seed=seed,
        scratch=scratch,
        inputs=inputs,
    )
    messages = list(_spelling_warnings(imported.vocabulary, options.modality_fields))
    if texts and source.base is None:
        messages += language_warnings(
            source.tokenizer,
            imported.vocabulary,
            lists_were_named=bool(lists or words),
            texts=imported.sample,
        )
    for message in messages:
        warn(message)
    return imported._replace(stop_lists=stop_lists)


def import_documents(
    documents: Iterable[RawDocument],
    stream: BinaryIO,
    source: Input,
    *,
    raw_text: bool = False,
    seed: int = 0,
    scratch: Path | None = None,
) -> Imported:
    """Write a corpus of the documents, with the options and the tokenizer of `source`.

    The documents are read once, and wait in files in `scratch` until the vocabulary is known.
    With `raw_text`, the words get default limits.
    """
    inputs = Inputs(portions=[], named=[])
    counting = partial(counted_in_turn, groups_of(documents), source, inputs)
    return _import(
        counting, stream, source, raw_text=raw_text, seed=seed, scratch=scratch, inputs=inputs
    )


def _import(
    counting: Counting,
    stream: BinaryIO,
    source: Input,
    *,
    raw_text: bool,
    seed: int,
    scratch: Path | None,
    inputs: Inputs,
) -> Imported:
    options = source.options
    base = source.base
    allowed = dictionary_filter(options.dictionary, source.tokenizer)
    with open_spool(scratch) as spool, collector_paused():
        counter = StretchCounter(spool, source.tokenizer, options, source.vectors)
        read = _read(counting(counter), base)
        census = read.census
        _check_documents(census, source)
        chooser = Chooser(census, options, raw_text, allowed)
        candidates = _candidates(read, chooser, source, raw_text, scratch)
        _check_fields(read, source)
        vocabulary, kept = chooser.choose(candidates)
        del candidates
        earlier = [Portion(digest, 0) for digest in base.sources] if base else []
        portions = [*earlier, *inputs.portions]
        vocabulary = replace(vocabulary, sources=[own.digest for own in portions if own.digest])
        finder = RowFinder(vocabulary, census.modalities, spool)
        main = kept.get(vocabulary.input_modalities[0])
        length = main.tokens / census.n_documents if main else 0
        survey = read.findings.vectors
        found = _placed(source, spool, read.stretches, survey, vocabulary, finder, length)
        vocabulary = found.vocabulary
        stretches = [
            own._replace(landmarks=found.counts.get(own.positions.start)) for own in read.stretches
        ]
        batching = Batching.of(options, census.n_documents, seed)._replace(
            with_edges=options.word_order or bool(vocabulary.types),
            first_landmark=vocabulary.n_input_rows,
            modality_ends=vocabulary.modality_ends,
        )
        batches = batching.packed(spool, stretches, finder, read.steps(source))
        reading = reading_of(source, inputs.named, seed, kept, raw_text) | {PORTIONS: portions}
        splice_corpus(stream, vocabulary, reading, batches, source.orders(), source.runner)
    return Imported(
        n_documents=census.n_documents,
        n_empty=sum(listing.n_empty for listing in batches.listings),
        n_batches=len(batches.listings),
        modalities=kept,
        vocabulary=vocabulary,
        tokenizer=source.tokenizer,
        skipped=census.skipped,
        dates=read.findings.dates,
        sample=read.sample,
        notes=list(read.findings.notes()),
        n_placed=found.n_placed,
    )


class _Read(NamedTuple):
    """An input that waits in the spool."""

    census: Census
    findings: Findings
    stretches: list[PlacedStretch]
    sample: list[str]

    def steps(self, source: Input) -> Steps:
        return Steps(source.runner, sum(stretch.n_bytes for stretch in self.stretches))


def _read(counted: Iterable[CountedStretch], base: Vocabulary | None) -> _Read:
    census = Census(base)
    findings = Findings()
    stretches = []
    samples = []
    for stretch in counted:
        first = census.n_documents
        kinds = census.add(stretch.tally)
        findings = findings.followed_by(stretch.findings)
        samples.append(stretch.sample)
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
    return _Read(census, findings, stretches, texts_in(samples))


def _candidates(
    read: _Read, chooser: Chooser, source: Input, raw_text: bool, scratch: Path | None
) -> dict[str, Candidates]:
    """The tokens from which the vocabulary is chosen. Those that are whole texts are refused."""
    census = read.census
    tokens = [stretch.tokens for stretch in read.stretches]
    # A user's own tokenizer may give tokens of any length.
    may_be_ready_made = not (raw_text and source.tokenizer.function)
    with open_spool(scratch) as spool:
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
        tokens[tags.modality], counts = tags.tokens, sparse.hstack([counts, tags.counts], "csr")
    frequency = np.bincount(counts.indices, counts.data, counts.shape[1])
    document_frequency = np.bincount(counts.indices[counts.data > 0], minlength=counts.shape[1])
    vocabulary = Vocabulary.of(tokens, "text", frequency, document_frequency)
    if (given := Vectors.of(vectors)).size:
        of_words = counts[:, : len(words)]
        holding = Holding(0, lambda: given, lambda: of_words)
        length = fsum(frequency[: len(words)].tolist()) / counts.shape[0]
        found = found_in([holding], Survey.of(given), vocabulary, length, None, lambda own: own)
        vocabulary = found.vocabulary
        counts = sparse.hstack([counts, *found.counts.values()], "csr")
    batching = Batching.of(options, counts.shape[0])
    order = np.argsort(batching.keys(range(counts.shape[0])), kind="stable").tolist()

    def label(position: int) -> Label:
        own = ids[position] if ids else None
        metadata = {}
        if tags and tags.given and (listed := tags.given[position]) != sorted(listed):
            metadata[tags.modality] = listed
        return Label(position, own or str(position + 1), metadata)

    batches = (
        StoredBatch(Batch.from_matrix(counts[group]), list(map(label, group)))
        for group in in_groups(order, batching.size)
    )
    reading = reading_of(Input(options=options, tokenizer=Tokenizer(stop_words=())))
    write_corpus(stream, vocabulary, reading, batches)


def _first_texts(groups: Iterator[Group]) -> tuple[list[str], Iterator[Group]]:
    """The beginnings of the texts of the first documents, and all the groups again."""
    start, documents = [], list[Document]()
    while len(documents) < LANGUAGE_SAMPLE and (group := next(groups, None)):
        start.append(group)
        documents += parsed_all(group.documents[: LANGUAGE_SAMPLE - len(documents)]).documents
    return [own.text[:SAMPLE_CHARACTERS] for own in documents if own.text], chain(start, groups)


def _read_again(source: Input) -> Iterator[RawDocument]:
    if source.has_pipe:
        raise InputError("--phrases reads the input twice, so it needs files and no pipe.")
    return source.documents()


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
