"""Pharmacophores as users state them: in a job file, in a YAML file, or, once translated, in CDK's XML."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from math import pi
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from ...chem.pharmacophore.model import Constraint, Group, PharmacophoreQuery
from ...errors import UsageError
from ...settings import Names, Settings, as_list, unknown_name

Keys = tuple[str | int, ...]
Bound = Annotated[Decimal, Field(ge=-1_000_000, le=1_000_000)]


def _mistake(keys: Keys, complaint: str | PydanticCustomError) -> ValidationError:
    """An error that, unlike a ValueError, can point below the model that finds it, and so to the right line."""
    text = complaint if isinstance(complaint, str) else complaint.message()
    error = PydanticCustomError("unknown", "{text}", {"text": text, "key": ""})
    return ValidationError.from_exception_data("query", [{"type": error, "loc": keys, "input": None}])


class _Range(Settings):
    arity: ClassVar[int]
    scales: ClassVar[Mapping[str, Decimal]]
    highest: ClassVar[float]

    between: Names
    """The ids of the groups."""
    lower: Bound
    """The least value that matches."""
    upper: Bound | None = None
    """The greatest value that matches; the same as `lower` if it is not given."""
    units: str

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if len(self.between) != self.arity:
            raise _mistake((), f"this constraint takes {self.arity} groups, not {len(self.between)}")
        if len(set(self.between)) < self.arity:
            twice = max(self.between, key=self.between.count)
            raise _mistake((), f"`{twice}` is named twice; one id is one point, so give the other an id of its own")
        if self.units.lower() not in self.scales:
            raise _mistake(("units",), unknown_name("unit", self.units, self.scales))
        if self.upper is not None and self.lower > self.upper:
            raise _mistake(("lower",), f"`lower` ({self.lower}) is above `upper` ({self.upper})")
        lower, upper = self.in_hundredths()
        if upper < 0 or lower > self.highest * 100:
            raise _mistake(("lower",), f"no {type(self).__name__.lower()} can lie within these bounds")
        return self

    def in_hundredths(self) -> tuple[int, int]:
        scale = 100 * self.scales[self.units.lower()]
        bounds = self.lower, self.lower if self.upper is None else self.upper
        lower, upper = (int((bound * scale).to_integral_value(ROUND_HALF_UP)) for bound in bounds)
        return lower, upper


class Distance(_Range):
    arity = 2
    highest = float("inf")
    scales: ClassVar = {
        **dict.fromkeys(("a", "å", "angstrom", "angstroms"), Decimal(1)),
        "nm": Decimal(10),
        "pm": Decimal("0.01"),
    }

    units: str = "A"
    """A, nm or pm."""


class Angle(_Range):
    """It lies at the second of the three groups."""

    arity = 3
    highest = 180
    scales: ClassVar = {"degrees": Decimal(1), "radians": Decimal(180 / pi)}

    units: str = "degrees"
    """degrees or radians."""


class Definition(Settings):
    name: str = ""
    """What its hits are called."""
    description: str = ""
    """For the reader."""
    groups: dict[str, str] = Field(default_factory=dict)
    """For each id, SMARTS or a ready-made group, with `|` between alternatives."""
    distances: Annotated[tuple[Distance, ...], BeforeValidator(as_list)] = ()
    angles: Annotated[tuple[Angle, ...], BeforeValidator(as_list)] = ()

    def ranges(self) -> dict[Keys, _Range]:
        return {(kind, at): each for kind in ("distances", "angles") for at, each in enumerate(getattr(self, kind))}


class Definitions(Definition):
    """One pharmacophore, or several that share its groups."""

    pharmacophores: Annotated[tuple[Definition, ...], BeforeValidator(as_list)] = ()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.pharmacophores and (self.name or self.ranges()):
            raise _mistake((), "beside `pharmacophores` there can be only `groups`; move the rest into the list")
        self.queries()
        return self

    def queries(self) -> tuple[PharmacophoreQuery, ...]:
        listed: dict[Keys, Definition] = {("pharmacophores", at): each for at, each in enumerate(self.pharmacophores)}
        return tuple(
            self._query(definition, keys, number)
            for number, (keys, definition) in enumerate((listed or {(): self}).items(), 1)
        )

    def _query(self, definition: Definition, keys: Keys, number: int) -> PharmacophoreQuery:
        ranges = definition.ranges()
        if not ranges:
            raise _mistake(keys, "the query is empty: a pharmacophore needs a distance or an angle")
        groups = {
            name: self._group(name, definition, keys, (*keys, *place, "between", at))
            for place, each in ranges.items()
            for at, name in enumerate(each.between)
        }
        ids = _connected_first(list(groups), [each.between for each in ranges.values()])
        constraints = (
            Constraint(tuple(map(ids.index, each.between)), *each.in_hundredths()) for each in ranges.values()
        )
        name = definition.name.strip() or f"query {number}"
        return PharmacophoreQuery(name, ids, tuple(groups[point] for point in ids), tuple(constraints))

    def _group(self, name: str, definition: Definition, keys: Keys, named_at: Keys) -> Group:
        from ...chem.pharmacophore.groups import READY_MADE, read_group

        for scope, place in ((definition, keys), (self, ())):
            if name in scope.groups:
                try:
                    return read_group(scope.groups[name])
                except UsageError as error:
                    raise _mistake((*place, "groups", name), f"the group `{name}`: {error}") from None
        if name not in READY_MADE:
            raise _mistake(named_at, unknown_name("group", name, {**definition.groups, **self.groups, **READY_MADE}))
        return READY_MADE[name]


def _connected_first(ids: list[str], links: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """In the order given, except that a point tied to an earlier one goes before one that is not, to fail sooner."""
    ordered: list[str] = []
    while ids:
        tied = {point for link in links if not set(link).isdisjoint(ordered) for point in link}
        ordered.append(next((point for point in ids if point in tied), ids[0]))
        ids = [point for point in ids if point != ordered[-1]]
    return tuple(ordered)
