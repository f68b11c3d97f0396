"""The entry point of the command line. It joins the MPI job, and turns errors into exit codes.

Most imports are inside functions, so that the signals are handled from the first moment, and so
that a rank loads only what it needs.
"""

import gc
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn

from psartm.runtime.grants import confine_libraries
from psartm.runtime.joining import is_later_rank, join_world
from psartm.runtime.signals import StopRequests, exit_on_signals
from psartm.util.errors import InputError, LostRankError, PsartmError, PsartmWarning, error_message
from psartm.util.messages import printable

if TYPE_CHECKING:
    from psartm.runtime.world import Process

INTERRUPTED = 130
# These commands read documents, and use all ranks. Under mpirun, any other runs on rank 0 alone.
SPREAD = {
    *("import", "cooccur", "train", "update", "tune", "stability", "transform", "predict"),
    *("evaluate", "report", "search", "effects", "export", "authors", "topics"),
}
_STOPPABLE = {"train", "update", "launch"}  # A signal makes them stop at a checkpoint.
_BAD_PATH = FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError


def main() -> NoReturn:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.simplefilter("always", PsartmWarning)
    warnings.showwarning = lambda message, *_: _complain(f"warning: {message}")
    exit_on_signals()
    confine_libraries()
    sys.exit(_exit_code(_start))


def _start() -> None:
    name = "".join(sys.argv[1:2])
    stop = StopRequests() if name in _STOPPABLE else None
    if name in SPREAD:
        _on_every_rank(name, stop)
    elif not is_later_rank():
        _run_command(stop)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Imports leave little garbage, so it is not searched for: neither now, nor at the exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _on_every_rank(name: str, stop: StopRequests | None) -> None:
    """Run the command on rank 0. The other ranks serve it.

    Only rank 0 reads the command line, so a mistake in it gives one message and not many.
    """
    with _collector_paused():
        from psartm.cli.app import function_of
        from psartm.runtime.following import follow
        from psartm.runtime.pulse import Pulse
        from psartm.runtime.world import Process

        function_of(name)  # All ranks load the code at once, and not when their first task comes.

    world = join_world()
    if world.rank:
        follow(world, stop or StopRequests())
    process = Process(world, stop, Pulse())
    code = _exit_code(lambda: _lead(process))
    process.pulse.tell_end(code, stop.signal if stop else None)
    world.exit(code)


def _lead(process: "Process") -> None:
    process.pulse.start()
    try:
        _run_command(process)
    except LostRankError as error:
        process.pulse.tell_accident(str(error))
        raise


def _run_command(process: "Process | StopRequests | None" = None) -> None:
    with _collector_paused():
        from psartm.cli.app import app_for

        app = app_for("".join(sys.argv[1:2]))
    try:
        app(prog_name="psartm", obj=process)
    finally:
        _flush_output()


def _flush_output() -> None:
    """Report it as an error, once, if the printed results could not be written."""
    try:
        sys.stdout.flush()
    except OSError as error:
        # Python would try again at its exit, and complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise PsartmError(f"Cannot write the output: {error.strerror}.") from error


def _exit_code(action: Callable[[], None]) -> int:
    try:
        action()
    except SystemExit as stop:
        return int(stop.code or 0)
    except PsartmError as error:
        return _fail(str(error), error.exit_code)
    except OSError as error:
        code = InputError.exit_code if isinstance(error, _BAD_PATH) else 1
        return _fail(error_message(error), code)
    except MemoryError as error:
        return _fail(f"Out of memory. {error}", 1)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def _fail(message: str, code: int) -> int:
    _complain(message)
    return code


def _complain(message: str) -> None:
    with suppress(OSError):  # The terminal may be gone, or the log's disk full.
        print(f"psartm: {printable(message)}", file=sys.stderr, flush=True)
