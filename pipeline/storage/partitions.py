"""Hive's names for the folders of a partitioned output, such as `set=train`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
LONGEST_NAME = 255
PART = re.compile(r"(?:[^/=]+=[^/]*/)*part-[^/]*")
"""The path of a part within its output folder. It cannot lead out of that."""

_HIDING = re.compile(r"^[._]|\.(?=unfinished$|rejects\.jsonl$|draft$)")
"""What would have a folder passed over when it is read."""


def folder_name(column: str, value: str) -> str:
    escaped = "%5F" + value[1:] if value == NO_VALUE else quote(value, safe="") or NO_VALUE
    return _HIDING.sub(lambda found: f"%{ord(found[0]):X}", f"{quote(column, safe='')}={escaped}")


def values_in(folders: Iterable[str]) -> tuple[tuple[str, str | None], ...]:
    """The column and the value of each name that is a partition's."""
    pairs = (name.partition("=") for name in folders)
    values = {
        unquote(name): None if value == NO_VALUE else unquote(value)
        for name, is_pair, value in pairs
        if name and is_pair
    }
    return tuple(values.items())
