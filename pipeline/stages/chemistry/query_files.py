"""Files of named queries: a SMARTS and its name on each line, or a table with a SMARTS column."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ... import formats
from ...chem.kekule import aromatic_spelling
from ...chem.query import Query, QueryLanguage
from ...errors import MolbagError, UsageError
from ...storage.location import Location, StorageError

_LARGEST_FILE = 64 * 1024 * 1024


@dataclass(frozen=True)
class NamedQuery:
    text: str
    name: str
    line: int


def read_small_file(path: str) -> str:
    """A file that belongs to the job rather than to its input."""
    return formats.decode_text(_small_file_bytes(path))


def _small_file_bytes(path: str) -> bytes:
    location = Location.of(path)
    try:
        data = location.read_if_present(_LARGEST_FILE + 1)
    except StorageError as error:
        raise UsageError(str(error)) from None
    if data is None:
        raise UsageError(f"cannot open {location.name}: no such file")
    if len(data) > _LARGEST_FILE:
        raise UsageError(f"{location.name} is over {_LARGEST_FILE >> 20} MB, too large for a file of settings")
    return data


def read_queries(path: str) -> tuple[NamedQuery, ...]:
    file = formats.HeldFile(Location.of(path).name, _small_file_bytes(path))
    try:
        reader = formats.inspect_query_file(file)
        records = reader.parse(b"".join(reader.stream_blocks(file, _LARGEST_FILE)))
    except MolbagError as error:
        raise UsageError(str(error)) from None
    rows = np.arange(len(records))
    lines, names = (records.lines(rows) + reader.first_line).tolist(), records.ids(rows).to_pylist()
    for row, fault in sorted(records.faults.items()):
        advice = "; quote a query that has the separator in it" * ("cells" in fault)
        raise UsageError(f"{file.name}, line {lines[row]}: {fault.replace('the SMILES', 'the query')}{advice}")
    if not len(records):
        raise UsageError(f"{file.name} holds no queries")
    texts = (records.structures[row].decode() for row in rows.tolist())
    return tuple(NamedQuery(text, name or text, line) for text, name, line in zip(texts, names, lines, strict=True))


def check_queries(queries: tuple[NamedQuery, ...], language: QueryLanguage, path: str) -> list[str]:
    """Refuse the first bad query, and warn of those in Kekulé form."""
    name = Location.of(path).name
    for query in queries:
        try:
            Query.parse(query.text, language)
        except UsageError as error:
            raise UsageError(f"{name}, line {query.line}: {error}") from None
    return [
        f"{name}, line {query.line}: {query.name} has an aromatic ring in Kekulé form, which as SMARTS does not "
        f"match it; write {aromatic}, or use --as smiles"
        for query in queries
        if language == "smarts" and (aromatic := aromatic_spelling(query.text))
    ]
