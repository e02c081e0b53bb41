"""What the client needs of any place where tasks run."""

from __future__ import annotations

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from ...storage.location import Location
from ...user_code.loading import UserCode
from ..plan.input_plan import Plan
from ..results import SplitResult
from ..tasks import Function, Task, TaskResult

Futures = list[Future[list[TaskResult]]]


@dataclass(frozen=True)
class Needs:
    """What a run asks of its workers."""

    plan: Plan
    manifest: Location | None
    """They must see it, and be able to write beside it."""
    kernel: bool

    def packages(self) -> frozenset[str]:
        """What the user's code imports."""
        shipments = filter(None, (stage.user_code() for stage in self.plan.job.every_stage()))
        return frozenset().union(*(shipment.packages for shipment in shipments))


class Executor(ABC):
    is_local = True
    """Its tasks run in this process, so they see the client's disk and memory."""
    user_code: UserCode | None = None
    """Set if there are no child processes."""

    def __init__(self) -> None:
        self.run = uuid.uuid4().hex

    @abstractmethod
    def cores(self) -> int:
        """How many are there now."""

    def planned_cores(self) -> int:
        return self.cores()

    def queue_length(self) -> int:
        """How many small tasks are worth submitting before any core is free for them."""
        return 0

    def shared(self, function: Function) -> Any:
        """What to submit in place of a function that many tasks have, so that it travels once."""
        return function

    @abstractmethod
    def submit(self, name: str, function: Any, tasks: Sequence[Task], after_fold: Any) -> Futures:
        """A future for each task, or one for all if they are folded."""

    def start(self) -> None:  # noqa: B027
        """`close` is called even if this fails."""

    def news(self) -> Iterator[SplitResult]:
        """Splits that have been finished since the last call, if they can be known before their turn."""
        return iter(())

    def tend(self) -> None:  # noqa: B027
        """Called often while the run waits."""

    def close_user_classes(self) -> None:  # noqa: B027
        """After the last pass of a run that has gone well. It ends the child processes too."""

    def close(self) -> None:  # noqa: B027
        """Leave no process behind."""
