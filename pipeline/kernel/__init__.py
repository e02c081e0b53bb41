"""The compiled kernel: it certifies RDKit's answer for a record, or defers the record to RDKit.

docs/contributing/kernel.md has its rules.
"""

from __future__ import annotations

import functools
from contextlib import suppress
from typing import TYPE_CHECKING

from rdkit import Chem, rdBase

from ..records.batch import Notation
from .deferrals import DEFERRAL_REASONS
from .errors import KernelUnavailable, unavailable_on_error
from .layout import MAX_GATES, MAX_QUERIES, NO, UNSURE, YES
from .scanner import Kernel, Scan, Scanner
from .toolchain import MAIN_ENTRY_POINT

if TYPE_CHECKING:
    from .toolchain.machine import MachineCode

__all__ = [
    "DEFERRAL_REASONS",
    "MAX_GATES",
    "MAX_QUERIES",
    "NO",
    "UNSURE",
    "YES",
    "Kernel",
    "KernelUnavailable",
    "Scan",
    "Scanner",
    "is_compiled",
    "load",
    "load_entry_point",
]

COMPARED_RDKIT_SERIES = ("2026.09",)
"""RDKit changes its rules between series. docs/contributing/kernel.md says how to compare a new one."""


def is_compiled(notation: Notation) -> bool:
    """Whether `load` would find the kernel in the cache. One object file serves both notations."""
    with suppress(KernelUnavailable), unavailable_on_error("it could not be found"):
        from .toolchain import cache

        return cache.stored_object_file() is not None
    return False


def load(notation: Notation) -> Kernel:
    """Load the kernel, after compiling it if this machine has not yet."""
    return Kernel(load_entry_point(MAIN_ENTRY_POINT), notation)


def load_entry_point(module: str) -> MachineCode:
    """Load a module of this package whose compiled `scan` takes a `MOLECULE`, a `PROGRAM` and a record of its own.

    It is compiled when it is first asked for, so jobs that do not use it do not wait for it.
    """
    if not rdBase.rdkitVersion.startswith(COMPARED_RDKIT_SERIES):
        series = " and ".join(COMPARED_RDKIT_SERIES)
        raise KernelUnavailable(f"it was compared with RDKit {series}, and this is {rdBase.rdkitVersion}")
    if Chem.GetUseLegacyRingFinding():
        raise KernelUnavailable("RDKit's legacy ring finding is switched on, and finds other rings")
    if module != MAIN_ENTRY_POINT:
        load_entry_point(MAIN_ENTRY_POINT)  # what the entry points share must agree with RDKit
    if isinstance(code := _checked_code(module), str):
        raise KernelUnavailable(code)
    return code


@functools.cache
def _checked_code(module: str) -> MachineCode | str:
    """Or why there is none, so that a process tries only once."""
    try:
        with unavailable_on_error("it could not be loaded"):
            from . import selfcheck
            from .toolchain import cache, machine

            code = machine.MachineCode(cache.object_file(module))
            if module == MAIN_ENTRY_POINT and not cache.is_checked():
                if mismatch := selfcheck.first_mismatch(Kernel(code, "smiles")):
                    return f"it disagrees with RDKit {rdBase.rdkitVersion} on {mismatch}"
                cache.note_checked()
            return code
    except KernelUnavailable as error:
        return str(error)
