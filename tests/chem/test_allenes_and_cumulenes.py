"""Allenes, cumulenes and quinoid double bonds keep their stereo. The judge is InChI's own reading of a molblock."""

from pathlib import Path

import numpy as np
import pytest
from chem.substances import sd_file
from rdkit import Chem
from rdkit.Chem import AllChem, rdMolTransforms
from support import json_lines, run, write

# Each has two isomers, and a spelling that leaves them open.
TRIPLES = [
    ("CC=[C@]=CCN", "CC=[C@@]=CCN", "CC=C=CCN"),
    ("NCC(Br)=[C@]=C(F)C", "NCC(Br)=[C@@]=C(F)C", "NCC(Br)=C=C(F)C"),
    ("C[C@H](O)C=[C@]=C[C@H](N)C", "C[C@H](O)C=[C@@]=C[C@H](N)C", "C[C@H](O)C=C=C[C@H](N)C"),
    ("CC=[C@]=C1CC[C@H](N)CC1", "CC=[C@@]=C1CC[C@H](N)CC1", "CC=C=C1CCC(N)CC1"),
    (r"C/C=C=C=C\CN", "C/C=C=C=C/CN", "CC=C=C=CCN"),
    (r"C/C=C/C=C=C=C\C=C\CN", "C/C=C/C=C=C=C/C=C/CN", "C/C=C/C=C=C=C(/C=C/CN) |ctu:4|"),
    ("C/N=C1/C=C/C(=N/CCN)C=C1", r"C/N=C1/C=C/C(=N\CCN)C=C1", "CN=C1C=CC(=NCCN)C=C1"),
]


def numbered(*spellings, name="in.smi"):
    return write(name, *(f"{smiles}\t{number}" for number, smiles in enumerate(spellings)))


def molblocks(path):
    return Path(path).read_text().split("$$$$\n")[:-1]


def inchis(path):
    return list(map(Chem.MolBlockToInchi, molblocks(path)))


def ids_kept(*paths):
    return [row[1] for row in run(list(paths), "dedupe").rows]


@pytest.mark.parametrize("triple", TRIPLES)
@pytest.mark.slow
def test_isomers_stay_apart_and_the_same_through_drawings_conformers_and_smiles(folder, triple):
    run(numbered(*triple), output="2d.sdf")
    assert len(set(drawn := inchis("2d.sdf"))) == 3
    run("2d.sdf", {"conformers": 2}, output="3d.sdf")
    assert inchis("3d.sdf")[:4] == [drawn[0], drawn[0], drawn[1], drawn[1]]
    run("3d.sdf", output="back.smi")
    run("back.smi", output="again.sdf")
    assert inchis("again.sdf")[::2] == drawn
    assert ids_kept("in.smi", "2d.sdf", "3d.sdf", "back.smi") == ["0", "1", "2"]


@pytest.mark.parametrize(
    "same",
    [  # By the order of the four neighbours, in which a hydrogen and a ring closure stand where they are written.
        ["NC(Br)=[C@]=C(O)C", "NC(Br)=[C@AL1]=C(O)C", "BrC(N)=[C@AL2]=C(O)C", "[C@](=C(N)Br)=C(O)C"],
        ["NC(Br)=[C@]=C(O)C", "NC(=[C@]=C(O)C)Br", "N1.C1(Br)=[C@]=C(O)C", "Br1.C1(N)=[C@@]=C(O)C"],
        ["CC=[C@]=CO", "CC([H])=[C@]=C([H])O", "C(C)=[C@@]=CO", "OC=[C@]=CC", "CC=[C@@]=C(O)[H]"],
        ["C/C=C=C=C/O", r"C\C=C=C=C\O", r"C(\C)=C=C=C/O", "[H]/C(C)=C=C=C(/[H])O", "C/C=C=C=C/1.O1"],
        ["CC=[C@]=CO |&1:2|", "CC=[C@@]=CO |&1:2|"],
        ["CC(C)=[C@]=CO", "CC(C)=[C@@]=CO", "CC(C)=C=CO"],
        ["C/C=C=C=C(/C)C", "CC=C=C=C(C)C"],
    ],
)
def test_spellings_of_one_substance(folder, same):
    assert ids_kept(numbered(*same)) == ["0"]


@pytest.mark.parametrize(("tag", "turn"), [("@", -1), ("@@", 1)])
def test_the_hand_is_that_of_the_smiles_specification(folder, tag, turn):
    """Seen from the first neighbour, the other three run anticlockwise for `@`."""
    run(numbered(f"NC(Br)=[C{tag}]=C(O)F"), {"conformers": 1}, output="out.sdf")
    mol = Chem.MolFromMolBlock(molblocks("out.sdf")[0])
    place = dict(zip((atom.GetSymbol() for atom in mol.GetAtoms()), mol.GetConformer().GetPositions(), strict=True))
    assert np.sign(np.linalg.det([place[symbol] - place["N"] for symbol in ("Br", "O", "F")])) == turn


def test_a_drawn_cumulene_has_the_side_that_it_shows(folder):
    drawings = {}
    for name, angle in ("cis", 0), ("trans", 180):
        AllChem.Compute2DCoords(mol := Chem.MolFromSmiles("CC=C=C=CO"))
        rdMolTransforms.SetDihedralDeg(mol.GetConformer(), 0, 1, 2, 5, angle)
        drawings[name] = Chem.MolToMolBlock(mol)
    sd_file("in.sdf", drawings)
    assert [inchi[-1] for inchi in inchis("in.sdf")] == ["-", "+"]
    assert ids_kept(numbered(r"C/C=C=C=C\O"), "in.sdf") == ["0", "trans"]


def test_three_oximes_round_a_ring_have_two_isomers(folder):
    spellings = [f"O{a}N=C1/C/C(=N{b}O)C/C(=N{c}O)C1" for a in "/\\" for b in "/\\" for c in "/\\"]
    run(numbered(*spellings), output="out.sdf")
    assert len(molblocks("out.sdf")) == 8
    assert len(ids_kept("in.smi", "out.sdf")) == 2


def desalt(record):
    record.mol = max(Chem.GetMolFrags(record.mol, asMols=True), key=Chem.Mol.GetNumAtoms)
    record.mol = Chem.AddHs(Chem.RenumberAtoms(record.mol, list(range(record.mol.GetNumAtoms()))[::-1]))
    return record


@pytest.mark.parametrize("given", ["salts.smi", "salts.sdf"])
@pytest.mark.parametrize("change", ["standardize", {"standardize": {"tautomers": True}}, {"map": desalt}])
def test_a_change_elsewhere_keeps_the_stereo(folder, change, given):
    bases = [smiles for triple in TRIPLES[:5] for smiles in triple[:2]]
    run(numbered(*bases), output="bases.sdf")
    run(numbered(*(f"{smiles}.Cl" for smiles in bases), name="typed.smi"), output=given)
    run(given, change, output="out.sdf")
    assert inchis("out.sdf") == inchis("bases.sdf")


def test_coordinates_that_show_no_hand_are_rejected(folder):
    def flatten(record):
        AllChem.Compute2DCoords(record.mol)
        record.mol.GetConformer().Set3D(True)
        record.mol.GetConformer().SetPositions(record.mol.GetConformer().GetPositions()[:, ::-1].copy())
        return record

    path = numbered(TRIPLES[0][0], "CCO")
    assert run(path, {"map": flatten}, {"select": "id"}, rejects="rejects.jsonl").rows == [["1"]]
    assert "keeps its allene stereo" in json_lines("rejects.jsonl")[0]["reason"]
