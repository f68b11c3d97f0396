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
from typing import TYPE_CHECKING, Any, NoReturn

from psartm.runtime.grants import confine_libraries
from psartm.runtime.signals import StopRequests, exit_on_signals
from psartm.util.errors import InputError, LostRankError, PsartmError, PsartmWarning, error_message
from psartm.util.messages import printable

if TYPE_CHECKING:
    from psartm.runtime.world import Process, World

INTERRUPTED = 130
_BAD_PATH = FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError


def main() -> NoReturn:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.simplefilter("always", PsartmWarning)
    warnings.showwarning = lambda message, *_: _complain(f"warning: {message}")
    exit_on_signals()
    confine_libraries()
    ranked = {"train": _train, "update": _train, "tune": _tune, "transform": _transform}
    starts = ranked | {"import": _import, "launch": _launch, "stability": _tune}
    if any(word.startswith("--reruns") for word in sys.argv):  # Only then does `effects` train.
        starts["effects"] = _tune
    sys.exit(_exit_code(starts.get("".join(sys.argv[1:2]), _run_command)))


def _launch() -> None:
    _run_command(StopRequests())


def _train() -> None:
    stop = StopRequests()
    with _collector_paused():
        from psartm.training.ranks import follow

    _on_every_rank(lambda world: follow(world, stop), stop)


def _tune() -> None:
    def follow(world: "World") -> None:
        from psartm.training.ranks import follow_all

        follow_all(world, StopRequests())

    _on_every_rank(follow, None)


def _transform() -> None:
    def follow(world: Any) -> None:
        from psartm.runtime.rank_map import serve

        serve(world)

    _on_every_rank(follow, None)


def _import() -> None:
    def follow(world: Any) -> None:
        from psartm.runtime.rank_pool import serve

        world.exit(serve(world))

    _on_every_rank(follow, None)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Imports leave little garbage. Searching for it would make them a tenth slower."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _on_every_rank(follow: Callable[["World"], None], stop: StopRequests | None) -> None:
    """Run the command on rank 0, and `follow` on the others.

    Only rank 0 reads the command line, so a mistake in it gives one message and not many.
    """
    from psartm.runtime.joining import join_world
    from psartm.runtime.pulse import Pulse
    from psartm.runtime.world import Process

    world = join_world()
    if world.rank:
        follow(world)
        world.exit(0)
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
    from psartm.cli.app import app_for

    try:
        app_for("".join(sys.argv[1:2]))(prog_name="psartm", obj=process)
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
