"""Writing a corpus file from an input, or from a matrix of counts."""

import unicodedata
from collections import Counter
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
from psartm.ingest.chunks import Group, groups_of, parsed_all
from psartm.ingest.counting import KeptWords, TokenCounter
from psartm.ingest.document import Document, RawDocument, Vector
from psartm.ingest.input import Input
from psartm.ingest.language.fitting import dictionary_filter, fitted_tokenizer, language_warnings
from psartm.ingest.language.phrases import SAMPLE_CHARACTERS, with_phrases
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.lengths import Lengths
from psartm.ingest.origin import reading_of
from psartm.ingest.readers import WITH_CELLS
from psartm.ingest.spreading import counted_in_turn, counted_on_ranks
from psartm.ingest.stop_words import lists_and_words
from psartm.ingest.stretches import (
    LANGUAGE_SAMPLE,
    CountedStretch,
    Sample,
    StretchCounter,
    collector_paused,
    lowest,
)
from psartm.ingest.vectors.finding import Found, Survey, found_in
from psartm.ingest.vectors.placing import Vectors
from psartm.ingest.vectors.sampling import Holding
from psartm.ingest.whole_texts import whole_text_among
from psartm.storage.batch import Batch, Label
from psartm.storage.corpus_file import StoredBatch, write_corpus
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
    dates: Counter[str]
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
    portions: list[Portion] = []
    stop_lists: list[str] = []
    counting: Counting
    if source.runner.has_ranks and not (source.given or source.has_pipe or source.matrices):
        with warnings_diverted_to(lambda _: None):  # The ranks read these documents again.
            texts, _ = _first_texts(source.groups_by_file([]))
        counting = partial(counted_on_ranks, source.paths, options, source.runner, portions)
    else:
        texts, groups = _first_texts(source.groups_by_file(portions))
        counting = partial(counted_in_turn, groups, source.counting_mapper)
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
        portions=portions,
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
    counting = partial(counted_in_turn, groups_of(documents), source.counting_mapper)
    return _import(counting, stream, source, raw_text=raw_text, seed=seed, scratch=scratch)


def _import(
    counting: Counting,
    stream: BinaryIO,
    source: Input,
    *,
    raw_text: bool,
    seed: int,
    scratch: Path | None,
    portions: Sequence[Portion] = (),
) -> Imported:
    """`portions` is read after the last document."""
    options, base = source.options, source.base
    allowed = dictionary_filter(options.dictionary, source.tokenizer)
    counter, dates, sample, stretches = TokenCounter(base), Counter[str](), Sample(), []
    n_batches = n_empty = 0
    emptied = Counter[str]()
    lengths = Lengths()
    survey = Survey()
    with open_spool(scratch) as spool, collector_paused():
        for stretch in counting(StretchCounter(spool, source.tokenizer, options, source.vectors)):
            findings, first = stretch.findings.pop(), counter.n_documents
            numbers, kinds = counter.add(findings.tally)
            dates.update(findings.dates)
            emptied.update(findings.emptied)
            lengths = lengths.followed_by(findings.lengths)
            survey = survey.plus(findings.vectors)
            sample, positions = lowest(sample, findings.sample), range(first, counter.n_documents)
            stretches.append(
                PlacedStretch(
                    stretch.documents,
                    stretch.n_bytes,
                    positions,
                    spool.save(numbers),
                    kinds,
                    stretch.vectors,
                )
            )
        _check_contents(counter, source, raw_text)
        if options.date_field in options.required_fields and not dates:
            raise InputError(f"{source.name} has no date in the field {options.date_field!r}.")
        vocabulary, row_of, kept = counter.choose(options, raw_text, allowed)
        earlier = [Portion(digest, 0) for digest in base.sources] if base else []
        portions = [*earlier, *portions]
        vocabulary = replace(vocabulary, sources=[own.digest for own in portions if own.digest])
        main = kept.get(vocabulary.input_modalities[0])
        length = main.tokens / counter.n_documents if main else 0
        found = _placed(source, spool, stretches, survey, vocabulary, row_of, length)
        vocabulary = found.vocabulary
        stretches = [
            own._replace(landmarks=found.counts.get(own.positions.start)) for own in stretches
        ]
        batching = Batching.of(options, counter.n_documents, seed)._replace(
            with_edges=options.word_order or bool(vocabulary.types),
            first_landmark=vocabulary.n_input_rows,
        )

        def batches() -> Iterator[StoredBatch]:
            nonlocal n_batches, n_empty
            for stored in batching.batches(spool, stretches, row_of, source.runner):
                indptr, n_batches = stored.batch.indptr, n_batches + 1
                n_empty += int(np.count_nonzero(indptr[1:] == indptr[:-1]))
                yield stored

        reading = reading_of(source, seed, kept, raw_text) | {PORTIONS: portions}
        write_corpus(stream, vocabulary, reading, batches(), source.orders())
    return Imported(
        n_documents=counter.n_documents,
        n_empty=n_empty,
        n_batches=n_batches,
        modalities=kept,
        vocabulary=vocabulary,
        tokenizer=source.tokenizer,
        skipped=counter.skipped,
        dates=dates,
        sample=[text for _, text in sample],
        notes=[*_gap_notes(emptied), *lengths.notes()],
        n_placed=found.n_placed,
    )


def _placed(
    source: Input,
    spool: Spool,
    stretches: Sequence[PlacedStretch],
    survey: Survey,
    vocabulary: Vocabulary,
    row_of: np.ndarray,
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
    rows = spool.save(row_of)
    n_words = len(vocabulary.modalities[vocabulary.input_modalities[0]])
    holdings = [stretch.holding(rows, n_words) for stretch in having]
    mapper = source.runner.map if source.runner.has_ranks else map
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


def _check_contents(counter: TokenCounter, source: Input, raw_text: bool) -> None:
    options, present = source.options, counter.modalities
    if not counter.n_documents:
        raise InputError(f"{source.name} is empty: there are no documents.")
    if not present:
        raise InputError(f"{source.name} holds only empty documents: none has a word.")
    # A user's own tokenizer may give tokens of any length.
    may_be_ready_made = not (raw_text and source.tokenizer.function)
    if may_be_ready_made and (text := whole_text_among(counter, is_update=bool(source.base))):
        raise InputError(
            f"{source.name} holds lists, which are read as ready-made tokens, but {text!r:.60} "
            "and others look like whole texts. Give each text as one string, and not in a list or "
            "a tuple. If they are tokens, join their words with _."
        )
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
        listing = next((token for token in counter.tokens(name) if "," in token), None)
        if listing and name not in counter.several_per_document:
            raise InputError(
                f"The cells of {name!r} hold commas, as in {listing!r:.60}. Give --separator , if "
                "they divide tags, or --separator ';' if they do not."
            )


def _gap_notes(emptied: Counter[str]) -> Iterator[str]:
    if emptied:
        fields = ", ".join(f"{count:,} of {name!r}" for name, count in sorted(emptied.items()))
        yield (
            f"Cells with a mark such as NA or NULL count as empty: {fields}. Where NA is a value, "
            "put it in quotes."
        )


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
