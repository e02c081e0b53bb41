"""A run's folder among the temporary files. What a killed run has left there, the next one removes."""

from __future__ import annotations

import fcntl
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LOCK = "in-use"


def _prefix() -> str:
    return f"molbag-{socket.gethostname()}."  # on a shared disk, another host's locks may not show


def remove_abandoned_scratch() -> None:
    for lock in Path(tempfile.gettempdir()).glob(f"{_prefix()}*/{_LOCK}"):
        with suppress(OSError), lock.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the system frees it when its holder dies
            shutil.rmtree(lock.parent)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    remove_abandoned_scratch()
    with tempfile.TemporaryDirectory(prefix=_prefix()) as folder, Path(folder, "starting").open("wb") as file:
        with suppress(OSError):  # where nothing can be locked, nothing is taken for abandoned
            fcntl.flock(file, fcntl.LOCK_EX)
            Path(file.name).rename(Path(folder, _LOCK))
        yield Path(folder)
