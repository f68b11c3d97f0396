"""Scoring a trained model on documents."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from math import log
from typing import Any, NamedTuple, Self

import numpy as np

from psartm.analysis.authors import Authors
from psartm.analysis.collection import Collection
from psartm.analysis.parts import Part
from psartm.analysis.prediction import Predictor
from psartm.kernels.elementary import logs
from psartm.models.families import family_of, require_probabilities
from psartm.scores.base import ratio
from psartm.scores.coherence import NO_PAIRS, TOP_WORDS, Coherence, PairCounts, diversity, mean_of
from psartm.scores.completion import Completion
from psartm.scores.held_out import Likelihood
from psartm.storage.batch import Batch
from psartm.util.errors import InputError

DIVERSITY_WORDS = 25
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
    """A part's tokens of one modality."""

    batch: Batch  # It holds the known ones.
    n_known: float
    n_unknown: float
    n_documents: int  # The documents that have any, known or not.

    @classmethod
    def of(cls, part: Part, modality: str) -> Self:
        vocabulary = part.lens.model.vocabulary
        span = vocabulary.span(modality)
        rows = part.batch.rows
        is_known = (span.start <= rows) & (rows < span.stop) & (vocabulary.frequency[rows] > 0)
        batch = part.batch if is_known.all() else part.batch.only(is_known)
        given = part.tokens(modality).counts
        n_known = float(batch.counts.sum(dtype=np.float64))
        return cls(
            batch=batch,
            n_known=n_known,
            n_unknown=max(float(given.data.sum(dtype=np.float64)) - n_known, 0),
            n_documents=int(np.count_nonzero(np.diff(given.indptr))),
        )


class _Sums(NamedTuple):
    """What the scores are made of. Each field adds up over the parts."""

    documents: int = 0
    known: float = 0
    unknown: float = 0
    by_frequency: float = 0  # The log-likelihood of the known tokens under the word frequencies.
    labelled: int = 0  # The documents that have a token of the modality.
    right: int = 0  # Those for which the first guess is right.
    lpp: float = 0
    long_enough: float = 0  # The documents that have an LPP.
    likelihood: Likelihood = Likelihood()
    by_authors: Likelihood = Likelihood()
    pairs: PairCounts = NO_PAIRS

    def plus(self, other: "_Sums") -> "_Sums":
        return _Sums._make(map(_sum_of, self, other))


def _sum_of(ours: Any, theirs: Any) -> Any:
    return ours.plus(theirs) if isinstance(ours, Likelihood | PairCounts) else ours + theirs


def evaluate(documents: Collection, modality: str | None = None) -> Evaluation:
    """Score the model. Unknown words are dropped first, so adding some changes no score."""
    model = documents.model
    require_probabilities(model, "Perplexity")
    modality = model.trained_modality(modality)
    top = model.phi.top_rows(modality, DIVERSITY_WORDS)
    coherence = Coherence([rows[:TOP_WORDS] for rows in top])
    completion = Completion(model, modality)
    predictor = Predictor(model, modality) if modality != model.main_modality else None
    authors = Authors(model) if family_of(model).has_authors and not predictor else None

    def score(part: Part) -> _Sums:
        vocabulary = part.lens.model.vocabulary
        tokens = _Tokens.of(part, modality)
        batch = tokens.batch
        right = 0
        if predictor:
            values = part.inferred(predictor.inference).values
            guesses = vocabulary.modalities[modality].start + predictor.likeliest(values)
            right = int((batch.rows[batch.words] == guesses[batch.owners]).sum())
        likelihood, lpp = completion.scores(batch)
        return _Sums(
            documents=batch.n_documents,
            known=tokens.n_known,
            unknown=tokens.n_unknown,
            by_frequency=(batch.counts * logs(vocabulary.shares[batch.rows])[batch.words]).sum(),
            labelled=tokens.n_documents,
            right=right,
            lpp=lpp["log"],
            long_enough=lpp["documents"],
            likelihood=likelihood,
            by_authors=authors.likelihood(part.batch) if authors else Likelihood(),
            pairs=coherence.counts_in(batch),
        )

    sums = _summed(documents, score)
    likelihood = sums.likelihood
    _require_tokens(likelihood, modality)
    coherence.counts = sums.pairs

    by_topics = sums.known * likelihood.log / likelihood.tokens
    by_topic = coherence.by_topic()
    return Evaluation(
        documents=sums.documents,
        perplexity=likelihood.perplexity,
        lpp=ratio(sums.lpp, sums.long_enough),
        author_perplexity=sums.by_authors.perplexity if sums.by_authors.tokens else None,
        unknown_share=sums.unknown / (sums.known + sums.unknown),
        npmi=mean_of(by_topic),
        umass=mean_of(coherence.umass_by_topic()),
        diversity=diversity(top),
        precision=ratio(sums.right, sums.labelled) if predictor else None,
        npmi_by_topic=by_topic,
        gain=float(by_topics - sums.by_frequency) / sums.documents,
    )


def log_likelihood(documents: Collection) -> float:
    """The held-out log-likelihood per token, over all tokens, whatever the model's vocabulary.

    Over the known words alone, the smallest vocabulary would always win. So each unknown or
    skipped token counts as a word that is rarer than any in the model, and the probabilities of
    the words are scaled down to the share of the tokens that are known.
    """
    model = documents.model
    require_probabilities(model, "Perplexity")
    vocabulary = model.vocabulary
    modality = model.main_modality
    completion = Completion(model, modality)

    def score(part: Part) -> _Sums:
        tokens = _Tokens.of(part, modality)
        return _Sums(
            known=tokens.n_known,
            unknown=tokens.n_unknown + part.skipped,
            likelihood=completion.likelihood(tokens.batch),
        )

    sums = _summed(documents, score)
    likelihood = sums.likelihood
    _require_tokens(likelihood, modality)

    of_known = likelihood.log / likelihood.tokens
    n_trained = vocabulary.frequency[vocabulary.span(modality)].sum()
    of_others = min(log(UNKNOWN_COUNT / n_trained), of_known)
    share = sums.known / (sums.known + sums.unknown)
    return log(share) + share * of_known + (1 - share) * of_others


def _summed(documents: Collection, score: Callable[[Part], _Sums]) -> _Sums:
    return reduce(_Sums.plus, documents.map(partial(_of_task, score), "Scoring"), _Sums())


def _of_task(score: Callable[[Part], _Sums], parts: Iterator[Part]) -> _Sums:
    return reduce(_Sums.plus, map(score, parts), _Sums())


def _require_tokens(likelihood: Likelihood, modality: str) -> None:
    if not likelihood.tokens:
        raise InputError(
            f"The input holds no word that the model knows in the modality {modality!r}."
        )
