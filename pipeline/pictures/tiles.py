"""Records drawn, with what a stage found in them marked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..chem.catalogs import catalog_alerts
from ..chem.drawing import TOO_LARGE, NotDrawnError, Shape, draw
from ..chem.query import Query
from ..records.tally import READ
from ..stages.base import Stage
from ..stages.chemistry.alerts import Alerts
from ..stages.chemistry.search import Search
from ..stages.pharmacophore.search import ATOMS, Pharmacophore
from .cards import Card, shortened
from .drops import Cause, Example
from .report_data import Reject

_MOST_MARKED_QUERIES = 5
_FEATURE = re.compile(r"=(\d{1,6}(?:,\d{1,6})*)(?= |$)")


@dataclass(frozen=True)
class Tile:
    title: str
    cells: dict[str, str]
    shapes: list[Shape]
    text: str
    """Stands in for the shapes where there are none."""
    note: str = ""

    @property
    def is_marked(self) -> bool:
        return any(shape.attributes["class"] == "mark" for shape in self.shapes)


def kept_tile(card: Card, stages: Sequence[Stage]) -> Tile:
    queries = [query for stage in stages for query in _found_in_kept(stage, card)]
    features = _FEATURE.findall(card.cells.get(ATOMS, "")) if any(isinstance(s, Pharmacophore) for s in stages) else []
    atoms = {int(number) - 1 for feature in features for number in feature.split(",")}
    return _tile(card, queries[:_MOST_MARKED_QUERIES], atoms)


def dropped_tile(example: Example, stage: Stage, cause: Cause) -> Tile:
    card, own_reason = example.card, cause.part_of(example.reason)
    tile = _tile(card if card.structure is None else replace(card, cells={}), _blamed(stage, own_reason))
    return tile if own_reason == cause.text else replace(tile, note=own_reason.rpartition(": ")[2])


def rejected_tile(reject: Reject) -> Tile:
    stage = "" if reject.stage == READ else f", at {reject.stage}"
    tile = _tile(Card(reject.structure, reject.id, {}))
    return Tile(reject.id, {}, tile.shapes, reject.record, reject.place + stage)


def _tile(card: Card, queries: Iterable[Query] = (), atoms: Iterable[int] = ()) -> Tile:
    if not card.structure:
        return Tile(card.id, card.cells, [], "" if card.structure is None else TOO_LARGE)
    smiles = "" if "\n" in card.structure else shortened(card.structure)
    try:
        return Tile(card.id, card.cells, draw(card.structure, list(queries), set(atoms)), smiles)
    except NotDrawnError as reason:
        return Tile(card.id, card.cells, [], f"{reason}\n{smiles}".strip())


def _found_in_kept(stage: Stage, card: Card) -> list[Query]:
    if isinstance(stage, Search) and not stage.invert:
        named = stage.queries and stage.into in card.cells
        return _named(stage, card.cells[stage.into]) if named else list(stage.parsed())
    if isinstance(stage, Search | Alerts) and card.cells.get(stage.annotate or ""):
        return _blamed(stage, card.cells[stage.annotate or ""])
    return []


def _blamed(stage: Stage, objection: str) -> list[Query]:
    """The queries for which a stage objects to a molecule."""
    if isinstance(stage, Search) and stage.invert:
        return _named(stage, objection.removeprefix("matches ")) if stage.queries else list(stage.parsed())
    return _named(stage, objection) if isinstance(stage, Alerts) else []


def _named(stage: Search | Alerts, listed: str) -> list[Query]:
    """Names may have semicolons themselves, so the list cannot be split."""
    listed = f";{listed.replace('; ', ';')};"
    return [query for name, query in _queries(stage) if f";{name.replace('; ', ';')};" in listed][:_MOST_MARKED_QUERIES]


def _queries(stage: Search | Alerts) -> Iterator[tuple[str, Query]]:
    yield from zip((query.name for query in stage.named), stage.parsed(), strict=True)
    for catalog in stage.catalogs if isinstance(stage, Alerts) else ():
        yield from ((alert.name, alert.query) for alert in catalog_alerts(catalog))
