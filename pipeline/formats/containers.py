"""What an input holds: itself, or the members of an archive, or the sheets of a workbook."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO, NamedTuple, NoReturn

from ..errors import MolbagError, UsageError
from ..records.dialect import Dialect
from .archives import TAR, ZIP, Entry, open_zip, opened, tar_entries, zip_entries
from .base import BlockData, Range, Reader, ReadOptions
from .bytes.content import read_start
from .bytes.readable import ReadableFile
from .bytes.sample import Sample
from .constants import ConstantsReader
from .declared import DeclaredReader
from .detect import binary_format_of, reader_of
from .names import is_data_file, may_be_data
from .sniff.columns import NoStructuresError, NoSuchColumnError, listed
from .unsupported import zipped_stranger
from .workbooks import Sheet, by_rows, is_workbook, sheets_of

_MEMBERS_INSPECTED = 32
_TAR_HEADER = 512
SAVED_DROP = re.compile(rb'\{"file": ".*?", "line": \d+, "id": .*?, "stage": ".*?", "reason": ".*("record": |\Z)')
"""How a file of rejected or filtered records starts. Its first line may be cut short."""


class Content(NamedTuple):
    file: ReadableFile
    reader: Reader


def inspect(file: ReadableFile, options: ReadOptions) -> Reader:
    """Work out from the start of the file how to read it."""
    sample = Sample.of(file)
    if not options.is_named and SAVED_DROP.match(sample.data):
        return SAVED_DROPS
    if not _is_container(sample):
        reader = with_declared(reader_of(sample, options), file, options)
        line_bytes = len(sample.data) // max(1, sample.data.count(b"\n"))
        return reader if binary_format_of(sample) else replace(reader, line_bytes=line_bytes)
    left_out: list[str] = []
    with closing(_contents(sample, options, left_out)) as contents:
        return _container_reader(sample, contents, left_out)


def contents_of(file: ReadableFile, reader: Reader, options: ReadOptions) -> Iterator[Content]:
    """Each must be read before the next is asked for."""
    if not isinstance(reader, ContainerReader):
        yield Content(file, reader)
    elif reader.members:
        yield from _contents(Sample.of(file), options, [])


def _is_container(sample: Sample) -> bool:
    """A sample ends with a line, which in an archive may be before its mark."""
    start = sample.data if len(sample.data) >= _TAR_HEADER else read_start(sample.file, sample.packing, _TAR_HEADER)
    return bool(ZIP.match(start) or TAR.match(start))


def with_declared(reader: Reader, file: ReadableFile, options: ReadOptions) -> Reader:
    reader = ConstantsReader.around(reader, options.constants)
    return DeclaredReader.around(reader, options.columns, file) if options.columns else reader


@dataclass(frozen=True, kw_only=True)
class ContainerReader(Reader):
    """Stands for the readers of the first members. It has no blocks of its own."""

    kind: str
    members: tuple[tuple[str, Reader], ...] = ()
    left_out: str = ""

    def describe(self) -> str:
        members = [f"{name}: {reader.describe()}" for name, reader in self.members[:3]]
        return "; ".join([self.kind, *members, *["and more"] * (len(self.members) > 3), *filter(None, [self.left_out])])

    def parse(self, block: BlockData) -> NoReturn:
        raise NotImplementedError

    def plan_ranges(self, file: ReadableFile, split_size: int) -> None:
        return None

    def read_range(self, file: ReadableFile, part: Range) -> NoReturn:
        raise NotImplementedError

    def stream_blocks(self, file: ReadableFile, split_size: int) -> NoReturn:
        raise NotImplementedError


SAVED_DROPS = ContainerReader(format="jsonl", notation=None, columns=(), kind="records that a run dropped")
"""Such a file is input only where it is named."""


def _container_reader(sample: Sample, contents: Iterator[Content], left_out: list[str]) -> ContainerReader:
    members: list[tuple[str, Reader]] = []
    is_tar, has_more = not ZIP.match(sample.data), False
    for file, reader in contents:
        members.append((file.name.removeprefix(f"{sample.file.name}/"), reader))
        # The next member of a tar is reached only by reading through this one.
        if has_more := len(members) == _MEMBERS_INSPECTED or (is_tar and not file.seekable):
            break
    readers = [reader for _, reader in members]
    remarks = [*dict.fromkeys(filter(None, (reader.remark for reader in readers)))][:3]
    omissions = f"left out {listed(left_out, 5)}" if left_out else ""
    return ContainerReader(
        kind="tar archive" if is_tar else "workbook" if sample.file.name.lower().endswith(".xlsx") else "zip archive",
        members=tuple(members),
        left_out=omissions,
        format=readers[0].format,
        notation=next((reader.notation for reader in readers if reader.notation), None),
        compression="archive",
        columns=tuple(dict.fromkeys(name for reader in readers for name in reader.columns)),
        columns_vary=has_more or any(reader.columns_vary for reader in readers),
        dialect=Dialect({own: name for reader in readers for own, name in reader.dialect.aliases.items()}),
        remark="; ".join(filter(None, [*remarks, omissions])) or None,
    )


def _contents(sample: Sample, options: ReadOptions, left_out: list[str]) -> Generator[Content, None, None]:
    file = sample.file
    if not ZIP.match(sample.data):
        yield from _members(file, tar_entries(file, sample.packing), options, left_out)
        return
    with open_zip(file, sample.packing) as (archive, source):
        if is_workbook(archive):
            yield from _tables(file, archive, source, options, left_out)
        elif kind := zipped_stranger(archive.namelist()):
            raise MolbagError(f"{file.name} holds no molecules that molbag can read: it seems to be {kind}")
        else:
            yield from _members(file, zip_entries(file, archive), options, left_out)


def _members(
    file: ReadableFile, entries: Iterable[Entry], options: ReadOptions, left_out: list[str]
) -> Iterator[Content]:
    """Those that would be read of a folder."""
    seen: set[str] = set()
    for entry in entries:
        *folders, name = PurePosixPath(entry.path).parts or [""]
        if any(folder.startswith((".", "_")) and folder != ".." for folder in folders):
            continue
        if not is_data_file(name, options):
            left_out += [entry.path] * may_be_data(name)
            continue
        if entry.path in seen:
            raise MolbagError(f"{file.name} has two members called {entry.path}; unpack it first")
        seen.add(entry.path)
        yield from _inside_member(opened(file, entry), options, left_out)
    if not seen:
        raise NoStructuresError(f"{file.name} is an archive that holds no data files")


def _inside_member(file: ReadableFile, options: ReadOptions, left_out: list[str]) -> Iterator[Content]:
    sample = Sample.of(file)
    if ZIP.match(sample.data):
        with open_zip(file, sample.packing) as (archive, source):
            if is_workbook(archive):
                yield from _tables(file, archive, source, options, left_out)
                return
    if _is_container(sample):
        raise MolbagError(f"{file.name} is an archive inside an archive; unpack the outer one first")
    if not SAVED_DROP.match(sample.data):
        yield Content(file, with_declared(reader_of(sample, options), file, options))


def _tables(
    file: ReadableFile, archive: zipfile.ZipFile, source: IO[bytes], options: ReadOptions, left_out: list[str]
) -> Iterator[Content]:
    """The sheets that hold molecules, or if none does and the job can do without them, all that hold anything."""
    sheets = [
        sheet
        for sheet in _chosen(file, sheets_of(file, archive, source), options, left_out)
        if sheet.file.head().strip()
    ]
    as_text = replace(options, format="tsv", encoding=None)
    # First by the test for a job that can do without molecules, or a sheet with `NO` in a column would pass for some.
    found, refusals = _readable(sheets, replace(as_text, expects="columns"))
    found = [content for content in found if content.reader.notation]
    if not found:
        found, refusals = _readable(sheets, as_text)
    if not found:
        raise refusals[0] if refusals else NoStructuresError(f"{file.name} is a workbook with nothing in its sheets")
    left_out += [sheet.title for sheet in sheets if not any(sheet.file is content.file for content in found)]
    return (Content(sheet, with_declared(reader, sheet, options)) for sheet, reader in found)


def _readable(sheets: list[Sheet], options: ReadOptions) -> tuple[list[Content], list[MolbagError]]:
    found: list[Content] = []
    refusals: list[MolbagError] = []
    for sheet in sheets:
        try:
            found.append(Content(sheet.file, by_rows(reader_of(Sample.of(sheet.file), options), sheet.file)))
        except (NoStructuresError, NoSuchColumnError) as refusal:
            refusals.append(refusal)
    return found, refusals


def _chosen(file: ReadableFile, sheets: list[Sheet], options: ReadOptions, left_out: list[str]) -> list[Sheet]:
    if options.sheet is None:
        left_out += [sheet.title for sheet in sheets if sheet.is_hidden]
        return [sheet for sheet in sheets if not sheet.is_hidden]
    if chosen := [sheet for sheet in sheets if sheet.title.casefold() == options.sheet.casefold()]:
        return chosen
    titles = listed([sheet.title for sheet in sheets])
    raise UsageError(f"{file.name}: --sheet {options.sheet} is not one of its sheets, which are {titles}")
