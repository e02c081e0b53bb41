"""Structs: memory that Python and compiled code share, declared once as a class.

mypy reads such a class to check the compiled code, numba gets its fields' offsets, and Python sees a NumPy record.
"""

import inspect
import mmap
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, NamedTuple, Protocol, TypeVar, get_args, get_origin, overload

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

# Integers are signed, because numba turns a mix of signed and unsigned words into floats. Narrow ones are safe.
I8 = Annotated[int, np.int8]
I16 = Annotated[int, np.int16]
I32 = Annotated[int, np.int32]
I64 = Annotated[int, np.int64]
U8 = Annotated[int, np.uint8]
U16 = Annotated[int, np.uint16]
F64 = Annotated[float, np.float64]
Address = I64


class Array(Protocol[T]):
    """As a field, it has a fixed shape: `Annotated[Array[I16], 64]`."""

    @overload
    def __getitem__(self, at: int | tuple[int, int], /) -> T: ...
    @overload
    def __getitem__(self, at: slice, /) -> "Array[T]": ...
    def __setitem__(self, at: int | tuple[int, int], value: T, /) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[T]: ...


Bytes = Array[U8]
Words = Array[I64]


class Over(NamedTuple):
    """Marks a 64-bit view of the small fields from this one on, so that they can be set, added to or hashed at once."""

    first_field: str


class Struct:
    """Never made in Python; see `allocate`."""


def dtype_of(annotation: Any) -> np.dtype[Any]:
    if get_origin(annotation) is not Annotated:
        return _struct_dtype(annotation)
    kind, *details = get_args(annotation)
    return np.dtype((dtype_of(get_args(kind)[0]), tuple(details)) if get_origin(kind) is Array else details[0])


@cache
def _struct_dtype(struct: Any) -> np.dtype[np.void]:
    annotations = inspect.get_annotations(struct)
    views = {name: mark for name, each in annotations.items() for mark in get_args(each) if isinstance(mark, Over)}
    packed = np.dtype([(name, dtype_of(each)) for name, each in annotations.items() if name not in views], align=True)
    assert packed.fields is not None
    if not views:
        return packed
    fields = {name: field[:2] for name, field in packed.fields.items()}
    fields |= {name: (np.dtype(np.int64), fields[view.first_field][1]) for name, view in views.items()}
    formats, offsets = zip(*fields.values(), strict=True)
    size = -(-packed.itemsize // 8) * 8
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size, "aligned": True})


def allocate(struct: type[Struct]) -> NDArray[np.void]:
    """An array of one zeroed struct. `np.zeros` would ask for huge pages, and so pay for much that is never used."""
    dtype = dtype_of(struct)
    return np.frombuffer(mmap.mmap(-1, dtype.itemsize, access=mmap.ACCESS_COPY), dtype)
