"""Keyword-guided topics, after Apishev and others (2016): the regularizers that they need."""

from collections.abc import Iterable, Iterator

import numpy as np

from psartm.models.artm.options import ArtmOptions
from psartm.regularizers import ConfineTheta, Regularizer, SmoothPhi, SparsePhi
from psartm.storage.corpus_file import Corpus, StoredReading
from psartm.storage.vocabulary import UNKNOWN, UNNAMED, Vocabulary
from psartm.util.errors import ConfigError

# Without a limit, a guided topic grows to the mean size, and a related subject hides its keywords.
# So it learns mostly from documents whose keywords make up this fraction of the mean document
# length.
DENSITY = 0.1
# In the first passes, each keyword's count is added to its topic this many times. In more passes
# the keywords would push the other words out.
PULL = 4
PULL_PASSES = 3


def rows_of_keyword(
    word: str, vocabulary: Vocabulary, reading: StoredReading, modalities: Iterable[str]
) -> list[int]:
    """The keyword's own row, or else those of the words that a text would give, as for `X-rays`."""
    row = vocabulary.find(word, modalities)
    if row != UNKNOWN:
        return [row]
    if "cleaning" not in reading["tokenizer"]:
        return []
    from psartm.ingest.language.tokenizer import Tokenizer  # Few trainings need its libraries.

    rows = vocabulary.rows_of([(UNNAMED, Tokenizer.from_json(reading["tokenizer"])(word))])
    return list(rows[rows != UNKNOWN].tolist())


class Keywords:
    """The user's keyword lists, as rows of the vocabulary. `unknown` lists the missing words."""

    def __init__(self, options: ArtmOptions, corpus: Corpus, weights: np.ndarray) -> None:
        self._options = options
        vocabulary = corpus.vocabulary
        self._vocabulary = vocabulary
        self._weights = weights
        self._lists: list[np.ndarray] = []
        self.unknown: list[str] = []
        modalities = [
            name for name, weight in zip(vocabulary.modalities, weights, strict=True) if weight
        ]
        for words in options.keyword_lists:
            found: list[int] = []
            for word in words:
                rows = rows_of_keyword(word, vocabulary, corpus.reading, modalities)
                rows = [row for row in rows if vocabulary.frequency[row] > 0]
                found += rows
                if not rows:
                    self.unknown.append(word.strip())
            if not found:
                raise ConfigError(f"The corpus has none of the keywords {list(words)}.")
            self._lists.append(np.array(list(dict.fromkeys(found))))

    def by_topic(self) -> list[np.ndarray]:
        """The rows of the keywords of each guided topic."""
        return [rows for rows in self._lists for _ in range(self._options.keyword_topics)]

    def regularizers(self, document_mass: float) -> Iterator[Regularizer]:
        """Yield the regularizers that draw each keyword to its topics, and out of the others."""
        vocabulary = self._vocabulary
        lists = self.by_topic()
        names = list(vocabulary.modalities)
        for number, rows in enumerate(self._lists):
            n = self._options.keyword_topics
            yield ConfineTheta(
                topics=tuple(range(number * n, (number + 1) * n)),
                dictionary=tuple(vocabulary.tokens[row] for row in rows),
                scale=DENSITY * document_mass,
            )
        homes: dict[tuple[int, tuple[int, ...]], dict[str, float]] = {}
        for row in np.unique(np.concatenate([np.empty(0, int), *lists])):
            modality = vocabulary.modality_of_row[row]
            topics = tuple(topic for topic, rows in enumerate(lists) if row in rows)
            count = vocabulary.frequency[row] * self._weights[modality]
            homes.setdefault((modality, topics), {})[vocabulary.tokens[row]] = count
        for (modality, topics), counts in homes.items():
            others = tuple(sorted(set(range(self._options.n_topics)) - set(topics)))
            words = {"dictionary": counts, "modalities": (names[modality],)}
            yield SmoothPhi(
                weight=PULL / len(topics), topics=topics, last_pass=PULL_PASSES, **words
            )
            yield SparsePhi(weight=1, topics=others, **words)
