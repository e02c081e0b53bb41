"""Published limits on computed properties."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import Field, NonNegativeInt, field_validator

from ...settings import Names, known_names
from ..base import Filter

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ...kernel.operations import Operation
    from ...records.batch import Batch, Mask
    from ..context.context import StageContext


@dataclass(frozen=True)
class _Limit:
    descriptor: str
    most: int
    exclusive: bool = False

    def highest(self) -> float:
        return math.nextafter(self.most, 0) if self.exclusive else self.most

    def is_broken_by(self, values: Any) -> Any:
        return values > self.highest()

    def complaint(self, value: float) -> str:
        excess = f"{value - self.most:.4g} over" if value > self.most else "not under"
        return f"{self.descriptor} {value:.6g} is {excess} {self.most}"


@dataclass(frozen=True)
class _Rule:
    limits: tuple[_Limit, ...]
    """The slowest to compute comes last."""
    violations: int = 0


_RULES = {
    "lipinski": _Rule((_Limit("mw", 500), _Limit("NHOHCount", 5), _Limit("NOCount", 10), _Limit("clogp", 5)), 1),
    "veber": _Rule((_Limit("tpsa", 140), _Limit("rotatable_bonds", 10))),
    "ro3": _Rule((_Limit("mw", 300, exclusive=True), _Limit("hbd", 3), _Limit("hba", 3), _Limit("clogp", 3))),
}


class Rules(Filter):
    """Keep the molecules that obey Lipinski's rule of five, Veber's rule or the rule of three."""

    name = "rules"
    main = "names"
    example = "lipinski,veber vendor.sdf.gz -o oral.sdf.gz"
    needs_molecules = True

    names: Names = Field(min_length=1)
    """Any of lipinski, veber and ro3. A molecule must obey all that are named."""
    violations: NonNegativeInt | None = None
    """How many limits of each rule may be broken. The default is 1 for lipinski and 0 for the others."""

    @field_validator("names")
    @classmethod
    def _are_known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return known_names("rule", names, _RULES)

    def operations(self) -> list[Operation[Any]]:
        from ...kernel.operations import Limits, Range
        from ..columns.computed import kernel_columns

        rules = [_RULES[name] for name in self.names]
        columns = kernel_columns(limit.descriptor for rule in rules for limit in rule.limits)
        limits = [
            Limits(tuple(Range(limit.descriptor, high=limit.highest()) for limit in rule.limits), self._allowed(rule))
            for rule in rules
        ]
        return [*columns, *(limits if self.annotate is None else ())]

    def is_foreseen(self) -> bool:
        return True

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        import numpy as np

        from ...records.batch import survived

        values: dict[str, NDArray[np.float64]] = {}
        for name in self.names:
            survivors, found = self._measure(_RULES[name], batch, context)
            values = {earlier: table[:, survived(batch, survivors)] for earlier, table in values.items()}
            batch, values[name] = survivors, found
        obeys = {name: _broken(_RULES[name], values[name]) <= self._allowed(_RULES[name]) for name in self.names}

        def objection(at: int) -> str:
            failed = (name for name in self.names if not obeys[name][at])
            return "; ".join(f"{name}: {_complaints(_RULES[name], values[name][:, at].tolist())}" for name in failed)

        return batch, np.all(list(obeys.values()), axis=0), objection

    def _allowed(self, rule: _Rule) -> int:
        return rule.violations if self.violations is None else self.violations

    def _measure(self, rule: _Rule, batch: Batch, context: StageContext) -> tuple[Batch, NDArray[Any]]:
        """A row of values for each limit. The last means nothing for molecules that pass whatever it is."""
        import numpy as np

        from ...records.batch import survived
        from ..columns.computed import compute

        *quick, slow = (limit.descriptor for limit in rule.limits)
        batch, columns = compute(quick, batch, context)
        values = np.array([columns[name].to_numpy() for name in quick], float)
        survivors, columns = compute([slow], batch, context, only=_broken(rule, values) >= self._allowed(rule))
        last = columns[slow].to_numpy(zero_copy_only=False)
        return survivors, np.vstack([values[:, survived(batch, survivors)], last])


def _broken(rule: _Rule, values: NDArray[Any]) -> Any:
    """For each molecule, how many limits it breaks, of those that have values."""
    return sum(limit.is_broken_by(row) for limit, row in zip(rule.limits, values, strict=False))


def _complaints(rule: _Rule, values: list[float]) -> str:
    pairs = zip(rule.limits, values, strict=True)
    return ", ".join(limit.complaint(value) for limit, value in pairs if limit.is_broken_by(value))
