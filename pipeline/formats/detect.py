"""Choose the format. The content decides; a file's name only settles what the content leaves open."""

from ..errors import MolbagError, UsageError
from .base import Reader, ReadOptions
from .bytes.readable import ReadableFile
from .bytes.sample import Sample
from .delimited import inspect_delimited, inspect_queries
from .jsonl import JsonKeys, JsonLinesReader
from .names import format_named_by
from .registry import READ_FORMATS, Format
from .smi import SmilesReader
from .unsupported import binary_stranger, text_stranger, unreadable


def reader_of(sample: Sample, options: ReadOptions) -> Reader:
    """For a file that holds no others."""
    if options.format not in (None, *READ_FORMATS):
        raise UsageError(f"--format {options.format} is not one of {', '.join(sorted(READ_FORMATS))}")
    name = sample.file.name
    if format := binary_format_of(sample):
        if options.format not in (None, format.name):
            raise UsageError(f"{name} is a {format.name.title()} file, so --format {options.format} cannot read it")
    else:
        sample, hint = sample.as_text(options.encoding), options.format or format_named_by(name)
        if not sample.data.strip():
            return _empty_reader(sample, hint, options)
        format = _text_format_of(sample, hint, options)
    return format.reader(sample, options) if format and format.reader else inspect_delimited(sample, options)


def binary_format_of(sample: Sample) -> Format | None:
    return next((each for each in READ_FORMATS.values() if each.magic and each.magic.match(sample.data)), None)


def _text_format_of(sample: Sample, hint: str | None, options: ReadOptions) -> Format | None:
    name = sample.file.name
    if kind := binary_stranger(sample.data):
        raise unreadable(name, options, kind)
    if options.format and READ_FORMATS[options.format].magic:
        kind = text_stranger(sample.data) or "text"
        raise MolbagError(f"{name} is not a {options.format.title()} file: it seems to be {kind}")
    for format in READ_FORMATS.values():
        if format.recognises(sample, hint, options) if format.recognises else format.name == hint and not format.magic:
            return format
    return None


def inspect_query_file(file: ReadableFile) -> Reader:
    sample = Sample.of(file).as_text(None)
    if kind := binary_stranger(sample.data) or text_stranger(sample.data):
        raise UsageError(f"{file.name} holds no queries: it seems to be {kind}")
    return inspect_queries(sample, format_named_by(file.name))


def _empty_reader(sample: Sample, hint: str | None, options: ReadOptions) -> Reader:
    """An empty file is no failure, so it has whatever columns the job names."""
    if hint and (own_reader := READ_FORMATS[hint].empty_reader):
        return own_reader(**sample.after(0))
    names = tuple(dict.fromkeys((*(column.name for column in options.columns), *options.named)))
    if not set(names) - {"smiles", "id"}:
        return JsonLinesReader(**sample.after(0)) if hint == "jsonl" else SmilesReader(**sample.after(0))
    if options.insists_on_molecules() or hint == "smi":
        return SmilesReader(columns=tuple(dict.fromkeys(("smiles", "id", *names))), **sample.after(0))
    return JsonLinesReader(keys=JsonKeys(None), notation=None, columns=names, **sample.after(0))
