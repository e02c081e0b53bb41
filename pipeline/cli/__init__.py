"""The `molbag` command."""

from __future__ import annotations

import os
import signal
import sys
from types import FrameType

import click

from ..errors import MolbagError
from ..secrecy.finding import note_urls
from ..secrecy.masking import filtered, masked
from .commands import molbag
from .progress import say

_SIGNALLED = 128


class _Interrupted(BaseException):
    """In place of `KeyboardInterrupt`, which click would swallow."""

    def __init__(self, signal_number: int) -> None:
        self.status = _SIGNALLED + signal_number


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    note_urls(sys.argv)
    sys.stderr = filtered(sys.stderr, masked)
    status = _run()
    sys.stderr.flush()
    os._exit(status)  # every file is closed; a thread that still waits on the network must not hold up the prompt


def _interrupt(signal_number: int, _: FrameType | None) -> None:
    raise _Interrupted(signal_number)


def _run() -> int:
    try:
        status: int | None = molbag.main(prog_name="molbag", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except BrokenPipeError:  # as with `molbag schema | head`
        return 0
    except MolbagError as error:
        _say(f"error: {error}", error)
        return error.exit_status
    except OSError as error:  # such as a full temporary folder
        _say(f"error: {error}", error)
        return 1
    except _Interrupted as interruption:
        _say("interrupted", interruption)
        return interruption.status
    return status or 0


def _say(message: str, error: BaseException) -> None:
    say("\n".join([f"molbag: {message}", *getattr(error, "__notes__", ())]))
