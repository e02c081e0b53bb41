"""Bytes into text."""

import codecs

import numpy as np

from ...errors import UsageError
from .scan import ByteArray

# UTF-32's mark starts with UTF-16's, so it comes first.
_WIDE_MARKS = {"\ufeff".encode(name): name for name in ("utf-32le", "utf-32be", "utf-16le", "utf-16be")}
# As browsers read it: the five bytes that Python's codec refuses stay as they are in Latin-1.
_WINDOWS_1252 = "".join(bytes([byte]).decode("windows-1252", "ignore") or chr(byte) for byte in range(256))


def decode_text(data: bytes) -> str:
    """The text of one line, or of a whole small file, without its byte order mark."""
    if data.isascii():
        return data.decode()
    while data.startswith(codecs.BOM_UTF8):
        data = data[len(codecs.BOM_UTF8) :]
    try:
        return data.decode(stream_encoding(data, None) or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError:
        return data.decode("latin-1").translate(_WINDOWS_1252)


def as_utf8(data: ByteArray) -> ByteArray:
    """Each line is decoded alone, so that its text does not depend on which lines share its block."""
    if not len(data) or data.max() < 0x80:
        return data
    text = data.tobytes()
    if codecs.BOM_UTF8 not in text and text.decode(errors="ignore").encode() == text:  # no line would change
        return data
    lines = text.splitlines(keepends=True)
    return np.frombuffer(b"".join([line if line.isascii() else decode_text(line).encode() for line in lines]), np.uint8)


def stream_encoding(start: bytes, given: str | None) -> str | None:
    """The codec through which the whole file has to pass: the one given, or the one that a wide mark names."""
    if given is not None:
        try:
            b"\n\n\n\n".decode(given, "ignore")
        except (LookupError, UnicodeError):
            raise UsageError(f"--encoding {given} is not a known text encoding; try utf-8 or windows-1252") from None
        return given
    return next((name for mark, name in _WIDE_MARKS.items() if start.startswith(mark)), None)
