"""The decorator for compiled functions, and the machine instructions that numba does not offer."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args, get_origin

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

_SCALARS = {int: numba.int64, bool: numba.boolean, float: numba.float64, None: numba.void}


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if get_origin(annotation) is tuple:
        return numba.types.Tuple([_numba_type(part) for part in get_args(annotation)])
    dtype = get_args(annotation)[1]
    return numba.from_dtype(dtype) if dtype.fields else numba.from_dtype(dtype)[::1]


def compiled(function: Function) -> Function:
    """Compile now, for the annotated types alone: numba would otherwise compile again for each constant argument."""
    annotations = inspect.get_annotations(function)
    result = _numba_type(annotations.pop("return"))
    signature = result(*map(_numba_type, annotations.values()))
    compiler = numba.njit(signature, _nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
    return cast(Function, compiler(function))


def _count_bits(_typing: Any, word: Any) -> Any:
    return numba.int64(numba.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


def _lowest_bit(_typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.int64), emit


def _square_root(_typing: Any, number: Any) -> Any:
    """`math.sqrt` would call the C library."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.call(builder.module.declare_intrinsic("llvm.sqrt", [args[0].type]), args)

    return numba.float64(numba.float64), emit


def _find_byte(_typing: Any, text: Any, byte: Any) -> Any:
    """The position of a byte, or the length of the text, by the C library's `memchr`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, c_int, word = context.make_array(text)(context, builder, args[0]), ir.IntType(32), args[1].type
        prototype = ir.FunctionType(array.data.type, [array.data.type, c_int, word])
        memchr = cgutils.get_or_insert_function(builder.module, prototype, "memchr")
        found = builder.call(memchr, [array.data, builder.trunc(args[1], c_int), array.nitems])
        position = builder.sub(builder.ptrtoint(found, word), builder.ptrtoint(array.data, word))
        return builder.select(cgutils.is_null(builder, found), array.nitems, position)

    return numba.int64(text, numba.int64), emit


def _array_at(item: Any) -> Any:
    """`numba.carray`, which cannot be used without reference counting."""
    array_type = item[::1]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        size = context.get_constant(numba.intp, item.bitwidth // 8)
        data = builder.inttoptr(args[0], array.data.type)
        context.populate_array(array, data=data, shape=[args[1]], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return intrinsic(lambda _typing, address, length: (array_type(numba.int64, numba.int64), emit))


count_bits: Callable[[int], int] = intrinsic(_count_bits)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
square_root: Callable[[float], float] = intrinsic(_square_root)
find_byte: Callable[[Any, int], int] = intrinsic(_find_byte)
bytes_at: Callable[[int, int], Any] = _array_at(numba.uint8)
words_at: Callable[[int, int], Any] = _array_at(numba.int64)
as_int: Callable[[float], int] = numba.int64  # numba's own `int` leaves a narrow field narrow
_unsigned: Callable[[int], int] = numba.uint64

_GOLDEN_RATIO = 0x9E3779B97F4A7C15


@compiled
def hash_slot(key: int, bits: int) -> int:
    return as_int(_unsigned(key) * _unsigned(_GOLDEN_RATIO) >> _unsigned(64 - bits))
