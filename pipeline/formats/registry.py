"""The formats. Every list of their names or suffixes is made from `FORMATS`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from . import apache, csv, delimited, fps, jsonl, parquet, sdf, smi, svmlight, text
from .base import Reader, ReadOptions, RecordWriter, TableWriter
from .bytes.sample import Sample


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...] = ()
    read_only_suffixes: tuple[str, ...] = ()
    magic: re.Pattern[bytes] | None = None
    """How a binary file starts. Nothing else makes a file one of this format."""
    recognises: Callable[[Sample, str | None, ReadOptions], bool] | None = None
    """Whether text is of this format, given the one that `--format` or the suffix names. By default, if that is it."""
    reader: Callable[[Sample, ReadOptions], Reader] | None = None
    empty_reader: Callable[..., Reader] | None = None
    """The class that reads a file with nothing in it, if a table with no rows will not do."""
    writer: RecordWriter | TableWriter | None = None


# The first that recognises a file reads it.
FORMATS = (
    Format(
        "parquet",
        (".parquet", ".pq"),
        magic=parquet.MAGIC,
        reader=parquet.inspect_parquet,
        writer=parquet.ParquetWriter(),
    ),
    Format("text", recognises=text.is_plain_text, reader=text.inspect_plain_text, empty_reader=text.PlainTextReader),
    Format("apache_log", recognises=apache.is_log, reader=apache.inspect_log, empty_reader=apache.ApacheLogReader),
    Format(
        "sdf",
        (".sdf", ".sd"),
        read_only_suffixes=(".mol",),  # such a file holds one molecule
        recognises=sdf.is_sd,
        reader=sdf.inspect_sd,
        empty_reader=sdf.SdReader,
        writer=sdf.SdWriter(),
    ),
    Format(
        "jsonl",
        (".jsonl", ".ndjson"),
        recognises=jsonl.is_json_lines,
        reader=jsonl.inspect_json_lines,
        writer=jsonl.JsonLinesWriter(),
    ),
    Format(
        "smi",
        (".smi", ".smiles", ".cxsmiles", ".cxsmi", ".ism", ".can"),
        reader=partial(delimited.inspect_delimited, hint="smi"),
        writer=smi.SmilesWriter(),
    ),
    Format("csv", (".csv",), reader=partial(delimited.inspect_delimited, hint="csv"), writer=csv.CsvWriter(",")),
    Format(
        "tsv", (".tsv", ".tab"), reader=partial(delimited.inspect_delimited, hint="tsv"), writer=csv.CsvWriter("\t")
    ),
    Format("fps", (".fps",), writer=fps.FpsWriter()),
    Format("svmlight", (".svmlight",), writer=svmlight.SvmlightWriter()),
)

READ_FORMATS = {each.name: each for each in FORMATS if each.reader}
READ_SUFFIXES = {
    suffix: each.name for each in READ_FORMATS.values() for suffix in (*each.suffixes, *each.read_only_suffixes)
}
WRITERS = {suffix: each.writer for each in FORMATS if each.writer for suffix in each.suffixes}
WRITE_SUFFIXES = tuple(sorted(each.suffixes[0] for each in FORMATS if each.writer))
"""The usual one of each format."""
