"""gzip, bzip2, xz and zstd, in both directions."""

from __future__ import annotations

import bz2
import io
import lzma
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

import pyarrow as pa
from zlib_ng import gzip_ng, zlib_ng

SUFFIXES = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd"}
SUFFIXES |= {".gzip": "gzip", ".bgz": "gzip", ".zstd": "zstd"}
DAMAGE = (EOFError, OSError, cast(type[Exception], zlib_ng.error), lzma.LZMAError)
"""What reading from `inflating` raises on bad data."""

_MAGIC = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bzip2": re.compile(rb"BZh[1-9]"),
    "xz": re.compile(rb"\xfd7zXZ\x00"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
_GZIP_WRAPPER = 31
_READ_SIZE = 1 << 17
_MEMBER_SIZE = 1 << 22
_THREADS = min(4, os.cpu_count() or 1)


def compression_of(head: bytes) -> str | None:
    return next((name for name, magic in _MAGIC.items() if magic.match(head)), None)


def inflating(stored: io.RawIOBase, compression: str | None) -> BinaryIO:
    """Read the content of all the members, one after the other."""
    match compression:
        case None:
            return io.BufferedReader(stored)
        case "gzip":
            return cast(BinaryIO, gzip_ng.GzipNGFile(fileobj=stored, mode="rb"))  # type: ignore[no-untyped-call]
        case "zstd":  # unlike the zstandard package, Arrow notices a frame that is cut short
            return cast(BinaryIO, pa.CompressedInputStream(stored, "zstd"))
        case _:
            return io.BufferedReader(
                _Members(stored, bz2.BZ2Decompressor if compression == "bzip2" else lzma.LZMADecompressor)
            )


class _Members(io.RawIOBase):
    """`bz2.open` and `lzma.open` take a damaged later member for trailing junk, and end the file there silently."""

    def __init__(self, stored: io.RawIOBase, start_member: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]):
        self._stored = stored
        self._start_member = start_member
        self._member = start_member()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not content:
            if self._member.eof:
                if not (packed := self._after_padding()):
                    return 0
                self._member = self._start_member()
            elif not self._member.needs_input:
                packed = b""
            elif not (packed := self._stored.read(_READ_SIZE)):
                raise EOFError("it ends in the middle of the compressed data")
            content = self._member.decompress(packed, len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def _after_padding(self) -> bytes:
        packed = self._member.unused_data.lstrip(b"\0")
        while not packed and (more := self._stored.read(_READ_SIZE)):
            packed = more.lstrip(b"\0")
        return packed


@contextmanager
def compressing(sink: BinaryIO, compression: str | None) -> Iterator[BinaryIO]:
    """Compress what is written into the sink, which stays open. The bytes depend on the content alone."""
    if compression is None:
        yield sink
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        writer = _MemberWriter(sink, lambda content: pool.submit(_compress, content, compression))
        yield cast(BinaryIO, writer)
        writer.finish()


def _compress(content: bytearray, compression: str) -> bytes:
    match compression:
        case "gzip":
            return bytes(zlib_ng.compress(content, level=2, wbits=_GZIP_WRAPPER))
        case "bzip2":
            return bz2.compress(content)
        case "xz":
            return lzma.compress(content, preset=3)  # whose dictionary spans a member
        case _:
            import zstandard

            return zstandard.ZstdCompressor(write_checksum=True).compress(content)


class _MemberWriter(io.RawIOBase):
    """Cuts the content into members of a fixed size, so that several can be compressed at once."""

    def __init__(self, sink: BinaryIO, compress: Callable[[bytearray], Future[bytes]]):
        self._sink = sink
        self._compress = compress
        self._content = bytearray()
        self._members: deque[Future[bytes]] = deque()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        view = memoryview(data)
        rest = view.cast("B") if view.nbytes else memoryview(b"")
        while rest:
            if len(self._content) == _MEMBER_SIZE:
                self._end_member(backlog=_THREADS)
            room = _MEMBER_SIZE - len(self._content)
            self._content += rest[:room]
            rest = rest[room:]
        return view.nbytes

    def finish(self) -> None:
        self._end_member(backlog=0)

    def _end_member(self, backlog: int) -> None:
        self._members.append(self._compress(self._content))
        self._content = bytearray()
        while len(self._members) > backlog:
            self._sink.write(self._members.popleft().result())
