"""Turn the entry point, and all that it calls, into one object file. Runs as a program, in a process of its own.

numba only translates here. LLVM then links and optimises the whole kernel once, where numba would do both again for
every caller of a function. Loading the result needs no numba, which saves each worker most of a second.
"""

import gc
import re
import sys
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from .machine import COLUMNS_ENTRY, ENTRY, LANDMARKS_ENTRY, NEAREST_ENTRY, ROWS_ENTRY, MachineCode, target_machine

# Anything else that the code called would be missing from the processes that load it.
_ALWAYS_AVAILABLE = re.compile(r"llvm\.|(mem(chr|set|cpy|move)|strlen)$")


def _only_translate() -> None:
    from numba.core import codegen, types
    from numba.cpython import slicing

    # No index in the kernel counts from the end. This spares each a test, and lets bounds checks catch negative ones.
    slicing.fix_index = lambda builder, index, size: index
    codegen.JITCodeLibrary.finalize = lambda library: setattr(library, "_finalized", True)
    codegen.JITCodeLibrary._optimize_functions = lambda library, module: None
    types.Record.__repr__ = lambda record: "Record"  # numba spells out all its fields for errors that it never raises
    codegen.JITCPUCodegen.set_env = lambda self, name, environment: None


def _callees_first(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    for callee in library._linking_libraries:
        if callee not in found:
            _callees_first(callee, found)
    found[library] = None
    return found


def _optimise(module: llvm.ModuleRef, machine: llvm.TargetMachine, vectorises: bool) -> None:
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.loop_interleaving = vectorises
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)


def _module_of(compiled: Any, ready: dict[Any, llvm.ModuleRef]) -> llvm.ModuleRef:
    """A function and all that it calls, with no other name that shows. Some of those are ready, as modules."""
    libraries = _callees_first(compiled.library, {})
    *callees, module = (ready.get(library) or library._final_module.clone() for library in libraries)
    for callee in reversed(callees):  # the linker takes some definitions only if they are already wanted
        module.link_in(callee)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != compiled.fndesc.mangled_name:
            symbol.linkage = "internal"
    return module


def _only_overload(function: Any) -> Any:
    (compiled,) = function.overloads.values()
    return compiled


def _exported(function: Any, name: str, ready: dict[Any, llvm.ModuleRef]) -> llvm.ModuleRef:
    compiled = _only_overload(function)
    module = _module_of(compiled, {library: each.clone() for library, each in ready.items()})
    module.get_function(compiled.fndesc.mangled_name).name = name
    return module


def _whole_kernel(machine: llvm.TargetMachine) -> llvm.ModuleRef:
    _only_translate()
    from ..driver import scan
    from ..fingerprints.by_column import search_columns
    from ..fingerprints.stored import find_nearest
    from ..read.landmarks import find_landmarks
    from ..screen.by_key import place_rows
    from .jit import VECTORISED

    ready = {compiled.library: _module_of(compiled, {}) for compiled in map(_only_overload, VECTORISED)}
    for module in ready.values():
        _optimise(module, machine, vectorises=True)
    module = _exported(scan, ENTRY, ready)
    others = {
        LANDMARKS_ENTRY: find_landmarks,
        NEAREST_ENTRY: find_nearest,
        COLUMNS_ENTRY: search_columns,
        ROWS_ENTRY: place_rows,
    }
    for name, function in others.items():
        module.link_in(_exported(function, name, ready))
    _optimise(module, machine, vectorises=False)
    return module


def build(portable: bool) -> bytes:
    machine = target_machine(portable)
    module = _whole_kernel(machine)
    wanted = (symbol.name for symbol in (*module.functions, *module.global_variables) if symbol.is_declaration)
    if missing := [name for name in wanted if not _ALWAYS_AVAILABLE.match(name)]:
        raise RuntimeError(f"the kernel uses symbols outside itself: {', '.join(missing)}")
    object_file = bytes(machine.emit_object(module))
    MachineCode(object_file)  # LLVM ends a process that cannot load it, and this is the one to lose
    return object_file


if __name__ == "__main__":
    gc.disable()  # numba keeps nearly all that it makes, so collections would only take time
    Path(sys.argv[1]).write_bytes(build(portable="--portable" in sys.argv))
