"""RDKit's canonical tautomer, among those that keep the molecule's stereo, and the same in any atom order."""

from __future__ import annotations

from functools import cache
from itertools import pairwise
from typing import Any

from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize

from ..errors import RecordError
from .removal import respelled, with_places
from .stereo import Mark, atoms_of, bonds_of, ends_of, marks_of
from .tidying import sanitized, with_stereo_perceived

_MOBILE_DOUBLE_BOND = Chem.MolFromSmarts("[!#6,$(*-[#7,#8,#16,#34,#52;!H0])]=*")
"""That of an imine, an enol or an enamine, which goes with the proton beside it."""


@cache
def _enumerator() -> Any:
    enumerator = rdMolStandardize.TautomerEnumerator()
    enumerator.SetRemoveSp3Stereo(False)  # RDKit breaks a tie by the SMILES, with its marks
    enumerator.SetRemoveBondStereo(False)
    return enumerator


def canonical_tautomer_of(mol: Chem.Mol) -> Chem.Mol:
    """Its atoms stay in their order, and keep their coordinates."""
    mobile = set(map(frozenset, mol.GetSubstructMatches(_MOBILE_DOUBLE_BOND)))
    kept = [mark for mark in marks_of(mol) if frozenset(mark.atoms) not in mobile]
    ordered, places = respelled(with_places(mol)) or (Chem.Mol(mol), list(range(mol.GetNumAtoms())))
    tautomer = _redrawn(mol, _enumerator().Canonicalize(ordered), places)
    if lost := _lost(kept, mol, tautomer):
        for atom in {atom for mark in kept for atom in mark.atoms}:
            ordered.GetAtomWithIdx(places.index(atom)).SetIntProp("_protected", 1)
        tautomer = _redrawn(mol, _enumerator().Canonicalize(ordered), places)
        if lost := _lost(kept, mol, tautomer):
            raise RecordError(f"its canonical tautomer would lose its {lost[0].kind}")
    return with_stereo_perceived(tautomer)


def _lost(marks: list[Mark], mol: Chem.Mol, tautomer: Chem.Mol) -> list[Mark]:
    """Those whose atoms have gained or lost a hydrogen, or whose bonds have another order."""

    def state(mark: Mark, each: Chem.Mol) -> object:
        hydrogens = [each.GetAtomWithIdx(atom).GetTotalNumHs() for atom in mark.atoms]
        return hydrogens, [each.GetBondBetweenAtoms(*ends).GetBondType() for ends in pairwise(mark.atoms)]

    return [mark for mark in marks if state(mark, mol) != state(mark, tautomer)]


def _redrawn(mol: Chem.Mol, tautomer: Chem.Mol, places: list[int]) -> Chem.Mol:
    """`mol` with the hydrogens, charges and bond orders of the tautomer, whose atoms are at those places in it."""
    result = Chem.Mol(mol)
    for source, atom in zip(atoms_of(tautomer), map(result.GetAtomWithIdx, places), strict=True):
        atom.SetIsAromatic(source.GetIsAromatic())
        if (source.GetFormalCharge(), source.GetTotalNumHs()) != (atom.GetFormalCharge(), atom.GetTotalNumHs()):
            atom.SetFormalCharge(source.GetFormalCharge())
            atom.SetNumExplicitHs(source.GetTotalNumHs())
            atom.SetNoImplicit(True)
        elif source.GetIsAromatic() and not atom.GetNoImplicit():  # as in [nH]
            atom.SetNumExplicitHs(source.GetNumExplicitHs())
    for source in bonds_of(tautomer):
        bond = result.GetBondBetweenAtoms(*(places[end] for end in ends_of(source)))
        if bond.GetBondTypeAsDouble() != source.GetBondTypeAsDouble() and source.GetBondTypeAsDouble():
            bond.SetBondType(source.GetBondType())
            bond.SetIsAromatic(source.GetIsAromatic())
            bond.SetStereo(Chem.BondStereo.STEREONONE)
    for bond in bonds_of(result):  # slashes would give a side to the double bonds that are new
        bond.SetBondDir(Chem.BondDir.NONE)
    return sanitized(result)
