"""Messages between a worker and its child process. Large bytes travel beside the pickle, uncopied."""

from __future__ import annotations

import io
import pickle
import socket
import struct
from typing import Any

_SIZE = struct.Struct("q")
_LARGE = 64 * 1024


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.beside: list[memoryview] = []

    def persistent_id(self, value: object) -> int | None:
        if isinstance(value, memoryview) or (isinstance(value, bytes | bytearray) and len(value) > _LARGE):
            self.beside.append(memoryview(value).cast("B"))
            return len(self.beside) - 1
        return None


def send(connection: socket.socket, message: object) -> None:
    (pickler := _Pickler(pickled := io.BytesIO())).dump(message)
    frames = [memoryview(pickled.getvalue()), *pickler.beside]
    connection.sendall(b"".join(_SIZE.pack(size) for size in (len(frames), *map(len, frames))))
    for frame in frames:
        connection.sendall(frame)


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, *beside: bytes) -> None:
        super().__init__(io.BytesIO(pickled))
        self._beside = beside

    def persistent_load(self, number: int) -> bytes:
        return self._beside[number]


def receive(connection: socket.socket) -> Any:
    """Raises `EOFError` if the other side has gone."""
    (count,) = _SIZE.unpack(_exactly(connection, _SIZE.size))
    sizes = [size for (size,) in _SIZE.iter_unpack(_exactly(connection, count * _SIZE.size))]
    return _Unpickler(*(_exactly(connection, size) for size in sizes)).load()


def _exactly(connection: socket.socket, size: int) -> bytes:
    frames: list[bytes] = []
    while size:
        if not (frame := connection.recv(size, socket.MSG_WAITALL)):
            raise EOFError
        frames.append(frame)
        size -= len(frame)
    return b"".join(frames)
