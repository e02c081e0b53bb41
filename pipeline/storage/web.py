"""Files on HTTP servers.

fsspec's own backend calls a refusal "not found", downloads a whole file for each range where a server ignores ranges,
and ends any download after five minutes. So it only lists folders here.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import requests

from .files import HEAD_SIZE, InputFile, SequentialFile, input_changed, stream_of
from .location import Location

_PARTIAL_CONTENT = 206
_EMPTY_RANGE = 416
_SILENCE_LIMIT = 60


def web_file(location: Location) -> InputFile:
    """Ask for the file's first bytes; the answer shows whether the server takes ranges."""

    def probe() -> InputFile:
        with _get(location, f"bytes=0-{HEAD_SIZE - 1}") as response:
            version = _version(response)
            total = response.headers.get("Content-Range", "").rpartition("/")[2]
            if response.status_code == _EMPTY_RANGE:
                return RangedWebFile(location, location.name, 0, version)
            if response.status_code == _PARTIAL_CONTENT and total.isdigit():
                return RangedWebFile(location, location.name, int(total), version, _head=_body(response))
            length = response.headers.get("Content-Length") if response.status_code != _PARTIAL_CONTENT else None
            return WholeWebFile(location, location.name, int(length) if length else None, version, seekable=False)

    return location.attempt("open", probe)


class RangedWebFile(InputFile):
    def _request(self, start: int, end: int) -> bytes:
        with _get(self.location, f"bytes={start}-{end - 1}") as response:
            if _version(response) != self.version or response.status_code != _PARTIAL_CONTENT:
                raise input_changed(self.name)
            data = _body(response)
        if len(data) != end - start:
            raise ConnectionError(f"got {len(data)} of {end - start} bytes")
        return data


class WholeWebFile(SequentialFile):
    def open(self) -> BinaryIO:
        chunks: Iterator[bytes] | None = None

        def next_chunk(offset: int) -> bytes:
            nonlocal chunks
            download, chunks = chunks or self._download(offset), None  # a failed download is not used again
            chunk = next(download, b"")
            chunks = download
            return chunk

        return stream_of(self, lambda offset, _: self.location.attempt("read", lambda: next_chunk(offset)))

    def _download(self, skip: int) -> Iterator[bytes]:
        with _get(self.location) as response:
            if _version(response) != self.version:
                raise input_changed(self.name)
            for chunk in response.raw.stream(1024 * 1024, decode_content=False):
                if len(chunk) > skip:
                    yield chunk[skip:]
                skip = max(0, skip - len(chunk))


def _get(location: Location, byte_range: str | None = None) -> requests.Response:
    headers = {**location.options.get("headers", {}), "Accept-Encoding": "identity", "Range": byte_range}
    response = requests.get(location.url, headers=headers, stream=True, timeout=_SILENCE_LIMIT)
    if response.status_code != _EMPTY_RANGE:
        response.raise_for_status()
    return response


def _body(response: requests.Response) -> bytes:
    """The stored bytes, also where a server labels a `.gz` file as compressed in transit."""
    return bytes(response.raw.read(decode_content=False))


def _version(response: requests.Response) -> str:
    return response.headers.get("ETag") or response.headers.get("Last-Modified") or ""
