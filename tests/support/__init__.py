"""What the tests of every subject use. docs/contributing/testing.md explains it."""

from .files import files_in, json_lines, split_results, write
from .marks import CHECKOUT, SHARED, needs_program, needs_server, needs_shared, slow
from .molecules import element_rows, nci_lines, rdkit_hits, rdkit_molecules
from .running import COMMAND, PATIENCE, is_gone, launch, molbag, read_until, run, wait_until

__all__ = [
    "CHECKOUT",
    "COMMAND",
    "PATIENCE",
    "SHARED",
    "element_rows",
    "files_in",
    "is_gone",
    "json_lines",
    "launch",
    "molbag",
    "nci_lines",
    "needs_program",
    "needs_server",
    "needs_shared",
    "rdkit_hits",
    "rdkit_molecules",
    "read_until",
    "run",
    "slow",
    "split_results",
    "wait_until",
    "write",
]
