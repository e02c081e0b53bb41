"""Choose the writer from the output's name."""

from dataclasses import dataclass

from .base import RecordWriter, TableWriter
from .bytes.compression import SUFFIXES as COMPRESSION_SUFFIXES
from .names import split_suffixes
from .registry import WRITERS


@dataclass(frozen=True)
class OutputFormat:
    writer: RecordWriter | TableWriter
    compression: str | None
    suffix: str
    """In lower case, such as `.csv.gz`."""


def output_format(name: str) -> OutputFormat | None:
    """None if the suffixes name no format that can be written."""
    suffix, packed = split_suffixes(name)
    writer = WRITERS.get(suffix)
    if writer is None or (packed and not writer.may_be_compressed):
        return None
    return OutputFormat(writer, COMPRESSION_SUFFIXES.get(packed), suffix + packed)
