"""File formats: from bytes to records, and from batches and tables to bytes.

`inspect` reads the start of a file and gives its `Layout`. Its `plan_ranges` with `read_range`, or else
`stream_blocks`, cut the file into blocks of whole records, and its `parse` makes `Records` of each.
No result depends on the cuts.
"""

from .base import (
    Block,
    Declared,
    InputFile,
    Layout,
    Range,
    ReadOptions,
    RecordWriter,
    TableWriter,
)
from .compression import compressing
from .detect import READ_FORMATS, inspect
from .encoding import decode_text
from .names import is_data_file
from .output import WRITE_SUFFIXES, OutputFormat, output_format
from .printing import printed_lines
from .schema import conform, unify_schemas

__all__ = [
    "READ_FORMATS",
    "WRITE_SUFFIXES",
    "Block",
    "Declared",
    "InputFile",
    "Layout",
    "OutputFormat",
    "Range",
    "ReadOptions",
    "RecordWriter",
    "TableWriter",
    "compressing",
    "conform",
    "decode_text",
    "inspect",
    "is_data_file",
    "output_format",
    "printed_lines",
    "unify_schemas",
]
