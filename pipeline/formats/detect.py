"""Choose the format. The content decides; a file's name only settles what the content leaves open."""

import re
from collections.abc import Callable

from ..errors import MolbagError, UsageError
from .apache import inspect_log, looks_like_log
from .base import ReadableFile, Reader, ReadOptions
from .bytes.sample import Sample
from .jsonl import JsonKeys, JsonLinesReader, inspect_json_lines
from .names import format_named_by
from .parquet import MAGIC, inspect_parquet
from .sdf import SdReader, holds_sd_records, inspect_sd, looks_like_sd
from .smi import SmilesReader
from .sniff.columns import NoStructuresError
from .sniff.delimited import inspect_molecules, inspect_plain_table, inspect_queries
from .text import PlainTextReader
from .unsupported import binary_stranger, text_stranger

READ_FORMATS = ("smi", "sdf", "csv", "tsv", "jsonl", "parquet", "text", "apache_log")
_BY_LINE: dict[str | None, Callable[[Sample], Reader]] = {
    "text": lambda sample: PlainTextReader(**sample.after(0)),
    "apache_log": inspect_log,
}
_OPENING_QUOTE = re.compile(rb'(?m)(?:^|[\t,;|])"')
_JSON_LINE = re.compile(rb'(?m)^[ \t]*\{[ \t]*"[^\n]*\}[ \t\r]*$')


def reader_of(sample: Sample, options: ReadOptions) -> Reader:
    """For a file that holds no others."""
    if options.format not in (None, *READ_FORMATS):
        raise UsageError(f"--format {options.format} is not one of {', '.join(READ_FORMATS)}")
    file, packing = sample.file, sample.packing
    if MAGIC.match(sample.data):
        if options.format not in (None, "parquet"):
            raise UsageError(f"{file.name} is a Parquet file, so --format {options.format} cannot read it")
        return inspect_parquet(file, packing, options)
    sample = sample.as_text(options.encoding)
    hint = options.format or format_named_by(file.name)
    if not sample.data.strip():
        return _empty_reader(sample, hint, options)
    reader = _text_reader(sample, hint, options)
    if reader is None:
        raise _unreadable(sample, options, text_stranger(sample.data) or _guess(sample))
    return reader


def inspect_query_file(file: ReadableFile) -> Reader:
    sample = Sample.of(file).as_text(None)
    if kind := binary_stranger(sample.data) or text_stranger(sample.data):
        raise UsageError(f"{file.name} holds no queries: it seems to be {kind}")
    return inspect_queries(sample, format_named_by(file.name))


def _empty_reader(sample: Sample, hint: str | None, options: ReadOptions) -> Reader:
    """An empty file is no failure, so it has whatever columns the job names."""
    if hint in _BY_LINE:
        return _BY_LINE[hint](sample)
    names = tuple(dict.fromkeys((*(column.name for column in options.columns), *options.named)))
    if hint != "sdf" and set(names) - {"smiles", "id"}:
        if options.insists_on_molecules() or hint == "smi":
            return SmilesReader(columns=tuple(dict.fromkeys(("smiles", "id", *names))), **sample.after(0))
        return JsonLinesReader(keys=JsonKeys(None), notation=None, columns=names, **sample.after(0))
    if hint == "sdf":
        return SdReader(**sample.after(0))
    return JsonLinesReader(**sample.after(0)) if hint == "jsonl" else SmilesReader(**sample.after(0))


def _text_reader(sample: Sample, hint: str | None, options: ReadOptions) -> Reader | None:
    if kind := binary_stranger(sample.data):
        raise _unreadable(sample, options, kind)
    if options.format == "parquet":
        raise MolbagError(
            f"{sample.file.name} is not a Parquet file: it seems to be {text_stranger(sample.data) or 'text'}"
        )
    if reader := _line_reader(sample, hint, options):
        return reader
    if _is_sd(sample, hint, options):
        return inspect_sd(sample, options)
    if kind := text_stranger(sample.data):
        raise _unreadable(sample, options, kind)
    if _is_json_lines(sample, hint, options):
        return inspect_json_lines(sample, options)
    hint = hint if hint in ("smi", "csv", "tsv") else None
    reader = inspect_molecules(sample, hint, options)
    if reader or options.insists_on_molecules():
        return reader
    reader = inspect_plain_table(sample, hint, options)
    return reader or (None if options.expects == "columns" else PlainTextReader(**sample.after(0)))


def _line_reader(sample: Sample, hint: str | None, options: ReadOptions) -> Reader | None:
    """Plain text or a log, where the job asks for one or the content shows it."""
    if hint is None and options.expects == "text" and not _has_text_key(sample):
        hint = "text"
    if hint is None and options.expects != "molecules" and looks_like_log(sample.data):
        hint = "apache_log"
    if hint == "apache_log" and (kind := text_stranger(sample.data)):
        raise MolbagError(f"{sample.file.name} is not an access log: it seems to be {kind}")
    return _BY_LINE[hint](sample) if hint in _BY_LINE else None


def _has_text_key(sample: Sample) -> bool:
    first = _JSON_LINE.match(sample.data.lstrip())
    return bool(first and re.search(rb'"text"\s*:', first[0]))


def _is_sd(sample: Sample, hint: str | None, options: ReadOptions) -> bool:
    if hint == "sdf":
        return holds_sd_records(sample.data) or (options.format == "sdf" and not text_stranger(sample.data))
    table, end, rest = sample.data.partition(b"\nM  END")
    has_landmarks = hint is None and bool(end) and b"\n$$$$" in rest and not _OPENING_QUOTE.search(table)
    return options.format is None and (looks_like_sd(sample.data) or has_landmarks)


def _is_json_lines(sample: Sample, hint: str | None, options: ReadOptions) -> bool:
    if options.format is not None:
        return options.format == "jsonl"
    return sample.data.lstrip().startswith(b'{"') or bool(
        (_JSON_LINE.search if hint == "jsonl" else _JSON_LINE.match)(sample.data)
    )


def _guess(sample: Sample) -> str:
    start = sample.data.strip()[:60].splitlines()[0].decode(errors="replace")
    return (
        f"text with no SMILES or molblock in its first lines (it starts with {start!r}); "
        "if it has some further on, give --format and --smiles-column; for plain text, --format text"
    )


def _unreadable(sample: Sample, options: ReadOptions, kind: str) -> MolbagError:
    wanted = "records" if options.named and not options.insists_on_molecules() else "molecules"
    return NoStructuresError(f"{sample.file.name} holds no {wanted} that molbag can read: it seems to be {kind}")
