"""Stereo along an axis through rings, as in spiro[3.3]heptanes and alkylidenecyclohexanes, which RDKit's readers drop.

`dedupe` must not merge such isomers, nor a conversion or a conformer change them, so these read the text again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rdkit import Chem

from ..errors import RecordError
from ..records.batch import Notation
from .identity import Substance, substance_key
from .molblock_writing import CHIRAL_FLAG, is_one_enantiomer, molblocks_of
from .molecules import read_molecule, write_molecule
from .stereo import CENTRE, DOUBLE_BOND, STEREO_DONE, Mark, groups_of, marks_of, symmetry_classes

_PIVOT = Chem.MolFromSmarts("[x4,x2&D3&^2&A&$(*=!@[!D1])]")


def record_key(mol: Chem.Mol, structure: bytes, notation: Notation | None) -> str:
    """`substance_key`, unless `mol` lacks stereo that is in the `structure` from which it was read."""
    whole = _with_dropped_marks(mol, structure, notation)
    return whole.key if whole else substance_key(mol)


def with_ring_axes(mol: Chem.Mol, structure: bytes, notation: Notation | None) -> Chem.Mol:
    """For embedding. Mostly it is `mol` itself."""
    whole = _with_dropped_marks(mol, structure, notation)
    return _flagged(_as_drawn(structure, notation), whole) if whole else mol


def convert(mol: Chem.Mol, structure: bytes, notation: Notation | None, wanted: Notation) -> str:
    """`write_molecule`, with the stereo that `mol` lacks of the `structure` from which it was read."""
    if not (whole := _with_dropped_marks(mol, structure, notation)):
        return write_molecule(mol, wanted)
    drawn = _flagged(_as_drawn(structure, notation), whole)
    for text in molblocks_of(drawn) if wanted == "molblock" else _spellings(drawn):
        if record_key(read_molecule(text.encode(), wanted), text.encode(), wanted) == whole.key:
            return text
    raise RecordError(f"no {'molblock' if wanted == 'molblock' else 'SMILES'} of it keeps its stereo along a ring axis")


def changed_with_ring_axes(
    mol: Chem.Mol, structure: bytes, notation: Notation, change: Callable[[Chem.Mol], Chem.Mol], written: str
) -> str:
    """`written` spells what `change` has made of `mol`. It is spelled anew if `mol` lacks stereo of its `structure`."""
    if not (whole := _with_dropped_marks(mol, structure, notation)):
        return written
    changed = change(_flagged(_as_drawn(structure, notation), whole))
    changed.SetIntProp(STEREO_DONE, 1)
    expected = substance_key(read_molecule(written.encode(), notation))
    for text in molblocks_of(_flagged(changed, whole)) if notation == "molblock" else _spellings(changed):
        back = read_molecule(text.encode(), notation)
        kept = _with_dropped_marks(back, text.encode(), notation)
        if kept and substance_key(back) == expected and _count_dropped(kept) == _count_dropped(whole):
            return text
    raise RecordError("its parent would lose its stereo along a ring axis")


def _count_dropped(whole: Substance) -> int:
    return len(whole.marks) - len(marks_of(whole.mol))


def _flagged(drawn: Chem.Mol, whole: Substance) -> Chem.Mol:
    """Ready to be written as a molblock, whose own chiral flag stays."""
    drawn.SetProp("_Name", "")
    if not drawn.HasProp(CHIRAL_FLAG):
        drawn.SetIntProp(CHIRAL_FLAG, is_one_enantiomer(whole))
    return drawn


def _spellings(drawn: Chem.Mol) -> Iterator[str]:
    options = Chem.SmilesWriteParams()
    for options.canonical in (True, False):
        yield Chem.MolToCXSmiles(drawn, options, Chem.CXSmilesFields.CX_ENHANCEDSTEREO)


def _has_pivot(mol: Chem.Mol) -> bool:
    """A spiro atom, or a ring's end of a double bond, from which a ring looks the same both ways."""
    atoms = [mol.GetAtomWithIdx(index) for (index,) in mol.GetSubstructMatches(_PIVOT)]
    ranks = symmetry_classes(mol) if atoms else []
    return any(_is_in_symmetric_ring(atom, ranks) for atom in atoms)


def _is_in_symmetric_ring(atom: Chem.Atom, ranks: list[int]) -> bool:
    beside = [ranks[bond.GetOtherAtomIdx(atom.GetIdx())] for bond in atom.GetBonds() if bond.IsInRing()]
    return len(beside) in (2, 4) and len(set(beside)) < len(beside)


def _with_dropped_marks(mol: Chem.Mol, structure: bytes, notation: Notation | None) -> Substance | None:
    """None if RDKit has dropped nothing that tells two isomers apart."""
    if (notation == "smiles" and b"@" not in structure) or not _has_pivot(mol):
        return None
    substance, drawn = Substance.of(mol).without_idle_centres(), _as_drawn(structure, notation)
    if drawn.GetNumAtoms() != substance.mol.GetNumAtoms():
        return None
    ranks, kept = symmetry_classes(substance.mol), substance.marks
    places = {frozenset(mark.atoms) for mark in kept}
    dropped = [
        mark for mark in marks_of(drawn) if frozenset(mark.atoms) not in places and _is_on_an_axis(mark, drawn, ranks)
    ]
    search = Substance(substance.mol, substance.smiles, [*kept, *dropped]).search
    description = search([]).best().description if dropped else ""
    telling = [mark for mark in dropped if search([], (mark,)).best().description != description]
    if all(mark.kind != CENTRE for mark in telling):  # drawings give double bonds alone a side without meaning to
        return None
    whole = Substance(substance.mol, substance.smiles, [*kept, *telling])
    whole.groups = groups_of(drawn, whole.marks)
    return whole


def _is_on_an_axis(mark: Mark, mol: Chem.Mol, ranks: list[int]) -> bool:
    atoms = [mol.GetAtomWithIdx(atom) for atom in mark.atoms]
    if mark.kind == CENTRE:
        has_four_ligands = atoms[0].GetTotalDegree() == 4 or atoms[0].GetAtomicNum() in (15, 16, 33, 34)
        return has_four_ligands and atoms[0].GetDegree() >= 3 and _is_in_symmetric_ring(atoms[0], ranks)
    return mark.kind == DOUBLE_BOND and any(_is_in_symmetric_ring(atom, ranks) for atom in atoms)


def _as_drawn(structure: bytes, notation: Notation | None) -> Chem.Mol:
    """With every mark that the text has."""
    read = Chem.MolFromSmiles if notation == "smiles" else Chem.MolFromMolBlock
    mol = Chem.RemoveHs(read(structure.decode(errors="replace"), sanitize=False))
    if notation != "smiles":
        Chem.DetectBondStereochemistry(mol)
    Chem.SetBondStereoFromDirections(mol)
    mol.SetIntProp(STEREO_DONE, 1)  # or else RDKit's writers drop the marks too
    return mol
