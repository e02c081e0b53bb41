"""`dedupe` and conversions keep stereo along an axis through rings, whose marks RDKit drops on reading."""

from itertools import product

import pytest
from chem.substances import sd_file
from rdkit import Chem
from rdkit.Chem import AllChem, rdDistGeom
from support import json_lines, run, write

SPIRO = "N[C@H]1C[C{}]2(C1)C[C@H](O)C2"
YLIDENE = "C/C=C1/CC[C{}H](N)CC1"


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
        ("O=C1CC[C{}]2(CCC(=O)N2)N1", 2),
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


@pytest.mark.parametrize("smiles", ["CC=C1CCC(C)CC1", "CC=C1CCCCC1", "NC1CC2(C1)CC(O)C2", "NC1CC2(C1)CNC2"])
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


@pytest.fixture
def inchis(newer_perception):
    return lambda *spellings: newer_perception(lambda: [Chem.MolToInchi(Chem.MolFromSmiles(s)) for s in spellings])


def hands_of(template):
    return [template.format(tag) for tag in ("@", "@@")]


def molblock_inchis(path):
    return [Chem.MolBlockToInchi(record) for record in path.read_text().split("$$$$\n")[:-1]]


@pytest.mark.parametrize("template", [SPIRO, YLIDENE])
def test_conformers_give_a_smiles_with_no_other_marks(folder, inchis, template):
    run(write("in.smi", *hands_of(template)), {"conformers": 2}, output="3d.sdf")
    back = [row[0] for row in run("3d.sdf").rows]
    assert inchis(*back[::2]) == inchis(*back[1::2]) == inchis(*hands_of(template))
    assert {smiles.count("[") for smiles in back} == {template.count("[")}


def test_conformers_of_an_open_axis_say_that_it_is_open(folder):
    path = write("in.smi", "NC1CC2(C1)CC(O)C2 spiro", "CC=C1CCC(N)CC1 ylidene")
    run(path, {"conformers": 4}, output="3d.sdf")
    assert len(run("3d.sdf").rows) == 8
    assert ids_kept(path, "3d.sdf") == ["spiro", "ylidene"]


@pytest.mark.parametrize("tautomers", [False, True])
@pytest.mark.parametrize("salt", ["{0}.Cl", "{0}.{0}.OC(=O)C(=O)O"])
@pytest.mark.parametrize("template", [SPIRO, YLIDENE])
def test_salts_of_any_ratio_give_the_free_base(folder, inchis, template, salt, tautomers):
    rows = run(write("in.smi", *map(salt.format, hands_of(template))), {"standardize": {"tautomers": tautomers}}).rows
    assert inchis(*(row[0] for row in rows)) == inchis(*hands_of(template))


def test_a_hand_that_only_an_isotope_showed_to_rdkit_stays(folder, inchis):
    rows = run(write("in.smi", *hands_of("C/C=C1/[13CH2]C[C{}H](N)CC1")), "standardize").rows
    assert inchis(*(row[0] for row in rows)) == inchis(*hands_of(YLIDENE))


def acetylate(record):
    record.mol = AllChem.ReactionFromSmarts("[NH2:1]>>[N:1]C(C)=O").RunReactants([record.mol])[0][0]
    return record


def embed(record):
    record.mol = Chem.AddHs(record.mol)
    AllChem.EmbedMolecule(record.mol, randomSeed=1)
    return record


@pytest.mark.parametrize("given", ["in.smi", "in.sdf"])
@pytest.mark.parametrize("stages", [[{"map": acetylate}], [{"map": acetylate}, {"map": embed}, {"map": embed}]])
@pytest.mark.parametrize("template", [SPIRO, YLIDENE])
def test_a_function_keeps_the_hand(folder, inchis, template, stages, given):
    run(write("typed.smi", *hands_of(template)), output=given)
    run(given, *stages, "dedupe", output="out.sdf")
    amide = template.replace("N", "N(C(C)=O)")
    assert molblock_inchis(folder / "out.sdf") == inchis(*hands_of(amide))


def test_a_function_that_loses_the_hand_by_accident_gets_a_reject(folder):
    def change(record):
        if record["id"] == "reread":
            record.mol = Chem.AddHs(Chem.MolFromSmiles(Chem.MolToSmiles(record.mol)))
        elif record["id"] == "flattened":
            Chem.RemoveStereochemistry(record.mol)
        else:
            record.mol = Chem.DeleteSubstructs(record.mol, Chem.MolFromSmarts("O"))
            record.mol.GetAtomWithIdx(6).SetNoImplicit(False)
        return record

    path = write("in.smi", *(f"{SPIRO.format('@')} {name}" for name in ("reread", "flattened", "achiral")))
    rows = run(path, {"map": change}, rejects="rejects.jsonl").rows
    assert [row[0] for row in rows] == [Chem.CanonSmiles(each) for each in ("NC1CC2(C1)CC(O)C2", "NC1CC2(C1)CCC2")]
    assert "lost stereo that RDKit does not read" in json_lines("rejects.jsonl")[0]["reason"]


def test_descriptors_stay_rdkits_own(folder):
    mol = Chem.MolFromSmiles(smiles := SPIRO.format("@"))
    (row,) = run(write("in.smi", smiles), {"descriptors": "canonical_smiles,inchikey"}).rows
    assert row[2:] == [Chem.MolToSmiles(mol), Chem.MolToInchiKey(mol)]


def test_a_function_that_only_counts_centres_changes_nothing(folder):
    given = [SPIRO.format("@"), YLIDENE.format("@@") + " |&1:5|", "OCC=[C@]=CC"]
    count = {"map": lambda record: {"smiles": record["smiles"], "centres": len(Chem.FindMolChiralCenters(record.mol))}}
    assert [row[0] for row in run(write("in.smi", *given), count, {"select": "smiles"}).rows] == given
