"""What a run has gathered for its HTML report."""

from __future__ import annotations

from dataclasses import dataclass, field

from .drops import Drops
from .result_sample import ResultSample

KEPT_SHOWN = 20
PICTURE_SUFFIXES = (".html", ".svg")


def is_page(path: str | None) -> bool:
    return (path or "").lower().endswith((".html", ".htm"))


def is_picture(path: str) -> bool:
    return is_page(path) or path.lower().endswith(PICTURE_SUFFIXES)


@dataclass
class ReportData:
    """Of the job's own stages, or those of one branch."""

    drops: list[tuple[str, Drops]] = field(default_factory=list)
    """With each step's name, in order."""
    kept: ResultSample = field(default_factory=lambda: ResultSample(KEPT_SHOWN))


@dataclass(frozen=True)
class Reject:
    place: str
    id: str
    stage: str
    reason: str
    record: str
    structure: str | None
    """None where it is not safe to draw."""
