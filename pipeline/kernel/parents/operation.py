"""What `standardize` asks of the kernel."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ...chem.salts import LISTS, excluded_metals, listed_patterns, pipeline_version
from ...records.batch import TEXT
from ..canon.layout import set_up_canon
from ..layout import NEEDS_STEREO
from ..molecule import set_up
from ..operations import Operation, Output, Positions, Slot, text_slot
from ..structs import allocate
from .layout import Parent

COMPARED_PIPELINE_VERSIONS = ("1.2.4",)


@dataclass(frozen=True)
class Parents(Operation[pa.Array]):
    """The canonical SMILES of each record's parent, or an empty text if the molecule is its own."""

    keep_isotopes: bool

    def is_possible(self) -> bool:
        return pipeline_version() in COMPARED_PIPELINE_VERSIONS

    def checked_as(self) -> str:
        return "parents"

    def rdkit_seconds(self) -> float:
        return 1e-4

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        state = allocate(Parent)
        parent = state[0]
        set_up_canon(parent["canon"])
        set_up(parent["reread"], from_molfile=False)
        parent["reread"]["needs"], parent["keeps_isotopes"] = NEEDS_STEREO, self.keep_isotopes
        parent["largest_salt"] = max(each.GetNumAtoms() for name in LISTS for each in listed_patterns(name))
        parent["is_excluded_metal"][excluded_metals()] = True
        return text_slot("parent", state)

    def result(self, output: Output, positions: Positions) -> pa.Array:
        return output.written(positions, TEXT)
