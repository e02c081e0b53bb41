"""This machine as LLVM sees it, and the loading of an object file made for it."""

import ctypes
import platform
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

ENTRY, LANDMARKS_ENTRY = "molbag_scan", "molbag_find_landmarks"
NEAREST_ENTRY, COLUMNS_ENTRY, ROWS_ENTRY = "molbag_find_nearest", "molbag_search_columns", "molbag_place_rows"
_PORTABLE_CPUS = {"x86_64": "x86-64-v2"}  # the oldest that can count bits


@cache
def _cpu(portable: bool) -> tuple[str, str]:
    if portable:
        return _PORTABLE_CPUS.get(platform.machine(), "generic"), ""
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on every system
        features = ""
    return llvm.get_host_cpu_name(), features


def description(portable: bool) -> str:
    return " ".join([llvmlite.__version__, llvm.get_process_triple(), *_cpu(portable)])


def target_machine(portable: bool = False) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    name, features = _cpu(portable)
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")  # what LLVM's JIT loader can handle
    return target.create_target_machine(name, features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True)


class MachineCode:
    """The kernel, loaded into this process."""

    def __init__(self, object_file: bytes) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()
        self._scan, self._find_landmarks = self._function(ENTRY, 2), self._function(LANDMARKS_ENTRY, 4)
        self._find_nearest, self._search_columns = self._function(NEAREST_ENTRY, 1), self._function(COLUMNS_ENTRY, 1)
        self._place_rows = self._function(ROWS_ENTRY, 1)

    def _function(self, name: str, arguments: int) -> Any:
        if not (address := self._engine.get_function_address(name)):
            raise RuntimeError("the object file has no entry")
        return ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * (2 + arguments))(address)

    def scan(self, molecule: int, call: int) -> None:
        _call(self._scan, molecule, call)

    def find_landmarks(self, data: int, size: int, output: int, room: int) -> tuple[int, int]:
        return _call(self._find_landmarks, data, size, output, room)

    def find_nearest(self, search: int) -> None:
        _call(self._find_nearest, search)

    def search_columns(self, search: int) -> None:
        _call(self._search_columns, search)

    def place_rows(self, sorting: int) -> None:
        _call(self._place_rows, sorting)


def _call(function: Any, *arguments: int) -> tuple[int, int]:
    """A numba function takes places for its result and its exception first, and returns a status."""
    result, exception = (ctypes.c_int64 * 2)(), ctypes.c_void_p()
    if function(result, ctypes.byref(exception), *arguments) > 0:
        raise IndexError("the kernel went outside an array")
    return result[0], result[1]
