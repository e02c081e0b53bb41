"""File formats: from bytes to records, and from batches and tables to bytes.

`inspect` reads the start of a file and gives its `Reader`. Its `plan_ranges` with `read_range` cut the file into blocks
of whole records, or else `stream_blocks` does, for each of `contents_of`. Its `parse` makes `Records` of each block.
No result depends on the cuts.
"""

from ..records.unify import conform, conformed, unify_schemas
from .base import BlockData, Declared, Range, ReadableFile, Reader, ReadOptions, RecordWriter, TableWriter
from .bytes.compression import compressing
from .bytes.encoding import decode_text
from .containers import SAVED_DROPS, contents_of, inspect
from .detect import READ_FORMATS, inspect_query_file
from .members import HeldFile
from .names import is_data_file, may_be_data
from .output import WRITE_SUFFIXES, OutputFormat, output_format
from .printing import printed_lines, ragged_lines

__all__ = [
    "READ_FORMATS",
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
]
