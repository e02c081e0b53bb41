"""Makes one compiled function of a table of them. It calls the one with a given number."""

import inspect
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, get_args

from ..functions import Function
from ..layout import Molecule
from ..structs import U8, dtype_of
from .jit import array_at, compiled, struct_at

Switch = Callable[[int, Molecule, int, int, int], float]
"""Takes the number, a molecule, the address of a struct, and the address and size of the memory to write in.

Gives the function's result. For one that writes, that is turned from items into bytes.
"""


def switch(table: Mapping[str, Function]) -> Switch:
    chain: Switch = _nothing
    for number, function in enumerate(table.values()):
        chain = _with_case(number, _imported(function.path), chain)
    return chain


def _imported(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"..{module}", __package__), name)


@compiled
def _nothing(number: int, mol: Molecule, state: int, output: int, size: int) -> float:
    return 0.0


def _with_case(own_number: int, function: Any, others: Switch) -> Switch:
    """numba drops the branches that these constants rule out, and LLVM makes a jump table of the chain."""
    _, *parameters, _ = inspect.get_annotations(function.py_func).values()
    items = [get_args(each)[0] for each in parameters if get_args(each)]
    structs = [each for each in parameters if not get_args(each)]
    writes, has_struct = bool(items), bool(structs)
    item, struct = items[0] if writes else U8, structs[0] if has_struct else Molecule
    own_array, item_size, own_struct = array_at(item), dtype_of(item).itemsize, struct_at(struct)

    @compiled
    def call(number: int, mol: Molecule, state: int, output: int, size: int) -> float:
        if number != own_number:
            return others(number, mol, state, output, size)
        if writes:
            if has_struct:
                return float(item_size * function(mol, own_struct(state), own_array(output, size // item_size)))
            return float(item_size * function(mol, own_array(output, size // item_size)))
        if has_struct:
            function(mol, own_struct(state))
            return 0.0
        return float(function(mol))

    return call
