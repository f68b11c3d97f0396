"""Hooks, their registries, and the part of a model on which a hook acts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
from pydantic import Field, NonNegativeInt, ValidationInfo

from psartm.storage.corpus_file import Corpus
from psartm.storage.vocabulary import Vocabulary
from psartm.util.errors import ConfigError
from psartm.util.options import Options, unknown

H = TypeVar("H", bound="type[Hook]")

TopicChoice = str | Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
TOPIC_CHOICES = (
    "`all`, `subject`, `background`, a name in `model.groups`, or a list of numbers from 0."
)


class Hook(Options):
    """A regularizer or a score: named options, with methods that training calls."""

    kind: ClassVar[str]
    name: ClassVar[str]

    topics: TopicChoice

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.name = cls.__name__

    def prepare(self, scope: "Scope") -> Any:
        """Read files and check options, before training. Every view has the result as `data`."""

    def remarks(self, scope: "Scope") -> Iterator[str]:
        """Yield a warning for each option that has no effect."""
        return iter(())

    def to_table(self, mode: str = "json") -> dict[str, object]:
        return {"name": self.name, **self.model_dump(mode=mode)}

    @property
    def title(self) -> str:
        return f"The {self.kind} {self.name}"


class Registry(dict[str, type[Hook]]):
    """The classes that a configuration can name. `@registry("name")` adds a class."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __call__(self, name: str) -> Callable[[H], H]:
        def register(cls: H) -> H:
            if name in self and self[name].__module__.startswith("psartm."):
                raise ConfigError(
                    f"psartm has a {self._kind} called {name!r}. Choose another name."
                )
            self[name] = cls
            cls.name = name
            return cls

        return register

    def from_table(self, table: object, info: ValidationInfo) -> Hook:
        if isinstance(table, Hook):
            return table
        if not isinstance(table, dict) or "name" not in table:
            raise ValueError(f"A {self._kind} is a table with a name, one of {', '.join(self)}")
        options = dict(table)
        name = str(options.pop("name"))
        if name not in self:
            raise ValueError(unknown(self._kind, name, self))
        return self[name].model_validate(options, context=info.context)


@dataclass(frozen=True, eq=False)
class Scope:
    """A hook with the topics and modalities on which it acts, for one corpus and model."""

    hook: Any
    corpus: Corpus
    weights: np.ndarray  # (M,): the weights of the modalities.
    n_topics: int
    topics: np.ndarray  # The hook's topics, in rising order.
    modalities: tuple[int, ...]  # The hook's modalities, in rising order.
    passive: tuple[int, ...]  # These modalities of the corpus must not bear on the topics.

    @cached_property
    def data(self) -> Any:
        return self.hook.prepare(self)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.corpus.vocabulary

    def document_ids(self) -> Iterator[str]:
        return (name for i in range(self.corpus.n_batches) for name in self.corpus.columns(i).ids)

    @property
    def columns(self) -> slice | np.ndarray:
        """The hook's topics as an index. It is a slice if possible, because that is much faster."""
        first, last = self.topics[[0, -1]]
        return slice(first, last + 1) if last - first < len(self.topics) else self.topics

    @cached_property
    def modality_names(self) -> list[str]:
        names = list(self.vocabulary.modalities)
        return [names[modality] for modality in self.modalities]

    def error(self, fault: str) -> ConfigError:
        return ConfigError(f"{self.hook.title} {fault}.")

    def checked(self, term: np.ndarray) -> np.ndarray:
        if not np.isfinite(term).all():
            raise self.error("gave a term that is not a finite number")
        return term
