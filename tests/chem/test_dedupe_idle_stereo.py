"""`dedupe` passes over stereo marks and groups that tell no two substances apart, and over no others."""

from itertools import product

import pytest
from chem.substances import sd_file
from rdkit import Chem
from rdkit.Chem import rdDistGeom
from support import run, write

from molbag.chem.identity import substance_key
from molbag.errors import RecordError

LACTAMIDE = "C[C@H](O)C(=O)N[C@H]1CC[C@H](C)CC1"
MORPHOLIDE = "C[C@H](O)C(=O)N1C[C@H](C)O[C@H](C)C1"
TWO_RINGS = "C[C@H]1CC[C@H](CC1)C(=O)N[C@H]1CC[C@H](C)CC1"


def keys(*spellings):
    return {substance_key(Chem.MolFromSmiles(smiles)) for smiles in spellings}


@pytest.mark.parametrize(
    ("smiles", "blocks"),
    [  # Inverting both centres of a 1,4-disubstituted ring, or of a meso one, gives the same ring.
        (LACTAMIDE, ["|&1:1,6,9|", "|&1:1|", "|&1:1,&2:6,9|", "|&1:1,o1:6,9|"]),
        (LACTAMIDE, ["|o1:1,6,9|", "|o1:1|"]),
        (MORPHOLIDE, ["|&1:1,7,10|", "|&1:1|"]),
        (TWO_RINGS, ["|&1:1,4,&2:10,13|", "|o1:1,4,10,13|", ""]),
        (TWO_RINGS, ["|&1:1|", "|&1:4|", "|&1:1,&2:4|"]),
    ],
)
def test_groups_that_stand_for_the_same_isomers(smiles, blocks):
    assert len(keys(*(f"{smiles} {block}" for block in blocks))) == 1


def test_groups_that_stand_for_other_isomers():
    blocks = ["", "|&1:1|", "|o1:1|", "|&1:6|", "|&1:1,6|", "|&1:1,&2:6|", "|&1:1,o1:6|", "|o1:1,&1:6|", "|o1:1,o2:6|"]
    assert len(keys(*(f"{LACTAMIDE} {block}" for block in blocks))) == len(blocks)


@pytest.mark.parametrize(
    "smiles",
    [  # None has a stereoisomer besides the ones that it specifies.
        "COP(=O)(O)OCC",
        "COP(=O)([O-])OC[C@H](C)N",
        "COP(=S)(S)OCC",
        "CCS(=O)O",
        "NC12CC3CC(CC(C3)C1)C2",
        "C[C@H](N)C12CC3CC(CC(C3)C1)C2",
        "C1C2CC3CC1CC(C2)(C3)NC12CC3CC(CC(C3)C1)C2",
        "NC1C2CC3CC(C2)CC1C3",
        "NC12CCC(O)(CC1)CC2",
        "OC(=O)C12CC(N)(C1)C2",
        "OC(=O)C12C3C4C1C5C2C3C45",
        "CN1C2CCC1CC(=O)C2",
    ],
)
def test_conformers_duplicate_their_smiles(folder, smiles):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    made = rdDistGeom.EmbedMultipleConfs(mol, 4, randomSeed=3)
    sd_file("in.sdf", {number: Chem.MolToMolBlock(mol, confId=number) for number in made})
    assert len(made) == 4
    assert [row[1] for row in run([write("in.smi", f"{smiles} typed"), "in.sdf"], "dedupe").rows] == ["typed"]


@pytest.mark.parametrize(
    "isomers",
    [
        ("CO[P@](=O)(S)OCC", "CO[P@@](=O)(S)OCC", "COP(=O)(S)OCC"),
        ("CO[P@](=[18O])(O)OCC", "CO[P@@](=[18O])(O)OCC"),
        ("CC1(C)[C@@H]2CC[C@@]1(C)C(=O)C2", "CC1(C)[C@H]2CC[C@]1(C)C(=O)C2", "CC1(C)C2CCC1(C)C(=O)C2"),  # camphors
        ("CN1[C@@H]2CC[C@H]1C[C@H](O)C2", "CN1[C@@H]2CC[C@H]1C[C@@H](O)C2", "CN1C2CCC1CC(O)C2"),  # tropines
        ("C1CC[C@H]2CCCC[C@H]2C1", "C1CC[C@H]2CCCC[C@@H]2C1", "C1CCC2CCCCC2C1"),  # decalins
        ("[C@H]12CCCC[C@H](CCCC1)C2", "[C@H]12CCCC[C@@H](CCCC1)C2", "C12CCCCC(CCCC1)C2"),  # in and out
    ],
)
def test_real_isomers_stay_apart(isomers):
    assert len(keys(*isomers)) == len(isomers)


def test_a_small_fusion_is_cis_whether_or_not_it_says_so():
    """The cis form is the meso one, whose InChI has no layer for a hand."""
    spellings = ["C1NC[C@H]2C[C@@H]12", "C1NC[C@@H]2C[C@@H]12"]
    cis, trans = sorted(spellings, key=lambda smiles: "/m" in Chem.MolToInchi(Chem.MolFromSmiles(smiles)))
    assert keys(cis) == keys("C1NCC2CC12") != keys(trans)


def test_a_dendrimer_has_as_many_keys_as_isomers():
    """A fork with two ends has 3 isomers, and two such forks on one atom are 6 unordered pairs of them."""
    fork = "CCN(C[C{}H](C)O)C[C{}H](C)O"
    molecules = [Chem.MolFromSmiles(f"N({fork}){fork}".format(*tags)) for tags in product(("@", "@@"), repeat=4)]
    assert len(keys(*(each for mol in molecules for each in Chem.MolToRandomSmilesVect(mol, 5, randomSeed=2)))) == 6


@pytest.mark.parametrize("nitrogen", [("N", "[N@]"), ("[NH+]", "[N@H+]")])
def test_a_cage_fixes_its_nitrogen(nitrogen):
    template = "C=C[C@H]1C{}2CC[C@H]1C[C@H]2CO"
    assert len(keys(*map(template.format, nitrogen))) == 1


def test_nitrogens_that_are_a_cages_only_centres_tell_its_hands_apart():
    assert len(keys("CC1(C)C[N@]2CCC[N@]1C2", "CC1(C)C[N@@]2CCC[N@@]1C2")) == 2


def dendrimer(*ends):
    """With twelve 1,4-disubstituted rings, each cis or trans."""
    arms = [f"C[C@H]1CC[C{end}H](C)CC1" for end in ends]
    while len(arms) > 3:
        arms = [f"CCN({one}){other}" for one, other in zip(arms[::2], arms[1::2], strict=True)]
    return Chem.MolFromSmiles("N({})({}){}".format(*arms))


def test_the_key_of_many_cis_and_trans_rings_does_not_depend_on_the_atom_order():
    isomers = dendrimer(*["@", "@@"] * 6), dendrimer(*["@", "@", "@@", "@@"] * 3)
    found = [keys(*Chem.MolToRandomSmilesVect(mol, 2, randomSeed=1)) for mol in isomers]
    assert list(map(len, found)) == [1, 1]
    assert found[0] != found[1]


def test_a_search_that_is_cut_short_gives_no_key(monkeypatch):
    monkeypatch.setattr("molbag.chem.numbering._MOST_NUMBERINGS", 1)
    groups = ",".join(f"&{ring + 1}:{8 * ring + 1},{8 * ring + 4}" for ring in range(7))
    with pytest.raises(RecordError, match="too symmetric"):
        keys(".".join(["C[C@H]1CC[C@H](C)CC1"] * 6 + ["C[C@H]1CC[C@@H](C)CC1"]) + f" |{groups}|")
