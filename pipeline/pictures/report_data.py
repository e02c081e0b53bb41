"""What a run has gathered for its HTML report."""

from __future__ import annotations

from dataclasses import dataclass, field

from .drops import Drops
from .histogram import Histogram, sum_of
from .result_sample import ResultSample

KEPT_SHOWN = 20
PICTURE_SUFFIXES = (".html", ".svg")

Measures = dict[str, dict[str, Histogram | None]]
"""What stages have measured, by its title and then by the group of records. The only group has no name."""


def add_measures(sums: Measures, more: Measures) -> None:
    for title, groups in more.items():
        own = sums.setdefault(title, {})
        for group, histogram in groups.items():
            own[group] = sum_of(own.get(group), histogram)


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
    measures: Measures = field(default_factory=dict)


@dataclass(frozen=True)
class Reject:
    place: str
    id: str
    stage: str
    reason: str
    record: str
    structure: str | None
    """None where it is not safe to draw."""
