"""Named queries, from a list or a file: a SMARTS and its name a line, a table with such a column, or molecules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, starmap

import numpy as np

from ... import formats
from ...chem.annotations import without_conditions
from ...chem.inchi import read_inchi
from ...chem.kekule import aromatic_spelling
from ...chem.molecules import quietly, read_molecule
from ...chem.query import Query, QueryLanguage, spelling_of
from ...errors import MolbagError, RecordError, UsageError
from ...formats.csv import TableReader
from ...formats.names import format_named_by
from ...formats.sniff.names import names_structure
from ...formats.sniff.values import names_queries
from ...records.batch import Notation
from ...storage.location import Location, StorageError
from .listed_queries import ListedQuery

_LARGEST_FILE, _LARGEST_EXPANDED, _BLOCK = 64 * 1024**2, 512 * 1024**2, 8 * 1024**2
_TEXT_FORMATS, _CONTAINERS = (None, "smi", "csv", "tsv"), (".xlsx", ".zip")


@dataclass(frozen=True)
class NamedQuery:
    text: str
    name: str
    line: int
    language: QueryLanguage | None = None
    """Where it is not the stage's."""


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


def read_queries(given: str | Sequence[ListedQuery]) -> tuple[NamedQuery, ...]:
    if not isinstance(given, str):
        return tuple(
            NamedQuery(each.query, each.name or each.query, n, each.language) for n, each in enumerate(given, 1)
        )
    file = formats.HeldFile(Location.of(given).name, _small_file_bytes(given))
    try:
        contents = _molecule_contents(file)
        queries = tuple(chain.from_iterable(starmap(_molecules_in, contents)) if contents else _texts_in(file))
    except MolbagError as error:
        raise UsageError(str(error)) from None
    if not queries:
        raise UsageError(f"{file.name} holds no queries")
    return queries


def _molecule_contents(file: formats.HeldFile) -> Iterator[tuple[formats.ReadableFile, formats.Reader]] | None:
    """None for SMILES that may as well be SMARTS, since no header says which they are."""
    options = formats.ReadOptions()
    try:
        reader = formats.inspect(file, options)
    except MolbagError:
        if format_named_by(file.name) in _TEXT_FORMATS and not file.name.lower().endswith(_CONTAINERS):
            return None
        raise
    is_text = reader.format in _TEXT_FORMATS and reader.notation == "smiles" and reader.compression != "archive"
    header = reader.header or () if isinstance(reader, TableReader) else ()
    says_smiles = any(map(names_structure, header)) and not any(map(names_queries, header))
    return (
        None
        if is_text and not (says_smiles or reader.dialect.has_inchi)
        else formats.contents_of(file, reader, options)
    )


def _records_in(file: formats.ReadableFile, reader: formats.Reader) -> Iterator[tuple[bytes, str, int]]:
    """The structure, id and line of each."""
    first_line, size = reader.first_line, 0
    for block in reader.stream_blocks(file, _BLOCK):
        if (size := size + len(block)) > _LARGEST_EXPANDED:
            raise UsageError(f"{file.name} expands to over {_LARGEST_EXPANDED >> 20} MB, too much for queries")
        records = reader.parse(block)
        rows = np.arange(len(records))
        lines, names = (records.lines(rows) + first_line).tolist(), records.ids(rows).to_pylist()
        for row, fault in sorted(records.faults.items()):
            advice = "; quote a query that has the separator in it" * ("cells" in fault)
            raise UsageError(f"{file.name}, line {lines[row]}: {fault.replace('the SMILES', 'the query')}{advice}")
        yield from zip(map(records.structures.__getitem__, rows.tolist()), names, lines, strict=True)
        first_line += records.line_count


def _texts_in(file: formats.HeldFile) -> Iterator[NamedQuery]:
    for structure, name, line in _records_in(file, formats.inspect_query_file(file)):
        yield NamedQuery(structure.decode(), name or structure.decode(), line)


def _molecules_in(file: formats.ReadableFile, reader: formats.Reader) -> Iterator[NamedQuery]:
    for structure, name, line in _records_in(file, reader):
        try:
            text, language = _spelling(structure, reader.notation)
        except RecordError as error:
            raise UsageError(f"{file.name}, line {line}: {error}") from None
        yield NamedQuery(text, name or text, line, language)


def _spelling(structure: bytes, notation: Notation | None) -> tuple[str, QueryLanguage]:
    if structure.startswith(b"InChI="):
        return quietly(lambda: spelling_of(read_inchi(structure.decode())))
    if notation == "smiles":
        return structure.decode(), "smiles"
    return quietly(lambda: spelling_of(without_conditions(read_molecule(structure, notation))))


def place_of(query: NamedQuery, source: object) -> str:
    return f"{Location.of(source).name}, line {query.line}" if isinstance(source, str) else f"query {query.line}"


def check_queries(queries: tuple[NamedQuery, ...], language: QueryLanguage, source: object) -> list[str]:
    """Refuse the first bad query, and warn of those in Kekulé form."""
    for query in queries:
        try:
            Query.parse(query.text, query.language or language)
        except UsageError as error:
            raise UsageError(f"{place_of(query, source)}: {error}") from None
    return [
        f"{place_of(query, source)}: {query.name} has an aromatic ring in Kekulé form, which as SMARTS does not "
        f"match it; write {aromatic}, or use --as smiles"
        for query in queries
        if (query.language or language) == "smarts" and (aromatic := aromatic_spelling(query.text))
    ]
