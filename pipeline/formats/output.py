"""Choose the writer from the output's name."""

from dataclasses import dataclass

from .base import RecordWriter, TableWriter
from .bytes.compression import SUFFIXES as COMPRESSION_SUFFIXES
from .csv import CsvWriter
from .fps import FpsWriter
from .jsonl import JsonLinesWriter
from .names import FORMAT_SUFFIXES, split_suffixes
from .parquet import ParquetWriter
from .sdf import SdWriter
from .smi import SmilesWriter
from .svmlight import SvmlightWriter

_WRITERS: dict[str, RecordWriter | TableWriter] = {
    "smi": SmilesWriter(),
    "sdf": SdWriter(),
    "csv": CsvWriter(","),
    "tsv": CsvWriter("\t"),
    "jsonl": JsonLinesWriter(),
    "parquet": ParquetWriter(),
    "fps": FpsWriter(),
    "svmlight": SvmlightWriter(),
}
WRITE_SUFFIXES = tuple(f".{format}" for format in _WRITERS)


@dataclass(frozen=True)
class OutputFormat:
    writer: RecordWriter | TableWriter
    compression: str | None
    suffix: str
    """In lower case, such as `.csv.gz`."""


def output_format(name: str) -> OutputFormat | None:
    """None if the suffixes name no format that can be written."""
    suffix, packed = split_suffixes(name)
    format = FORMAT_SUFFIXES.get(suffix, suffix[1:])  # that lists only what is read
    # A .mol file holds one molecule, and no other program reads Parquet inside a compressed file.
    if format not in _WRITERS or suffix == ".mol" or (format == "parquet" and packed):
        return None
    return OutputFormat(_WRITERS[format], COMPRESSION_SUFFIXES.get(packed), suffix + packed)
