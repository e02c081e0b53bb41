"""Decides what to try after a child has died on a split. A record is rejected only if it fails again by itself."""

from __future__ import annotations

from collections import Counter

from ...errors import ResumableError
from .child import Request
from .child_process import Death
from .guard import KERNEL, Suspect

_FRUITLESS_DEATHS = 8


class Recovery:
    """Changes `request` into the next one to make."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.needs_all_memory = False
        """The next try must be the only work on its worker."""
        self.kernel_failure: str | None = None
        self.unclosed_classes: list[str] = []
        """They held the work of earlier splits when their process died."""
        self._failures_alone: Counter[Suspect] = Counter()
        self._fruitless = 0

    def after_death(self, death: Death) -> None:
        had_its_chance = self.needs_all_memory or not death.may_lack_memory
        self.needs_all_memory |= death.may_lack_memory
        suspect, request = death.suspect, self.request
        self._fruitless = 0 if request.journals[-1] else self._fruitless + 1
        if suspect == KERNEL and had_its_chance:
            self.kernel_failure, request.failures.allows_kernel = death.cause, False
        elif suspect and had_its_chance and self._is_proven(suspect, death):
            request.failures.skipped[suspect] = death.cause
            request.retried_alone, self.needs_all_memory, self._fruitless = None, False, 0
        elif self._fruitless >= _FRUITLESS_DEATHS:
            raise ResumableError(
                f"a part of {request.split.source()} {death.cause} {self._fruitless} times, and "
                "no single record is to blame; try a smaller --split-size, or more memory (--max-memory)"
            )
        elif suspect and suspect.rows == 1:
            request.retried_alone = suspect

    def _is_proven(self, suspect: Suspect, death: Death) -> bool:
        """A call on several rows needs no second try, since it is only cut up."""
        self._failures_alone[suspect] += suspect == self.request.retried_alone
        return suspect.rows > 1 or self._failures_alone[suspect] >= (1 if death.is_certain else 2)

    def after_passing_alone(self) -> None:
        assert self.request.retried_alone is not None, "only a record that is retried alone gives no result"
        self._fruitless = 0 if self.request.journals[-1] else self._fruitless
        self.request.failures.passed_alone.add(self.request.retried_alone)
        self.request.retried_alone = None
