"""This machine as LLVM sees it, and the loading of an object file made for it."""

import ctypes
import platform
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

ENTRY = "molbag_scan"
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
        # A numba function takes places for its result and its exception first, and returns a status.
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 4)
        if not (address := self._engine.get_function_address(ENTRY)):
            raise RuntimeError("the object file has no entry")
        self._scan = prototype(address)

    def scan(self, molecule: int, call: int) -> None:
        result, exception = ctypes.c_void_p(), ctypes.c_void_p()
        if self._scan(ctypes.byref(result), ctypes.byref(exception), molecule, call) > 0:
            raise IndexError("the kernel went outside an array")
