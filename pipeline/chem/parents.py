"""A molecule's parent, by the ChEMBL Structure Pipeline, and the signs by which most are known to be their own."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from typing import Any

from rdkit import Chem, rdBase
from rdkit.Chem.MolStandardize import rdMolStandardize

from ..batch import Notation
from .identity import substance_key
from .molblock_writing import CHIRAL_FLAG
from .molecules import Molecule, write_molecule
from .query import Gate, Query
from .stereo import AXIS, atoms_of, ends_of, has_axis, is_relative, marks_of
from .tidying import without_idle_hydrogens

with rdBase.BlockLogs():
    from chembl_structure_pipeline import standardizer
    from chembl_structure_pipeline.exclude_flag import exclude_flag

PLAIN_SMILES = r"^[][A-Za-z0-9@+()=#/\\%:-]+( \|[a&or0-9:,]*\|)?$"
"""One fragment with ordinary bonds, and nothing in its CXSMILES part but stereo groups."""

# The pipeline leaves a plain molecule alone unless it has one of these. Each is wider than the rule that it stands for.
_SIGNS_OF_WORK = {
    "isotope": "[!0]",
    "hydrogen atom, metal or rare element": "[!#5;!#6;!#7;!#8;!#9;!#14;!#15;!#16;!#17;!#34;!#35;!#53]",
    "lone atom": "[D0]",
    "anion, but not an oxide or azide": "[-{1-};!$([O-;D1]-[#7+,S+]);!$([N-;D1;H0]=[N+]=[#6,#7;+0])]",
    "cation that is not fully substituted": "[+{1-};!$([#7+;H0;v4]);!$([S+;H0;D3;v3])]",
    "cation between two anions": "[-]~[+]~[-]",
    "sulfoxide": "[#16;D2,D3]=[#8]",
    "diazonium": "[#7]#[#7]",
    "imidic acid": "[OH]-[#6]=!@[#7]",
    "tartaric acid": "[OD1]~C(~[OD1])C([OD1])C([OD1])C(~[OD1])~[OD1]",
}
_GROUP_MARK, _OWN_MAP_NUMBER = "_stereo_group", "_own_map_number"
_FIRST_TRACER = 1000


@cache
def signs_of_work() -> Gate:
    """Lets through the molecules that the pipeline might change."""
    return Gate(tuple(Query(text, Chem.MolFromSmarts(text), adds_hydrogens=False) for text in _SIGNS_OF_WORK.values()))


def has_more_than_smiles_shows(mol: Molecule) -> bool:
    """A drawing's brackets and query features."""
    return len(Chem.GetMolSubstanceGroups(mol)) > 0 or bool(mol.HasQuery())


def parent_of(mol: Molecule, keep_isotopes: bool = False) -> Molecule:
    """Cleaned up, without salts and solvents, and neutral where it can be."""
    parent = _with_groups_marked(_cleaned_up(mol))
    if not keep_isotopes:
        parent = standardizer.get_isotope_parent_mol(parent)
    parent = _with_groups_rejoined(_without_salts(parent))
    Chem.SanitizeMol(parent)
    return parent


def _cleaned_up(mol: Molecule) -> Molecule:
    """`standardize_mol` without its step that tidies the drawing, which moves atoms and refuses 3D coordinates."""
    if exclude_flag(mol):
        return mol
    mol = Chem.Mol(mol)
    for step in (
        standardizer.update_mol_valences,
        standardizer.remove_sgroups_from_mol,
        standardizer.kekulize_mol,
        standardizer.remove_hs_from_mol,
        _normalized,
        standardizer.uncharge_mol,
        standardizer.flatten_tartrate_mol,
    ):
        mol = step(mol)
    Chem.SanitizeMol(mol)
    return mol


def _has_stereo_beyond_smiles(mol: Molecule) -> bool:
    return has_axis(mol) or any(map(is_relative, mol.GetStereoGroups()))


def _normalized(mol: Molecule) -> Molecule:
    """The pipeline redraws groups by reactions, which move atoms and forget axes. Isotopes trace each atom."""
    if not _has_stereo_beyond_smiles(mol):
        return standardizer.normalize_mol(mol)
    traced = Chem.Mol(mol)
    for atom in atoms_of(traced):
        atom.SetIsotope(_FIRST_TRACER + atom.GetIdx())
    traced = standardizer.normalize_mol(traced)
    tracers = [atom.GetIsotope() for atom in atoms_of(traced)]
    result = Chem.RWMol(Chem.RenumberAtoms(traced, sorted(range(len(tracers)), key=tracers.__getitem__)))
    for atom, original in zip(atoms_of(result), atoms_of(mol), strict=True):
        atom.SetIsotope(original.GetIsotope())
    for axis in (mark.atoms for mark in marks_of(mol) if mark.kind == AXIS):
        result.GetBondBetweenAtoms(*axis).SetStereo(mol.GetBondBetweenAtoms(*axis).GetStereo())
    result.SetStereoGroups([_one_group([group], result) for group in mol.GetStereoGroups()])
    return result.GetMol()


def _without_salts(mol: Molecule) -> Molecule:
    """The pipeline keeps one of several fragments with the same plain SMILES. Map numbers tell it which ones differ."""
    if len(Chem.GetMolFrags(mol)) < 2:  # all that it would do, after spending 4 ms on reading its list of salts
        return standardizer.uncharge_mol(mol)
    mol, is_numbered = Chem.Mol(mol), _has_stereo_beyond_smiles(mol)
    if is_numbered:
        keys = [substance_key(standardizer.uncharge_mol(each)) for each in Chem.GetMolFrags(mol, asMols=True)]
        for key, atoms in zip(keys, Chem.GetMolFrags(mol), strict=True):
            for atom in map(mol.GetAtomWithIdx, atoms):
                atom.SetIntProp(_OWN_MAP_NUMBER, atom.GetAtomMapNum())
                atom.SetAtomMapNum(keys.index(key) + 1)
    parent, _ = standardizer.get_fragment_parent_mol(mol, check_exclusion=True, neutralize=True)
    for atom in atoms_of(parent) if is_numbered else ():
        atom.SetAtomMapNum(atom.GetIntProp(_OWN_MAP_NUMBER))
    return parent


def _members(group: Chem.StereoGroup) -> list[Chem.Atom]:
    return [*group.GetAtoms(), *(bond.GetBeginAtom() for bond in group.GetBonds())]


def _with_groups_marked(mol: Molecule) -> Molecule:
    marked = Chem.Mol(mol)
    for number, group in enumerate(marked.GetStereoGroups()):
        for atom in _members(group):
            atom.SetIntProp(_GROUP_MARK, number)
    return marked


def _with_groups_rejoined(mol: Molecule) -> Molecule:
    """The pipeline takes fragments apart, which cuts a stereo group that spans several."""
    joined = Chem.RWMol(mol)
    pieces = defaultdict(list)
    for number, group in enumerate(joined.GetStereoGroups()):
        marks = (atom.GetIntProp(_GROUP_MARK) for atom in _members(group) if atom.HasProp(_GROUP_MARK))
        pieces[next(marks, -1 - number)].append(group)
    if any(len(groups) > 1 for groups in pieces.values()):
        joined.SetStereoGroups([_one_group(groups, joined) for groups in pieces.values()])
    return joined.GetMol()


def _one_group(groups: list[Chem.StereoGroup], mol: Chem.RWMol) -> Chem.StereoGroup:
    atoms = [atom.GetIdx() for group in groups for atom in group.GetAtoms()]
    bonds = [mol.GetBondBetweenAtoms(*ends_of(bond)).GetIdx() for group in groups for bond in group.GetBonds()]
    return Chem.CreateStereoGroup(groups[0].GetGroupType(), mol, atoms, bonds)


def largest_fragment_of(mol: Molecule) -> Molecule:
    """By heavy atoms, organic ones first. A metal complex stays whole, as it does in the pipeline."""
    fragments = Chem.GetMolFrags(mol, asMols=True)
    if len(fragments) < 2 or exclude_flag(mol):
        return mol
    largest = standardizer.uncharge_mol(max(fragments, key=_size))
    Chem.SanitizeMol(largest)
    return largest


def _size(fragment: Molecule) -> tuple[bool, int, str]:
    is_organic = any(atom.GetSymbol() == "C" for atom in fragment.GetAtoms())
    return is_organic, fragment.GetNumHeavyAtoms(), substance_key(fragment)


@cache
def _tautomer_enumerator() -> Any:
    enumerator = rdMolStandardize.TautomerEnumerator()
    enumerator.SetRemoveSp3Stereo(False)  # by default L-alanine would lose its centre
    enumerator.SetRemoveBondStereo(False)
    return enumerator


def canonical_tautomer_of(mol: Molecule) -> Molecule:
    return _tautomer_enumerator().Canonicalize(mol)


def written_if_changed(original: Molecule, parent: Molecule, notation: Notation) -> str | None:
    before = substance_key(original)
    parent = without_idle_hydrogens(parent)
    if substance_key(parent) == before:
        return None
    if notation == "smiles":  # a centre in no group is absolute too
        parent = Chem.RWMol(parent)
        parent.SetStereoGroups([group for group in parent.GetStereoGroups() if is_relative(group)])
    elif original.HasProp(CHIRAL_FLAG):
        parent.SetIntProp(CHIRAL_FLAG, original.GetIntProp(CHIRAL_FLAG))
    return write_molecule(parent, notation)
