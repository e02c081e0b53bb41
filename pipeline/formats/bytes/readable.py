"""What the formats need of a file."""

from typing import BinaryIO, Protocol


class ReadableFile(Protocol):
    """A stored file or a pipe. A failure of the storage is raised as a `MolbagError`."""

    streamed: int
    """How many stored bytes have been read in order, for showing progress."""

    @property
    def name(self) -> str:
        """For messages and suffixes; `-` is standard input."""

    @property
    def size(self) -> int | None:
        """Stored bytes, where known."""

    @property
    def seekable(self) -> bool:
        """Whether `read_range` works."""

    def head(self) -> bytes:
        """The first up to 64 KiB, cached."""

    def read_range(self, start: int, end: int) -> bytes:
        """One request, clipped at the end of the file."""

    def view_range(self, start: int, end: int) -> bytes | memoryview:
        """Like `read_range`, but within the file, and perhaps with no copy."""

    def open(self) -> BinaryIO:
        """Read from byte 0 on. A pipe can be opened again as long as only a few MB have been read."""
