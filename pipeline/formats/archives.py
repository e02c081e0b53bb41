"""zip and tar archives, whose members are read in turn and never unpacked."""

from __future__ import annotations

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple, Self

from ..errors import MolbagError
from .bytes.compression import DAMAGE
from .bytes.content import Packing, open_content, seekable_content
from .bytes.expansion import Expansion, Member
from .bytes.readable import ReadableFile
from .members import member

ZIP = re.compile(rb"PK(\x03\x04|\x05\x06)")
TAR = re.compile(rb"(?s).{257}ustar(\x00|  \x00)")

_CHUNK = 1 << 20
_ENCRYPTED = 1


class Entry(NamedTuple):
    path: str
    size: int
    chunks: Iterator[bytes]
    """Good only until the next entry is asked for."""
    expansion: Expansion
    """Of the whole archive. It includes `size`."""


@contextmanager
def damage_named(file: ReadableFile) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise MolbagError(f"{file.name} cannot be read ({error}); unpack it first") from None
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, UnicodeError, *DAMAGE) as error:
        raise MolbagError(
            f"{file.name}: the archive is cut short or damaged ({error}); fetch or copy the file again"
        ) from None


def opened(file: ReadableFile, entry: Entry) -> ReadableFile:
    inner = member(f"{file.name}/{entry.path}", entry.chunks, entry.size, partial(damage_named, file))
    inner.expansion, inner.counted = entry.expansion, entry.size
    return inner


def unzipped_size(archive: zipfile.ZipFile) -> int:
    return sum(info.file_size for info in archive.infolist())


@contextmanager
def open_zip(file: ReadableFile, packing: Packing) -> Iterator[tuple[zipfile.ZipFile, IO[bytes]]]:
    """The archive, and the bytes that it is read from."""
    with seekable_content(file, packing) as source:
        with damage_named(file):
            archive = zipfile.ZipFile(source)
        Expansion(file).add(unzipped_size(archive))
        if isinstance(file, Member):  # a workbook in an archive
            file.expands_to(unzipped_size(archive))
        yield archive, source


def zip_entries(file: ReadableFile, archive: zipfile.ZipFile) -> Iterator[Entry]:
    def chunks(info: zipfile.ZipInfo) -> Iterator[bytes]:
        if info.flag_bits & _ENCRYPTED:
            raise MolbagError(f"{file.name}/{info.filename} needs a password; unpack it first")
        with archive.open(info) as content:
            for number, chunk in enumerate(iter(partial(content.read, _CHUNK), b"")):
                done = min(1, (number + 1) * _CHUNK / info.file_size)
                file.streamed = info.header_offset + int(done * info.compress_size)
                yield chunk

    expansion = Expansion(file, unzipped_size(archive))
    files = (info for info in archive.infolist() if not info.is_dir())
    return (Entry(info.filename, info.file_size, chunks(info), expansion) for info in files)


class _StrictHeader(tarfile.TarInfo):
    """The library takes a damaged header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError(str(error)) from None


def tar_entries(file: ReadableFile, packing: Packing) -> Iterator[Entry]:
    """Reads on past the blocks of zeros, so that joined archives are whole and the checksum of a gzip is checked."""
    with open_content(file, packing) as content, damage_named(file):
        archive: Any = tarfile.open(None, "r|", content, 1 << 16, tarinfo=_StrictHeader, ignore_zeros=True)  # noqa: SIM115
        expansion, end = Expansion(file), 0
        while info := archive.next():
            archive.members.clear()
            end = archive.offset
            expansion.add(info.size)
            if not info.isdir():
                yield Entry(info.name.removeprefix("./"), info.size, _tar_chunks(file, archive, info), expansion)
        if archive.offset == end:
            raise tarfile.ReadError("it lacks its end")


def _tar_chunks(file: ReadableFile, archive: Any, info: tarfile.TarInfo) -> Iterator[bytes]:
    if not info.isfile():
        raise MolbagError(f"{file.name}/{info.name} is a link or a device; unpack the archive first")
    yield from iter(partial(archive.extractfile(info).read, _CHUNK), b"")
