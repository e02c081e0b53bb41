"""The drawings of a molecule that are worth trying as its molblock."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rdkit import Chem
from rdkit.Chem import rdDepictor

from .annotations import without_abbreviations
from .chain_geometry import sense_shown, twist_chains
from .dropped_stereo import has_dropped_stereo
from .geometry import is_3d
from .relative_flag import CHIRAL_FLAG
from .stereo import ALLENE, CUMULATED, DOUBLE_BOND, Mark, atoms_of, bonds_of, marks_of, put_mark

_RANDOM_LAYOUTS, _ORDERS, _EMBEDDINGS = 4, 30, 12
_WEDGES = (Chem.BondDir.BEGINWEDGE, Chem.BondDir.BEGINDASH)


def drawings_of(mol: Chem.Mol) -> Iterator[Chem.Mol]:
    return map(_showing_chains, _drawings(mol)) if has_dropped_stereo(mol) else _drawings(mol)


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
    if first := style_a_bond(drawing, ends[:1], _WEDGES[0]) or style_a_bond(drawing, ends, _WEDGES[0]):
        is_right = sense_shown(drawing, allene) == allene.sense
        first.SetBondDir(_WEDGES[not is_right])
        style_a_bond(drawing, [first.GetBeginAtomIdx()], _WEDGES[is_right])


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


def style_a_bond(mol: Chem.RWMol, starts: Sequence[int], style: Chem.BondDir) -> Chem.Bond | None:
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
