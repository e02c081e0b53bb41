"""The compiled kernel: it certifies RDKit's answer for a record, or defers the record to RDKit. See docs/kernel.md."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from rdkit import Chem, rdBase

from ...batch import Notation
from .deferrals import DEFERRAL_REASONS
from .errors import KernelUnavailable
from .layout import NO, UNSURE, YES
from .scanner import Kernel, Scan, Scanner

if TYPE_CHECKING:
    from .machine import MachineCode

__all__ = [
    "DEFERRAL_REASONS",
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


def is_compiled(notation: Notation) -> bool:
    """Whether `load` would find the kernel in the cache. One object file serves both notations."""
    from . import cache

    return cache.stored_object_file() is not None


@functools.cache
def _checked_code() -> MachineCode:
    from . import cache, machine, selfcheck

    code = machine.MachineCode(cache.object_file())
    if not cache.is_checked():
        if mismatch := selfcheck.first_mismatch(Kernel(code, "smiles")):
            raise KernelUnavailable(f"it disagrees with RDKit {rdBase.rdkitVersion} on {mismatch}")
        cache.note_checked()
    return code


def load(notation: Notation) -> Kernel:
    """Load the kernel, after compiling it if this machine has not yet."""
    if Chem.GetUseLegacyRingFinding():
        raise KernelUnavailable("RDKit's legacy ring finding is switched on, and finds other rings")
    return Kernel(_checked_code(), notation)


@functools.cache
def load_entry_point(module: str) -> MachineCode:
    """Load a module of this package whose compiled `scan` takes a `MOLECULE`, a `PROGRAM` and a record of its own.

    It is compiled when it is first asked for, so jobs that do not use it do not wait for it.
    """
    from . import cache, machine

    load("smiles")  # what the entry points share must agree with RDKit
    return machine.MachineCode(cache.object_file(module))
