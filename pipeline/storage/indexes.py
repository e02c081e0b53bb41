"""The names by which a folder is known to be an index."""

import re

SUFFIX = ".molbag"
MANIFEST = "_index.json"
SHARD = re.compile(r"shard-\d{5,}-[0-9a-f]{16}\.bin")


def has_index_suffix(path: str | None) -> bool:
    return path is not None and path.rstrip("/").lower().endswith(SUFFIX)


def shard_name(number: int, checksum: str) -> str:
    """New content has a new name, so that an index can be replaced while its old shards are still there."""
    return f"shard-{number:05}-{checksum}.bin"
