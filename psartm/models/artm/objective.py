"""What ARTM maximizes: its options and regularizers, applied to one corpus."""

from collections.abc import Iterator, Sequence
from math import fsum, sqrt
from typing import NamedTuple

import numpy as np

from psartm.models.artm.keywords import Keywords
from psartm.models.artm.options import ArtmOptions
from psartm.models.artm.tokens import token_counts
from psartm.models.targets import Targets
from psartm.regularizers import PhiRegularizer, Regularizer, TextRegularizer, ThetaRegularizer
from psartm.regularizers.hooks import Scope
from psartm.storage.corpus_file import Corpus
from psartm.tables.update import Summary
from psartm.util.errors import ConfigError
from psartm.util.options import unknown

ALPHA = 0.03  # The default smoothing of theta.
# A document's tokens for each topic: up to the first number, the usual inner passes are enough.
USUAL_TOKENS = 25
LONG_ROW = 100
SHORT_DOCUMENT = 125  # Tokens.
MOST_EFFORT = 4  # The inner passes grow by at most this factor.


class Term(NamedTuple):
    """A regularizer as it acts in one pass."""

    scope: Scope
    weight: float

    @property
    def is_factor(self) -> bool:
        """Whether a theta regularizer only scales each topic, alike in all documents and passes."""
        hook = self.scope.hook
        sizes = np.ones(self.scope.n_topics)
        return hook.inner_weights is None and hook.removed_shares(self.scope, sizes) is not None


class Objective:
    """The weights of the modalities, and the regularizers that act in each pass.

    `document_mass` is the mean weighted length of a document: the unit of relative theta weights.
    A passive modality has the weight 0, and yet is counted: see `psartm.models.passive`.
    """

    def __init__(
        self, options: ArtmOptions, regularizers: Sequence[Regularizer], corpus: Corpus
    ) -> None:
        self.options = options
        self._corpus = corpus
        vocabulary = corpus.vocabulary
        tokens = np.array(
            [fsum(vocabulary.frequency[vocabulary.span(m)]) for m in vocabulary.modalities]
        )
        self._fields = set(corpus.reading["roles"].values())
        self.weights = self._modality_weights(tokens)  # (M,) float32: the weight of each modality.
        self.passive = self._passive_modalities()
        # (M,) float32: what one token of each modality adds to the counts n_wt.
        self.count_weights = self.weights.copy()
        self.count_weights[list(self.passive)] = 1
        self.document_mass = fsum((corpus.totals * self.weights).flat) / corpus.n_originals
        self.targets = Targets(corpus, self.weights, options.topic_groups, self.passive)
        self.main = self.targets.main
        # The mass of one token of the main modality.
        self.token_mass = float(token_counts(vocabulary)[self.main] * self.weights[self.main])
        for name in options.groups:
            self.targets.topics(name, f"model.groups.{name}")
        self.keywords = Keywords(options, corpus, self.weights)
        self._own = [self.targets.scope(regularizer) for regularizer in regularizers]
        self.scopes = self._own + [
            self.targets.scope(r) for r in self.keywords.regularizers(self.document_mass)
        ]
        self.is_regularized = bool(regularizers)
        self.has_transactions = bool(vocabulary.types) and not options.flatten
        self.type_weights = self._type_weights()
        self.needs_edges = self.has_transactions or self._needs_word_order()

    @property
    def steady_from(self) -> int:
        return max((scope.hook.steady_from for scope in self.scopes), default=1)

    @property
    def mean_length(self) -> float:
        """The tokens of the mean document, weighted so that one of the main modality is 1."""
        return self.document_mass / self.token_mass

    def background(self, pull: float) -> np.ndarray:
        """(T,): the further smoothing of the background topics in theta.

        By default it is a small share of a short document, and `pull` times the root of a longer
        one's length. A fixed share would take the subjects of long texts.
        """
        options = self.options
        mass = pull * self.document_mass / sqrt(max(self.mean_length, SHORT_DOCUMENT))
        if options.background_share is not None:
            mass = options.background_share * self.document_mass
        smoothing = np.zeros(options.n_topics)
        if n := options.n_background:
            smoothing[-n:] = mass / n
        return smoothing

    def prior(self, alpha: np.ndarray | float, pass_number: int) -> np.ndarray:
        """The part of r_td (T,) that is the same for every document and inner pass."""
        prior = np.full(self.options.n_topics, alpha)
        for scope, weight in self._terms(ThetaRegularizer, pass_number):
            if _is_uniform(scope.hook):
                term = np.broadcast_to(scope.hook.constant, len(scope.topics))
                unit = self.document_mass / (np.abs(term).sum() or 1) if scope.hook.relative else 1
                prior[scope.topics] += weight * unit * term
        return prior

    @property
    def has_long_rows(self) -> bool:
        """Whether a document has so many tokens for each topic that it cannot be overfitted."""
        is_long = self.mean_length >= LONG_ROW * self.options.n_topics
        return is_long and self.options.start == "spectral"

    def inner_passes(self, usual: int) -> int:
        """The default number. It grows with the tokens that a document has for each topic.

        With too few passes, the topics of long rows stay mixtures, and the loss has a plateau.
        """
        if self.options.start == "random":
            return usual
        factor = sqrt(self.mean_length / self.options.n_topics / USUAL_TOKENS)
        return int(usual * min(max(factor, 1), MOST_EFFORT))

    def topic_sizes(self, summary: Summary) -> np.ndarray:
        """n_t (T,), over all modalities that shape the topics."""
        return self.targets.without_passive(summary["sizes"]).sum(axis=0)

    def theta_terms(self, pass_number: int) -> list[Term]:
        """The theta regularizers that vary by document or inner pass. `prior` holds the others."""
        terms = self._terms(ThetaRegularizer, pass_number)
        return [term for term in terms if not _is_uniform(term.scope.hook)]

    def factors(self, sizes: np.ndarray, pass_number: int) -> np.ndarray:
        """(T,): the share of n_td + r_td that the terms which are factors leave, given n_t (T,)."""
        factors = np.ones(self.options.n_topics)
        for scope, weight in (term for term in self.theta_terms(pass_number) if term.is_factor):
            factors[scope.topics] -= weight * scope.hook.removed_shares(scope, sizes)
        return np.maximum(factors, 0)

    def text_terms(self, pass_number: int) -> list[Term]:
        return self._terms(TextRegularizer, pass_number)

    def phi_terms(self, pass_number: int) -> list[Term]:
        return self._terms(PhiRegularizer, pass_number)

    def remarks(self, last_pass: int) -> Iterator[str]:
        """Name each regularizer or setting that will have no effect."""
        if words := self.keywords.unknown:
            yield f"These keywords have no effect, as the corpus lacks them: {', '.join(words)}."
        if self.options.flatten and not self._corpus.vocabulary.types:
            yield "model.flatten has no effect: the corpus has no transactions."
        # A run of an earlier release has the former weight without asking for it.
        if self.options.field_weight not in (0, 1) and not self._fields:
            yield "model.field_weight has no effect: the corpus has no field of labels or authors."
        for scope in self._own:
            regularizer = scope.hook
            idle = f"{scope.hook.title} has no effect"
            if not regularizer.weight:
                yield f"{idle}: its weight is 0."
            elif regularizer.first_pass > last_pass:
                yield f"{idle}: training ends before pass {regularizer.first_pass}."
            elif not scope.modalities:
                yield f"{idle}: its modalities have the weight 0."
            elif set(scope.modalities) <= set(self.passive):
                yield (
                    f"{regularizer.title} does not change the topics: its modalities have the "
                    "weight 0. Give them a weight in model.modalities."
                )
            elif getattr(regularizer, "gamma", 0) and not regularizer.relative:
                yield f"The gamma of {regularizer.name} has no effect: its weight is not relative."
            yield from regularizer.remarks(scope)

    def _terms(self, kind: type, pass_number: int) -> list[Term]:
        own = (scope for scope in self.scopes if isinstance(scope.hook, kind) and scope.modalities)
        terms = (Term(scope, scope.hook.weight_in(pass_number)) for scope in own)
        return [term for term in terms if term.weight]

    def _modality_weights(self, tokens: np.ndarray) -> np.ndarray:
        vocabulary = self._corpus.vocabulary
        listed = [vocabulary.index_of(name, "model.modalities") for name in self.options.modalities]
        weights = np.array(
            [self.options.weight_of(name, self._fields) for name in vocabulary.modalities], float
        )
        if not weights.astype(np.float32).any():
            raise ConfigError("model.modalities gives every modality the weight 0.")
        if not weights[: len(vocabulary.input_modalities)].astype(np.float32).any():
            raise ConfigError(
                "model.modalities gives a weight only to the vectors. Topics need words."
            )
        if self.options.relative_modalities:
            weights[listed] *= tokens[np.flatnonzero(weights)[0]] / tokens[listed]
        return weights.astype(np.float32)

    def _passive_modalities(self) -> tuple[int, ...]:
        if self.options.field_weight:
            return ()
        names = enumerate(self._corpus.vocabulary.modalities)
        return tuple(m for m, name in names if name in self._fields and not self.weights[m])

    def _type_weights(self) -> np.ndarray:
        types = self._corpus.vocabulary.types
        listed = self.options.transactions
        if listed and not types:
            raise ConfigError("model.transactions is given, and the corpus has no transactions.")
        for name in listed.keys() - set(types):
            raise ConfigError(f"model.transactions: {unknown('type', name, types)}.")
        return np.array([listed.get(name, 1) for name in types] or [1], np.float32)

    def _needs_word_order(self) -> bool:
        for scope in self.scopes:
            if isinstance(scope.hook, TextRegularizer):
                if self._corpus.vocabulary.types:
                    raise scope.error("acts on running text, and the corpus holds transactions")
                if not self._corpus.has_edges:
                    raise scope.error("needs the order of words. Import with --word-order")
                return True
        return False


def _is_uniform(regularizer: ThetaRegularizer) -> bool:
    return regularizer.constant is not None and regularizer.inner_weights is None
