"""Turning an estimator's y into a modality of the documents. A *tag* is a label or an author."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.estimators.inputs import Data
from psartm.estimators.items import Items, is_record
from psartm.ingest.document import Bag, RawDocument, bag_of, parsed
from psartm.ingest.importing import TagCounts
from psartm.ingest.input import Input
from psartm.ingest.records import key_of
from psartm.ingest.records.values import json_value
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions, LabelType


class Tagging(NamedTuple):
    """Each document's labels or authors, as tokens."""

    modality: str
    bags: list[Bag]

    @classmethod
    def of(
        cls, modality: str, y: Any, known: Iterable[str] = (), spellings: Mapping[str, str] = {}
    ) -> Self:
        """Turn y into tokens. Equal numbers, such as 1 and 1.0, give the same token.

        If the model already knows a spelling of the number, that spelling is used. `spellings`
        has the label of each token that differs from it.
        """
        tokens = set(known)

        def token(tag: Any) -> Any:
            if not isinstance(tag, int | float):
                return tag
            forms = [str(own) for own in (tag, int(tag), float(tag), bool(tag)) if own == tag]
            chosen = next(filter(tokens.__contains__, forms), forms[0])
            tokens.add(chosen)
            return chosen

        spelled = {label: own for own, label in spellings.items()}

        def bag(row: Any) -> Bag:
            usual = bag_of(row if isinstance(row, Mapping) else map(token, row))
            if spelled.keys().isdisjoint(row):
                return usual
            counts = defaultdict[str, float](float)
            for tag in row:
                count = row[tag] if isinstance(row, Mapping) else 1
                for own, n in bag_of({token(tag): count}).items():
                    counts[spelled.get(tag, own)] += n
            return counts

        return cls(modality, list(map(bag, tags_in(y, modality))))

    def counts(self, n_documents: int) -> TagCounts:
        from sklearn.feature_extraction import DictVectorizer

        if n_documents != len(self.bags):
            raise self.mismatch()
        vectorizer = DictVectorizer(dtype=np.float32)
        counts = vectorizer.fit_transform(self.bags)
        given = list(map(list, self.bags))
        return TagCounts(self.modality, vectorizer.feature_names_, sparse.csr_array(counts), given)

    def mismatch(self) -> InputError:
        return InputError(f"X and y have inconsistent numbers of samples: y has {len(self.bags)}.")


def tags_in(y: Any, modality: str) -> list[Any]:
    """Each document's tags, as a list of plain Python values or as a mapping to counts."""
    if not isinstance(y, Iterable) or hasattr(y, "columns"):
        y = np.asarray(y)
    if sparse.issparse(y) or (getattr(y, "shape", (0, 0))[1:] > (1,) and np.isin(y, (0, 1)).all()):
        raise InputError(f"y must list each document's {modality}, and not mark them in columns.")
    return [own if isinstance(own, list | dict) else [own] for own in map(json_value, y)]


def cells_in(data: Data, field: str) -> list[Any]:
    """Each record's value of a field. Records that can be read only once are left unread."""
    if not (isinstance(data, Items) and isinstance(data.items, Sized)):
        return []
    return [item.get(key_of(item, field)) for item in data.items if is_record(item)]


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
            # A list in the metadata would be taken for the tags as they were given.
            metadata = {key: v for key, v in document.metadata.items() if key != tags.modality}
            yield document._replace(bags={**document.bags, tags.modality: bag}, metadata=metadata)

    options = source.options.changed(modality=(*source.options.modality, tags.modality))
    return replace(source, given=documents, options=options)
