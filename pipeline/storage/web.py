"""Files on HTTP servers.

An ETag or a date says less than it seems to: each mirror behind one name has its own, and a script dates its download
now. So a file is known by its size and the bytes at its ends, and by a date or ETag only while that holds steady.
"""

from __future__ import annotations

import hashlib
import re
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from typing import BinaryIO, NamedTuple
from urllib.parse import urlsplit

import requests

from . import http
from .faults import http_time
from .files import HEAD_SIZE, InputFile, SequentialFile, input_changed, stream_of
from .location import Location

_CONTENT_RANGE = re.compile(r"(?:(\d+)-\d+|\*)/(\d+|\*)")
_TAIL_SIZE = 1024  # a gzip file ends in a checksum of all that it holds
_LOOKS_FOR_A_MIRROR = 8
_JUST_NOW = 1.1  # seconds; dates are given in whole ones

_servers_that_date_now: set[str] = set()


class _Answer(NamedTuple):
    data: bytes
    size: int | None
    is_ranged: bool
    modified: str
    etag: str
    is_dated_now: bool


@dataclass
class _WebFile(InputFile):
    ends: str = ""
    """A digest of the first and last bytes."""
    stamp: str = ""
    """The date or else the ETag, unless it was seen to vary."""

    def is_same_as(self, later: InputFile) -> bool:
        assert isinstance(later, _WebFile), "one URL is always listed in one way"
        if self.size != later.size:
            return False
        if not self.stamp and not self.seekable:  # made for each download, and one download is no mix
            return True
        if self.ends != later.ends:
            return False
        is_compared_whole = self.size is not None and self.size <= HEAD_SIZE
        return is_compared_whole or not self.stamp or later.stamp in (self.stamp, "") or later._has_mirrors()

    def _has_mirrors(self) -> bool:
        answers = (_ask(self.location, 0, 1) for _ in range(_LOOKS_FOR_A_MIRROR))
        return any(self.stamp not in (answer.modified, answer.etag) for answer in answers)


def web_file(location: Location) -> InputFile:
    """Ask for the file's first bytes; the answer shows whether the server takes ranges."""
    first = _ask(location, 0, HEAD_SIZE)
    kind = RangedWebFile if first.is_ranged else WholeWebFile
    file = kind(location, location.name, first.size, "", seekable=first.is_ranged)
    head = first.data + (file.read_range(len(first.data), HEAD_SIZE) if first.is_ranged else b"")
    answers, tail = [first], b""
    if first.size is None or first.size > HEAD_SIZE:
        start = first.size - _TAIL_SIZE if first.size and first.is_ranged else 0
        answers.append(_ask(location, start, start + _TAIL_SIZE))
        tail = answers[-1].data if start else b""
    stamps = {answer.modified for answer in answers}
    if stamps == {""} or (first.is_dated_now and _dates_now(location, first)):
        stamps = {answer.etag for answer in answers}
    file.stamp = stamps.pop() if len(stamps) == 1 else ""
    undated = head[8:] if head.startswith(b"\x1f\x8b") else head  # gzip notes when it ran
    file.ends = hashlib.sha256(undated + tail).hexdigest()[:12]
    file.version = f"{file.ends} {file.stamp if answers[1:] else ''}".strip()
    file._head = head
    return file


def _dates_now(location: Location, first: _Answer) -> bool:
    """Or the file is really new, and then its date stays."""
    server = urlsplit(location.url).netloc
    if server not in _servers_that_date_now:
        time.sleep(_JUST_NOW)
        if _ask(location, 0, 1).modified != first.modified:
            _servers_that_date_now.add(server)
    return server in _servers_that_date_now


def _ask(location: Location, start: int, end: int) -> _Answer:
    def ask(byte_range: tuple[int, int] | None = (start, end)) -> _Answer:
        with http.get(location.url, location.options, byte_range) as response:
            _, size = _span(response)
            if byte_range and not response.ok and size is None:  # the file is empty, or the server takes no such range
                return ask(None)
            is_ranged = response.status_code != HTTPStatus.OK and size is not None
            data = http.body(response, end - start) if response.ok else b""
            modified, etag, date = (response.headers.get(name, "") for name in ("Last-Modified", "ETag", "Date"))
        is_dated_now = abs((http_time(date) or time.time()) - (http_time(modified) or 0)) < _JUST_NOW
        return _Answer(data, size, is_ranged, modified, etag, is_dated_now)

    return location.attempt("open", ask)


def _span(response: requests.Response) -> tuple[int, int | None]:
    """Where in the file the body starts, and the file's size."""
    if response.status_code == HTTPStatus.OK:
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() else None
    if not (found := _CONTENT_RANGE.search(response.headers.get("Content-Range", ""))):
        return 0, None
    return int(found[1] or 0), int(found[2]) if found[2].isdecimal() else None


class RangedWebFile(_WebFile):
    def _fetch(self, start: int, end: int) -> bytes:
        """A server may send less than it is asked for."""
        parts = []
        while start < end:
            parts.append(super()._fetch(start, end))
            start += len(parts[-1])
        return b"".join(parts)

    def _request(self, start: int, end: int) -> bytes:
        with http.get(self.location.url, self.location.options, (start, end)) as response:
            sent_from, size = _span(response)
            if response.ok and size in (self.size, None) and sent_from <= start:  # a mirror may ignore the range
                if data := b"".join(_between(response, start - sent_from, end - sent_from)):
                    return data
            elif size != self.size and (response.ok or "Content-Range" in response.headers):
                raise input_changed(self.name)
        if response.ok or end - start <= _TAIL_SIZE:
            raise ConnectionError(f"the server did not send the bytes from {start} on")
        return self._request(start, (start + end) // 2)  # refused as too long


def _between(response: requests.Response, start: int, end: int) -> Iterator[bytes]:
    offset = 0
    for chunk in response.raw.stream(2**20, decode_content=False):
        yield chunk[max(0, start - offset) : end - offset]
        if (offset := offset + len(chunk)) >= end:
            return


class WholeWebFile(_WebFile, SequentialFile):
    def open(self) -> BinaryIO:
        chunks: Iterator[bytes] | None = None
        checksum = 0

        def next_chunk(offset: int) -> bytes:
            nonlocal chunks, checksum
            download, chunks = chunks or self._download(offset, checksum), None  # a failed one is not used again
            chunk = next(download, b"")
            chunks, checksum = download, zlib.crc32(chunk, checksum)
            return chunk

        return stream_of(self, lambda offset, _: self.location.attempt("read", lambda: next_chunk(offset)))

    def _download(self, skip: int, expected: int) -> Iterator[bytes]:
        """`expected` is the checksum of the bytes to skip, as an earlier download had them."""
        checksum = 0
        with http.get(self.location.url, self.location.options) as response:
            if self.size is not None and _span(response)[1] not in (self.size, None):
                raise input_changed(self.name)
            for chunk in response.raw.stream(2**20, decode_content=False):
                checksum, rest, skip = zlib.crc32(chunk[:skip], checksum), chunk[skip:], max(0, skip - len(chunk))
                if rest and checksum != expected:
                    break
                if rest:
                    yield rest
        if skip or checksum != expected:
            raise input_changed(self.name)
