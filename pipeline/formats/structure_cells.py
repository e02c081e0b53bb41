"""The structures in a column of any kind of table: SMILES, InChI or molblocks."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..records.arrays import concatenated, gather, text_array, to_mask
from ..records.batch import Notation, Spans
from .bytes.scan import SPACE
from .molblocks import title_and_rest

Spelling = Literal["smiles", "inchi", "molblock"]

INCHI_PREFIX = "InChI="
NO_SMILES = "the SMILES is empty"
SPACE_INSIDE = "the SMILES has white space inside it"
_ONE_STRUCTURE = r"(?s)^[^\s\pZ]*(\s+\|.*\|)?$"
_PADDING = " \t\r\n\xa0\u200b\ufeff"
_LAST_ASCII = 0x7F


def notation_of(spelling: Spelling) -> Notation:
    """An InChI becomes a SMILES before any stage sees it."""
    return "molblock" if spelling == "molblock" else "smiles"


def structures_in(texts: pa.Array, spelling: Spelling) -> tuple[Spans, dict[int, str]]:
    """Each cell's structure, and why some cells have none. The texts have no nulls."""
    if spelling == "molblock":
        return _molblocks_in(Spans.from_arrow(texts))
    data = np.frombuffer(concatenated(texts), np.uint8)
    if data.min(initial=SPACE + 1) > SPACE and data.max(initial=0) <= _LAST_ASCII:
        structures = Spans.from_arrow(texts)
        return structures, empty_ones(structures)
    texts = pc.utf8_trim(texts, _PADDING)
    structures = Spans.from_arrow(texts)
    # RDKit would take what follows the space for a name, and half a molecule for the whole.
    broken = np.flatnonzero(~to_mask(pc.match_substring_regex(texts, _ONE_STRUCTURE)))
    return structures, empty_ones(structures) | dict.fromkeys(broken.tolist(), SPACE_INSIDE)


def empty_ones(structures: Spans) -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(structures.starts == structures.ends).tolist(), NO_SMILES)


def or_titles(ids: pa.Array, molblocks: pa.Array) -> pa.Array:
    """A molblock's title stands in for an id that is missing."""
    pairs = zip(ids.to_pylist(), molblocks.to_pylist(), strict=True)
    return text_array([name or (title_and_rest(text.encode()) or [b""])[0].decode() for name, text in pairs])


def _molblocks_in(cells: Spans) -> tuple[Spans, dict[int, str]]:
    texts = gather(cells, pa.large_binary()).to_pylist()
    found = [title_and_rest(text) for text in texts]
    faults = {
        row: "the cell holds no whole molblock" if texts[row].strip() else "the molblock is empty"
        for row, parts in enumerate(found)
        if parts is None
    }
    return Spans.from_texts([parts[1] if parts else b"" for parts in found]), faults
