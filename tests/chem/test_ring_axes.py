"""`dedupe` and conversions keep stereo along an axis through rings, whose marks RDKit drops on reading."""

from itertools import product

import pytest
from rdkit import Chem
from rdkit.Chem import rdDistGeom
from substances import sd_file
from support import run, write


@pytest.fixture
def newer_perception():
    """RDKit's other stereo perception keeps these marks. Only the inputs are made with it."""

    def call(work):
        Chem.SetUseLegacyStereoPerception(False)
        try:
            return work()
        finally:
            Chem.SetUseLegacyStereoPerception(True)

    return call


def ids_kept(*paths):
    return [row[1] for row in run(list(paths), "dedupe").rows]


@pytest.mark.parametrize(
    ("template", "isomers"),
    [  # An axis has two hands, unless one of its ends has two equal sides.
        ("N[C{}H]1C[C{}]2(C1)C[C{}H](C(=O)O)C2", 2),
        ("C[C{}H]1C[C{}]2(C1)C[C{}H](C)C2", 2),
        ("C[C{}H](O)[C{}H]1C[C{}]2(C1)C[C{}H](OP(=O)(O)OC)C2", 4),
        ("C/C=C1/CC[C{}H](C)CC1", 2),
        ("N[C{}H]1C[C{}]2(C1)CNC2", 1),
        ("C/C(C)=C1/CC[C{}H](C)CC1", 1),
    ],
)
def test_all_spellings_give_the_known_number_of_isomers(folder, template, isomers):
    spellings = [template.format(*tags) for tags in product(("@", "@@"), repeat=template.count("{}"))]
    assert len(ids_kept(write("in.smi", *spellings))) == isomers


@pytest.mark.parametrize("template", ["N[C@H]1C[C{}]2(C1)C[C@H](C(=O)O)C2", "C/C=C1/CC[C{}H](C)CC1"])
def test_each_hand_is_one_substance_in_smiles_drawings_and_conformers(folder, newer_perception, template):
    def molblocks(smiles):
        whole = Chem.AddHs(Chem.MolFromSmiles(smiles))
        rdDistGeom.EmbedMolecule(whole, randomSeed=1)
        return [Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)), Chem.MolToMolBlock(whole)]

    hands = [template.format(tag) for tag in ("@", "@@")]
    drawn = newer_perception(lambda: [each for smiles in hands for each in molblocks(smiles)])
    sd_file("in.sdf", dict(enumerate(drawn)))
    assert ids_kept("in.sdf") == ["0", "2"]
    assert ids_kept(write("in.smi", f"{hands[0]} typed"), "in.sdf") == ["typed", "2"]


def test_a_racemate_is_neither_hand(folder):
    spiro = "N[C@H]1C[C{}]2(C1)C[C@H](C(=O)O)C2"
    lines = [spiro.format(tag) + block for block in ("", " |&1:3|") for tag in ("@", "@@")]
    assert ids_kept(write("in.smi", *(f"{line}\t{number}" for number, line in enumerate(lines)))) == ["0", "1", "2"]


@pytest.mark.parametrize(
    "smiles", ["CC=C1CCC(C)CC1", "CC=C1CCCCC1", "NC1CC2(C1)CC(O)C2", "NC1CC2(C1)CNC2", "CN=C1CCC(=NC)CC1"]
)
def test_a_drawing_without_wedges_duplicates_its_smiles(folder, smiles):
    sd_file("in.sdf", {"drawn": Chem.MolToMolBlock(Chem.MolFromSmiles(smiles))})
    assert ids_kept("in.sdf", write("in.smi", f"{smiles} typed")) == ["drawn"]


@pytest.mark.parametrize("hand", ["@", "@@"])
@pytest.mark.parametrize("template", ["N[C@H]1C[C{}]2(C1)C[C@H](C(=O)O)C2", "C/C=C1/CC[C{}H](C)CC1"])
def test_a_conversion_keeps_the_hand(folder, newer_perception, template, hand):
    """The judge is InChI, of what RDKit's other perception reads."""
    smiles = template.format(hand)
    run(write("in.smi", f"{smiles}\tone"), output="out.sdf")
    ((back, _),) = run("out.sdf").rows
    molblock = (folder / "out.sdf").read_text()
    given, other, again = newer_perception(
        lambda: [
            Chem.MolToInchi(Chem.MolFromSmiles(each)) for each in (smiles, template.format("@@@"[len(hand) :]), back)
        ]
    )
    assert Chem.MolBlockToInchi(molblock) == again == given != other


@pytest.mark.parametrize("hand", ["@", "@@"])
@pytest.mark.parametrize("template", ["N[C@H]1C[C{}]2(C1)C[C@H](C(=O)O)C2", "C/C=C1/CC[C{}H](C)CC1"])
def test_conformers_have_the_hand(folder, newer_perception, template, hand):
    smiles = template.format(hand)
    run(write("in.smi", f"{smiles}\tone"), {"conformers": 5}, output="out.sdf")
    made = (folder / "out.sdf").read_text().split("$$$$\n")[:-1]
    given = newer_perception(lambda: Chem.MolToInchi(Chem.MolFromSmiles(smiles)))
    assert list(map(Chem.MolBlockToInchi, made)) == [given] * 5


@pytest.mark.parametrize("suffix", ["smi", "sdf"])
@pytest.mark.parametrize("salt", ["{}.Cl", "O.{}"])
@pytest.mark.parametrize(
    "hands",
    [
        ["N[C@H]1C[C@]2(C1)C[C@H](C(=O)O)C2", "N[C@H]1C[C@@]2(C1)C[C@H](C(=O)O)C2"],
        ["NC/C=C1/CC[C@H](C)CC1", "NC/C=C1/CC[C@@H](C)CC1"],
    ],
)
def test_a_parent_has_the_hand_of_its_free_base(folder, hands, salt, suffix):
    charged = [hand.replace("N", "[NH3+]") for hand in hands]
    for order in 1, -1:
        lines = [f"{salt.format(each)} salt{n}" for n, each in enumerate(charged)][::order]
        run(write("first.smi", f"{hands[0]} base", *lines), output=f"in.{suffix}", overwrite=True)
        assert [row[1] for row in run(f"in.{suffix}", "standardize", "dedupe").rows] == ["base", "salt1"]
