"""Uploads to S3 whose size is not known in advance."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_PARTS_BEFORE_GROWING = 1500
_LARGEST_PART = 4 * 2**30


class GrowingParts(io.RawIOBase):
    """S3 takes 10,000 parts of up to 5 GiB, and s3fs makes each 50 MiB, which ends at 0.5 TB.

    A part is held in memory, so parts grow only as the object does. That reaches past 15 TB.
    """

    def __init__(self, upload: Any) -> None:
        self._upload = upload

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return int(self._upload.tell())

    def write(self, data: ReadableBuffer) -> int:
        wanted = min(self.tell() // _PARTS_BEFORE_GROWING, _LARGEST_PART)
        self._upload.blocksize = max(self._upload.blocksize, wanted)
        return int(self._upload.write(data))
