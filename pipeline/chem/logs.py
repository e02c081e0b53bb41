"""RDKit explains a failure only in its log."""

import io
import re
from collections.abc import Callable
from contextlib import redirect_stderr

from rdkit import rdBase

_TIMESTAMP = re.compile(r"^\[\d\d:\d\d:\d\d\] ", re.MULTILINE)
_LONGEST_REASON = 300


def first_error(attempt: Callable[[], object]) -> str:
    """Repeat a call that failed, and return what RDKit said about it."""
    with rdBase.BlockLogs(), rdBase.CaptureErrorLog() as log:
        attempt()
    lines = _lines(log.messages) or _lines(_warnings(attempt))[-1:]  # a broken molblock gets only a warning
    return lines[0][:_LONGEST_REASON] if lines else "RDKit cannot read it"


def _warnings(attempt: Callable[[], object]) -> str:
    rdBase.LogToPythonStderr()
    with redirect_stderr(io.StringIO()) as log, rdBase.BlockLogs():
        rdBase.EnableLog("rdApp.warning")
        attempt()
        rdBase.DisableLog("rdApp.warning")
    return log.getvalue()


def _lines(log: str) -> list[str]:
    lines = (" ".join(line.split()) for line in _TIMESTAMP.sub("", log).split("\n"))
    return [line for line in lines if line.strip("*") and not line.endswith("Violation")]
