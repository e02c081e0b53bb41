"""Failures that users are told about in one message, with no traceback."""

from .secrecy.masking import masked


class MolbagError(Exception):
    """The run failed. The message names the file, the place and the cause."""

    exit_status = 1

    def __init__(self, message: str = "") -> None:
        super().__init__(masked(message))


class UsageError(MolbagError):
    """The call or the job file is wrong, and running it again unchanged cannot help."""

    exit_status = 2


class ResumableError(MolbagError):
    """The cause lies outside the job, as with a full disk or lost workers, so the finished work is worth keeping."""


class RecordError(Exception):
    """One record cannot be processed. It is rejected with this reason and the run goes on."""
