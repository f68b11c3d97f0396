"""Scoring a trained model on documents."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import log
from typing import NamedTuple, Self

import numpy as np

from psartm.analysis.authors import Authors
from psartm.analysis.prediction import Predictor
from psartm.kernels.elementary import logs
from psartm.models.families import family_of, require_probabilities
from psartm.scores.base import ratio
from psartm.scores.coherence import TOP_WORDS, Coherence, diversity, mean_of
from psartm.scores.held_out import Likelihood, held_out_likelihood
from psartm.scores.log_predictive import split_and_predict
from psartm.storage.batch import Batch
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.storage.vocabulary import UNKNOWN, Vocabulary
from psartm.util.errors import InputError
from psartm.util.iterables import Mapper, runs_of

DIVERSITY_WORDS = 25
DENSE_VALUES = 2**26
UNKNOWN_COUNT = 0.5  # An unknown word is as likely as one with this count in training.


@dataclass(frozen=True)
class Evaluation:
    """The scores of a model on some documents. docs/using.md defines them."""

    documents: int
    perplexity: float
    lpp: float | None  # The log predictive probability. It is None if no document is long enough.
    author_perplexity: float | None  # The perplexity when only the documents' authors are known.
    unknown_share: float  # The share of the tokens that the model does not know.
    npmi: float | None
    umass: float | None
    diversity: float | None
    # How often the other modalities predict this one correctly. It is None for the main modality.
    precision: float | None
    npmi_by_topic: list[float | None]
    # How much better than the word frequencies the topics predict a document, in nats. Unlike the
    # perplexity, it can be compared between vocabularies.
    gain: float


class _Tokens(NamedTuple):
    """A chunk's tokens of one modality."""

    batch: Batch  # It holds the known ones.
    n_known: float
    n_unknown: float
    n_documents: int  # The documents that have any, known or not.

    @classmethod
    def of(cls, chunk: Chunk, vocabulary: Vocabulary, modality: str) -> Self:
        runs = (
            np.full(len(own), vocabulary.modality_for(key) == modality) for key, own in chunk.tokens
        )
        is_own = np.concatenate(list(runs))
        rows = vocabulary.rows_of(chunk.tokens)
        is_known = is_own & (rows != UNKNOWN) & (vocabulary.frequency[rows] > 0)
        totals = chunk.counts.sum(axis=0, dtype=np.float64)
        return cls(
            batch=chunk.batch(np.where(is_known, rows, UNKNOWN)),
            n_known=float(totals[is_known].sum()),
            n_unknown=float(totals[is_own & ~is_known].sum()),
            n_documents=int(np.count_nonzero(chunk.counts @ is_own)),
        )


@dataclass
class _Sums:
    """What the scores are made of. Each field adds up over the chunks."""

    documents: int = 0
    known: float = 0
    unknown: float = 0
    by_frequency: float = 0  # The log-likelihood of the known tokens under the word frequencies.
    labelled: int = 0  # The documents that have a token of the modality.
    right: int = 0  # Those for which the first guess is right.
    lpp: float = 0
    long_enough: float = 0  # The documents that have an LPP.

    def add(self, other: Self) -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


class _Part(NamedTuple):
    """What one chunk adds to the evaluation."""

    batch: Batch
    likelihood: Likelihood
    by_authors: Likelihood
    sums: _Sums


def evaluate(
    model: Model, chunks: Iterable[Chunk], mapper: Mapper = map, modality: str | None = None
) -> Evaluation:
    """Score the model. Unknown words are dropped first, so adding some changes no score."""
    require_probabilities(model, "Perplexity")
    vocabulary, modality = model.vocabulary, model.trained_modality(modality)
    top = model.phi.top_rows(modality, DIVERSITY_WORDS)
    coherence = Coherence([rows[:TOP_WORDS] for rows in top])
    predictor = Predictor(model, modality) if modality != model.main_modality else None
    authors = Authors(model) if family_of(model).has_authors and not predictor else None

    def score(chunk: Chunk) -> _Part:
        tokens = _Tokens.of(chunk, vocabulary, modality)
        batch = tokens.batch
        sums = _Sums(
            documents=batch.n_documents,
            known=tokens.n_known,
            unknown=tokens.n_unknown,
            by_frequency=(batch.counts * logs(vocabulary.shares[batch.rows])[batch.words]).sum(),
            labelled=tokens.n_documents,
        )
        if predictor:
            values = predictor.inference.of_chunk(chunk).values
            guesses = vocabulary.modalities[modality].start + predictor.likeliest(values)
            sums.right = int((batch.rows[batch.words] == guesses[batch.owners]).sum())
        likelihood = Likelihood()
        for own, phi in _with_dense_rows(model, batch):
            likelihood = likelihood.plus(held_out_likelihood(own, phi, vocabulary.shares[own.rows]))
            lpp = split_and_predict(own, phi, model.topics.prior[~model.topics.dead])
            sums.lpp += lpp["log"]
            sums.long_enough += lpp["documents"]
        by_authors = Likelihood()
        if authors:
            by_authors = authors.likelihood(chunk.batch(vocabulary.rows_of(chunk.tokens)))
        return _Part(batch, likelihood, by_authors, sums)

    likelihood = by_authors = Likelihood()
    sums = _Sums()
    for part in mapper(score, chunks):
        coherence.add(part.batch)
        likelihood = likelihood.plus(part.likelihood)
        by_authors = by_authors.plus(part.by_authors)
        sums.add(part.sums)
    _require_tokens(likelihood, modality)

    by_topics = sums.known * likelihood.log / likelihood.tokens
    return Evaluation(
        documents=sums.documents,
        perplexity=likelihood.perplexity,
        lpp=ratio(sums.lpp, sums.long_enough),
        author_perplexity=by_authors.perplexity if by_authors.tokens else None,
        unknown_share=sums.unknown / (sums.known + sums.unknown),
        npmi=mean_of(by_topic := coherence.by_topic()),
        umass=mean_of(coherence.umass_by_topic()),
        diversity=diversity(top),
        precision=ratio(sums.right, sums.labelled) if predictor else None,
        npmi_by_topic=by_topic,
        gain=float(by_topics - sums.by_frequency) / sums.documents,
    )


def log_likelihood(model: Model, chunks: Iterable[Chunk], mapper: Mapper = map) -> float:
    """The held-out log-likelihood per token, over all tokens, whatever the model's vocabulary.

    Over the known words alone, the smallest vocabulary would always win. So each unknown or
    skipped token counts as a word that is rarer than any in the model, and the probabilities of
    the words are scaled down to the share of the tokens that are known.
    """
    require_probabilities(model, "Perplexity")
    vocabulary, modality = model.vocabulary, model.main_modality

    def score(chunk: Chunk) -> tuple[Likelihood, float, float]:
        tokens = _Tokens.of(chunk, vocabulary, modality)
        found = Likelihood()
        for own, phi in _with_dense_rows(model, tokens.batch):
            found = found.plus(held_out_likelihood(own, phi, vocabulary.shares[own.rows]))
        return found, tokens.n_known, tokens.n_unknown + chunk.skipped

    likelihood = Likelihood()
    n_known = n_others = 0.0
    for part, known, others in mapper(score, chunks):
        likelihood = likelihood.plus(part)
        n_known += known
        n_others += others
    _require_tokens(likelihood, modality)

    of_known = likelihood.log / likelihood.tokens
    n_trained = vocabulary.frequency[vocabulary.span(modality)].sum()
    of_others = min(log(UNKNOWN_COUNT / n_trained), of_known)
    share = n_known / (n_known + n_others)
    return log(share) + share * of_known + (1 - share) * of_others


def _with_dense_rows(model: Model, batch: Batch) -> Iterator[tuple[Batch, np.ndarray]]:
    """A few documents at a time, and their rows of phi in the topics that are alive."""
    for documents in runs_of(np.diff(batch.indptr) * model.n_topics, DENSE_VALUES):
        own = batch.part(documents)
        yield own, model.phi.rows(own.rows).array()[:, ~model.topics.dead]


def _require_tokens(likelihood: Likelihood, modality: str) -> None:
    if not likelihood.tokens:
        raise InputError(
            f"The input holds no word that the model knows in the modality {modality!r}."
        )
