"""The title and the data items of one SD record."""

import re
from collections.abc import Mapping

_NUMBERS = r"(?:[ \t\d]|\([^)\n]*\))*"
"""The registry numbers that may stand before a field's number, as in `> 25 (MD-1) DT14`."""
TAG_HEADER = re.compile(rf">(?:[^<\n]*<(.*)>|[ \t]*<(.*)|{_NUMBERS}(DT\d+))")
_BEFORE_HEADER = rf"\n(?=>(?:[^<\n]*<.*>|[ \t]*<|{_NUMBERS}DT\d))"
# A header counts only after a blank line: a value's own lines may start with `>` too.
_ITEM_START = re.compile(r"\n[ \t]*" + _BEFORE_HEADER)
_FIRST_HEADER = re.compile(_BEFORE_HEADER)
_LINE_BREAK = re.compile(r"\r\n|[\r\n]")
_CONTROL = re.compile(r"\r\n|[\x00-\x1f]")
_READS_AS_MARKUP = re.compile(rf"\$\$\$\$|>(?:[^<]*<|{_NUMBERS}DT\d)|\Z")


def read_tags(record: str) -> list[tuple[str, str]]:
    """The names and values, as written."""
    record = record.replace("\r\n", "\n")
    first = _FIRST_HEADER.search(record, max(0, record.find("\nM  END")))
    if first is None:
        return []
    items = record[first.end() :]
    body, _, last_line = items.removesuffix("\n").rpartition("\n")
    tags = []
    for item in _ITEM_START.split(items if last_line.strip(" \t\x1a") else body):
        header, _, value = item.partition("\n")
        tags.append((_name_in(header), value.rstrip("\n")))
    return tags


def _name_in(header: str) -> str:
    match = TAG_HEADER.match(header)
    return (match and match[match.lastindex or 0]) or "unnamed"


def title_line(text: str) -> bytes:
    line = _CONTROL.sub(" ", text)
    return (" " + line if line.startswith(("$$$$", "M  END")) else line).encode()


def with_tags(record: bytes, tags: Mapping[str, str | None]) -> bytes:
    """The record with these tags in place of any of the same name, and its `$$$$` line. Nulls are left out."""
    newline = b"\r\n" if record.partition(b"\n")[0].endswith(b"\r") else b"\n"
    if not record.endswith(b"\n"):
        record += newline
    names = {name: _CONTROL.sub(" ", name) for name in tags}
    for name in names.values():
        if f"<{name}>".encode() in record:
            record = _without_tag(record, name)
    items = "".join(f">  <{names[name]}>\n{_escaped(value)}\n" for name, value in tags.items() if value is not None)
    last_line = record[record.rfind(b"\n", 0, -1) + 1 :]
    if last_line.strip(b"\r\n") and not last_line.startswith(b"M  END"):
        record += newline
    return record + f"{items}$$$$\n".encode().replace(b"\n", newline)


def _without_tag(record: bytes, name: str) -> bytes:
    """Latin-1 carries the other bytes through unchanged."""
    table, end, items = record.decode("latin-1").partition("\nM  END")
    header = r"\n>[^<\n]*<"
    item = rf"(?s){header}{re.escape(name.encode().decode('latin-1'))}>.*?(?:\n[ \t\r]*(?={header})|(?=\n\Z))"
    return (table + end + re.sub(item, "", items)).encode("latin-1")


def _escaped(value: str) -> str:
    """A space goes before each line that would end the value or the record, or start another tag."""
    lines = _LINE_BREAK.split(value) if value else []
    return "".join(f" {line}\n" if _READS_AS_MARKUP.match(line) else f"{line}\n" for line in lines)
