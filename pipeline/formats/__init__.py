"""File formats: from bytes to records, and from batches and tables to bytes.

`inspect` reads the start of a file and gives its `Reader`. Its `plan_ranges` with `read_range` cut the file into blocks
of whole records, or else `stream_blocks` does, for each of `contents_of`. Its `parse` makes `Records` of each block.
No result depends on the cuts.
"""

from ..records.unify import conform, conformed, unify_schemas
from .base import BlockData, Declared, Range, Reader, ReadOptions, RecordWriter, TableWriter, Writer
from .bytes.compression import compressing
from .bytes.encoding import decode_text
from .bytes.readable import ReadableFile
from .containers import SAVED_DROP, SAVED_DROPS, contents_of, inspect, with_declared
from .detect import inspect_query_file
from .members import HeldFile
from .names import is_data_file, may_be_data
from .output import OutputFormat, output_format
from .printing import printed_lines, ragged_lines
from .registry import READ_FORMATS, WRITE_SUFFIXES

__all__ = [
    "READ_FORMATS",
    "SAVED_DROP",
    "SAVED_DROPS",
    "WRITE_SUFFIXES",
    "BlockData",
    "Declared",
    "HeldFile",
    "OutputFormat",
    "Range",
    "ReadOptions",
    "ReadableFile",
    "Reader",
    "RecordWriter",
    "TableWriter",
    "Writer",
    "compressing",
    "conform",
    "conformed",
    "contents_of",
    "decode_text",
    "inspect",
    "inspect_query_file",
    "is_data_file",
    "may_be_data",
    "output_format",
    "printed_lines",
    "ragged_lines",
    "unify_schemas",
    "with_declared",
]
