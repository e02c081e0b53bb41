"""The compiled kernel: it certifies RDKit's answer for a record, or defers the record to RDKit.

docs/contributing/kernel.md has its rules.
"""

from __future__ import annotations

import functools
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rdkit import Chem, rdBase

from .deferrals import DEFERRAL_REASONS
from .errors import KernelUnavailable, unavailable_on_error
from .layout import MAX_OPERATIONS, MAX_QUERIES, NO, UNSURE, YES
from .scanner import Findings, Kernel, Scan, Scanner

if TYPE_CHECKING:
    from .toolchain.cache import Build

__all__ = [
    "DEFERRAL_REASONS",
    "MAX_OPERATIONS",
    "MAX_QUERIES",
    "NO",
    "UNSURE",
    "YES",
    "Findings",
    "Kernel",
    "KernelUnavailable",
    "Scan",
    "Scanner",
    "compile_ahead",
    "is_compiled",
    "load",
    "load_if_ready",
    "loaded",
]

COMPARED_RDKIT_SERIES = ("2026.09",)
"""RDKit changes its rules between series. docs/contributing/kernel.md says how to compare a new one."""


def is_compiled() -> bool:
    """Whether `load` would find the kernel in the cache."""
    with suppress(KernelUnavailable), unavailable_on_error("it could not be found"):
        from .toolchain import cache

        return cache.chosen_build().is_stored()
    return False


def load() -> Kernel:
    """Load the kernel, after compiling it if this machine has not yet."""
    _require_known_rules()
    if isinstance(kernel := _checked_kernel(), str):
        raise KernelUnavailable(kernel)
    return kernel


def load_if_ready() -> Kernel | None:
    """None while the kernel is being compiled. That starts here, in a process that may outlive this one."""
    _require_known_rules()
    with unavailable_on_error("it could not be loaded"):
        from .toolchain import cache

        if not _checked_kernel.cache_info().currsize and cache.is_compiling_in_background():
            return None
    return load()


def loaded() -> Kernel | None:
    """The kernel, if this process already has it."""
    kernel = _checked_kernel() if _checked_kernel.cache_info().currsize else None
    return kernel if isinstance(kernel, Kernel) else None


def compile_ahead(portable: bool) -> Path:
    """Compile and check the kernel, and give its file. A portable one runs on any CPU of this family."""
    _require_known_rules()
    with unavailable_on_error("it could not be loaded"):
        from .toolchain import cache

        _checked(build := cache.Build(portable))
    if not build.is_stored():
        raise KernelUnavailable(f"it cannot be written to {build.object_file_path.parent}; set MOLBAG_CACHE_DIR")
    return build.object_file_path


def _require_known_rules() -> None:
    if not rdBase.rdkitVersion.startswith(COMPARED_RDKIT_SERIES):
        series = " and ".join(COMPARED_RDKIT_SERIES)
        raise KernelUnavailable(f"it was compared with RDKit {series}, and this is {rdBase.rdkitVersion}")
    if Chem.GetUseLegacyRingFinding():
        raise KernelUnavailable("RDKit's legacy ring finding is switched on, and finds other rings")
    if not Chem.GetUseLegacyStereoPerception():
        raise KernelUnavailable("RDKit's new stereo perception is switched on, and keeps other marks")


def _checked(build: Build) -> Kernel:
    from .toolchain.machine import MachineCode

    code = MachineCode(build.object_file())
    if (distrusted := build.noted_check()) is None:
        from . import selfcheck

        if mismatch := selfcheck.first_mismatch(Kernel(code)):
            raise KernelUnavailable(f"it disagrees with RDKit {rdBase.rdkitVersion} on {mismatch}")
        build.note_check(distrusted := selfcheck.wrong_columns(Kernel(code)))
    return Kernel(code, frozenset(distrusted))


@functools.cache
def _checked_kernel() -> Kernel | str:
    """Or why there is none, so that a process tries only once."""
    try:
        with unavailable_on_error("it could not be loaded"):
            from .toolchain import cache

            return _checked(cache.chosen_build())
    except KernelUnavailable as error:
        return str(error)
