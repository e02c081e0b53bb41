"""Groups: the ready-made ones, and the features that any group has in a molecule."""

from __future__ import annotations

from functools import cache

from rdkit import Chem, rdBase

from ...errors import UsageError
from ..logs import first_error
from .model import Feature, Group

# Each finds the same atoms whether or not hydrogens are drawn. Acids and bases count whether or not they are ionised.
READY_MADE: dict[str, Group] = {
    "donor": ("[#7,#8;!H0;+0,+1]", "[SX2H1]"),
    "acceptor": ("[O;+0,-1]", "[#7;X1,X2;+0,-1]"),
    "aromatic_ring": ("a1aaaa1", "a1aaaaa1"),
    "hydrophobe": ("[C;+0;!$(C~[#7,#8,#15,#16])]", "[Cl,Br,I;X1]", "[SX2;$(S([#6])[#6])]"),
    "cation": (
        "[+1,+2,+3;!$(*~[-1])]",
        "[NX3;+0;!$(N~[!#1;!$([CX4])])]",
        "[NX2;+0;$(N=C-[NX3]);!$(N-[!#1;!$([CX4])])]",
    ),
    "anion": (
        "[CX3](=O)[OX2H1,OX1-]",
        "[S,P;$(*(=O)[OX2H1,OX1-])]",
        "c1[nH1,nX2][nH1,nX2][nH1,nX2][nH1,nX2]1",
        "[-1,-2;!$(*~[+1]);!$(O[C,S,P]=O);!$(n1nnnc1);!$(n1nncn1)]",
    ),
}

_EVERY_MATCH = Chem.SubstructMatchParameters()
_EVERY_MATCH.useChirality = True
_EVERY_MATCH.maxMatches = _EVERY_MATCH.maxRecursiveMatches = 2**31 - 1


def read_group(text: str) -> Group:
    """Between the bars is SMARTS or the name of a ready-made group; no such name is valid SMARTS."""
    alternatives = (alternative.strip() for alternative in text.split("|"))
    group = tuple(dict.fromkeys(smarts for given in alternatives for smarts in READY_MADE.get(given, (given,))))
    for smarts in group:
        pattern(smarts)
    return group


@cache
def pattern(smarts: str) -> Chem.Mol:
    """Hydrogens are not merged, as they are in a search: here they have positions of their own."""
    if not smarts:
        raise UsageError("the SMARTS is empty")
    if len(smarts.split()) > 1:  # RDKit would take all after the space for a name
        raise UsageError(f"the SMARTS `{' '.join(smarts.split())}` has a space in it")
    with rdBase.BlockLogs():
        parsed = Chem.MolFromSmarts(smarts) if smarts.isascii() else None
    if parsed is None:
        cause = first_error(lambda: Chem.MolFromSmarts(smarts)) if smarts.isascii() else "it is not plain ASCII"
        raise UsageError(f"{smarts} is neither valid SMARTS nor one of {', '.join(READY_MADE)}: {cause}")
    return parsed


def features(mol: Chem.Mol, group: Group) -> list[Feature]:
    matches = (match for smarts in group for match in mol.GetSubstructMatches(pattern(smarts), _EVERY_MATCH))
    return sorted({tuple(sorted(match)) for match in matches})
