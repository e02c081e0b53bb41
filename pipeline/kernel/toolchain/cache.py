"""The user's cache folder: each entry point's object file, and notes of failed builds and of checks against RDKit."""

import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import platformdirs
from rdkit import rdBase

from ..errors import KernelUnavailable
from . import MAIN_ENTRY_POINT, machine

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_SOURCES = Path(__file__).parents[1]
_OUTSIDE_SOURCES = (_SOURCES.parent / "chem" / "pharmacophore" / "model.py",)  # compiled code takes its constants
_LONGEST_BUILD = 900
_FAILURE_STANDS = 24 * 3600  # its cause may pass, as a lack of memory does


def _checks_bounds() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


@cache
def _fingerprint(checks_bounds: bool) -> str:
    tools = [version("numba"), version("numpy"), sys.version, machine.description(), checks_bounds]
    digest = hashlib.sha256(repr(tools).encode())
    for source in (*sorted(_SOURCES.rglob("*.py")), *_OUTSIDE_SOURCES):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:32]


def _path(suffix: str) -> Path:
    folder = os.environ.get("MOLBAG_CACHE_DIR") or platformdirs.user_cache_dir("molbag")
    return Path(folder) / f"kernel-{_fingerprint(_checks_bounds())}{suffix}"


def _checked_path() -> Path:
    return _path(f"-rdkit-{rdBase.rdkitVersion}.checked")


def _failure_path(entry_point: str) -> Path:
    """Another numba, or the same one installed again, gets a try of its own."""
    numba = find_spec("numba")
    installation = numba and numba.origin and (numba.origin, Path(numba.origin).stat().st_mtime_ns)
    return _path(f"-{entry_point}-{hashlib.sha256(repr(installation).encode()).hexdigest()[:8]}.failed")


def _recent_failure(note: Path) -> str | None:
    with suppress(OSError):
        if time.time() - note.stat().st_mtime < _FAILURE_STANDS:
            return note.read_text(errors="replace")
    return None


def _store(path: Path, content: bytes) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(OSError):
        partial = path.with_suffix(f".{os.urandom(8).hex()}.partial")
        partial.write_bytes(content)
        partial.replace(path)


def stored_object_file(entry_point: str = MAIN_ENTRY_POINT) -> bytes | None:
    try:
        content = _path(f"-{entry_point}.o").read_bytes()
    except OSError:
        return None
    checksum, object_file = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
    return object_file if hashlib.sha256(object_file).digest() == checksum else None


def _compile(entry_point: str) -> bytes:
    """Run numba in a process of its own, so that its settings and the user's stay apart."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"NUMBA_OPT": "0", "NUMBA_BOUNDSCHECK": str(int(_checks_bounds()))}
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    try:
        with tempfile.TemporaryDirectory() as folder:  # also keeps numba from reading the settings file of this one
            output = Path(folder) / "kernel.o"
            command = [sys.executable, "-m", f"{__package__}.build", entry_point, str(output)]
            result = subprocess.run(
                command, env=environment, cwd=folder, capture_output=True, timeout=_LONGEST_BUILD, check=False
            )
            if result.returncode == 0:
                return output.read_bytes()
    except (OSError, subprocess.TimeoutExpired) as error:
        raise KernelUnavailable(f"it could not be compiled: {error}") from error
    last_line = result.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {result.returncode}"
    raise KernelUnavailable(f"it could not be compiled: {last_line}")


def _lock(entry_point: str) -> AbstractContextManager[object]:
    stack = ExitStack()
    with suppress(OSError):  # without a lock, each process compiles for itself
        _path("").parent.mkdir(parents=True, exist_ok=True)
        fcntl.flock(stack.enter_context(_path(f"-{entry_point}.lock").open("a")), fcntl.LOCK_EX)
    return stack


def object_file(entry_point: str = MAIN_ENTRY_POINT) -> bytes:
    """From the cache, or else compiled by the first process to ask, while the others wait."""
    if stored := stored_object_file(entry_point):
        return stored
    with _lock(entry_point):
        if stored := stored_object_file(entry_point):
            return stored
        note = _failure_path(entry_point)
        if failure := _recent_failure(note):
            raise KernelUnavailable(failure)
        part = "the kernel" if entry_point == MAIN_ENTRY_POINT else "a further part of the kernel"
        print(f"Compiling {part}. This happens once on this machine, and takes up to half a minute.", file=sys.stderr)
        try:
            compiled = _compile(entry_point)
        except KernelUnavailable as error:
            failure = f"{error}. It is tried again in a day, or once you remove {note}"
            _store(note, failure.encode(errors="replace"))
            raise KernelUnavailable(failure) from None
        _store(_path(f"-{entry_point}.o"), hashlib.sha256(compiled).digest() + compiled)
        return compiled


def is_checked() -> bool:
    return os.path.exists(_checked_path())  # noqa: PTH110 (Path.exists raises if the folder may not be read)


def note_checked() -> None:
    _store(_checked_path(), b"")
