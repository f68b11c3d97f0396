"""The two ways to say something to the user: a warning, and a line of a command's output."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from psartm.util.errors import PsartmWarning

SHOWN_NAMES = 8

_listener = ContextVar[Callable[[str], None] | None]("listener", default=None)
_diversion = ContextVar[Callable[[str], None] | None]("diversion", default=None)


def warn(*messages: str) -> None:
    """Say that the work goes on, but that its result may not be what was meant.

    A program gets each message as a `PsartmWarning`, and the command line prints it.
    """
    for message in messages:
        if diversion := _diversion.get():
            diversion(message)
            continue
        if listener := _listener.get():
            listener(message)
        warnings.warn(message, PsartmWarning, stacklevel=2)


@contextmanager
def warnings_copied_to(listener: Callable[[str], None]) -> Iterator[None]:
    """While the block runs, this thread's warnings also go to the listener, such as a run's log."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def warnings_diverted_to(receiver: Callable[[str], None]) -> Iterator[None]:
    """While the block runs, this thread's warnings go to the receiver, and nowhere else."""
    token = _diversion.set(receiver)
    try:
        yield
    finally:
        _diversion.reset(token)


def say(*lines: str) -> None:
    """Print lines of a command's output."""
    print(printable("\n".join(lines)), flush=True)


def plural(noun: str, n: int, several: str = "") -> str:
    """The form of a noun for n things."""
    return noun if n == 1 else several or f"{noun}s"


def some(n: int, noun: str, several: str = "") -> str:
    """A number with its noun, such as "1,200 topics"."""
    return f"{n:,} {plural(noun, n, several)}"


def listed(names: Sequence[str]) -> str:
    """The first of some fields' names, for a message."""
    shown = ", ".join(f"{name!r:.40}" for name in names[:SHOWN_NAMES])
    if len(names) > SHOWN_NAMES:
        return f"{shown} and {len(names) - SHOWN_NAMES:,} more"
    return shown


def printable(text: str) -> str:
    """Escape control characters, because words from a user's files could steer the terminal."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
