"""The memory that Python shares with the entry point for simple descriptors."""

from typing import Annotated, Any

import numpy as np

from ..layout import BLOCK_FIELDS, ELEMENT_COUNT

MAX_ISOTOPE = 300
MAX_FORMULA_LENGTH = 48
LONGEST_TERM = 8  # a symbol and its count, or a sign and the charge
# Up to this count, multiplying hydrogen's weight is exact, so it does not matter whether RDKit's compiler fused the
# multiplication with the addition.
MAX_HYDROGENS = 8

COUNTS = ("heavy_atoms", "rings", "nh_oh", "n_o")
HEAVY_ATOMS, RINGS, NH_OH, N_O = range(len(COUNTS))

# One call's input and output. Arrays are given by address.
_WORDS = "molfiles wants_rings wants_formula"
_OUTPUTS = "weights counts formulas formula_edges"
MEASURES = np.dtype(
    [
        *BLOCK_FIELDS.items(),
        *((name, np.int64) for name in f"{_WORDS} {_OUTPUTS}".split()),
        ("masses", np.float64, (ELEMENT_COUNT, MAX_ISOTOPE)),  # the average weight comes first; 0 if unknown
        ("formula_order", np.int8, ELEMENT_COUNT - 1),
        ("symbols", np.uint8, (ELEMENT_COUNT, 2)),
        ("census", np.int32, ELEMENT_COUNT),  # scratch, zero between records
    ],
    align=True,
)

Measures = Annotated[Any, MEASURES]
Words = Annotated[Any, np.dtype(np.int64)]
