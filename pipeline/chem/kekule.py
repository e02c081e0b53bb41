"""Spots SMARTS that spell an aromatic ring with single and double bonds, and so can never match it."""

from __future__ import annotations

import re

from rdkit import Chem, rdBase

_BONDS = {"=": Chem.BondType.DOUBLE, "#": Chem.BondType.TRIPLE}
_OPEN_CHOICE = re.compile(r"[,!$]")


def aromatic_spelling(smarts: str) -> str | None:
    """How the query's rings are written in aromatic form, if it has them in Kekulé form."""
    if "=" not in smarts:
        return None
    with rdBase.BlockLogs():
        pattern = Chem.MolFromSmarts(smarts)
        molecule = Chem.MolFromSmiles(smarts, sanitize=False)
        is_smiles = molecule is not None and molecule.GetNumAtoms() == pattern.GetNumAtoms() and _sanitizes(molecule)
        if not is_smiles and not _sanitizes(molecule := _skeleton(pattern)):
            return None
    rings = [set(ring) for ring in molecule.GetRingInfo().AtomRings() if _is_definite_aromatic(molecule, ring)]
    ends = [{bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()} for bond in pattern.GetBonds() if bond.GetSmarts() == "="]
    atoms = {atom for ring in rings if any(pair <= ring for pair in ends) for atom in ring}
    if not atoms:
        return None
    return str(Chem.MolToSmiles(molecule) if is_smiles else Chem.MolFragmentToSmiles(molecule, sorted(atoms)))


def _sanitizes(molecule: Chem.Mol) -> bool:
    return bool(Chem.SanitizeMol(molecule, catchErrors=True) == Chem.SANITIZE_NONE)


def _skeleton(pattern: Chem.Mol) -> Chem.Mol:
    """The molecule that a pattern draws, with a dummy for each atom that it leaves open."""
    skeleton = Chem.RWMol()
    for query_atom in pattern.GetAtoms():
        is_open = _OPEN_CHOICE.search(query_atom.GetSmarts())
        atom = Chem.Atom(0 if is_open else query_atom.GetAtomicNum())
        atom.SetFormalCharge(0 if is_open else query_atom.GetFormalCharge())
        skeleton.AddAtom(atom)
    for bond in pattern.GetBonds():
        order = _BONDS.get(bond.GetSmarts(), Chem.BondType.SINGLE)
        skeleton.AddBond(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), order)
    return skeleton


def _is_definite_aromatic(molecule: Chem.Mol, ring: tuple[int, ...]) -> bool:
    bonds = (molecule.GetBondBetweenAtoms(atom, ring[place - 1]) for place, atom in enumerate(ring))
    return all(bond.GetIsAromatic() for bond in bonds) and all(
        molecule.GetAtomWithIdx(atom).GetAtomicNum() for atom in ring
    )
