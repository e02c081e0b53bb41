"""Makes a molblock, and checks that it reads back as the same substance. If one drawing does not, another may."""

from __future__ import annotations

from collections.abc import Iterator

from rdkit import Chem

from ..errors import RecordError
from .annotations import label_of, r_group_number, without_abbreviations
from .geometry import as_read_from_3d
from .identity import Substance, is_simple
from .relative_flag import has_relative_flag
from .stereo import DOUBLE_BOND, atoms_of, bonds_of, marks_of

CHIRAL_FLAG = "_MolFileChiralFlag"

_RANDOM_LAYOUTS, _ORDERS, _EMBEDDINGS = 4, 30, 12


def write_molblock(mol: Chem.Mol, read_as: Chem.Mol | None = None) -> str:
    """Without a title. The molecule's own coordinates are kept if they show its stereo, and always if they are 3D.

    `read_as` is the molecule without the marks that RDKit drops on reading, if it has such.
    """
    mol = Chem.Mol(mol)
    mol.SetProp("_Name", "")
    smiles = str(Chem.MolToSmiles(mol))
    if is_simple(mol, smiles) and not is_3d(mol) and not len(Chem.GetMolSubstanceGroups(mol)):
        return str(Chem.MolToMolBlock(mol))
    expected = mol if read_as is None else read_as
    substance, losses = Substance.of(expected, smiles if read_as is None else None), []
    if not mol.HasProp(CHIRAL_FLAG):  # a molblock's own flag stays, as it does in the records that are copied
        mol.SetIntProp(CHIRAL_FLAG, is_one_enantiomer(substance))
    if is_3d(mol) and substance.marks and (readable := as_read_from_3d(expected)) is not expected:
        substance = Substance.of(readable)
    if "*" in smiles:
        _name_attachment_points(mol)
    for molblock in molblocks_of(mol):
        back = Chem.MolFromMolBlock(molblock)
        losses.append("atoms and bonds" if back is None else substance.lost_in(Substance.of(back)))
        if losses[-1] is None:
            return molblock
    lost = min(filter(None, losses), key=len)
    raise RecordError(f"no molblock {'with its 3D coordinates' if is_3d(mol) else 'of it'} keeps its {lost}")


def with_header_line(molblock: str, number: int, text: str) -> str:
    """Line 1 names the program, and line 2 is the comment."""
    lines = molblock.split("\n", 3)
    lines[number] = text
    return "\n".join(lines)


def is_3d(mol: Chem.Mol) -> bool:
    return bool(mol.GetNumConformers() and mol.GetConformer().Is3D())


def is_one_enantiomer(substance: Substance) -> bool:
    """With a chiral flag of 0, the CTfile format takes the centres that are in no stereo group as a racemate."""
    if has_relative_flag(substance.mol):
        return False
    return any(mark.kind != DOUBLE_BOND for mark in substance.absolute_marks())


def _name_attachment_points(mol: Chem.Mol) -> None:
    """RDKit writes no label that came of a CXSMILES."""
    for atom in atoms_of(mol):
        if number := r_group_number(atom):
            atom.SetUnsignedProp("_MolFileRLabel", number)
        elif atom.HasProp("atomLabel") and (label := label_of(atom)):
            atom.SetProp("molFileAlias", label)


def molblocks_of(mol: Chem.Mol) -> Iterator[str]:
    for drawing in _drawings(mol):
        yield (molblock := Chem.MolToMolBlock(drawing))
        if (wavy := _with_gains_undone(drawing, molblock)) is not None:
            yield Chem.MolToMolBlock(drawing := wavy)
        yield Chem.MolToV3KMolBlock(drawing)


def _drawings(mol: Chem.Mol) -> Iterator[Chem.Mol]:
    """The usual one first, and the dearest last."""
    yield mol
    if len(Chem.GetMolSubstanceGroups(mol)):  # RDKit cannot read all that it writes of them
        yield (mol := without_abbreviations(mol))
    centres = [atom.GetIdx() for atom in atoms_of(mol) if atom.GetChiralTag() and atom.GetTotalNumHs()]
    with_hydrogens = [Chem.AddHs(mol, onlyOnAtoms=centres, addCoords=True)] if centres else []
    if mol.GetNumConformers():
        yield from with_hydrogens
    if not is_3d(mol):
        for each in (mol, *with_hydrogens):
            yield from _layouts(each)
    yield from _reordered(mol)
    if not is_3d(mol):
        yield from _embedded(mol)
    yield from _with_plain_bonds(mol)


def _with_plain_bonds(mol: Chem.Mol) -> Iterator[Chem.Mol]:
    """RDKit reads no wedge beside a dative bond, but makes one of a single bond from an overfull atom to a metal."""
    mol = Chem.Mol(mol)
    Chem.Kekulize(mol, clearAromaticFlags=True)
    datives = [bond for bond in bonds_of(mol) if bond.GetBondType() == Chem.BondType.DATIVE]
    for bond in datives:
        bond.SetBondType(Chem.BondType.SINGLE)
    if datives:
        mol.UpdatePropertyCache(strict=False)
        yield mol


def _layouts(mol: Chem.Mol) -> Iterator[Chem.Mol]:
    from rdkit.Chem import rdCoordGen, rdDepictor

    mol = Chem.Mol(mol)
    rdDepictor.Compute2DCoords(mol, useRingTemplates=True)
    yield mol
    rdCoordGen.AddCoords(mol)
    yield mol
    for seed in range(1, _RANDOM_LAYOUTS + 1):
        rdDepictor.Compute2DCoords(mol, nFlipsPerSample=3, nSample=20, sampleSeed=seed, permuteDeg4Nodes=True)
        yield mol


def _reordered(mol: Chem.Mol) -> Iterator[Chem.Mol]:
    """In some orders of its bonds, RDKit misreads a right drawing of cross-conjugated double bonds."""
    if sum(mark.kind == DOUBLE_BOND for mark in marks_of(mol)) < 3:
        return
    writing, reading = Chem.SmilesWriteParams(), Chem.SmilesParserParams()
    reading.removeHs = False
    for root in max(Chem.GetMolFrags(mol), key=len)[:_ORDERS]:
        writing.rootedAtAtom = root
        if (reordered := Chem.MolFromSmiles(Chem.MolToCXSmiles(mol, writing), reading)) is not None:
            reordered.SetIntProp(CHIRAL_FLAG, mol.GetIntProp(CHIRAL_FLAG))
            yield reordered


def _embedded(mol: Chem.Mol) -> Iterator[Chem.Mol]:
    """Some cages have no flat drawing, and RDKit reads the arrangement round a metal only from 3D coordinates."""
    from rdkit.Chem import rdDistGeom

    if not marks_of(mol):
        return
    whole = Chem.AddHs(mol)
    for seed in range(1, _EMBEDDINGS + 1):
        if rdDistGeom.EmbedMolecule(whole, randomSeed=seed, maxAttempts=10, useRandomCoords=seed % 2 == 0) >= 0:
            _set_fragments_apart(whole)
            yield whole
        elif seed > 1:
            return


def _set_fragments_apart(mol: Chem.Mol) -> None:
    """RDKit embeds them on top of each other."""
    positions, edge = mol.GetConformer().GetPositions(), 0.0
    for fragment in map(list, Chem.GetMolFrags(mol)):
        positions[fragment, 0] += edge - positions[fragment, 0].min()
        edge = positions[fragment, 0].max() + 3
    mol.GetConformer().SetPositions(positions)


def _with_gains_undone(drawing: Chem.Mol, molblock: str) -> Chem.Mol | None:
    """Coordinates can specify what the molecule leaves open. A wavy bond or a crossed one says that it is open."""
    if (back := Chem.MolFromMolBlock(molblock, removeHs=False)) is None:
        return None
    specified = {frozenset(mark.atoms) for mark in marks_of(drawing)}
    gains = [mark for mark in marks_of(back) if frozenset(mark.atoms) not in specified]
    if not gains:
        return None
    marked = Chem.RWMol(drawing)
    for mark in gains:
        if mark.kind == DOUBLE_BOND:
            marked.GetBondBetweenAtoms(*mark.atoms).SetStereo(Chem.BondStereo.STEREOANY)
        else:
            _make_a_bond_wavy(marked, mark.atoms[0])
    return marked


def _make_a_bond_wavy(mol: Chem.RWMol, centre: int) -> None:
    """It must start at the centre, and is best kept away from other stereo."""

    def drawbacks(bond: Chem.Bond) -> tuple[bool, bool, int]:
        other = mol.GetAtomWithIdx(bond.GetOtherAtomIdx(centre))
        is_in_stereo = bool(other.GetChiralTag()) or any(each.GetStereo() for each in other.GetBonds())
        return is_in_stereo, bond.GetBeginAtomIdx() != centre, other.GetDegree()

    bonds = (bond for bond in mol.GetAtomWithIdx(centre).GetBonds() if bond.GetBondType() == Chem.BondType.SINGLE)
    bond = min((bond for bond in bonds if bond.GetBondDir() != Chem.BondDir.UNKNOWN), key=drawbacks, default=None)
    if bond is None:
        return
    other = bond.GetOtherAtomIdx(centre)
    if bond.GetBeginAtomIdx() != centre:
        mol.RemoveBond(centre, other)
        mol.AddBond(centre, other, Chem.BondType.SINGLE)
    mol.GetBondBetweenAtoms(centre, other).SetBondDir(Chem.BondDir.UNKNOWN)
