"""What stages tell the engine, so that a crash or a hang costs one record and little work."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any


class Guard:
    """Knows what is being worked on, in case that kills the process.

    This one does nothing. It serves `--workers 0`, where a debugger may rest on a record for as long as it likes.
    """

    allows_kernel = True
    """False once the kernel has crashed or hung on this split."""

    def enter(self, block: int, step: int, origin: int, rows: int = 1, usual_seconds: float = 0) -> None:
        """Work starts on a record, or on several from there on. Raises `RecordError` if just this has failed before."""

    def enter_kernel(self, is_loading: bool) -> None:
        pass

    def leave(self) -> None:
        pass

    def remember(self, call: Hashable, result: object, flush: Callable[[], None] | None) -> None:
        """Keep what a user's function gave, beyond the end of this process. `flush` makes the call's effects last."""

    def recall(self, call: Hashable) -> Any:
        """What an earlier process has remembered, or None."""
