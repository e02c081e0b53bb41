"""Bytes into text."""

import codecs

import numpy as np

from ...errors import UsageError
from .scan import ByteArray

# Latin-1 takes the five bytes that Windows-1252 lacks. It cannot fail, so no guess of the library's comes into play.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]


def decode_text(data: bytes) -> str:
    """The text of one line, or of a whole small file, without its byte order mark."""
    while data.startswith(codecs.BOM_UTF8):
        data = data[len(codecs.BOM_UTF8) :]
    if data.isascii():
        return data.decode("ascii")
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""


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
    if start[:4].isascii():
        return None
    from bs4.dammit import EncodingDetector

    _, marked = EncodingDetector.strip_byte_order_mark(start)
    return None if marked == "utf-8" else marked
