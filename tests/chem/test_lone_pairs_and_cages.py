"""Phosphines and bridgehead nitrogens keep their hand, and one bridgehead of a cage speaks for the others."""

from itertools import combinations

import pytest
from chem.substances import sd_file
from rdkit import Chem
from rdkit.Chem import rdDistGeom
from support import json_lines, run, write

from molbag.chem.identity import substance_key
from molbag.chem.molecules import write_molecule

TROEGER = "Cc1ccc2c(c1)C[N{}]1C[N{}]2Cc2cc({})ccc21"
PHOSPHINES = [
    "COc1ccccc1[P{}](C)c1ccccc1",
    "CC[As{}](C)c1ccccc1",
    "C[P{}]1CC[C@H](C)CC1",
    "CC(C)N(C(C)C)[P{}](OCCC#N)O[C@H]1CCOC1",
]


def ids_kept(*paths):
    return [row[1] for row in run(list(paths), "dedupe").rows]


def troeger_hands(group="C"):
    return [TROEGER.format("@", "@@", group), TROEGER.format("@@", "@", group)]


def named(spellings):
    return [f"{smiles}\t{number}" for number, smiles in enumerate(spellings)]


def hand_of(mol):
    """Whether a nitrogen's aryl, benzyl and bridging carbons turn clockwise, seen from the other nitrogen."""
    nitrogen, aryl, benzyl, _, bridge, other = mol.GetSubstructMatch(Chem.MolFromSmarts("N(c)(Cc)CN"))
    place = mol.GetConformer().GetAtomPosition
    normal = (place(benzyl) - place(aryl)).CrossProduct(place(bridge) - place(aryl))
    return normal.DotProduct(place(other) - place(nitrogen)) < 0


@pytest.mark.parametrize("group", ["C", "Br", "C(=O)O"])
@pytest.mark.parametrize("stages", [[], [{"conformers": 3}]])
def test_the_hands_of_troegers_base_stay_apart_through_each_writer(folder, group, stages):
    typed = write("in.smi", *named([*troeger_hands(group), Chem.CanonSmiles(troeger_hands(group)[0])]))
    run(typed, *stages, output="out.sdf")
    run("out.sdf", output="out.smi")
    for files in (typed, "out.sdf", "out.smi"), ("out.sdf",), ("out.smi",):
        assert [id.removesuffix("_c1") for id in ids_kept(*files)] == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("smiles", "is_clockwise"),
    [  # By OpenSMILES. RDKit puts the lone pair elsewhere at a first atom, and at one with a single ring closure.
        ("c1ccc2c(c1)C[N@]1C[N@@]2Cc2ccccc21", True),
        ("[N@]12Cc3ccccc3[N@](Cc3ccccc31)C2", False),
    ],
)
def test_conformers_of_troegers_base_have_the_stated_hand(folder, smiles, is_clockwise):
    run(write("in.smi", smiles), {"conformers": 4}, output="out.sdf")
    assert {hand_of(mol) for mol in Chem.SDMolSupplier("out.sdf")} == {is_clockwise}


def test_coordinates_alone_give_troegers_base_its_hand(folder):
    mol = Chem.AddHs(Chem.MolFromSmiles(TROEGER.format("", "", "C")))
    made = [Chem.Mol(mol, confId=number) for number in rdDistGeom.EmbedMultipleConfs(mol, 6, randomSeed=1)]
    sd_file("in.sdf", dict(enumerate(map(Chem.MolToMolBlock, made))))
    hands = list(map(hand_of, made))
    assert ids_kept("in.sdf") == ["0", str(hands.index(not hands[0]))]


def add_hydrogens(record):
    record.mol = Chem.AddHs(record.mol)
    return record


@pytest.mark.parametrize("suffix", ["smi", "sdf"])
@pytest.mark.parametrize("stages", [["standardize"], [{"map": add_hydrogens}, {"standardize": {"tautomers": True}}]])
def test_a_salt_of_troegers_base_has_the_hand_of_the_base(folder, stages, suffix):
    bases = write("bases.smi", *named(troeger_hands("C(=O)O")))
    for number, hand in enumerate(troeger_hands("C(=O)[O-]")):
        run(write("salt.smi", f"{hand}.[Na+] salt"), output=f"in.{suffix}", overwrite=True)
        run(f"in.{suffix}", *stages, {"select": "smiles,id"}, output=f"out.{suffix}", overwrite=True)
        assert ids_kept(f"out.{suffix}", bases) == ["salt", str(1 - number)]


def test_a_function_that_sanitizes_troegers_base_gets_a_reject(folder):
    def sanitize(record):
        if record["id"] == "0":
            Chem.SanitizeMol(record.mol)
        return record

    assert len(run(write("in.smi", *named(troeger_hands())), {"map": sanitize}, rejects="rejects.jsonl").rows) == 1
    assert "bridgehead nitrogen" in json_lines("rejects.jsonl")[0]["reason"]


@pytest.mark.parametrize("template", PHOSPHINES)
def test_a_phosphine_reads_back_from_3d_with_its_hand_or_with_none(folder, template):
    given = [template.format(tag) for tag in ("@", "@@", "")]
    run(write("in.smi", *given), {"conformers": 1}, output="out.sdf")
    assert [Chem.CanonSmiles(row[0]) for row in run("out.sdf").rows] == list(map(Chem.CanonSmiles, given))


@pytest.mark.parametrize(
    "smiles",
    ["C1CN2CCN1CC2", "C1N2CN3CN1CP(C2)C3", "CP(C)c1ccccc1", "C[C@H]1CC[C@H](C)P1C", "C[C@H]1CN1C", "O=C1CN2CCC1CC2"],
)
def test_coordinates_give_no_mark_to_other_lone_pairs(folder, smiles):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    rdDistGeom.EmbedMolecule(mol, randomSeed=1)
    sd_file("in.sdf", {"drawn": (molblock := Chem.MolToMolBlock(mol))})
    assert run("in.sdf").rows[0][0] == Chem.MolToSmiles(Chem.MolFromMolBlock(molblock))


@pytest.mark.parametrize("tag", ["@", "@@"])
def test_quinuclidines_embed_with_either_spelling_of_the_nitrogen(folder, tag):
    smiles = f"C=C[C@H]1C[N{tag}]2CC[C@H]1C[C@H]2CO"
    run(write("in.smi", smiles), {"conformers": 1}, output="out.sdf")
    assert Chem.MolBlockToInchi((folder / "out.sdf").read_text()) == Chem.MolToInchi(Chem.MolFromSmiles(smiles))


@pytest.mark.parametrize(
    "flat",
    [  # camphor, pinene, sabinene, a quinuclidine, a twistanone and an adamantanone, whose centres are all bridgeheads
        "CC1(C)C2CCC1(C)C(=O)C2",
        "CC1=CCC2CC1C2(C)C",
        "CC(C)C12CC1C(=C)CC2",
        "O=C1CN2CCC1C(=C)C2",
        "O=C1CC2CC3CCC2CC13",
        "O=C1C2CC3CC(C2)CC1(C)C3=C",
    ],
)
def test_any_bridgeheads_of_a_cage_give_its_hand(folder, flat):
    """The hands are those of real coordinates and their mirror image."""
    mol = Chem.AddHs(Chem.MolFromSmiles(flat))
    rdDistGeom.EmbedMolecule(mol, randomSeed=1)
    Chem.AssignStereochemistryFrom3D(mol)
    mol = Chem.RemoveHs(mol)
    centres = [index for index, _ in Chem.FindMolChiralCenters(mol)]
    lines = [f"{flat} open"]
    for hand in "left", "right":
        for count in range(len(centres)):
            for cleared in combinations(centres, count):
                partial = Chem.Mol(mol)
                for index in cleared:
                    partial.GetAtomWithIdx(index).SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
                lines += [f"{smiles} {hand}" for smiles in Chem.MolToRandomSmilesVect(partial, 2, randomSeed=1)]
        for index in centres:
            mol.GetAtomWithIdx(index).InvertChirality()
    assert ids_kept(write("in.smi", *lines)) == ["open", "left", "right"]


def test_a_bridgehead_joins_the_stereo_group_of_the_one_that_is_marked(folder):
    whole, half = "CC1(C)[C@@H]2CC[C@@]1(C)C(=O)C2", "CC1(C)C2CC[C@]1(C)C(=O)C2"
    assert ids_kept(write("in.smi", *named([f"{whole} |&1:3,6|", f"{half} |&1:6|", whole, half]))) == ["0", "2", "3"]


def test_an_aziridine_in_a_salt_keeps_its_centre_in_any_order():
    """RDKit's own SMILES of the salt lacks it for some orders of the atoms."""
    isomers = [Chem.MolFromSmiles(f"C[N{tag}]1C2CCCC21F") for tag in ("@", "@@", "")]
    salts = [[Chem.MolFromSmiles(f"{text}.Cl") for text in Chem.MolToRandomSmilesVect(mol, 20, 1)] for mol in isomers]
    keys = [set(map(substance_key, each)) for each in salts]
    assert ([len(each) for each in keys], len(set().union(*keys))) == ([1, 1, 1], 3)
    assert all("@" in write_molecule(mol, "smiles") for mol in salts[0])


def test_a_phosphorus_with_two_hydrogens_is_no_centre():
    assert len({substance_key(Chem.MolFromSmiles(f"O=[P{tag}]([H])([H])Cl")) for tag in ("@", "@@", "")}) == 1
