"""Records drawn, with what a stage found in them marked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..chem.drawing import TOO_LARGE, NotDrawnError, Shape, draw
from ..records.tally import READ
from ..stages.base import Highlights, Stage
from .cards import Card, shortened
from .drops import Cause, Example
from .report_data import Reject

_MOST_MARKED_QUERIES = 5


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
    return _tile(card, [stage.highlights(card.cells) for stage in stages])


def dropped_tile(example: Example, stage: Stage, cause: Cause) -> Tile:
    card, own_reason = example.card, cause.part_of(example.reason)
    blamed = stage.highlights(card.cells, own_reason)
    tile = _tile(card if card.structure is None else replace(card, cells={}), [blamed])
    return tile if own_reason == cause.text else replace(tile, note=own_reason.rpartition(": ")[2])


def rejected_tile(reject: Reject) -> Tile:
    stage = "" if reject.stage == READ else f", at {reject.stage}"
    tile = _tile(Card(reject.structure, reject.id, {}))
    return Tile(reject.id, {}, tile.shapes, reject.record, reject.place + stage)


def _tile(card: Card, highlights: Sequence[Highlights] = ()) -> Tile:
    if not card.structure:
        return Tile(card.id, card.cells, [], "" if card.structure is None else TOO_LARGE)
    smiles = "" if "\n" in card.structure else shortened(card.structure)
    queries = [query for each in highlights for query in each.queries][:_MOST_MARKED_QUERIES]
    atoms = {atom for each in highlights for atom in each.atoms}
    try:
        return Tile(card.id, card.cells, draw(card.structure, queries, atoms), smiles)
    except NotDrawnError as reason:
        return Tile(card.id, card.cells, [], f"{reason}\n{smiles}".strip())
