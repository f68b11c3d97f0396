"""Errors and warnings for the user. Each is one message, which is shown without a traceback."""

RESUMABLE = 75  # This exit code says that the run can be resumed. It is EX_TEMPFAIL in sysexits.h.


class PsartmError(Exception):
    """The base of all errors whose message is written for the user."""

    exit_code = 1


class InputError(PsartmError, ValueError):
    """A file or an argument cannot be used."""

    exit_code = 2


class ConfigError(InputError):
    """The configuration is wrong, or does not fit the corpus or the run folder."""


class DamageError(InputError):
    """A file that psartm wrote is no longer as it was written."""

    def __init__(self, path: object, cause: object) -> None:
        super().__init__(path, str(getattr(cause, "strerror", None) or cause).rstrip("."))

    def __str__(self) -> str:
        return f"{self.args[0]} is damaged: {self.args[1]}."


class NewerFormatError(InputError):
    """A later release of psartm wrote the file."""

    def __init__(self, path: object, kind: str, found: int, known: int) -> None:
        super().__init__(path, kind, found, known)

    def __str__(self) -> str:
        path, kind, found, known = self.args
        text = f"{path} has {kind} format {found}, and this psartm reads up to {known}. "
        return text + "Upgrade psartm."


class LostRankError(PsartmError):
    """A process that the job needs is dead or silent. A restart may succeed."""


class PsartmWarning(UserWarning):
    """The work goes on, but its result may not be what was meant."""


def error_message(error: BaseException) -> str:
    """The message that the user sees for this error."""
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror or error}."
    return str(error) or repr(error)
