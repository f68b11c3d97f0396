"""Requests from outside to stop at a checkpoint: signals, and the time limit."""

import signal
import sys
import time
from collections.abc import Iterable, Iterator

STOP_SIGNALS = signal.SIGUSR1, signal.SIGTERM, signal.SIGINT, signal.SIGHUP


def exit_on_signals() -> None:
    """Let SIGTERM and SIGHUP unwind the program as Ctrl-C does, so that it cleans up."""

    def end(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second signal ends the process at once.
        sys.exit(128 + number)

    for number in _heeded([signal.SIGTERM, signal.SIGHUP]):
        signal.signal(number, end)


def _heeded(signals: Iterable[int]) -> list[int]:
    """The signals to handle. Under `nohup`, SIGHUP must stay ignored."""
    return [n for n in signals if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]


class StopRequests:
    """Notes the signals that ask a training to stop, and keeps the time for its time limit.

    Create this object early, because SIGUSR1 kills the process until its handler is set.
    """

    def __init__(self, signals: Iterable[int] = STOP_SIGNALS) -> None:
        self._began = time.monotonic()
        self.signal: str | None = None
        self._before = {number: signal.signal(number, self._note) for number in _heeded(signals)}

    def close(self) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def reasons(self, time_limit: float | None) -> Iterator[str]:
        if self.signal:
            yield self.signal
        elif time_limit is not None and self.elapsed >= time_limit:
            yield "the time limit"

    def _note(self, number: int, _frame: object) -> None:
        self.signal = signal.Signals(number).name
        if number == signal.SIGINT:  # A second Ctrl-C does not wait for the checkpoint.
            signal.signal(number, signal.default_int_handler)
