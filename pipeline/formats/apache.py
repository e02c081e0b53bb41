"""Apache's common and combined access logs, and nginx's, which may have one more field."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import MolbagError
from ..records.arrays import holds_any, to_mask
from ..records.batch import TEXT, Notation, Records, Rows, Spans
from .base import BlockData, ReadOptions
from .blocks import TextReader
from .bytes.sample import Sample
from .declared import quoted
from .text import LineRecords, written_lines
from .unsupported import text_stranger

COLUMNS = (
    *("remote_addr", "remote_logname", "user", "time", "method", "uri", "proto"),
    *("status", "bytes", "referer", "user_agent"),
)

_IN_QUOTES = r'(?:[^"\\]|\\.)*'
_START = (
    r"^\s*(?P<remote_addr>\S+) (?P<remote_logname>\S+) (?P<user>[^\[]+?) "
    r"\[(?P<time>\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4})\] "
)
_COMMON = _START + rf'"(?P<request>{_IN_QUOTES})" (?P<status>\d{{3}}) (?P<bytes>\d{{1,18}}|-)'
_AGENT = rf' "(?P<referer>{_IN_QUOTES})" "(?P<user_agent>{_IN_QUOTES})"'
_FORWARDED = rf' "(?P<forwarded_for>{_IN_QUOTES})"'
_LINE = rf"{_COMMON}(?:{_AGENT})?\s*$"
_NGINX_LINE = rf"{_COMMON}(?:{_AGENT}(?:{_FORWARDED})?)?\s*$"
_REQUEST = r"(?s)^(?:(?P<method>[A-Z][A-Z_-]*) )?(?P<uri>.*?)(?: (?P<proto>HTTP/\S+))?$"
_LINES_SEEN, _LONGEST_START = 20, 1000


def is_log(sample: Sample, hint: str | None, options: ReadOptions) -> bool:
    return hint == "apache_log" or (hint is None and options.expects != "molecules" and _looks_like_log(sample.data))


def _looks_like_log(start: bytes) -> bool:
    """By most of the first lines: a log that was cut out of a larger one may start in mid-line."""
    lines = [line[:_LONGEST_START] for line in start.splitlines() if line.strip()][:_LINES_SEEN]
    return 0 < len(lines) <= 2 * sum(bool(re.match(_START.encode(), line)) for line in lines)


def inspect_log(sample: Sample, options: ReadOptions) -> ApacheLogReader:
    """The configuration that comes with nginx's packages adds the header X-Forwarded-For."""
    if kind := text_stranger(sample.data):
        raise MolbagError(f"{sample.file.name} is not an access log: it seems to be {kind}")
    lines = (line for line in sample.data.splitlines() if len(line) < _LONGEST_START)
    is_forwarded = any(re.match((_COMMON + _AGENT + _FORWARDED + r"\s*$").encode(), line) for line in lines)
    return ApacheLogReader(columns=COLUMNS + ("forwarded_for",) * is_forwarded, **sample.after(0))


@dataclass(frozen=True, kw_only=True)
class ApacheLogReader(TextReader):
    format: str = "apache_log"
    notation: Notation | None = None
    columns: tuple[str, ...] = COLUMNS

    def describe(self) -> str:
        return ", ".join(["Apache access log", *self.packing.describe()])

    def parse(self, block: BlockData) -> Records:
        return LogRecords(written_lines(block), self.columns)


class LogRecords(LineRecords):
    """Lines are taken apart only when asked, since the client may want no more than their number."""

    def __init__(self, lines: Spans, names: tuple[str, ...]) -> None:
        super().__init__(lines)
        self._names = names

    @cached_property
    def _fields(self) -> dict[str, pa.Array]:
        found = pc.extract_regex(self.texts(np.arange(len(self))), _LINE if self._names == COLUMNS else _NGINX_LINE)
        return dict(zip(found.type.names, found.flatten(), strict=True))

    @cached_property
    def _times(self) -> pa.Array:
        texts = self._fields["time"]
        times = pc.strptime(texts, "%d/%b/%Y:%H:%M:%S %z", "s", error_is_null=True)
        # strptime would take 31 February for 3 March.
        dates = pc.strptime(pc.utf8_slice_codeunits(texts, 0, 11), "%d/%b/%Y", "s", error_is_null=True)
        return pc.if_else(pc.equal(pc.day(dates), pc.utf8_slice_codeunits(texts, 0, 2).cast(pa.int64())), times, None)

    @cached_property
    def faults(self) -> Mapping[int, str]:  # type: ignore[override]
        rows = np.flatnonzero(to_mask(self._times.is_null()))
        texts = self.texts(rows)
        started, combined = (to_mask(pc.match_substring_regex(texts, part)) for part in (_START, _COMMON + _AGENT))
        return {row: self._fault(row, started[at], combined[at]) for at, row in enumerate(rows.tolist())}

    def _fault(self, row: int, starts_well: bool, is_combined: bool) -> str:
        if time := self._fields["time"][row].as_py():
            return f"`time` is not a real time: {quoted(time)}"
        if is_combined:
            return "the log line has more fields than the combined format, or than the first lines"
        if starts_well:
            return "the log line is cut short or damaged after its time"
        return "the line does not start as in an Apache log, with address, identity, user and [time]"

    def own_column(self, name: str, rows: Rows) -> pa.Array | None:
        if name == "time":
            return self._times.take(rows)
        if name in ("method", "uri", "proto"):
            request = _unescaped(self._fields["request"].take(rows))
            return _without_dashes(pc.struct_field(pc.extract_regex(request, _REQUEST), name))
        if name not in self._names:
            return None
        texts = self._fields[name].take(rows)
        if name in ("status", "bytes"):  # Apache writes `-` for 0 bytes
            return pc.replace_substring(texts, "-", "0").cast(pa.int64())
        return _without_dashes(_unescaped(texts))

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        return {name: self.own_column(name, rows) for name in self._names}


def _unescaped(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r'\\(["\\])', r"\1") if holds_any(texts, b"\\") else texts


def _without_dashes(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(texts, pa.array(["-", ""], TEXT)), None, texts)
