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


class LostRankError(PsartmError):
    """A process that the job cannot do without is dead or silent. A restart may well succeed."""


class PsartmWarning(UserWarning):
    """The work goes on, but its result may not be what was meant."""
