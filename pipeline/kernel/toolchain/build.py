"""Turn an entry point, and all that it calls, into one object file. Runs as a program, in a process of its own.

numba only translates here. LLVM then optimises the whole kernel once, where numba would optimise each function again
for every caller. Loading the result needs no numba, which saves each worker most of a second.
"""

import importlib
import re
import sys
from pathlib import Path

import llvmlite.binding as llvm

from .machine import ENTRY, MachineCode, target_machine

# Anything else that the code called would be missing from the processes that load it.
_ALWAYS_AVAILABLE = re.compile(r"llvm\.|mem(chr|set|cpy|move)$")


def _translate(entry_point: str) -> tuple[str, str]:
    """Return the kernel as LLVM's assembly, and the name of its entry."""
    from numba.cpython import slicing

    # No index in the kernel counts from the end. This spares each a test, and lets bounds checks catch negative ones.
    slicing.fix_index = lambda builder, index, size: index

    (result,) = importlib.import_module(f"..{entry_point}", __package__).scan.overloads.values()
    return result.library.get_llvm_str(), result.fndesc.mangled_name


def build(entry_point: str) -> bytes:
    assembly, entry = _translate(entry_point)
    module = llvm.parse_assembly(assembly)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != entry and not symbol.name.startswith(".numba.unresolved"):
            symbol.linkage = "internal"
    module.get_function(entry).name = ENTRY
    machine = target_machine()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    missing = [f.name for f in module.functions if f.is_declaration and not _ALWAYS_AVAILABLE.match(f.name)]
    if missing:
        raise RuntimeError(f"the kernel calls functions outside itself: {', '.join(missing)}")
    object_file = bytes(machine.emit_object(module))
    MachineCode(object_file)  # LLVM ends a process that cannot load it, and this is the one to lose
    return object_file


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(build(sys.argv[1]))
