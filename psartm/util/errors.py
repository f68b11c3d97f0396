"""Errors and warnings meant for the user: each is one message, shown without a traceback."""

RESUMABLE = 75  # EX_TEMPFAIL of sysexits.h: the same command goes on from the checkpoint.


class PsartmError(Exception):
    """Something went wrong, and the message says what."""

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
        return "{} is damaged: {}.".format(*self.args)


class NewerFormatError(InputError):
    """A later release of psartm wrote the file."""

    def __init__(self, path: object, kind: str, found: int, known: int) -> None:
        super().__init__(path, kind, found, known)

    def __str__(self) -> str:
        text = "{} has {} format {}, and this psartm reads up to {}. Upgrade psartm."
        return text.format(*self.args)


class LostRankError(PsartmError):
    """A process that the job cannot do without is dead or silent. A restart may well succeed."""


class PsartmWarning(UserWarning):
    """The work goes on, but its result may not be what was meant."""


def worded(error: BaseException) -> str:
    """The error as the user is told it."""
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror or error}."
    return str(error) or repr(error)
