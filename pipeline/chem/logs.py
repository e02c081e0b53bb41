"""RDKit explains a failure only in its log."""

import re
from collections.abc import Callable

from rdkit import rdBase

_TIMESTAMP = re.compile(r"^\[\d\d:\d\d:\d\d\] ", re.MULTILINE)


def first_error(attempt: Callable[[], object]) -> str:
    """Repeat a call that failed, and return what RDKit said about it."""
    with rdBase.CaptureErrorLog() as log:
        attempt()
    return _TIMESTAMP.sub("", log.messages).partition("\n")[0]
