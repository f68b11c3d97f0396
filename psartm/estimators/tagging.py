"""Turning an estimator's y into a modality of the documents. A *tag* is a label or an author."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.ingest.document import Bag, RawDocument, bag_of, parsed
from psartm.ingest.importing import TagCounts
from psartm.ingest.input import Input
from psartm.ingest.records.values import json_value
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions, LabelType


class Tagging(NamedTuple):
    """Each document's labels or authors, as tokens."""

    modality: str
    bags: list[Bag]

    @classmethod
    def of(cls, modality: str, y: Any, known: Iterable[str] = ()) -> Self:
        """Turn y into tokens. Equal numbers, such as 1 and 1.0, give the same token.

        If the model already knows a spelling of the number, that spelling is used.
        """
        tokens = set(known)

        def token(tag: Any) -> Any:
            if not isinstance(tag, int | float):
                return tag
            spellings = [str(own) for own in (tag, int(tag), float(tag), bool(tag)) if own == tag]
            tokens.add(chosen := next(filter(tokens.__contains__, spellings), spellings[0]))
            return chosen

        rows = tags_in(y, modality)
        bags = [bag_of(own if isinstance(own, Mapping) else map(token, own)) for own in rows]
        return cls(modality, bags)

    def counts(self, n_documents: int) -> TagCounts:
        from sklearn.feature_extraction import DictVectorizer

        if n_documents != len(self.bags):
            raise self.mismatch()
        counts = (vectorizer := DictVectorizer(dtype=np.float32)).fit_transform(self.bags)
        return TagCounts(self.modality, vectorizer.feature_names_, sparse.csr_array(counts))

    def mismatch(self) -> InputError:
        return InputError(f"X and y have inconsistent numbers of samples: y has {len(self.bags)}.")


def tags_in(y: Any, modality: str) -> list[Any]:
    """Each document's tags, as a list of plain Python values or as a mapping to counts."""
    if not isinstance(y, Iterable) or hasattr(y, "columns"):
        y = np.asarray(y)
    if sparse.issparse(y) or (getattr(y, "shape", (0, 0))[1:] > (1,) and np.isin(y, (0, 1)).all()):
        raise InputError(f"y must list each document's {modality}, and not mark them in columns.")
    return [own if isinstance(own, list | dict) else [own] for own in map(json_value, y)]


def label_type_of(rows: Iterable[Any]) -> LabelType:
    kinds = {type(tag) for own in rows for tag in own if tag is not None}
    names: dict[LabelType, set[type]] = {"bool": {bool}, "int": {int}, "float": {int, float}}
    return next((name for name, own in names.items() if kinds and kinds <= own), "str")


def is_continuous(rows: list[Any]) -> bool:
    """Whether the tags are measurements. A few fractions that recur, such as ratings, are not."""
    fractions = {tag for own in rows for tag in own if isinstance(tag, float) and tag % 1}
    return len(fractions) > max(20, len(rows) / 2)


def labels_of(tokens: list[str], kind: LabelType) -> np.ndarray:
    """The labels that the tokens stand for. An update may have added some that are only strings."""
    with suppress(ValueError, KeyError):
        if kind == "bool":
            return np.array([{"True": True, "False": False}[token] for token in tokens])
        if kind != "str":
            return np.array(list(map(int if kind == "int" else float, tokens)))
    return np.array(tokens)


def tagged(source: Input, tags: Tagging | None) -> Input:
    """The same input, with the tags added to its documents. Its options must be complete."""
    if tags is None:
        return source

    def documents(_: InputOptions) -> Iterator[RawDocument]:
        for own, bag in zip_longest(source.documents(), tags.bags):
            if own is None or bag is None:
                raise tags.mismatch()
            document = parsed(own)
            yield document._replace(bags={**document.bags, tags.modality: bag})

    return replace(source, given=documents)
