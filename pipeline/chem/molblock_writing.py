"""Makes a molblock, and checks that it reads back as the same substance. If one drawing does not, another may."""

from __future__ import annotations

from collections.abc import Iterator

from rdkit import Chem

from ..errors import RecordError
from .annotations import label_of, r_group_number
from .dropped_stereo import droppable_marks, telling_marks
from .geometry import as_read_from_3d, is_3d
from .identity import Substance, is_simple
from .layouts import drawings_of, style_a_bond
from .relative_flag import CHIRAL_FLAG, has_relative_flag
from .rereading import with_stated_stereo
from .second_reader import clearest, is_hard_to_draw
from .stereo import ALLENE, atoms_of, marks_of


def write_molblock(mol: Chem.Mol) -> str:
    """Without a title. The molecule's own coordinates are kept if they show its stereo, and always if they are 3D."""
    mol = Chem.Mol(mol)
    mol.SetProp("_Name", "")
    smiles = str(Chem.MolToSmiles(mol))
    if is_simple(mol, smiles) and not (is_3d(mol) or len(Chem.GetMolSubstanceGroups(mol)) or _may_gain_a_side(mol)):
        return str(Chem.MolToMolBlock(mol))
    substance = Substance.of(mol, smiles)
    if not mol.HasProp(CHIRAL_FLAG):  # a molblock's own flag stays, as it does in the records that are copied
        mol.SetIntProp(CHIRAL_FLAG, is_one_enantiomer(substance))
    if is_3d(mol) and substance.marks and (readable := as_read_from_3d(mol)) is not mol:
        substance = Substance.of(readable)
    if "*" in smiles:
        _name_attachment_points(mol)
    right = _right_molblocks(mol, substance)
    return clearest(right, mol) if not is_3d(mol) and is_hard_to_draw(mol, substance.marks) else next(right)


def _may_gain_a_side(mol: Chem.Mol) -> bool:
    """RDKit crosses an open double bond only if it sees the stereo, and so not in a cumulene or a quinone diimine."""
    return bool(telling_marks(mol, [mark for mark in droppable_marks(mol) if not mark.is_chiral]))


def _right_molblocks(mol: Chem.Mol, substance: Substance) -> Iterator[str]:
    """Those that read back as the substance. Raises `RecordError` if none does."""
    losses = []
    for molblock in _molblocks(mol):
        back = _read_back(molblock)
        losses.append("atoms and bonds" if back is None else substance.lost_in(Substance.of(back)))
        if losses[-1] is None:
            yield molblock
    if all(losses):
        lost = min(filter(None, losses), key=len)
        raise RecordError(f"no molblock {'with its 3D coordinates' if is_3d(mol) else 'of it'} keeps its {lost}")


def _read_back(molblock: str, remove_hydrogens: bool = True) -> Chem.Mol | None:
    back = Chem.MolFromMolBlock(molblock, removeHs=remove_hydrogens)
    return None if back is None else with_stated_stereo(back, molblock, "molblock")


def with_header_line(molblock: str, number: int, text: str) -> str:
    """Line 1 names the program, and line 2 is the comment."""
    lines = molblock.split("\n", 3)
    lines[number] = text
    return "\n".join(lines)


def is_one_enantiomer(substance: Substance) -> bool:
    """With a chiral flag of 0, the CTfile format takes the centres that are in no stereo group as a racemate."""
    if has_relative_flag(substance.mol):
        return False
    return any(mark.is_chiral for mark in substance.absolute_marks())


def _name_attachment_points(mol: Chem.Mol) -> None:
    """RDKit writes no label that came of a CXSMILES."""
    for atom in atoms_of(mol):
        if number := r_group_number(atom):
            atom.SetUnsignedProp("_MolFileRLabel", number)
        elif atom.HasProp("atomLabel") and (label := label_of(atom)):
            atom.SetProp("molFileAlias", label)


def _molblocks(mol: Chem.Mol) -> Iterator[str]:
    for drawing in drawings_of(mol):
        yield (molblock := Chem.MolToMolBlock(drawing))
        if (wavy := _with_gains_undone(drawing, molblock)) is not None:
            yield Chem.MolToMolBlock(drawing := wavy)
        yield Chem.MolToV3KMolBlock(drawing)


def _with_gains_undone(drawing: Chem.Mol, molblock: str) -> Chem.Mol | None:
    """Coordinates can specify what the molecule leaves open. A wavy bond or a crossed one says that it is open."""
    if (back := _read_back(molblock, remove_hydrogens=False)) is None:
        return None
    specified = {frozenset(mark.atoms) for mark in marks_of(drawing)}
    gains = [mark for mark in marks_of(back) if frozenset(mark.atoms) not in specified]
    if not gains:
        return None
    marked = Chem.RWMol(drawing)
    for mark in gains:
        if mark.is_chiral:
            style_a_bond(marked, mark.ends if mark.kind == ALLENE else mark.atoms[:1], Chem.BondDir.UNKNOWN)
        else:
            marked.GetBondBetweenAtoms(*mark.atoms[:2]).SetStereo(Chem.BondStereo.STEREOANY)
    return marked
