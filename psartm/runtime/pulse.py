"""The file through which rank 0 tells `psartm launch` that it is alive, and how the job has ended.

Nothing else would do. The exit code of mpirun can be 0 after a failure. NFS may hide a new file
from other hosts for a minute, and the times of a file come from another host's clock. So `launch`
makes this file before the job starts, rank 0 overwrites it in place, and only its content counts.
"""

import json
import os
import socket
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from psartm.util.atomic import errors_naming
from psartm.util.errors import InputError
from psartm.util.scratch import PULSE_PURPOSE, temporary_path

VARIABLE = "PSARTM_PULSE"  # It holds the file's path.
BEAT_SECONDS = 1
SIZE = 4096  # The file never grows, so it still works when the disk is full.
REASON_CHARACTERS = 300


@dataclass(frozen=True, kw_only=True)
class Beat:
    """The content of the file."""

    host: str
    pid: int
    number: int = 0
    code: int | None = None  # Rank 0's exit code, once it is known.
    signal: str | None = None  # The signal that asked rank 0 to stop.
    accident: str | None = None  # What has ended the job, if a restart may mend that.


class Pulse:
    """Rank 0's end of the file. It does nothing unless `launch` has started the job."""

    def __init__(self) -> None:
        self._path = os.environ.pop(VARIABLE, None)  # Child processes must not write there.
        self._beat = Beat(host=socket.gethostname(), pid=os.getpid())
        self._lock = threading.Lock()

    def start(self) -> None:
        """Begin to beat. By now all ranks must be listening for signals."""
        if self._path is None:
            return
        path = Path(self._path)
        if not path.exists():
            raise InputError(
                f"Rank 0 on {self._beat.host} does not see the same {path.parent} as `launch`. "
                "Choose an output in a folder that all hosts share."
            )
        threading.Thread(target=self._keep_beating, name="pulse", daemon=True).start()

    def tell_accident(self, reason: str) -> None:
        self._write(accident=reason[:REASON_CHARACTERS])

    def tell_end(self, code: int, signal: str | None) -> None:
        self._write(code=code, signal=signal)

    def _keep_beating(self) -> None:
        while True:
            self._write()
            time.sleep(BEAT_SECONDS)

    def _write(self, **changes: Any) -> None:
        if self._path is None:
            return
        with self._lock:
            self._beat = replace(self._beat, number=self._beat.number + 1, **changes)
            # On NFS, other hosts see a change once the file is closed.
            with suppress(OSError), Path(self._path).open("r+b") as file:
                file.write(json.dumps(asdict(self._beat)).encode().ljust(SIZE))


def new_pulse_file(folder: Path) -> Path:
    path = temporary_path(folder.absolute() / PULSE_PURPOSE)
    with errors_naming(folder, instead_of=path):
        try:
            path.write_bytes(b" " * SIZE)
        except OSError:
            path.unlink(missing_ok=True)
            raise
    return path


def read_beat(path: Path) -> Beat | None:
    """The last beat. It is None before the first, and while one is only partly written."""
    with suppress(OSError, ValueError, TypeError):
        return Beat(**json.loads(path.read_bytes()))
    return None
