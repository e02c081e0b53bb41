"""Makes a molblock, and checks that it reads back as the same substance. If one drawing does not, another may."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rdkit import Chem
from rdkit.Chem import rdDepictor

from ..errors import RecordError
from .annotations import label_of, r_group_number, without_abbreviations
from .chain_geometry import sense_shown, twist_chains
from .dropped_stereo import droppable_marks, has_dropped_stereo, telling_marks
from .geometry import as_read_from_3d
from .identity import Substance, is_simple
from .relative_flag import has_relative_flag
from .rereading import with_stated_stereo
from .second_reader import clearest, is_hard_to_draw
from .stereo import ALLENE, CUMULATED, DOUBLE_BOND, Mark, atoms_of, bonds_of, marks_of, put_mark

CHIRAL_FLAG = "_MolFileChiralFlag"

_RANDOM_LAYOUTS, _ORDERS, _EMBEDDINGS = 4, 30, 12
_WEDGES = (Chem.BondDir.BEGINWEDGE, Chem.BondDir.BEGINDASH)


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


def is_3d(mol: Chem.Mol) -> bool:
    return bool(mol.GetNumConformers() and mol.GetConformer().Is3D())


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
    for drawing in map(_showing_chains, _drawings(mol)) if has_dropped_stereo(mol) else _drawings(mol):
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


def _showing_chains(mol: Chem.Mol) -> Chem.Mol:
    """RDKit draws a cumulene either way, and puts no wedge on an allene."""
    chains = [mark for mark in marks_of(mol) if mark.kind in CUMULATED]
    if not chains or is_3d(mol):
        return mol
    drawing = Chem.RWMol(mol)
    if not drawing.GetNumConformers():
        rdDepictor.Compute2DCoords(drawing)
    twist_chains(drawing)
    marks = marks_of(drawing)
    Chem.WedgeMolBonds(drawing, drawing.GetConformer())  # the centres choose first
    for mark in marks:  # it has turned bonds round
        put_mark(drawing, mark)
    for allene in (chain for chain in chains if chain.kind == ALLENE):
        _wedge(drawing, allene)
    return drawing


def _wedge(drawing: Chem.RWMol, allene: Mark) -> None:
    """InChI wants every bond of one end to leave the plane, so an end with a hydrogen is the simpler."""
    ends = sorted(allene.ends, key=lambda end: drawing.GetAtomWithIdx(end).GetDegree())
    if first := _style_a_bond(drawing, ends[:1], _WEDGES[0]) or _style_a_bond(drawing, ends, _WEDGES[0]):
        is_right = sense_shown(drawing, allene) == allene.sense
        first.SetBondDir(_WEDGES[not is_right])
        _style_a_bond(drawing, [first.GetBeginAtomIdx()], _WEDGES[is_right])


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
    from rdkit.Chem import rdCoordGen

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
    if (back := _read_back(molblock, remove_hydrogens=False)) is None:
        return None
    specified = {frozenset(mark.atoms) for mark in marks_of(drawing)}
    gains = [mark for mark in marks_of(back) if frozenset(mark.atoms) not in specified]
    if not gains:
        return None
    marked = Chem.RWMol(drawing)
    for mark in gains:
        if mark.is_chiral:
            _style_a_bond(marked, mark.ends if mark.kind == ALLENE else mark.atoms[:1], Chem.BondDir.UNKNOWN)
        else:
            marked.GetBondBetweenAtoms(*mark.atoms[:2]).SetStereo(Chem.BondStereo.STEREOANY)
    return marked


def _style_a_bond(mol: Chem.RWMol, starts: Sequence[int], style: Chem.BondDir) -> Chem.Bond | None:
    """Makes a wedge or a wavy bond. It must start at one of these atoms, and is best kept away from other stereo."""

    def drawbacks(choice: tuple[int, Chem.Bond]) -> tuple[bool, bool, int]:
        start, bond = choice
        other = mol.GetAtomWithIdx(bond.GetOtherAtomIdx(start))
        is_in_stereo = bool(other.GetChiralTag()) or any(each.GetStereo() for each in other.GetBonds())
        return is_in_stereo, bond.GetBeginAtomIdx() != start, other.GetDegree()

    choices = [
        (start, bond)
        for start in starts
        for bond in mol.GetAtomWithIdx(start).GetBonds()
        if bond.GetBondType() == Chem.BondType.SINGLE and bond.GetBondDir() not in (*_WEDGES, Chem.BondDir.UNKNOWN)
    ]
    if not choices:
        return None
    start, bond = min(choices, key=drawbacks)
    other = bond.GetOtherAtomIdx(start)
    if bond.GetBeginAtomIdx() != start:
        marks = marks_of(mol)
        mol.RemoveBond(start, other)
        mol.AddBond(start, other, Chem.BondType.SINGLE)
        for mark in marks:  # those beside the bond depend on the order of the bonds
            put_mark(mol, mark)
    bond = mol.GetBondBetweenAtoms(start, other)
    bond.SetBondDir(style)
    return bond
