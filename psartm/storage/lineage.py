"""The record of how a corpus and a model were made: each import, training and edit.

Corpora and models are shared with other people, so the record names files without their folders.
It holds no time and no host, so the same commands give the same record.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from psartm.storage.stored_settings import Settings, digest_of

# Raise this when some input comes to give another corpus. Runs that were begun then keep theirs.
READERS = 3
CLOSING_WORDS = "closing_words"  # Where a `reading` has the words with which its texts close.
# What the cleaning removes or mends, in the order and in the words in which a user is told.
REMOVABLE = {
    "quotes": "quotations in replies",
    "passages": "passages that many documents share",
    "signatures": "signatures",
    "headers": "mail headers",
    "tags": "HTML tags",
    "entities": "HTML entities",
    "tex": "TeX commands",
    "urls": "URLs",
    "addresses": "e-mail addresses",
    "broken_words": "hyphens at line ends",
}


def own_version() -> str:
    from importlib.metadata import version  # It is slow to import, and most ranks never need it.

    return version("psartm")


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class NamedFile(_Record):
    """A user's file. A pipe has no digest, and neither had a folder of documents in psartm 0.2."""

    name: str
    sha256: str = ""

    @classmethod
    def of(cls, path: str | Path) -> Self:
        name = Path(os.path.normpath(Path(path).absolute())).name
        return cls(name=name, sha256=digest_of(Path(path)) if Path(path).is_file() else "")


class Filtering(_Record):
    """What the limits and the dictionary of an import did to one modality."""

    limits: str  # The limits that applied, defaults included, written as flags.
    words_seen: int
    words: int


class Removed(_Record):
    """How much of one kind the cleaning has removed."""

    places: int
    bytes: int


class Cleanup(_Record):
    """What the cleaning of an import did."""

    text_bytes: int  # Those of all texts, as they came.
    removed: dict[str, Removed]  # By the keys of REMOVABLE.
    copies: int


class Origin(_Record):
    """How a corpus was imported. The corpus keeps this as "origin" in its `reading`."""

    version: str = Field(default_factory=own_version)
    readers: int = 1  # The value of READERS at the import.
    is_update: bool = False  # Whether its vocabulary extends that of a model.
    inputs: list[NamedFile] = []  # There are none if a program gave the documents.
    options: dict[str, Any] = {}  # The options that the user gave, except for those in `files`.
    files: dict[str, list[NamedFile]] = {}  # The files that each option names.
    from_program: list[str] = []  # What a program gave as objects, which no command can repeat.
    seed: int = 0
    has_texts: bool = False  # Whether the tokenizer was used, or the tokens were ready-made.
    stop_lists: list[str] = []  # The languages and the files whose stop words were removed.
    filters: dict[str, Filtering] = {}
    cleanup: Cleanup | None = None

    @property
    def is_of_today(self) -> bool:
        """Whether the same input is sure to give the same corpus again."""
        return (self.version, self.readers) == (own_version(), READERS)

    @property
    def request(self) -> dict[str, Any]:
        """All that the user gave besides the inputs, in a form that can be compared."""
        given = {"is_update", "options", "files", "from_program", "seed"}
        return self.model_dump(mode="json", include=given)


class CorpusFacts(_Record):
    """The corpus of one training."""

    fingerprint: str
    documents: int
    tokens: dict[str, float]  # The tokens of each modality in these documents.
    words: dict[str, int]  # The size of each modality's vocabulary.
    origin: Origin | None  # A corpus of version 1 has none.


class Training(_Record):
    """A training, or an update if its settings name a previous model."""

    kind: Literal["training"] = "training"
    version: str | None = Field(default_factory=own_version)  # None for a model of version 1.
    corpus: CorpusFacts | None = None  # None for a model of version 1.
    settings: Settings
    files: dict[str, str]  # For each key of the settings that names a file, the file's SHA-256.
    plugins: list[NamedFile] = []
    passes: int
    # Why it ended. It is "" if the settings alone would have ended it elsewhere, as when a
    # callback stops it, and None if that is not known.
    ending: str | None = None
    # These are the values that the training really had, where the settings leave them to psartm.
    method: str | None = None
    n_topics: int | None = None
    alpha: float | None = None  # The smoothing of theta, if all subject topics have the same.
    beta: float | None = None  # The smoothing of phi.
    is_sparse: bool = False

    @property
    def origin(self) -> Origin | None:
        return self.corpus.origin if self.corpus else None

    @property
    def is_update(self) -> bool:
        return bool(self.settings["model"].get("previous"))


class Changes(_Record):
    """What a user asks of `psartm edit`. The numbers are those of the model before the edit."""

    names: dict[int, str] = {}
    merge: list[list[int]] = []
    drop: list[int] = []
    drop_words: list[str] = []
    reduce: int | None = None
    split: list[int] = []


class Edit(_Record):
    """An edit, and what came of it."""

    kind: Literal["edit"] = "edit"
    version: str = Field(default_factory=own_version)
    changes: Changes
    # For each new topic, the old topics that it is made of. Both halves list a split topic.
    members: list[list[int]]
    columns: dict[int, str]  # The words that left the main modality, by their former column.
    settings: Settings  # The model's settings after the edit.
    files: dict[str, str]  # The digests of the files that those name.
    corpora: list[str] = []  # The fingerprints of the corpora in which a split found its halves.


Step = Training | Edit
_STEPS = TypeAdapter(list[Annotated[Step, Field(discriminator="kind")]])


def steps_from_json(stored: object) -> list[Step]:
    return _STEPS.validate_python(stored)


def steps_to_json(steps: Sequence[Step]) -> list[dict[str, Any]]:
    return list(map(_stored, steps))


def edits_that_split(steps: Sequence[Step]) -> list[Edit]:
    return [step for step in steps if isinstance(step, Edit) and step.changes.split]


def _stored(step: Step) -> dict[str, Any]:
    """Any other edit than a split is stored as format version 2 has it."""
    if isinstance(step, Edit) and not step.changes.split:
        return step.model_dump(exclude={"corpora": True, "changes": {"split"}})
    return step.model_dump()
