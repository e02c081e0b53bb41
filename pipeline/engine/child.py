"""The program of a child process: take a piece, work it through, answer, until the worker hangs up."""

from __future__ import annotations

import os
import pickle
import resource
import signal
import socket
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

from ..batch import Notation
from ..chem import kernel
from ..errors import MolbagError
from ..secrecy.masking import scrubbed
from ..stages.runtime.user_code import UserCode
from . import wire
from .guard import ChildGuard, Noteboard, Suspect
from .outcome import Receipt
from .splits import Piece
from .startup import keep_arrow_from_pandas
from .traversal import Runner


@dataclass(frozen=True)
class Request:
    work: bytes
    """A pickled `Work`. Only the child opens it, so users' code never enters a shared worker."""
    piece: Piece
    timeout: float
    condemned: dict[Suspect, str]


NO_USER_CODE = "no-user-code"
CLOSE = "close"
"""In place of a request: the run has succeeded."""

_user_code = UserCode()


@lru_cache(maxsize=1)
def _runner(work: bytes) -> Runner:
    return Runner(pickle.loads(work), _user_code)


def _answer(request: Request, board: Noteboard, parent: int) -> Receipt | Exception:
    guard = ChildGuard(board, request.timeout, request.condemned, parent)
    try:
        return _runner(request.work).run(request.piece, guard)
    except MemoryError:
        os.kill(os.getpid(), signal.SIGKILL)  # as the system would, so the worker finds the record in the same way
        raise
    except MolbagError as error:
        return error
    except Exception:  # noqa: BLE001 - a bug, which the client shows
        return RuntimeError(f"a child process failed:\n{scrubbed(traceback.format_exc())}")
    finally:
        guard.leave()


def _closing_error() -> MolbagError | None:
    try:
        _user_code.close()
    except MolbagError as error:
        return error
    return None


def _get_ready(hints: list[str]) -> None:
    if NO_USER_CODE in hints:
        keep_arrow_from_pandas()
    for notation in get_args(Notation):
        if notation in hints:
            with suppress(kernel.KernelUnavailable):  # said again when the first piece needs it
                kernel.load(notation)


def serve() -> None:
    socket_descriptor, board_descriptor, parent = map(int, sys.argv[1:4])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    connection, board = socket.socket(fileno=socket_descriptor), Noteboard(board_descriptor)
    _get_ready(hints=sys.argv[4:])
    with suppress(EOFError, ConnectionError):
        while (request := wire.receive(connection)) != CLOSE:
            wire.send(connection, _answer(request, board, parent))
        wire.send(connection, _closing_error())
