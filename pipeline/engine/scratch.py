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


@contextmanager
def scratch_folder() -> Iterator[Path]:
    prefix = f"molbag-{socket.gethostname()}."  # on a shared disk, another host's locks may not show
    for lock in Path(tempfile.gettempdir()).glob(f"{prefix}*/{_LOCK}"):
        with suppress(OSError), lock.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the system frees it when its holder dies
            shutil.rmtree(lock.parent)
    with tempfile.TemporaryDirectory(prefix=prefix) as folder, Path(folder, "starting").open("wb") as file:
        with suppress(OSError):  # where nothing can be locked, nothing is taken for abandoned
            fcntl.flock(file, fcntl.LOCK_EX)
            Path(file.name).rename(Path(folder, _LOCK))
        yield Path(folder)
