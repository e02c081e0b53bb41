"""Tell a SMILES or a SMARTS from an id, a name or a number, to find the column that holds the structures."""

import re
from collections import Counter

from rdkit import Chem, rdBase

# This runs in the client with no timer, and RDKit's cost grows faster than the text.
_LONGEST_PARSED = 2000
_SHAPE = re.compile(
    r"(?:Cl|Br|[BCNOPSFIbcnops*]|\[[^\[\]\s]+\])(?:Cl|Br|[BCNOPSFIbcnops*]|\[[^\[\]\s]+\]|[-+=#$:~/\\.()%<>0-9])*+"
)
_SMILES_ATOM = re.compile(r"\[\d*([A-Z][a-z]?|se|as|te|[a-z])[^\]]*\]|(Cl|Br|[BCNOPSFIbcnops])")
_MOLBLOCK_ATOM = re.compile(r"(?m)^(?:[ \d.-]{30} |M  V30 \d+ )([A-Z][a-z]?) ")
_EXTENSION = re.compile(r"\s+\|.*\|")


def looks_like_smarts(text: str) -> bool:
    if not text.isascii() or len(_EXTENSION.sub("", text).split()) != 1 or len(text) > _LONGEST_PARSED:
        return False
    with rdBase.BlockLogs():
        return Chem.MolFromSmarts(text) is not None


def looks_like_smiles(text: str) -> bool:
    """Whether the text is spelled as one SMILES or CXSMILES, with no name after it. Its chemistry is not checked."""
    shape = _SHAPE.match(text)
    if shape is None or (shape.end() < len(text) and not _EXTENSION.fullmatch(text, shape.end())):
        return False
    if shape.end() > _LONGEST_PARSED:
        return True
    with rdBase.BlockLogs():
        return shape[0].isascii() and Chem.MolFromSmiles(shape[0], sanitize=False) is not None


def heavy_atoms_in(structure: str) -> Counter[str]:
    """Of a SMILES, an InChI or a molblock, by element. Read off the text, so it is quick and cannot fail."""
    if structure.startswith("InChI="):
        counts = Counter[str]()
        for times, formula in re.findall(r"(\d*)([A-Z][^.]*)", structure.partition("/")[2].partition("/")[0]):
            for symbol, count in re.findall(r"([A-Z][a-z]?)(\d*)", formula):
                counts[symbol] += int(times or 1) * int(count or 1)
    elif "\n" in structure:
        counts = Counter(_MOLBLOCK_ATOM.findall(structure))
    else:
        counts = Counter("".join(found).capitalize() for found in _SMILES_ATOM.findall(structure.split()[0]))
    del counts["H"]
    return counts
