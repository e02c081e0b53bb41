"""What a task needs to know of the user's scheduler, and how it gets a word to the user."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...job.monitor import Monitor
from ...secrecy.masking import masked

if TYPE_CHECKING:
    from distributed import Worker


class RejectWarning(UserWarning):
    """Some records of a lazy collection's input were rejected."""


def current_worker() -> Worker | None:
    """None on Dask's local schedulers."""
    import distributed

    try:
        return distributed.get_worker()
    except ValueError:
        return None


def warn(text: str, category: type[Warning] = UserWarning) -> None:
    """A Python warning, which a cluster passes on to its clients."""
    import distributed

    distributed.warn(masked(text), category)


def warn_of_rejects(count: int, among: str, place: str, first: dict[str, Any]) -> None:
    id = f" (id {first['id'][:80]!r})" if first["id"] else ""
    warn(
        f"molbag rejected {count:,} of {among}. The first is at {place}{id}: {first['reason']}. "
        "`pipeline.lazy().rejects` lists them all",
        RejectWarning,
    )


def place_of(reject: dict[str, Any]) -> str:
    return f"{reject['file']}, line {reject['line']}"


class WarningMonitor(Monitor):
    def warn(self, text: str) -> None:
        warn(text)
