"""Messages between a worker and its child process. Blocks of input travel beside the pickle, uncopied."""

from __future__ import annotations

import pickle
import socket
import struct
from typing import Any

_SIZE = struct.Struct("q")


def send(connection: socket.socket, message: object) -> None:
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    frames = [memoryview(pickled), *(buffer.raw() for buffer in buffers)]
    connection.sendall(b"".join(_SIZE.pack(size) for size in (len(frames), *map(len, frames))))
    for frame in frames:
        connection.sendall(frame)


def receive(connection: socket.socket) -> Any:
    """Raises `EOFError` if the other side has gone."""
    (count,) = _SIZE.unpack(_exactly(connection, _SIZE.size))
    sizes = [size for (size,) in _SIZE.iter_unpack(_exactly(connection, count * _SIZE.size))]
    pickled, *buffers = (_exactly(connection, size) for size in sizes)
    return pickle.loads(pickled, buffers=buffers)


def _exactly(connection: socket.socket, size: int) -> bytes:
    frames: list[bytes] = []
    while size:
        if not (frame := connection.recv(size, socket.MSG_WAITALL)):
            raise EOFError
        frames.append(frame)
        size -= len(frame)
    return b"".join(frames)
