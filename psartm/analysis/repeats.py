"""Finding the inputs in a series of corpora, and those that `update --again` has repeated."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from psartm.storage.corpus_file import Corpus
from psartm.storage.portions import portions_of
from psartm.util.messages import warn


class Span(NamedTuple):
    """The documents of one input, or of several if their corpus does not say where each ends."""

    digests: Sequence[str]  # There are none if a program has given the documents.
    n_documents: int
    has_ids: bool = False


def spans_in(paths: Iterable[Path]) -> Iterator[list[Span]]:
    """For each corpus, the spans that cover its documents in the order of the input."""
    sizes: dict[str, int] = {}
    earlier: Sequence[str] = ()
    for path in paths:
        with Corpus(path) as corpus:
            spans = _recorded(corpus)
            if not any(span.digests for span in spans):
                spans = _inferred(corpus, earlier, sizes)
            earlier = corpus.vocabulary.sources
        sizes |= {span.digests[0]: span.n_documents for span in spans if len(span.digests) == 1}
        yield spans


def repeats_in(paths: Sequence[Path], spans: Sequence[Sequence[Span]]) -> Iterator[bool]:
    """For each span of a training and its updates: whether an update brings it a second time."""
    seen = {digest for span in spans[0] for digest in span.digests}
    yield from [False] * len(spans[0])
    for path, own in zip(paths[1:], spans[1:], strict=True):
        for span in own:
            n_seen = sum(digest in seen for digest in span.digests)
            if 0 < n_seen < len(span.digests):
                warn(
                    f"Some documents come twice: {path} repeats an input, and the psartm that "
                    "wrote it did not record where that ends. Name the inputs to get each once."
                )
            yield 0 < n_seen == len(span.digests)
            seen.update(span.digests)


def _recorded(corpus: Corpus) -> list[Span]:
    return [
        Span([portion.digest] if portion.digest else [], portion.n_documents, portion.has_ids)
        for portion in portions_of(corpus)
        if portion.n_documents
    ]


def _inferred(corpus: Corpus, earlier: Sequence[str], sizes: Mapping[str, int]) -> list[Span]:
    """Set apart the first and the last inputs of a corpus, as far as their `sizes` are known.

    `earlier` are the sources of the corpus before it, with which those of an update begin.
    """
    own = list(corpus.vocabulary.sources)
    if own[: len(earlier)] == earlier:
        del own[: len(earlier)]
    whole = [Span(list(own), corpus.n_documents)]
    origin = corpus.reading.get("origin")
    if origin and len(origin["inputs"]) != len(own):  # Some digests belong to another corpus.
        return whole
    front: list[Span] = []
    back: list[Span] = []
    while len(own) > 1 and own[0] in sizes:
        digest = own.pop(0)
        front.append(Span([digest], sizes[digest]))
    while len(own) > 1 and own[-1] in sizes:
        digest = own.pop()
        back.insert(0, Span([digest], sizes[digest]))
    n_between = corpus.n_documents - sum(span.n_documents for span in front + back)
    return [*front, Span(own, n_between), *back] if n_between > 0 else whole
