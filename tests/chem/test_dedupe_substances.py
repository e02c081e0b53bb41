"""`dedupe` merges a substance with itself, in any atom order or notation, and with nothing else."""

import random
from itertools import product

import pytest
from chem.substances import HARD, portrait, sd_file, shuffled_molblock
from rdkit import Chem
from support import nci_lines, rdkit_molecules, run, write

from molbag.chem.identity import substance_key


def ids_kept(*paths, **options):
    return [row[1] for row in run(list(paths), {"dedupe": options}).rows]


def test_hard_molecules_stay_apart_and_their_shuffled_drawings_are_duplicates(folder):
    run(write("in.smi", *(f"{smiles}\t{name}" for name, smiles in HARD.items())), output="drawn.sdf")
    records = (folder / "drawn.sdf").read_text().split("$$$$\n")[:-1]
    rng = random.Random(4)
    # RDKit's V3000 adds hydrogens beside a zero-order bond.
    copies = [shuffled_molblock(record, rng) for record in records * 6 if not record.startswith("zero-order")]
    sd_file("shuffled.sdf", {f"copy{number}": copy for number, copy in enumerate(copies)})
    run("shuffled.sdf", output="respelled.smi")
    assert ids_kept("in.smi", "drawn.sdf", "shuffled.sdf", "respelled.smi") == list(HARD)


@pytest.mark.parametrize(
    ("template", "isomers"),
    [
        ("O[C{}H]1[C{}H](O)[C{}H](O)[C{}H](O)[C{}H](O)[C{}H]1O", 9),  # the inositols
        ("OC[C{}H](O)[C{}H](O)[C{}H](O)CO", 4),  # the pentitols
        ("OC(=O)[C{}H]1[C{}H](c2ccccc2)[C{}H](C(=O)O)[C{}H]1c1ccccc1", 5),  # the truxillic acids
        ("C[C{}H]1C[C{}H](C)C[C{}H](C)C1", 2),
        ("C[C{}H](N)CC.C[C{}H](N)CC.C[C{}H](N)CC", 4),
    ],
)
def test_all_spellings_of_a_symmetric_skeleton_give_the_known_number_of_isomers(folder, template, isomers):
    molecules = [
        Chem.MolFromSmiles(template.format(*tags)) for tags in product(("@", "@@"), repeat=template.count("{}"))
    ]
    spellings = [smiles for mol in molecules for smiles in Chem.MolToRandomSmilesVect(mol, 3, randomSeed=5)]
    kept = run(write("in.smi", *spellings), "dedupe").rows
    assert len(kept) == len({frozenset(portrait(Chem.MolFromSmiles(row[0]))[0]) for row in kept}) == isomers


@pytest.mark.parametrize(
    ("one", "same"),
    [
        ("C[C@H](O)[C@H](N)CC |&1:1,3|", "C[C@@H](O)[C@@H](N)CC |&7:1,3|"),
        ("C[C@H](N)CC.C[C@H](O)CC |o1:1,6|", "C[C@@H](O)CC.C[C@@H](N)CC |o1:1,6|"),
        ("C[C@H](O)[C@H](N)CC |a:1,&1:3|", "C[C@H](O)[C@@H](N)CC |&1:3|"),
        ("C[C@H](O)[C@@H](C)O |&1:1,3|", "C[C@H](O)[C@@H](C)O"),  # meso
        ("C[C@H]1CC[C@H](O)CC1 |o1:1,4|", "C[C@H]1CC[C@H](O)CC1"),
        ("CS(C)->[Pt]", "C[S](C)[Pt] |C:1.2|"),
        ("[CH3:1][C@H]([CH3:2])O", "CC(C)O"),
        ("[1*]CO", "*CO |$_R1;;$|"),
        ("CC=CCO |w:1.0|", "CC=CCO"),
    ],
)
def test_two_notations_of_one_substance(folder, one, same):
    assert ids_kept(write("in.smi", f"{one}\tone", f"{same}\tsame")) == ["one"]


@pytest.mark.parametrize("smiles", ["CC=CC(C)=C(C)CO", "N=C(C)c1ccccc1", "N=C(N)N", "CC=NO", "OC(=O)C=CC(=O)O.CC=CC"])
def test_a_drawing_with_crossed_bonds_and_all_hydrogens_duplicates_its_smiles(folder, smiles):
    sd_file("in.sdf", {"drawn": Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(smiles)))})
    run("in.sdf", output="own.smi")
    assert ids_kept("in.sdf", "own.smi", write("typed.smi", f"{smiles} typed")) == ["drawn"]


def test_canonical_smiles_is_one_text_for_an_atropisomer_or_a_group_over_a_salt(folder):
    names = ["BINOL", "other BINOL", "racemic biaryl", "like salt", "unlike salt", "like pair", "cisplatin"]
    run(write("in.smi", *(f"{HARD[name]}\t{name}" for name in names)), output="drawn.sdf")
    records, rng = (folder / "drawn.sdf").read_text().split("$$$$\n")[:-1], random.Random(6)
    sd_file("shuffled.sdf", {number: shuffled_molblock(record, rng) for number, record in enumerate(records * 6)})
    assert ids_kept("in.smi", "shuffled.sdf", key="canonical_smiles") == names


def test_the_key_of_an_ordinary_molecule_is_rdkits_canonical_smiles():
    lines = [*nci_lines()[::10], *(HARD[name] for name in ("artemether", "morphine", "triene", "complex", "E imine"))]
    molecules = [mol for _, mol in rdkit_molecules(lines)]
    assert list(map(substance_key, molecules)) == list(map(Chem.MolToSmiles, molecules))


@pytest.mark.parametrize("smiles", ["C[C@H](N)c1ccncc1", "C/C=C/c1cc[nH]c1", "C/C=C\\C(=O)[O-]"])
def test_hydrogen_counts_and_ring_marks_in_a_drawing_make_no_other_substance(folder, smiles):
    """PDBbind's files fill the columns of the atom and bond lines that are meant for queries."""
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    lines = Chem.MolToMolBlock(mol).splitlines()
    for atom in mol.GetAtoms():
        line = lines[4 + atom.GetIdx()]
        lines[4 + atom.GetIdx()] = f"{line[:42]}{atom.GetTotalNumHs(includeNeighbors=True) + 1:3}{line[45:]}"
    for bond in mol.GetBonds():
        at = 4 + mol.GetNumAtoms() + bond.GetIdx()
        lines[at] = f"{lines[at][:12]}  0{1 if bond.IsInRing() else 2:3}"
    write("in.sdf", *lines, "$$$$")
    assert run(["in.sdf", write("in.smi", smiles)], "dedupe").rows == [[Chem.CanonSmiles(smiles), ""]]
