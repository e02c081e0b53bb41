"""A path or URL, and the few things that molbag does to one."""

from __future__ import annotations

import glob
import os
import shutil
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar, cast

from ..errors import MolbagError, ResumableError
from ..secrecy.finding import note_environment, note_options
from ..secrecy.masking import masked
from ..secrecy.urls import public_name
from ..waiting import waiting_for
from . import faults
from .drafts import Draft, DraftFile, NameTakenError, Streamed, Upload
from .uploads import GrowingParts

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

T = TypeVar("T")

# These publish an object whole or not at all, and have no folders to make.
_OBJECT_STORES = {"s3", "s3a", "gs", "gcs", "abfs", "az"}
_VERSION_KEYS = ("ETag", "etag", "md5Hash", "modificationTime", "mtime", "last_modified", "LastModified", "modify")
_WIDEST_GAP = 32 * 1024
_CUT_SHORT = "the file is shorter than it was"
DRAFT = ".draft"


class StorageError(ResumableError):
    pass


@dataclass(frozen=True)
class Location:
    url: str
    """A URL, or an absolute path, so that it means the same on every worker."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, path: str, options: Mapping[str, Any] | None = None) -> Location:
        path = path.removeprefix("file://")
        return cls(path, options or {}) if "://" in path else cls(str(Path(os.path.expanduser(path)).absolute()))  # noqa: PTH111

    @property
    def protocol(self) -> str:
        return self.url.partition("://")[0].lower() if "://" in self.url else "file"

    @property
    def is_local(self) -> bool:
        return self.protocol == "file"

    @property
    def is_web(self) -> bool:
        return self.protocol in ("http", "https")

    @property
    def is_in_object_store(self) -> bool:
        return self.protocol in _OBJECT_STORES

    @property
    def is_bucket(self) -> bool:
        """The top of a store, which has nothing beside it."""
        return not self.is_local and "/" not in self.url.partition("://")[2].strip("/")

    @property
    def is_stream(self) -> bool:
        """A pipe or a device such as /dev/stdout, which can be used once and never replaced."""
        path = Path(self.url)
        if not self.is_local or not os.access(path, os.F_OK):
            return False
        return path.is_fifo() or path.is_char_device() or self.url.startswith(("/dev/std", "/dev/fd/"))

    @property
    def name(self) -> str:
        """For users: free of secrets, and short if the file is below the current folder."""
        with suppress(ValueError, OSError):
            return _printable(str(Path(self.url).relative_to(Path.cwd())))
        return self.full_name

    @property
    def full_name(self) -> str:
        """Free of secrets, and the same from any current folder."""
        return _printable(public_name(self.url))

    def __repr__(self) -> str:
        return f"Location({self.name!r})"

    @property
    def identity(self) -> str:
        """Equal for two spellings of one place."""
        return (
            os.path.realpath(self.url)
            if self.is_local
            else public_name(self.url).rstrip("/").replace("s3a://", "s3://")
        )

    @property
    def fs(self) -> AbstractFileSystem:
        return self._resolve()[0]

    @property
    def path(self) -> str:
        return self.url if self.is_local else self._resolve()[1]

    def _resolve(self) -> tuple[AbstractFileSystem, str]:
        import fsspec

        if self.protocol == "ftp":
            from .ftp import file_system

            return file_system(self.url, self.options)
        options = self.options
        if "::http" in self.url:
            from .chains import with_guarded_headers

            options = with_guarded_headers(self.url, options)
        fs, path = fsspec.url_to_fs(self.url, **{"use_listings_cache": False, **options})
        return fs, path

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.url.rstrip('/')}/{name}", self.options)

    def with_suffix_added(self, suffix: str) -> Location:
        return replace(self, url=self.url.rstrip("/") + suffix)

    def with_prefix_added(self, prefix: str) -> Location:
        return self.parent / (prefix + self.url.rstrip("/").rpartition("/")[2])

    @property
    def parent(self) -> Location:
        return replace(self, url=self.url.rstrip("/").rpartition("/")[0] or "/")

    def attempt(self, action: str, call: Callable[[], T]) -> T:
        """Make a storage call, again if the fault may pass, and word a failure as `cannot ACTION NAME: cause`."""
        try:
            with waiting_for(lambda: f"an answer, trying to {action} {self.name}"):
                return call() if self.is_local else faults.retrying()(call)
        except MolbagError:
            raise
        except Exception as error:  # noqa: BLE001 - each fsspec backend has exceptions of its own
            note_options([self.url, self.options])
            note_environment()
            cause = faults.cause(error)
            raise StorageError(f"cannot {action} {self.name}: {cause}") from None

    def info(self) -> dict[str, Any] | None:
        def look() -> dict[str, Any] | None:
            try:
                return dict(self.fs.info(self.path))
            except (FileNotFoundError, NotADirectoryError):
                return None
            except PermissionError:
                self.require_bucket()
                raise

        return self.attempt("open", look)

    def require_bucket(self) -> None:
        """S3 answers a look at one object with a bare 403 or 404. A listing says what is wrong."""
        if self.protocol in ("s3", "s3a"):
            bucket, key, _ = self.fs.split_path(self.path)
            self.attempt("open", lambda: self.fs.call_s3("list_objects_v2", Bucket=bucket, Prefix=key, MaxKeys=1))

    def exists(self) -> bool:
        return self.info() is not None

    def is_folder(self) -> bool:
        return (self.info() or {}).get("type") == "directory"

    def version(self) -> str | None:
        """Changes when the file does. None if it is missing."""
        info = self.info()
        return None if info is None else f"{info['size']} {version_in(info)}"

    def versions_within(self) -> dict[str, str]:
        return {name: f"{info['size']} {version_in(info)}" for name, info in self.entries().items()}

    def sizes(self) -> dict[str, int]:
        """The entries of a folder by name; none if it is missing."""
        return {name: info["size"] for name, info in self.entries().items()}

    def entries(self) -> dict[str, Any]:
        def look() -> dict[str, Any]:
            try:
                entries = self.fs.ls(self.path, detail=True)
            except FileNotFoundError:
                return {}
            return {entry["name"].rstrip("/").rpartition("/")[2]: entry for entry in entries}

        return self.attempt("list", look)

    def read(self) -> bytes:
        return self.attempt("read", lambda: bytes(self.fs.cat_file(self.path)))

    def read_range(self, start: int, end: int) -> bytes:
        if start == end:  # S3 would send all
            return b""
        return self.attempt("read", lambda: bytes(self.fs.cat_file(self.path, start=start, end=end)))

    def read_into(self, places: Sequence[tuple[int, memoryview]]) -> None:
        """Fill each buffer from its place in the file."""
        if self.is_local:
            self.attempt("read", lambda: _read_local(self.url, places))
            return
        for near in _close_together(places):
            first, end = near[0][0], max(start + len(buffer) for start, buffer in near)
            if len(data := self.read_range(first, end)) < end - first:
                raise StorageError(f"cannot read {self.name}: {_CUT_SHORT}")
            for start, buffer in near:
                buffer[:] = memoryview(data)[start - first : start - first + len(buffer)]

    def read_if_present(self, length: int | None = None) -> bytes | None:
        def fetch() -> bytes | None:
            if self.is_web:
                from .http import read_if_present

                return read_if_present(self.url, self.options, length)
            try:
                size = self.fs.size(self.path)
                return bytes(self.fs.cat_file(self.path, start=0, end=length and min(length, size))) if size else b""
            except FileNotFoundError:
                return None

        return self.attempt("read", fetch)

    def make_folder(self) -> None:
        if self.protocol in _OBJECT_STORES:
            self.require_bucket()  # `makedirs` would create a mistyped one
        else:
            self.attempt("create", lambda: self.fs.makedirs(self.path, exist_ok=True))

    def require_writable(self) -> None:
        if not self.is_stream:
            self.parent.make_folder()
            probe = self.parent.new_draft()
            self.attempt("write", lambda: self.fs.pipe_file(probe.path, b"?"))
            probe.remove()

    def write(self, data: bytes) -> None:
        """The file appears whole or not at all."""
        if self.protocol in _OBJECT_STORES:
            self.attempt("write", lambda: self.fs.pipe_file(self.path, bytes(data)))
        else:
            self.write_with(lambda sink: sink.write(data))

    def write_with(self, fill: Callable[[BinaryIO], object], may_replace: bool = True) -> None:
        """Publish what `fill` writes, whole or not at all."""
        draft = self.draft(fill)
        try:
            draft.publish(may_replace)
        finally:
            draft.discard()

    def draft(self, fill: Callable[[BinaryIO], object], folder: Location | None = None) -> Draft:
        """Write where nobody looks yet: in `folder`, if that is near enough. After a passing fault, it starts again."""
        return self.attempt("write", lambda: self._draft(fill, folder))

    def _draft(self, fill: Callable[[BinaryIO], object], folder: Location | None) -> Draft:
        if self.is_stream:
            with Path(self.url).open("ab") as stream:
                fill(stream)
            return Streamed()
        draft: Draft
        if self.protocol in _OBJECT_STORES:
            draft = Upload(sink := self.fs.open(self.path, "wb", autocommit=False), self)
        else:
            file = (folder if folder and folder.shares_store_with(self.parent) else self.parent).new_draft()
            draft, sink = DraftFile(file, self), file.fs.open(file.path, "wb")
        try:
            may_grow = self.protocol in ("s3", "s3a") and not self.fs.fixed_upload_size
            fill(cast("BinaryIO", GrowingParts(sink)) if may_grow else sink)
            sink.close()
        except BaseException:
            if isinstance(draft, DraftFile):
                with suppress(OSError):
                    sink.close()
            draft.discard()
            raise
        return draft

    def new_draft(self) -> Location:
        """A hidden name in this folder."""
        return self / f".{uuid.uuid4().hex}{DRAFT}"

    def shares_store_with(self, other: Location) -> bool:
        """Whether a file can go from one to the other without passing through this process. Both must exist."""
        if self.is_local and other.is_local:
            return self.attempt("open", lambda: Path(self.path).stat().st_dev == Path(other.path).stat().st_dev)
        return self.fs is other.fs

    def _rename(self, target: Location) -> None:
        if self.is_local:
            if Path(target.path).is_dir():  # `move` would put the file inside it
                raise NameTakenError(target.name)
            with suppress(OSError):
                shutil.copymode(target.path, self.path)  # a private file stays private
            shutil.move(self.path, target.path)
        elif self.protocol in _OBJECT_STORES:
            self.fs.cp_file(self.path, target.path)
            self.fs.rm_file(self.path)
        elif self.fs.exists(self.path):  # else an earlier try went through and only its answer was lost
            with suppress(FileNotFoundError):
                self.fs.rm_file(target.path)  # HDFS silently declines to rename onto a file
            self.fs.mv(self.path, target.path)

    def _rename_to_free_name(self, target: Location) -> None:
        if self.is_local:
            _link_or_reserve(Path(self.path), Path(target.path), target.name)
        elif self.fs.exists(self.path):  # else an earlier try went through and only its answer was lost
            if self.fs.exists(target.path):
                raise NameTakenError(target.name)
            if self.protocol in _OBJECT_STORES:
                return self._rename(target)
            self.fs.mv(self.path, target.path)
            if self.fs.exists(self.path):  # HDFS declines to rename onto a file, and does not say so
                raise NameTakenError(target.name)
        return None

    def move_to(self, target: Location, may_replace: bool) -> None:
        """Within one store."""
        target.attempt("write", lambda: self._rename(target) if may_replace else self._rename_to_free_name(target))

    def remove(self, recursive: bool = False) -> None:
        def delete() -> None:
            with suppress(FileNotFoundError):
                if not recursive:
                    self.fs.rm_file(self.path)
                elif self.protocol in _OBJECT_STORES and glob.has_magic(self.path):  # `rm` would expand it
                    for path in self.fs.find(self.path):
                        self.fs.rm_file(path)
                else:
                    self.fs.rm(self.path, recursive=True)

        self.attempt("remove", delete)

    def remove_if_empty(self) -> None:
        if self.is_local:
            with suppress(OSError):
                Path(self.path).rmdir()
        elif self.protocol not in _OBJECT_STORES and not self.sizes():
            self.remove()


def version_in(info: Mapping[str, Any]) -> str:
    """The tag or time among what fsspec says of a file."""
    return next((str(info[key]) for key in _VERSION_KEYS if key in info), "")


def _link_or_reserve(file: Path, target: Path, name: str) -> None:
    """A rename replaces what has the name. A link never does, and nor does creating the file exclusively."""
    try:
        try:
            target.hardlink_to(file)
        except FileExistsError:
            if not (target.exists() and target.samefile(file)):  # NFS may repeat a request that went through
                raise
        except OSError:  # such as FAT, and many FUSE and SMB mounts
            target.touch(exist_ok=False)
            shutil.move(file, target)
        file.unlink(missing_ok=True)
    except FileExistsError:
        raise NameTakenError(name) from None


def _read_local(path: str, places: Sequence[tuple[int, memoryview]]) -> None:
    """There may be millions, and fsspec takes twenty times as long as the read itself."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        for start, buffer in places:
            done = 0
            while done < len(buffer):  # one call gives at most 2 GB
                if not (more := os.preadv(descriptor, [buffer[done:]], start + done)):
                    raise OSError(_CUT_SHORT)
                done += more
    finally:
        os.close(descriptor)


def _close_together(places: Sequence[tuple[int, memoryview]]) -> list[list[tuple[int, memoryview]]]:
    """Each group is worth one request."""
    groups: list[list[tuple[int, memoryview]]] = []
    for start, buffer in sorted(places, key=lambda place: place[0]):
        if not groups or start - groups[-1][-1][0] - len(groups[-1][-1][1]) > _WIDEST_GAP:
            groups.append([])
        groups[-1].append((start, buffer))
    return groups


def _printable(name: str) -> str:
    return masked(name).encode(errors="backslashreplace").decode()
