"""The user's cache folder: the kernel's object file, and notes of failed builds and of checks against RDKit.

Run as a program, this compiles the kernel under a lock that it has inherited.
"""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import IO

import platformdirs
from rdkit import rdBase

from ..errors import KernelUnavailable
from . import machine

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_SOURCES = Path(__file__).parents[1]
_OUTSIDE_SOURCES = (_SOURCES.parent / "chem" / "pharmacophore" / "model.py",)  # compiled code takes its constants
_LONGEST_BUILD = 900
_FAILURE_STANDS = 24 * 3600  # its cause may pass, as a lack of memory does
_NOTICE = "Compiling the kernel. This happens once on this machine, and takes up to a minute."

_started: list[subprocess.Popen[bytes]] = []


def _checks_bounds() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


@cache
def _key(portable: bool, checks_bounds: bool, rdkit_version: str) -> str:
    """Some of RDKit's tables are compiled in."""
    tools = [version("numba"), version("numpy"), sys.version, machine.description(portable)]
    digest = hashlib.sha256(repr([*tools, checks_bounds, rdkit_version]).encode())
    for source in (*sorted(_SOURCES.rglob("*.py")), *_OUTSIDE_SOURCES):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:32]


def _store(path: Path, content: bytes) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(OSError):
        partial = path.with_suffix(f".{os.urandom(8).hex()}.partial")
        partial.write_bytes(content)
        partial.replace(path)


def _environment() -> dict[str, str]:
    """For a process that must find this package, and none of the user's settings for numba."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"NUMBA_OPT": "0", "NUMBA_BOUNDSCHECK": str(int(_checks_bounds()))}
    return environment | {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}


def _compile(portable: bool) -> bytes:
    """Run numba in a process of its own, so that its settings and the user's stay apart."""
    try:
        with tempfile.TemporaryDirectory() as folder:  # also keeps numba from reading the settings file of this one
            output = Path(folder) / "kernel.o"
            command = [sys.executable, "-m", f"{__package__}.build", str(output), *["--portable"] * portable]
            result = subprocess.run(
                command, env=_environment(), cwd=folder, capture_output=True, timeout=_LONGEST_BUILD, check=False
            )
            if result.returncode == 0:
                return output.read_bytes()
    except (OSError, subprocess.TimeoutExpired) as error:
        raise KernelUnavailable(f"it could not be compiled: {error}") from error
    last_line = result.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {result.returncode}"
    raise KernelUnavailable(f"it could not be compiled: {last_line}")


@dataclass(frozen=True)
class Build:
    """The kernel for this very CPU, or a portable one."""

    portable: bool = False

    def _path(self, suffix: str) -> Path:
        folder = os.environ.get("MOLBAG_CACHE_DIR") or platformdirs.user_cache_dir("molbag")
        return Path(folder).absolute() / f"kernel-{_key(self.portable, _checks_bounds(), rdBase.rdkitVersion)}{suffix}"

    @property
    def object_file_path(self) -> Path:
        return self._path(".o")

    def is_stored(self) -> bool:
        return os.path.exists(self.object_file_path)  # noqa: PTH110 (Path.exists raises if the folder may not be read)

    def _failure_path(self) -> Path:
        """Another numba, or the same one installed again, gets a try of its own."""
        numba = find_spec("numba")
        installation = numba and numba.origin and (numba.origin, Path(numba.origin).stat().st_mtime_ns)
        return self._path(f"-{hashlib.sha256(repr(installation).encode()).hexdigest()[:8]}.failed")

    def recent_failure(self) -> str | None:
        with suppress(OSError):
            if time.time() - (note := self._failure_path()).stat().st_mtime < _FAILURE_STANDS:
                return note.read_text(errors="replace")
        return None

    def _stored_object_file(self) -> bytes | None:
        try:
            content = self.object_file_path.read_bytes()
        except OSError:
            return None
        checksum, object_file = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
        return object_file if hashlib.sha256(object_file).digest() == checksum else None

    def open_lock(self) -> IO[str]:
        self.object_file_path.parent.mkdir(parents=True, exist_ok=True)
        return self._path(".lock").open("a")

    def object_file(self) -> bytes:
        """From the cache, or else compiled by the first process to ask, while the others wait."""
        if stored := self._stored_object_file():
            return stored
        with ExitStack() as held:
            with suppress(OSError):  # without a lock, each process compiles for itself
                fcntl.flock(held.enter_context(self.open_lock()), fcntl.LOCK_EX)
            if stored := self._stored_object_file():
                return stored
            if failure := self.recent_failure():
                raise KernelUnavailable(failure)
            print(_NOTICE, file=sys.stderr)
            return self.compile()

    def compile(self) -> bytes:
        try:
            compiled = _compile(self.portable)
        except KernelUnavailable as error:
            failure = f"{error}. It is tried again in a day, or once you remove {self._failure_path()}"
            _store(self._failure_path(), failure.encode(errors="replace"))
            raise KernelUnavailable(failure) from None
        _store(self.object_file_path, hashlib.sha256(compiled).digest() + compiled)
        return compiled

    def noted_check(self) -> list[str] | None:
        """The columns that failed the self-check, or None if it has not passed yet."""
        with suppress(OSError, ValueError):
            return list(json.loads(self._path(".checked").read_bytes()))
        return None

    def note_check(self, wrong_columns: list[str]) -> None:
        _store(self._path(".checked"), json.dumps(wrong_columns).encode())


def chosen_build() -> Build:
    own, portable = Build(), Build(portable=True)
    return portable if not own.is_stored() and portable.is_stored() else own


def is_compiling_in_background() -> bool:
    """Starts that, unless there is nothing to wait for or no cache to put the kernel in.

    The compiler goes on if the job ends first, so that the next job has the kernel.
    """
    build = chosen_build()
    if build.is_stored():
        return False
    try:
        with build.open_lock() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _started or build.is_stored() or build.recent_failure():
                return False
            print(f"{_NOTICE} RDKit does the work meanwhile.", file=sys.stderr)
            _started.append(_start_compiler(lock, build.object_file_path.parent))
    except BlockingIOError:
        return True
    except OSError:
        return False
    return True


def _start_compiler(lock: IO[str], folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=_environment() | {"MOLBAG_CACHE_DIR": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[lock.fileno()],
        start_new_session=True,
    )


if __name__ == "__main__":
    Build().compile()
