"""The decorator for compiled functions, and the machine instructions that numba does not offer."""

import inspect
import platform
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args, get_origin

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from ..structs import F64, I64, U8, Array, Struct, dtype_of

Function = TypeVar("Function", bound=Callable[..., Any])
T = TypeVar("T")

_SCALARS = {int: numba.int64, bool: numba.boolean, float: numba.float64, None: numba.void}
VECTORISED: list[Callable[..., Any]] = []
_RDKIT_FUSES = platform.machine() not in ("x86_64", "AMD64")


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if get_origin(annotation) is tuple:
        return numba.types.Tuple([_numba_type(part) for part in get_args(annotation)])
    if get_origin(annotation) is Array:
        return numba.from_dtype(dtype_of(get_args(annotation)[0]))[::1]
    return numba.from_dtype(dtype_of(annotation))


def _compile(function: Function, **options: bool) -> Function:
    annotations = inspect.get_annotations(function)
    result = _numba_type(annotations.pop("return"))
    signature = result(*map(_numba_type, annotations.values()))
    options |= {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(signature, error_model="numpy", **options)(function))


def compiled(function: Function) -> Function:
    """Compile now, for the annotated types alone: numba would otherwise compile again for each constant argument."""
    return _compile(function)


def vectorised(function: Function) -> Function:
    """Like `compiled`, for long loops over plain arrays. Other loops are so short that vector code would slow them."""
    VECTORISED.append(result := _compile(function))
    return result


def inlined(function: Function) -> Function:
    """Like `compiled`, but each caller gets a copy, which LLVM can fit to the arguments that are constants there."""
    return _compile(function, forceinline=True)


def _count_bits(_typing: Any, word: Any) -> Any:
    return numba.int64(numba.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


def _lowest_bit(_typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.int64), emit


def _of_floats(name: str) -> Any:
    """One of LLVM's functions of a float. `math` would go through numba's runtime."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.call(builder.module.declare_intrinsic(name, [args[0].type]), args)

    return intrinsic(lambda _typing, number: (numba.float64(numba.float64), emit))


def _multiply_add(_typing: Any, first: Any, second: Any, addend: Any) -> Any:
    """`first * second + addend`, rounded once where the compiler of RDKit's own builds fuses the two."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fma(*args) if _RDKIT_FUSES else builder.fadd(builder.fmul(args[0], args[1]), args[2])

    return numba.float64(numba.float64, numba.float64, numba.float64), emit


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


def _eight_bytes(_typing: Any, text: Any, at: Any) -> Any:
    """As one word, with the first byte lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, word = context.make_array(text)(context, builder, args[0]), args[1].type
        for place in (args[1], builder.add(args[1], word(7))) if context.enable_boundscheck else ():
            cgutils.do_boundscheck(context, builder, place, array.nitems)
        return builder.load(builder.bitcast(builder.gep(array.data, [args[1]]), word.as_pointer()), align=1)

    return numba.int64(text, numba.int64), emit


def _prefetch(_typing: Any, text: Any, at: Any) -> Any:
    """Ask for a byte to be brought into the cache. It may lie beyond the text, as nothing is read."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = builder.gep(context.make_array(text)(context, builder, args[0]).data, [args[1]])
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # to read, soon, as data
        prototype = ir.FunctionType(ir.VoidType(), [place.type, *(hint.type for hint in hints)])
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0"), [place, *hints])
        return context.get_dummy_value()

    return numba.void(text, numba.int64), emit


def array_at(item: Any) -> Callable[[int, int], Array[Any]]:
    """Gives a function of an address and a length. `numba.carray` cannot be used without reference counting."""
    array_type = numba.from_dtype(dtype_of(item))[::1]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        size = context.get_constant(numba.intp, dtype_of(item).itemsize)
        data = builder.inttoptr(args[0], array.data.type)
        context.populate_array(array, data=data, shape=[args[1]], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    view: Callable[[int, int], Array[Any]]
    view = intrinsic(lambda _typing, address, length: (array_type(numba.int64, numba.int64), emit))
    return view


def struct_at(struct: type[T]) -> Callable[[int], T]:
    """Gives a function of an address."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

    view: Callable[[int], T] = intrinsic(lambda _typing, address: (_numba_type(struct)(numba.int64), emit))
    return view


def _address_of(_typing: Any, struct: Any) -> Any:
    return numba.int64(struct), lambda context, builder, signature, args: builder.ptrtoint(args[0], ir.IntType(64))


def _address_of_bytes(_typing: Any, text: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(text)(context, builder, args[0]).data, ir.IntType(64))

    return numba.int64(text), emit


address_of_bytes: Callable[[Array[int]], int] = intrinsic(_address_of_bytes)
address_of: Callable[[Struct], int] = intrinsic(_address_of)
count_bits: Callable[[int], int] = intrinsic(_count_bits)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
square_root: Callable[[float], float] = _of_floats("llvm.sqrt")
exponential: Callable[[float], float] = _of_floats("llvm.exp")  # this and the next call the C library, as RDKit does
logarithm: Callable[[float], float] = _of_floats("llvm.log")
multiply_add: Callable[[float, float, float], float] = intrinsic(_multiply_add)
find_byte: Callable[[Array[int], int], int] = intrinsic(_find_byte)
eight_bytes: Callable[[Array[int], int], int] = intrinsic(_eight_bytes)
prefetch: Callable[[Array[int], int], None] = intrinsic(_prefetch)
bytes_at: Callable[[int, int], Array[int]] = array_at(U8)
words_at: Callable[[int, int], Array[int]] = array_at(I64)
floats_at: Callable[[int, int], Array[float]] = array_at(F64)
as_int: Callable[[float], int] = numba.int64  # numba's own `int` leaves a narrow field narrow
as_int32: Callable[[int], int] = numba.int32  # so that a vector instruction takes more of them
as_byte: Callable[[int], int] = numba.uint8
_unsigned: Callable[[int], int] = numba.uint64

_GOLDEN_RATIO = 0x9E3779B97F4A7C15


@compiled
def hash_slot(key: int, bits: int) -> int:
    return as_int(_unsigned(key) * _unsigned(_GOLDEN_RATIO) >> _unsigned(64 - bits))
