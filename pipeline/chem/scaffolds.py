"""A molecule's Murcko scaffold and its generic form, as SMILES that read back."""

from __future__ import annotations

from rdkit import Chem
from rdkit.Chem.Scaffolds import MurckoScaffold

from .annotations import clear_repeats
from .removal import places_of, with_places
from .smiles_writing import write_smiles
from .stereo import atoms_of, bonds_of, ends_of

_UNUSUAL_BOND = Chem.MolFromSmarts("*!-&!=&!#&!:*")


def scaffold_smiles(mol: Chem.Mol) -> str:
    """RDKit's, unless it miscounts hydrogens, as it does where a dative bond or a carbanion's side chain is cut."""
    if not mol.HasSubstructMatch(_UNUSUAL_BOND):
        smiles = str(MurckoScaffold.MurckoScaffoldSmiles(mol=mol))
        if Chem.MolFromSmiles(smiles) is not None:
            return smiles
    return write_smiles(_capped_scaffold(mol))


def generic_scaffold_smiles(mol: Chem.Mol) -> str:
    """With only carbons and single bonds. An atom with more neighbours than a carbon can have becomes `*`."""
    scaffold, generic = Chem.MurckoDecompose(mol), Chem.RWMol()
    for atom in atoms_of(scaffold):
        generic.AddAtom(Chem.Atom(6 if atom.GetDegree() <= 4 else 0))
    for bond in bonds_of(scaffold):
        generic.AddBond(*ends_of(bond), Chem.BondType.SINGLE)
    Chem.SanitizeMol(generic)
    return str(Chem.MolToSmiles(generic))


def _capped_scaffold(mol: Chem.Mol) -> Chem.Mol:
    """RDKit's choice of atoms, with a hydrogen for each valence that a cut frees. It has no stereo and no isotopes."""
    scaffold = with_places(mol)
    Chem.RemoveStereochemistry(scaffold)
    for atom in atoms_of(scaffold):
        atom.SetIsotope(0)
    kept = set(places_of(Chem.MurckoDecompose(scaffold)))
    for atom in map(scaffold.GetAtomWithIdx, kept):
        cut = [bond for bond in atom.GetBonds() if bond.GetOtherAtomIdx(atom.GetIdx()) not in kept]
        covalent = [bond for bond in cut if bond.GetBondType() != Chem.BondType.DATIVE]
        atom.SetNumExplicitHs(atom.GetTotalNumHs() + round(sum(bond.GetValenceContrib(atom) for bond in covalent)))
    for index in sorted(set(range(mol.GetNumAtoms())) - kept, reverse=True):
        scaffold.RemoveAtom(index)
    clear_repeats(scaffold)
    Chem.SanitizeMol(scaffold)
    return scaffold
