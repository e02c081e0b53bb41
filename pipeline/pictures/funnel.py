"""The way from read to kept, stage by stage, and why records left it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..records.tally import BRANCH, READ, WRITE, StageTally, Tally
from ..secrecy.urls import public_name
from ..stages.base import Stage
from .cards import shortened
from .drops import DROPS_EXPLAINED, Drops
from .tiles import Tile, dropped_tile

_CAUSES_SHOWN, _CAUSES_DRAWN = 12, 3


@dataclass(frozen=True)
class Reason:
    text: str
    count: int
    tiles: list[Tile]


@dataclass(frozen=True)
class Step:
    tally: StageTally
    settings: str = ""
    stage: Stage | None = None
    drops: Drops | None = None

    @property
    def sums_up(self) -> bool:
        return self.stage is not None and self.stage.sums_up

    @property
    def passed(self) -> int:
        return self.tally.entered - self.tally.rejected if self.sums_up else self.tally.left

    @property
    def dropped(self) -> int:
        """A stage that also multiplies rows may drop more than shows in its counts."""
        return max(self.explained, self.tally.entered - self.tally.rejected - self.passed)

    @property
    def explained(self) -> int:
        return len(self.drops.reasons) if self.drops else 0

    @property
    def is_sampled(self) -> bool:
        return self.explained == DROPS_EXPLAINED < self.dropped

    def reasons(self) -> Iterator[Reason]:
        """The commonest."""
        assert self.stage is not None, "only stages drop records"
        causes = self.drops.causes() if self.drops else []
        for rank, cause in enumerate(causes[:_CAUSES_SHOWN]):
            examples = cause.examples if rank < _CAUSES_DRAWN else []
            yield Reason(cause.text, cause.count, [dropped_tile(each, self.stage, cause) for each in examples])
        if others := causes[_CAUSES_SHOWN:]:
            yield Reason(f"{len(others):,} other reasons", sum(cause.count for cause in others), [])
        if not self.is_sampled and self.dropped > self.explained:
            yield Reason(self.stage.drop_reason(), self.dropped - self.explained, [])


def steps_of(tally: Tally, stages: Sequence[Stage], drops: Sequence[tuple[str, Drops]] = ()) -> Iterator[Step]:
    """Reading and writing are steps where they can have lost a record."""
    run_as = ((stage, step) for stage in stages for step in stage.steps())
    noted = iter(drops)
    for counts in tally.stages:
        if counts.name not in (READ, WRITE, BRANCH):
            stage, step = next(run_as)
            yield Step(counts, _settings(stage), step, next((d for name, d in noted if name == step.name), None))
        elif counts.rejected:
            yield Step(counts)


def _settings(stage: Stage) -> str:
    given = stage.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    main = [_spelled(given.pop(stage.main))] if stage.main in given else []
    return shortened(" · ".join([*main, *(f"{key}: {_spelled(value)}" for key, value in given.items())]))


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spelled, value))
    if isinstance(value, dict):
        if "input" in value or "path" in value:
            return _spelled(value.get("input") or value["path"])
        if value.keys() == {"left", "right"}:
            return " = ".join(dict.fromkeys(map(_spelled, value.values())))
        return str(value.get("name", "…"))
    return str(value).lower() if isinstance(value, bool) else public_name(str(value))


def title_of(stages: Sequence[Stage]) -> str:
    return " → ".join(stage.name for stage in stages) or "convert"


def described(stages: Sequence[Stage]) -> str:
    return " → ".join(f"{stage.name} {_settings(stage)}".strip() for stage in stages)
