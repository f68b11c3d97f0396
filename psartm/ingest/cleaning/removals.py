"""What the cleaning has removed from some texts: how much of each kind, with examples."""

from collections import Counter
from typing import Self

import numpy as np

from psartm.kernels.cleaning.spans import Spans
from psartm.kernels.strings import Strings
from psartm.storage.lineage import REMOVABLE, Removed

# The examples are the beginnings of the spans. They are counted among a sample of each stretch's.
EXAMPLE_BYTES = 64
SAMPLED = 500
KEPT = 20


class Removals:
    """It does not grow with the number of texts."""

    def __init__(self) -> None:
        self._places = Counter[str]()
        self._bytes = Counter[str]()
        self._examples: dict[str, Counter[str]] = {}

    def note(self, kind: str, spans: Spans, texts: Strings) -> None:
        n_spans = len(spans.starts)
        if not n_spans:
            return
        self._places[kind] += n_spans
        self._bytes[kind] += int(spans.lengths.sum())
        step = -(-n_spans // SAMPLED)
        sample = spans.take(slice(None, None, step))
        sample = sample._replace(stops=np.minimum(sample.stops, sample.starts + EXAMPLE_BYTES))
        distinct, numbers = sample.contents(texts).numbered()
        counts = np.bincount(numbers)
        examples = Counter[str]()
        for number in np.argsort(-counts, kind="stable")[:KEPT].tolist():
            start, stop = distinct.starts[number : number + 2]
            example = distinct.content[start : stop - 1].tobytes().decode(errors="ignore")
            examples[" ".join(example.split())] += step * int(counts[number])
        self._add_examples(kind, examples)

    def add(self, other: Self) -> None:
        self._places += other._places
        self._bytes += other._bytes
        for kind, examples in other._examples.items():
            self._add_examples(kind, examples)

    @property
    def amounts(self) -> dict[str, Removed]:
        kinds = filter(self._places.__contains__, REMOVABLE)
        return {k: Removed(places=self._places[k], bytes=self._bytes[k]) for k in kinds}

    def examples(self, kind: str, n: int) -> list[str]:
        return [example for example, _ in self._examples[kind].most_common(n)]

    def _add_examples(self, kind: str, examples: Counter[str]) -> None:
        both = self._examples.get(kind, Counter()) + examples
        self._examples[kind] = Counter(dict(both.most_common(5 * KEPT)))
