"""The LDA of tomotopy, gensim and scikit-learn. Loading the documents is not timed."""

from itertools import pairwise

import numpy as np
import tomotopy
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks.contenders import timed

ALPHA = 0.03
BETA = 0.01


class Tomotopy:
    """tomotopy's Gibbs sampler. Learning alpha, its default, trades perplexity for coherence."""

    def __init__(
        self,
        counts: sparse.csr_array,
        topics: int,
        threads: int,
        learn_alpha: bool = False,
        alpha: float = ALPHA,
    ) -> None:
        self._model = tomotopy.LDAModel(
            k=topics, alpha=0.1 if learn_alpha else alpha, eta=BETA, seed=0
        )
        self._model.optim_interval = 10 if learn_alpha else 0
        self._threads = threads
        for start, stop in pairwise(counts.indptr):
            tokens = np.repeat(counts.indices[start:stop], counts.data[start:stop].astype(int))
            self._model.add_doc(tokens.astype(str).tolist())
        self._model.train(0, workers=1)

    def train(self, steps: int) -> float:
        return timed(lambda: self._model.train(steps, workers=self._threads))

    def phi(self) -> np.ndarray:
        phi = np.array([self._model.get_topic_word_dist(t) for t in range(self._model.k)]).T
        return phi[np.argsort([int(word) for word in self._model.used_vocabs])]


class Gensim:
    """gensim's online variational LDA."""

    def __init__(self, counts: sparse.csr_array, topics: int) -> None:
        self._documents = list(Sparse2Corpus(sparse.csr_matrix(counts), documents_columns=False))
        words = {word: str(word) for word in range(counts.shape[1])}
        self._model = LdaModel(
            num_topics=topics, id2word=words, alpha=ALPHA, eta=BETA, eval_every=None, random_state=0
        )

    def train(self, steps: int) -> float:
        return timed(lambda: self._model.update(self._documents, passes=steps))

    def phi(self) -> np.ndarray:
        return self._model.get_topics().T


class ScikitLearn:
    """scikit-learn's online variational LDA."""

    def __init__(self, counts: sparse.csr_array, topics: int) -> None:
        self._counts = counts
        self._model = LatentDirichletAllocation(
            topics,
            doc_topic_prior=ALPHA,
            topic_word_prior=BETA,
            batch_size=1000,
            learning_offset=1,
            learning_decay=0.5,
            total_samples=counts.shape[0],
            random_state=0,
        )

    def train(self, steps: int) -> float:
        return timed(lambda: [self._model.partial_fit(self._counts) for _ in range(steps)])

    def phi(self) -> np.ndarray:
        return self._model.components_.T
