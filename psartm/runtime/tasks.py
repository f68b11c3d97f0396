"""A step's function on its way to another process, and a task's outcome on its way back."""

import io
import pickle
import secrets
import threading
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

import cloudpickle

from psartm.util.messages import warn, warnings_diverted_to

Function = Callable[[Any], Any]


class Outcome(NamedTuple):
    """How a task has ended."""

    result: Any
    error: Exception | None
    warnings: list[str]


def attempt(function: Function, item: Any) -> Outcome:
    warnings: list[str] = []
    try:
        with warnings_diverted_to(warnings.append):
            return Outcome(function(item), None, warnings)
    except Exception as error:
        return Outcome(None, error, warnings)


def for_sending(outcome: Outcome) -> Outcome:
    """A pickled error loses its traceback, so that becomes a note."""
    if error := outcome.error:
        error.add_note("".join(traceback.format_tb(error.__traceback__)))
    return outcome


def results_of(outcomes: Generator[Outcome, None, None]) -> Iterator[Any]:
    """A warning is given only once, even if several tasks give it."""
    warned: set[str] = set()
    with closing(outcomes):
        for outcome in outcomes:
            for message in outcome.warnings:
                if message not in warned:
                    warned.add(message)
                    warn(message)
            if outcome.error:
                raise outcome.error
            yield outcome.result


class Shared(NamedTuple):
    """A value that each process loads for itself, once."""

    name: str
    load: Callable[[], object]


class Shares:
    """The shared values of a runner."""

    def __init__(self) -> None:
        # The key is the value's `id`. Holding the value keeps that from being used again.
        self._known: dict[int, tuple[object, Shared]] = {}

    def add(self, value: object, load: Callable[[], object]) -> None:
        self._known[id(value)] = value, Shared(secrets.token_hex(8), load)

    def find(self, value: object) -> Shared | None:
        known = self._known.get(id(value))
        return known[1] if known else None


class Parcel:
    """A step's function in pickled form. It is unpacked when it is first called."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._lock = threading.Lock()

    @classmethod
    def of(cls, function: Function, shares: Shares) -> "Parcel":
        if isinstance(function, Parcel):
            return function

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, value: object) -> Shared | None:
                return shares.find(value)

        content = io.BytesIO()
        Pickler(content, protocol=5).dump(function)
        return cls(content.getvalue())

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self._content,)

    def __call__(self, item: Any) -> Any:
        with self._lock:
            function = self._function
        return function(item)

    @cached_property
    def _function(self) -> Function:
        return _Unpickler(io.BytesIO(self._content)).load()


_LOADED: dict[str, object] = {}


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, shared: Shared) -> object:
        if shared.name not in _LOADED:
            _LOADED[shared.name] = shared.load()
        return _LOADED[shared.name]
