"""Looking many tokens up in a vocabulary, in any process."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from psartm.ingest.tallies import TokenCounts
from psartm.kernels.strings import Strings, StringTable
from psartm.storage.spool import Spool
from psartm.storage.vocabulary import UNKNOWN, Vocabulary
from psartm.util.iterables import starts_of


class _Modality(NamedTuple):
    table: StringTable
    rows: np.ndarray  # The row of each string. A last one is UNKNOWN, for the index MISSING.


class RowFinder:
    """Its tables wait in the spool, so a task that is sent one gets only the name of a file."""

    def __init__(self, vocabulary: Vocabulary, names: Mapping[str, str], spool: Spool) -> None:
        """`names` has the modality of each key. The tokens of other keys are unknown."""
        self._saved = spool.save({key: _modality(vocabulary, name) for key, name in names.items()})

    def __getstate__(self) -> dict[str, object]:
        return {"_saved": self._saved}

    def rows(self, key: str, tokens: Strings) -> np.ndarray:
        if key not in self._modalities:
            return np.full(len(tokens), UNKNOWN, np.int32)
        table, rows = self._modalities[key]
        return rows[table.find(tokens)]

    def rows_of_stretch(self, keys: Sequence[str], counts: TokenCounts) -> np.ndarray:
        starts = starts_of(np.bincount(counts.keys, minlength=len(keys)))
        rows = [
            self.rows(key, counts.tokens.between(starts[number], starts[number + 1]))
            for number, key in enumerate(keys)
        ]
        return np.concatenate(rows)

    @cached_property
    def _modalities(self) -> dict[str, _Modality]:
        return self._saved.load()


def _modality(vocabulary: Vocabulary, name: str) -> _Modality:
    aliases = vocabulary.aliases.get(name, {})
    span = vocabulary.span(name)
    rows = [
        vocabulary.rows_of([(name, aliases)]) if aliases else [],
        np.arange(span.start, span.stop),
        [UNKNOWN],
    ]
    table = StringTable(Strings.of([*aliases, *vocabulary.tokens[span]]))
    return _Modality(table, np.concatenate(rows).astype(np.int32))
