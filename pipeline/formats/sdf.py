"""SD files, V2000 and V3000: where records start and end. The molblocks themselves are not read here."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import UsageError
from ..records.arrays import concatenated, gather, spans_and_gaps, text_array, to_mask
from ..records.batch import Batch, Notation, Records, Rows, Spans
from ..records.derived import bare_structures
from ..records.unify import SAME_AS_FLOAT, as_text
from .base import BlockData, ReadOptions, RecordWriter
from .blocks import TextReader
from .bytes.encoding import decode_text
from .bytes.sample import Sample
from .bytes.scan import CACHE_SIZED, CR, LF, ByteArray, byte_at, positions, rare_positions, starting_with
from .molblocks import COUNTS_LINE
from .numbers import NUMBER, with_points
from .sniff.columns import NoSuchColumnError, choose_id, distinct_names, listed
from .tags import TAG_HEADER, read_tags, title_line, with_tags
from .unsupported import text_stranger

_DELIMITER = rb"\$\$\$\$[ \t\r]{0,100}"
_DELIMITER_LINE = re.compile(_DELIMITER + rb"(?:\n|\Z)")
_STRAY_BLANK_LINES = r"^((?:[ \t\r]*\n)+?)(?:[^\n]*\n){3}[ \d]{6}[^\n]{0,40}V[23]000"
_GAP_BEFORE_END = re.compile(rb"(?<=\n)((?:\r?\n)+)(M  END[ \r]*\n)")
_LONGEST_GAP = 32
_MOLECULE_ID = "molecule_id"
"""The tag for the id of a record whose title has a suffix."""
_BYTES_A_LANDMARK = 64
_TELL_APART = ord("$") ^ ord("E")  # with these bits set, one comparison finds both, and a few other bytes
_FIRST_LINE = re.compile(rb"[^\n]*")
_LINE_END = re.compile(rb"\r?\n")
_OPENING_QUOTE = re.compile(rb'(?m)(?:^|[\t,;|])"')
_CONTENT = re.compile(rb"[^\s\x1a\xef\xbb\xbf]")


def is_sd(sample: Sample, hint: str | None, options: ReadOptions) -> bool:
    if hint == "sdf":
        return _holds_sd_records(sample.data) or (options.format == "sdf" and not text_stranger(sample.data))
    table, end, rest = sample.data.partition(b"\nM  END")
    has_landmarks = hint is None and bool(end) and b"\n$$$$" in rest and not _OPENING_QUOTE.search(table)
    return options.format is None and (_starts_with_molblock(sample.data) or has_landmarks)


def _starts_with_molblock(data: bytes) -> bool:
    """By its first record: a table may hold molblocks in its cells."""
    counts = COUNTS_LINE.search(data)
    return (
        counts is not None and data[: counts.start()].strip().count(b"\n") <= 3 and b'"' not in data[: counts.start()]
    )


def _holds_sd_records(data: bytes) -> bool:
    return bool(re.search(rb"(?m)^(?:M  END|\$\$\$\$\s*$)", data) or COUNTS_LINE.search(data))


def inspect_sd(sample: Sample, options: ReadOptions) -> SdReader:
    if options.smiles_column is not None:
        raise UsageError(f"{sample.file.name}: --smiles-column does not apply to an SD file, which has molblocks")
    records = SdRecords(np.frombuffer(sample.data, np.uint8), SdIds())
    tags = _tag_values(records)
    if options.id_column is None:
        at = choose_id(list(tags), list(tags.values()), None)
        ids = SdIds(None if at is None else list(tags)[at])
        has_blank_titles = "" in records.ids(np.arange(len(records))).to_pylist()
    else:
        if options.id_column not in tags:
            tags = _tag_values(SdRecords(np.frombuffer(sample.enlarged().data, np.uint8), SdIds()))
        ids, has_blank_titles = SdIds(_tag_called(options.id_column, list(tags), sample), prefers_title=False), False
    return SdReader(
        ids=ids,
        columns=("smiles", "id", *distinct_names(filter(ids.leaves, tags))),
        remark=ids.describe() if has_blank_titles and ids.tag else None,
        **sample.after(0),
    )


def _tag_values(records: SdRecords) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for row in range(len(records)):
        for name, value in records.tags(row):
            values.setdefault(name, []).append(value.strip())
    return values


def _tag_called(wanted: str, tags: list[str], sample: Sample) -> str:
    matches = [tag for tag in tags if tag.casefold() == wanted.casefold()]
    if not matches:
        raise NoSuchColumnError(
            f"{sample.file.name}: --id-column {wanted} is not a tag of its first records, whose tags are {listed(tags)}"
        )
    return wanted if wanted in matches else matches[0]


@dataclass(frozen=True)
class SdIds:
    """Where the records of an SD file have their ids."""

    tag: str | None = None
    prefers_title: bool = True

    def leaves(self, tag: str) -> bool:
        """Whether the tag is a column. The id's is too, unless it would only repeat `id`."""
        return self.prefers_title or not tag == self.tag == "id"

    def describe(self) -> str:
        if self.tag is None:
            return "id in the title"
        return f"id in the tag {self.tag!r}" + " where the title is blank" * self.prefers_title


@dataclass(frozen=True, kw_only=True)
class SdReader(TextReader):
    delimiter: ClassVar[re.Pattern[bytes]] = re.compile(rb"\n" + _DELIMITER + rb"\n")
    record_end: ClassVar[str] = "$$$$ line"

    format: str = "sdf"
    notation: Notation = "molblock"
    columns_vary: bool = True
    ids: SdIds = field(default_factory=SdIds)

    def describe(self) -> str:
        return ", ".join(["SD file", self.ids.describe(), *self.packing.describe()])

    def parse(self, block: BlockData) -> SdRecords:
        return SdRecords(np.frombuffer(block, np.uint8), self.ids)


def _landmarks(data: ByteArray) -> tuple[Rows, Rows, int]:
    """The lines that start with `$$$$`, those that start with `M  END`, and the number of line feeds."""
    starts, line_count = _likely_lines_by_kernel(data) or _likely_lines(data)
    return starting_with(data, starts, b"$$$$"), starting_with(data, starts, b"M  END"), line_count


def _likely_lines_by_kernel(data: ByteArray) -> tuple[Rows, int] | None:
    """As `_likely_lines`, only sooner. None if this process has no kernel, or the records are too short to be real."""
    from .. import kernel  # it imports RDKit

    if not (loaded := kernel.loaded()):
        return None
    data, starts = np.ascontiguousarray(data), np.zeros(2 + len(data) // _BYTES_A_LANDMARK, np.int64)
    room = starts[1:]
    count, line_count = loaded.code.find_landmarks(data.ctypes.data, len(data), room.ctypes.data, len(room))
    return (starts[: 1 + count], line_count) if count <= len(room) else None


def _likely_lines(data: ByteArray) -> tuple[Rows, int]:
    """The first line and all that may be landmarks, by their fourth bytes, and the number of line feeds."""
    found, line_count = [np.zeros(1, np.int64)], 0
    masks = np.empty((2, CACHE_SIZED), np.bool_)  # new ones for each stretch would cost page faults
    for start in range(0, len(data), CACHE_SIZED):
        stretch, fourth = data[start : start + CACHE_SIZED], data[start + 4 : start + 4 + CACHE_SIZED]
        breaks, likely = np.equal(stretch, LF, out=masks[0, : len(stretch)]), masks[1, : len(fourth)]
        np.equal(np.bitwise_or(fourth, _TELL_APART, out=likely.view(np.uint8)), ord("E") | _TELL_APART, out=likely)
        likely &= breaks[: len(fourth)]
        found.append(rare_positions(likely) + (start + 1))
        line_count += int(np.count_nonzero(breaks))
    return np.concatenate(found), line_count


def _delimiter_lines(data: ByteArray, starts: Rows) -> tuple[Rows, Rows]:
    ends = starts + 5 + (byte_at(data, starts + 4) == CR)
    for at in np.flatnonzero(byte_at(data, ends - 1) != LF):
        line = _DELIMITER_LINE.match(data.data, starts[at])
        ends[at] = line.end() if line else -1
    return starts[ends >= 0], np.minimum(ends[ends >= 0], len(data))


def _record_edges(data: ByteArray, dollars: Rows, table_ends: Rows) -> tuple[Rows, Rows, Rows]:
    """Where each record starts, where it ends, and where its `$$$$` line ends."""
    ends, stops = (np.append(edges, len(data)) for edges in _delimiter_lines(data, dollars))
    starts = np.append(0, stops[:-1])
    tables = np.diff(np.searchsorted(table_ends, ends), prepend=0)
    records = Spans(data, starts, ends)
    blank = [at for at in np.flatnonzero(tables == 0) if not _CONTENT.search(data.data, starts[at], ends[at])]
    cuts = [starts[at] + cut for at in np.flatnonzero(tables > 1).tolist() for cut in _undelimited_records(records[at])]
    starts, ends, stops = (
        np.sort(np.append(np.delete(edges, blank), np.array(cuts, np.int64))) for edges in (starts, ends, stops)
    )
    return _after_stray_blank_lines(Spans(data, starts, ends)), ends, stops


def _undelimited_records(text: bytes) -> Iterator[int]:
    """Where a molblock follows another record with no `$$$$` between. One that is a tag's value does not count."""
    position = 0
    while (table_end := text.find(b"\nM  END", position)) >= 0:
        tags_start = text.find(b"\n", table_end + 1) + 1
        if not tags_start or not (counts := COUNTS_LINE.search(text, tags_start)):
            return
        lines = text[tags_start : counts.start()].splitlines(keepends=True)
        headers = [at for at, line in enumerate(lines) if TAG_HEADER.match(line.decode("latin-1"))]
        in_value = headers and (
            headers[-1] == len(lines) - 4 or all(line.strip(b"\r\n") for line in lines[headers[-1] :])
        )
        if not in_value:
            yield counts.start() - sum(map(len, lines[-3:]))
        position = counts.start()


def _after_stray_blank_lines(records: Spans) -> Rows:
    """Skip blank lines that push the counts line down, as where files were joined. A blank title stays."""
    starts = records.starts.copy()
    rows = np.flatnonzero(records.data[starts] <= ord(" "))
    if len(rows):
        texts = spans_and_gaps(records.take(rows), pa.large_binary())
        for row in rows[to_mask(pc.match_substring_regex(texts, _STRAY_BLANK_LINES))[::2]]:
            if stray := re.match(_STRAY_BLANK_LINES.encode(), records[row]):
                starts[row] += stray.end(1)
    return starts


def _with_tables_closed(data: ByteArray, starts: Rows, table_ends: Rows) -> ByteArray:
    """RDKit's molblock parser refuses blank lines before `M  END`, so move them after it, in a copy."""
    before = byte_at(data, table_ends - 2)
    late = table_ends[(before == LF) | ((before == CR) & (byte_at(data, table_ends - 3) == LF))]
    if len(late):
        data = data.copy()
    for place, record in zip(late.tolist(), np.searchsorted(starts, late, "right").tolist(), strict=True):
        start = max(starts[record - 1], place - _LONGEST_GAP)
        gap = _GAP_BEFORE_END.search(data[start : place + _LONGEST_GAP].tobytes())
        if gap and start + gap.start(2) == place:
            data[start + gap.start() : start + gap.end()] = np.frombuffer(gap[2] + gap[1], np.uint8)
    return data


class SdRecords(Records):
    notation: Notation = "molblock"
    columns_vary = True

    def __init__(self, data: ByteArray, id_source: SdIds, edges: tuple[Rows, Rows, Rows] | None = None):
        """`edges` are as `_record_edges` gives them, for records that have been told apart before."""
        dollars, table_ends, self.line_count = _landmarks(data)
        starts, ends, self._stops = edges or _record_edges(data, dollars, table_ends)
        self.originals = Spans(data, starts, ends)
        self.structures = Spans(_with_tables_closed(data, starts, table_ends), starts, ends)
        self.faults: Mapping[int, str] = {}
        self.id_source = id_source

    @cached_property
    def _line_ends(self) -> Rows:
        return positions(self.originals.data, lambda byte: byte == LF)

    def lines(self, rows: Rows) -> Rows:
        return np.searchsorted(self._line_ends, self.structures.starts[rows]) if len(rows) else rows

    def text(self, row: int) -> str:
        return _decoded(self.originals[row])

    def ids(self, rows: Rows) -> pa.Array:
        return text_array([self._id(row) for row in rows.tolist()])

    def _id(self, row: int) -> str:
        title = self.title(row) if self.id_source.prefers_title else ""
        if title or self.id_source.tag is None:
            return title
        return dict(reversed(self.tags(row))).get(self.id_source.tag, "").strip()

    def title(self, row: int) -> str:
        line = _FIRST_LINE.match(self.structures.data.data, self.structures.starts[row])
        return decode_text(line[0]).strip() if line else ""

    def missing_titles(self, rows: Rows) -> dict[int, bytes]:
        """By position in `rows`, the title line for each record that has an id but a blank title."""
        if self.id_source.tag is None:
            return {}
        doubtful = np.flatnonzero(self.originals.data[self.originals.starts[rows]].view(np.int8) <= ord(" ")).tolist()
        return {at: title_line(name) for at in doubtful if not self.title(rows[at]) and (name := self._id(rows[at]))}

    def tags(self, row: int) -> list[tuple[str, str]]:
        return read_tags(self.text(row))

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        return self._tag_columns(rows)

    def own_column(self, name: str, rows: Rows) -> pa.Array | None:
        return self._tag_columns(rows, only=name).get(name)

    def _tag_columns(self, rows: Rows, only: str | None = None) -> dict[str, pa.Array]:
        columns: dict[str, list[str | None]] = {}
        for at, row in enumerate(rows):
            tags = [tag for tag in self.tags(row) if self.id_source.leaves(tag[0])]
            for name, (_, value) in zip(distinct_names(name for name, _ in tags), tags, strict=True):
                if only in (None, name):
                    if name not in columns:
                        columns[name] = [None] * len(rows)
                    columns[name][at] = value
        self.widest = max(self.widest, len(columns))
        return {name: text_array(values) for name, values in columns.items()}

    def with_delimiters(self, rows: Rows) -> Spans:
        return Spans(self.originals.data, self.originals.starts[rows], self._stops[rows])

    def as_they_came(self, rows: Rows) -> BlockData:
        """The records with their own `$$$$` lines, and a new one where that is missing."""
        bodies, whole = self.originals.take(rows), self.with_delimiters(rows)
        complete = (whole.ends > bodies.ends) & (whole.data[whole.ends - 1] == LF)
        if complete.all():
            return concatenated(gather(whole, pa.large_binary()))
        return b"".join(whole[at] if complete[at] else with_tags(bodies[at], {}) for at in range(len(rows)))


def _decoded(record: bytes) -> str:
    return decode_text(record) if record.isascii() else "".join(map(decode_text, record.splitlines(keepends=True)))


def _with_titles(records: Spans, titles: Mapping[int, bytes]) -> Spans:
    if not titles:
        return records
    texts = [records[at] for at in range(len(records))]
    for at, title in titles.items():
        texts[at] = title + texts[at][_LINE_END.search(texts[at] + b"\n").start() :]  # type: ignore[union-attr]
    return Spans.from_texts(texts)


class SdWriter(RecordWriter):
    notation: Notation = "molblock"
    holds_coordinates = True

    def record_edges(self, data: BlockData) -> Rows:
        return np.array([0, *(line.end() for line in SdReader.delimiter.finditer(data))], np.int64)

    @staticmethod
    def keeps_titles(batch: Batch) -> bool:
        """Whether SD records are written as they came, apart from any new tags."""
        return batch.shown is None and "id" not in batch.added

    def encode(self, batch: Batch) -> BlockData:
        records, molblocks = batch.records, batch.structures_as("molblock")
        is_verbatim = isinstance(records, SdRecords) and self.keeps_titles(batch)
        if isinstance(records, SdRecords) and is_verbatim:
            missing = records.missing_titles(batch.rows)
            if not batch.added and not missing:
                return records.as_they_came(batch.rows)
            molblocks = _with_titles(records.originals.take(batch.rows), missing)
            titles, columns = [b""] * len(batch), dict(batch.added)
        else:
            molblocks = bare_structures(batch) if isinstance(records, SdRecords) else molblocks
            has_ids = batch.shown is None or "id" in batch.shown
            titles = [title_line(text) for text in batch.titles().to_pylist()] if has_ids else [b""] * len(batch)
            if batch.shown is None:
                own = records.columns(batch.rows)  # if they vary, their order depends on what shares the batch
                columns = {
                    **{name: own[name] for name in (sorted(own) if records.columns_vary else own)},
                    **batch.added,
                }
            else:
                columns = {name: batch.column(name) for name in batch.shown if name != "smiles"}
            columns.pop("id", None)
            if batch.suffixes is not None and has_ids:
                ids, earlier = (
                    pc.if_else(pc.equal(batch.suffixes, ""), None, batch.ids()),
                    columns.pop(_MOLECULE_ID, None),
                )
                columns[_MOLECULE_ID] = ids if earlier is None else pc.coalesce(as_text(earlier), ids)
        values = {name: as_text(column).to_pylist() for name, column in columns.items()}
        tags = [{name: column[at] for name, column in values.items()} for at in range(len(batch))]
        for name in _numbers_over_tags(batch, columns):
            for at, spelling in _own_spellings(batch, name).items():
                if is_verbatim:
                    del tags[at][name]
                else:
                    tags[at][name] = spelling
        return b"".join(with_tags(title + molblocks[at], tags[at]) for at, title in enumerate(titles))


def _numbers_over_tags(batch: Batch, written: Collection[str]) -> set[str]:
    """The added columns of numbers that may be tags too. One search of the block spares most jobs reading the tags."""
    kinds = {name: column.type for name, column in batch.added.items() if name in written}
    names = [name for name, kind in kinds.items() if pa.types.is_floating(kind) or pa.types.is_integer(kind)]
    if not names or not isinstance(batch.records, SdRecords):
        return set()
    headers = f"<({'|'.join(map(re.escape, names))})>".encode()
    return {name.decode() for name in re.findall(headers, batch.records.originals.data.data)}


def _own_spellings(batch: Batch, name: str) -> dict[int, str]:
    """By position, the tags that hold the column's number. A stage that has read `180.10` must not write `180.1`."""
    if (own := batch.records.own_column(name, batch.rows)) is None:
        return {}
    texts = with_points(pc.utf8_trim_whitespace(own), batch.records.dialect.decimal_mark(name))
    stated = pc.if_else(pc.match_substring_regex(texts, NUMBER), texts, None).cast(pa.float64()).to_pylist()
    same = (at for at, new in enumerate(batch.added[name].to_pylist()) if new is not None and new == stated[at])
    return {at: own[at].as_py() for at in same if abs(stated[at]) < SAME_AS_FLOAT}
