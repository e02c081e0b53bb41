from __future__ import annotations

import sys
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from ...records.batch import Notation
from ...stages.user.functions import UserStage
from ...storage.location import Location
from ...user_code.loading import UserCode
from ..plan.input_plan import Plan
from ..worker.results import SplitResult
from ..worker.task import Call


@dataclass(frozen=True)
class Needs:
    """What a run asks of its workers."""

    plan: Plan
    manifest: Location | None
    """They must see it, and be able to write beside it."""
    kernel: Notation | None

    def packages(self) -> frozenset[str]:
        """What the user's code imports."""
        stages = self.plan.job.all_stages()
        return frozenset().union(*(stage.shipment.packages for stage in stages if isinstance(stage, UserStage)))


def missing_package(packages: Iterable[str]) -> str | None:
    return next((name for name in sorted(packages) if not (sys.modules.get(name) or find_spec(name))), None)


class Executor(ABC):
    user_code: UserCode | None = None
    """Set if the work is done in this process."""

    def __init__(self) -> None:
        self.run = uuid.uuid4().hex

    @abstractmethod
    def cores(self) -> int:
        """How many are there now."""

    def planned_cores(self) -> int:
        return self.cores()

    def wave_size(self) -> int:
        return min(max(2, self.cores() // 4), 64)

    def window(self) -> int:
        """How many splits are under way at once: enough that every core has its next one waiting."""
        return 2 * self.cores() + 2

    @abstractmethod
    def submit(self, calls: Sequence[Call]) -> Future[list[Any]]:
        """Compute the calls' bag."""

    def start(self) -> None:  # noqa: B027
        """`close` is called even if this fails."""

    def news(self) -> Iterator[SplitResult]:
        """Splits that have been finished since the last call, if they can be known before their turn."""
        return iter(())

    def tend(self) -> None:  # noqa: B027
        """Called often while the run waits."""

    @abstractmethod
    def close_user_classes(self) -> None:
        """After the last pass of a run that has gone well."""

    def close(self) -> None:  # noqa: B027
        """Leave no process behind."""
