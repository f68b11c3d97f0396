"""Writing a corpus file from an input, or from a matrix of counts."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise, repeat
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.chunks import groups_of
from psartm.ingest.counting import KeptWords, TokenCounter
from psartm.ingest.document import RawDocument, parsed
from psartm.ingest.input import Input
from psartm.ingest.language.fitting import dictionary_filter, fitted_tokenizer, language_warnings
from psartm.ingest.language.phrases import SAMPLE_CHARACTERS, with_phrases
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.origin import reading_of
from psartm.ingest.readers import WITH_CELLS
from psartm.ingest.stop_words import lists_and_words
from psartm.storage.batch import Batch, Label
from psartm.storage.chunk import Chunk
from psartm.storage.corpus_file import StoredBatch, write_corpus
from psartm.storage.edges import ITEM
from psartm.storage.spool import Entry, open_spool, stored_batch
from psartm.storage.vocabulary import UNNAMED, Vocabulary
from psartm.util.errors import InputError
from psartm.util.input_options import LIMITS, InputOptions
from psartm.util.iterables import in_groups
from psartm.util.keyed import keyed_hash
from psartm.util.lines import STDIN
from psartm.util.messages import warn

USUAL_BATCH, SMALLEST_BATCH, BATCHES_MULTIPLE = 1000, 16, 16
LANGUAGE_SAMPLE = 300  # The language is told from so many documents.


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
    stop_lists: Sequence[str] = ()


class TagCounts(NamedTuple):
    """A second modality of a matrix of counts, such as the labels of its documents."""

    modality: str
    tokens: list[str]
    counts: sparse.csr_array  # (documents, tokens)


def import_input(source: Input, stream: BinaryIO, scratch: Path | None, seed: int = 0) -> Imported:
    """Write the corpus, and warn of what looks wrong in its words.

    For a new corpus, the tokenizer is first fitted to the language of the first documents.
    """
    digests, sample, stop_lists = list[str](), list[RawDocument](), list[str]()
    documents = _sampling(source.documents(digests), sample)
    start = list(islice(documents, LANGUAGE_SAMPLE))
    texts, options = _texts(start), source.options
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
    imported = import_documents(
        chain(start, documents),
        stream,
        source,
        raw_text=bool(texts) and source.tokenizer.splitter != "spaces",
        seed=seed,
        scratch=scratch,
        digests=digests,
    )
    messages = list(_spelling_warnings(imported.vocabulary, options.modality_fields))
    if texts and source.base is None:
        messages += language_warnings(
            source.tokenizer,
            imported.vocabulary,
            lists_were_named=bool(lists or words),
            texts=_texts(sample),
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
    digests: Sequence[str] = (),
) -> Imported:
    """Write a corpus of the documents, with the options and the tokenizer of `source`.

    The documents are read once, and wait in a file in `scratch` until the vocabulary is known.
    With `raw_text`, the words get default limits. `digests` is read after the last document.
    """
    options, base = source.options, source.base
    allowed = dictionary_filter(options.dictionary, source.tokenizer)
    counter, dates, empty_by_batch = TokenCounter(base), Counter[str](), []
    with open_spool(scratch) as spool:
        for chunk in source.mapper(source.encode, groups_of(documents)):
            dates.update(label.date for label in chunk.labels if label.date)
            for entry in _entries(chunk, counter):
                spool.add(_sort_key(options, seed, entry.label.position), entry)
        _check_contents(counter, source, raw_text)
        if options.date_field in options.required_fields and not dates:
            raise InputError(f"{source.name} has no date in the field {options.date_field!r}.")
        vocabulary, row_of, kept = counter.choose(options, raw_text, allowed)
        vocabulary = replace(vocabulary, sources=[*(base.sources if base else ()), *digests])

        def batches() -> Iterator[StoredBatch]:
            for entries in in_groups(spool, _batch_size(options, counter.n_documents)):
                stored = stored_batch(entries, row_of, options.word_order or bool(vocabulary.types))
                empty_by_batch.append(int((np.diff(stored.batch.indptr) == 0).sum()))
                yield stored

        write_corpus(stream, vocabulary, reading_of(source, seed, kept), batches())
    return Imported(
        n_documents=counter.n_documents,
        n_empty=sum(empty_by_batch),
        n_batches=len(empty_by_batch),
        modalities=kept,
        vocabulary=vocabulary,
        tokenizer=source.tokenizer,
        skipped=counter.skipped,
        dates=dates,
    )


def import_matrix(
    counts: sparse.csr_array,
    words: list[str],
    stream: BinaryIO,
    options: InputOptions,
    tags: TagCounts | None = None,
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
    order = sorted(range(counts.shape[0]), key=partial(_sort_key, options, 0))
    batches = (
        StoredBatch(Batch.from_matrix(counts[group]), [Label(at, str(at + 1), {}) for at in group])
        for group in in_groups(order, _batch_size(options, len(order)))
    )
    reading = reading_of(Input(options=options, tokenizer=Tokenizer(stop_words=())))
    write_corpus(stream, vocabulary, reading, batches)


def _sort_key(options: InputOptions, seed: int, position: int) -> int:
    return position if options.keep_order else keyed_hash("shuffle", seed, position)


def _batch_size(options: InputOptions, n_documents: int) -> int:
    """By default the batches are equal in size, and their number divides evenly among cores."""
    n_batches = BATCHES_MULTIPLE * max(1, round(n_documents / USUAL_BATCH / BATCHES_MULTIPLE))
    return options.batch_size or max(SMALLEST_BATCH, -(-n_documents // n_batches))


def _sampling(documents: Iterator[RawDocument], sample: list[RawDocument]) -> Iterator[RawDocument]:
    """Pass the documents on, and keep a uniform sample of them in `sample`."""
    for number, document in enumerate(documents):
        if number < LANGUAGE_SAMPLE:
            sample.append(document)
        elif (place := keyed_hash("glance", number) % (number + 1)) < LANGUAGE_SAMPLE:
            sample[place] = document
        yield document


def _texts(documents: Sequence[RawDocument]) -> list[str]:
    return [text[:SAMPLE_CHARACTERS] for own in documents if (text := parsed(own).text)]


def _read_again(source: Input) -> Iterator[RawDocument]:
    if any(path == STDIN or path.is_fifo() for path in source.paths):
        raise InputError("--phrases reads the input twice, so it needs files and no pipe.")
    return replace(source, watch=iter).documents()


def _entries(chunk: Chunk, counter: TokenCounter) -> Iterator[Entry]:
    columns = counter.add(chunk)
    numbers, counts = columns[chunk.counts.indices], chunk.counts.data
    edges, spans = counter.edges(chunk, columns), pairwise(chunk.counts.indptr.tolist())
    items = edges.documents() if edges else repeat(np.empty(0, ITEM))
    for label, (start, stop), own in zip(chunk.labels, spans, items, strict=False):
        yield Entry(label, numbers[start:stop], counts[start:stop], own)


def _check_contents(counter: TokenCounter, source: Input, raw_text: bool) -> None:
    options, present = source.options, counter.modalities
    if not counter.n_documents:
        raise InputError(f"{source.name} is empty: there are no documents.")
    if not present:
        raise InputError(f"{source.name} holds only empty documents: none has a word.")
    if not raw_text:
        _check_for_whole_texts(counter, source)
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


def _check_for_whole_texts(counter: TokenCounter, source: Input) -> None:
    """Refuse ready-made tokens that are really whole texts.

    Names hold spaces too. But a name occurs more than once, and a document has several of them.
    """
    if not (tokens := counter.tokens(UNNAMED)):
        return
    lengths, total = np.array([len(token.split()) for token in tokens]), counter.total(UNNAMED)
    are_alone = total <= counter.n_filled and not source.base
    if (lengths > 1).mean() > 0.8 and 2 * len(tokens) > total and (are_alone or lengths.mean() > 8):
        raise InputError(
            f"{source.name} holds lists, which are read as ready-made tokens, but "
            f"{tokens[0]!r:.60} and the others look like whole texts. Give each text as one "
            "string, and not in a list."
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
