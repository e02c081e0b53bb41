"""Structures that RDKit writes or reads in part: lone-pair centres, "any" bonds, link nodes and scaffolds."""

from pathlib import Path

import pytest
from chem.substances import sd_file
from rdkit import Chem
from rdkit.Chem import rdDistGeom
from stages.pharmacophore.oracle import read_sd
from support import run, write

from molbag.chem.molblock_writing import write_molblock
from molbag.chem.smiles_writing import write_smiles
from molbag.errors import RecordError


def conformers(smiles):
    run(write("in.smi", f"{smiles}\tone"), {"conformers": 3}, output="out.sdf")
    return read_sd(Path("out.sdf"))


def inchi_from_coordinates(molblock):
    """InChI's own reader, which owes nothing to RDKit's perception."""
    return Chem.MolBlockToInchi(molblock)


@pytest.mark.parametrize("hand", ["@", "@@"])
@pytest.mark.parametrize(
    "template",
    ["C[P{}](c1ccccc1)CC", "C[C@@H]1CC[P{}](c2ccccc2)C1", "C[As{}](CC)c1ccccc1", "C[N{}]1C[C@H]1C"],
)
def test_conformers_have_the_hand_of_a_centre_with_a_lone_pair(folder, template, hand):
    smiles = template.format(hand)
    assert list(map(inchi_from_coordinates, conformers(smiles))) == [Chem.MolToInchi(Chem.MolFromSmiles(smiles))] * 3


def test_coordinates_with_the_other_hand_of_a_phosphine_are_rejected():
    mol = Chem.AddHs(Chem.MolFromSmiles("C[P@](c1ccccc1)CC"))
    rdDistGeom.EmbedMolecule(mol, randomSeed=1)
    mol.GetAtomWithIdx(1).InvertChirality()
    with pytest.raises(RecordError, match="3D coordinates keeps its stereo"):
        write_molblock(mol)


@pytest.mark.parametrize("smiles", ["C/C=C/S(=O)/C=C\\C", "C/C=C/P(=O)(/C=C\\C)/C=C/Cl"])
def test_conformers_of_an_open_centre_between_double_bonds_keep_the_bonds(folder, smiles):
    molecules = [Chem.MolFromMolBlock(record) for record in conformers(smiles)]
    for mol in molecules:
        for atom in mol.GetAtoms():
            atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
    assert list(map(Chem.MolToSmiles, molecules)) == [Chem.CanonSmiles(smiles)] * 3


@pytest.mark.parametrize(
    ("smiles", "bonds"),
    [
        ("C1CCCC1", [(0, 1)]),
        ("C[C@H]1CCN[C@@H](/C=C/C)C1", [(2, 3)]),
        ("[Mg]123<-N4=C5C=CC4=Cc4ccc(n14)C=C1C=CC(=N->21)C=c1ccc(n31)=C5.O", "dative"),
        ("[Ni]123<-N4CCN->1CCN->2CCN->3CC4", "dative"),
    ],
)
def test_any_bonds_in_rings_go_from_sd_to_smiles(folder, smiles, bonds):
    mol = Chem.RWMol(Chem.MolFromSmiles(smiles))
    if bonds == "dative":
        datives = (bond for bond in mol.GetBonds() if bond.GetBondType() == Chem.BondType.DATIVE)
        bonds = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in datives]
    for ends in bonds:
        mol.ReplaceBond(mol.GetBondBetweenAtoms(*ends).GetIdx(), Chem.BondFromSmarts("~"))
    molblock = Chem.MolToMolBlock(mol)
    ((written, _),) = run(sd_file("in.sdf", {"one": molblock})).rows
    assert written.count("~") == len(bonds)
    assert Chem.MolToSmiles(Chem.MolFromSmiles(written)) == Chem.MolToSmiles(Chem.MolFromMolBlock(molblock))


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["C(O)CN |LN:0:1.3|", "OCCN |LN:1:1.3|", "C(N)CO |LN:2:1.3|"], "NCCO |LN:2:1.3|"),
        (["C(O)CN |LN:0:1.3,2:1.4|", "OCCN |LN:2:1.4,1:1.3|"], "NCCO |LN:1:1.4,2:1.3|"),
        (["C1(O)CCC(F)C1 |LN:0:1.3.2.6|", "FC1CC(O)CC1 |LN:3:1.3.2.5|"], "OC1CCC(F)C1 |LN:1:1.3.2.6|"),
        (["C(O)C* |$;;;Pol_p$,LN:0:1.3|"], "*CCO |$Pol_p;;;$,LN:2:1.3|"),
    ],
)
def test_link_nodes_follow_their_atoms_into_the_canonical_order(spellings, expected):
    assert {write_smiles(Chem.MolFromSmiles(smiles)) for smiles in spellings} == {expected}


@pytest.mark.parametrize(
    ("smiles", "scaffold"),
    [  # A side chain leaves a hydrogen, and a dative bond leaves none.
        ("c1ccn(->[Pd])cc1", "c1ccncc1"),
        ("[Pd]<-n1ccn(->[Pd])cc1", "c1cnccn1"),
        ("C[c-]1cccc1", "[cH-]1cccc1"),
        ("CN1(->B)CCCC1", "N1CCCC1"),
        ("c1ccccc1P(->[Pd])(c1ccccc1)C", "c1ccccc1Pc1ccccc1"),
        ("Cl[Pt]1(Cl)<-NCCN->1", ""),  # for RDKit, a dative bond closes no ring
        ("C[C@H]1CC[13CH2]N1->B", "N1CCCC1"),
        ("CN->B", ""),
    ],
)
def test_a_scaffold_reads_back(folder, smiles, scaffold):
    (row,) = run(write("in.smi", f"{smiles}\tone"), {"descriptors": ["scaffold"]}).rows
    assert row[-1] == Chem.CanonSmiles(scaffold)
