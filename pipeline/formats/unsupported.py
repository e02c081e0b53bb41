"""Recognise the files that people pass by mistake, so that the refusal can say what they are."""

import re

from .base import ReadOptions
from .sniff.columns import NoStructuresError

_BINARY = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Office file (.xls); save the sheet as .xlsx or CSV",
    rb"%PDF-": "a PDF document",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive; unpack it first",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"SQLite format 3": "an SQLite database; export the table as CSV",
    rb"VjCD0100": "a ChemDraw drawing; save it as an SD file",
    rb"ARROW1|FEA1": "an Arrow (Feather) file; save it as Parquet",
    rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed twice; decompress it once",
    rb"\x04\x22\x4d\x18|\x1f\x9d": "compressed with lz4 or compress; use gzip, bzip2, xz or zstd",
    rb"([^\x00]\x00){8}|(\x00[^\x00]){8}": "UTF-16 with no byte order mark; give --encoding utf-16-le or utf-16-be",
}
_TEXT = {
    rb"(?i)\s*(<\?xml[^>]*>\s*)?(?><!--.*?-->\s*)*<(!doctype html|html|head|body)": (
        "an HTML page, as a failed download leaves"
    ),
    rb"\s*<(\?xml|\w+[\s>].*</\w+>)": "XML, such as a server's error message",
    rb"version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to get the file itself",
    rb'\s*\[\s*[{"]|\s*\{\s*\n': "one JSON document; write it as JSON lines, one object on each line",
    rb"\{\\rtf": "an RTF document; save it as plain text",
    rb"(\s*#[^\n]*\n)*\s*@<TRIPOS>": "a MOL2 file; convert it to an SD file",
    rb"\$(RXN|RDFILE)": "a reaction file",
}
_ZIPPED = {
    "xl/workbook.bin": "a binary workbook (.xlsb); save it as .xlsx or CSV",
    "[Content_Types].xml": "a Word or PowerPoint document",
    "content.xml": "an OpenDocument file (.ods); save the sheet as .xlsx or CSV",
}


def zipped_stranger(members: list[str]) -> str | None:
    return next((kind for name, kind in _ZIPPED.items() if name in members), None)


def binary_stranger(start: bytes) -> str | None:
    known = _first_match(_BINARY, start)
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", start[:1024]))
    return known or ("binary data" if controls > max(2, len(start[:1024]) // 20) else None)


def text_stranger(start: bytes) -> str | None:
    return _first_match(_TEXT, start)


def unreadable(name: str, options: ReadOptions, kind: str) -> NoStructuresError:
    wanted = "records" if options.named and not options.insists_on_molecules() else "molecules"
    return NoStructuresError(f"{name} holds no {wanted} that molbag can read: it seems to be {kind}")


def _first_match(kinds: dict[bytes, str], start: bytes) -> str | None:
    return next((kind for pattern, kind in kinds.items() if re.match(pattern, start[:8192], re.DOTALL)), None)
