"""The kernel reads molecules as RDKit does, atom by atom and bond by bond, or defers them."""

from collections.abc import Callable
from pathlib import Path
from random import Random

import pytest
from kernel import corpus, generators
from kernel.differential import ask, assert_same, compare_molecules, read, read_valid
from rdkit import Chem
from support import needs_shared, slow

from molbag import kernel
from molbag.kernel import layout
from molbag.kernel.operations import ElementCounts
from molbag.kernel.selfcheck import Perception
from molbag.records.batch import Notation, Spans

FULLERENE = (
    "c12c3c4c5c1c1c6c7c2c2c8c3c3c9c4c4c%10c5c5c1c1c6c6c%11c7c2c2c7c8c3c3c8c9c4c4c9c%10c5c5c1c1c6c6c%11c2c2c7c3c3c8c4"
    "c4c9c5c1c1c6c2c3c41"
)
DECIDED = {
    "hydrogen atoms": "[H]C([H])([H])O[H] [2H]O[1H] [H][H] [HH].C [H]/N=C(/C)N [H]N=C(C)N *[H] [H]n1cccc1 [H-].[Na+]",
    "clean-ups": "CN(=O)=O O=n1ccccc1 C1=CC=CN(=O)=C1 CN=N#N CP(=O)=NC OCl(=O)(=O)=O O=Br(=O)O C=I(=O)C",
    "metals": "CN(C)(C)[Pt](Cl)Cl C1CN(C)(C)[Pd]1 C1=CC=N(C=C1)[Cu] CC#N[Ag] [Fe+2] C[Mg]Br [Na]Cl O=[U+2]=O",
    "radicals": "[CH3] [O]N(C)C [CH2] [C]1=CC=CC=C1 [N]1C=CC=C1 [c]1ccccc1 [Cl] C[S](C)C",
    "aromatic": "c1ccccc1c1ccccc1 c1cc[nH]c1 O=c1cccc[nH]1 [cH-]1cccc1 c1cc[se]c1 c1ccc2cccc2cc1 C1#CC=CC=C1",
    "only written so": "C1ccccC1 c1cc(=O)ccc1=O O=s1(=O)cccc1 c1=cc=cc=c1 c:1:c:c:c:c:c:1",
    "ethers in large rings": "C1=CC=COC=CC=C1 C1CCCCC2=CC=C(O2)CCC1 c1cc2sc1CSCCSCCSC2 C1=CC2=CC=C(O2)C=CC=CC=CO1",
    "cages": "C12C3C4C1C5C2C3C45 C1C2CC3CC1CC(C2)C3 C1CC2CCC1CC2 C1CC11CC1 "
    + Chem.MolToSmiles(Chem.MolFromSmiles(FULLERENE), kekuleSmiles=True),
    "ring marks": "C1.C1 C1CC.C1 C(C.C1)C1 C%10CC%10 C0CC0 C=1CC1 C1CC=1 C(C)1CC1 C1CC1C1CC1 C/1=C/CCCCCC1",
    "brackets": "[13CH4] [0CH4] [CH4:12] [Cu++] [O--] [NH4+1] [C@@H](F)(Cl)Br [2*] [Og] [Sc] [CH0](C)(C)(C)C",
}
EXTENSIONS = ["&1:1,3", "o1:1,o2:3", "a:1,&1:3,r", "r", "f:0.1", "^1:5"]
REFUSED = r"""C( C) (C) C() C(C))(C C1 C11 C1C1 C12CC12 C= =C C==C C(=1)CC1 C(1)CC1 C..C .C C. C%1 C%01CC%01
    [C [] [c] Cr Bl l [Xx] [H@] [C+++] [013C] [C:] C(C)(C)(C)(C)C c1cccc1 c1ccnc1 cc N(C)(C)(C)C F=C [CH5] C[H]C CéC"""


def reason_for(text: str | bytes, notation: Notation = "smiles") -> str:
    (deferral,) = ask(Perception(), [text], notation).deferrals
    return kernel.DEFERRAL_REASONS[deferral]


@pytest.fixture(scope="module")
def nci() -> list[str]:
    return Random(1).sample(corpus.read_records(corpus.NCI / "first_5K.smi"), 1500)


@pytest.mark.parametrize("kind", DECIDED)
def test_each_rule_is_decided(kind: str) -> None:
    texts = DECIDED[kind].split()
    outcome = compare_molecules(texts, "smiles")
    assert (outcome.differences, outcome.decided) == ([], len(texts))


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_harmless_extensions_are_decided(extension: str) -> None:
    assert_same(compare_molecules([f"C[C@H](N)[C@@H](C)[O].Cl |{extension}|"], "smiles"), 1)


@pytest.mark.parametrize("text", ["CC |^1:0|", "N[Fe] |C:0.0|", "*C |r|", "C[C@H](N)O |&1:1,1|", "CC |", "CC name"])
def test_other_extensions_are_deferred(text: str) -> None:
    assert reason_for(text) == "CXSMILES extension"


@pytest.mark.parametrize("text", ["", *REFUSED.split()])
def test_what_rdkit_refuses_is_deferred(text: str) -> None:
    assert read(text, "smiles") is None
    assert reason_for(text)


def test_a_bond_that_depends_on_the_kekule_structure_is_deferred_but_counted() -> None:
    assert reason_for("c1ccccccc1") == "depends on the Kekulé structure"
    scan = ask(ElementCounts(), ["c1ccccccc1"])
    assert (scan.deferrals[0], scan.result[6], scan.result[1]) == (0, 8, 8)


@pytest.mark.parametrize(
    "text", ["C1=CC=C(=C1)[Fe]", "C1=CC=CC=C(=1)[Fe]", "C1=CC=C=C1[Fe]", "C1=CC=CC=*1", "C[Fe@H]C"]
)
def test_atoms_whose_valence_rdkit_changes_late(text: str) -> None:
    """The kernel may defer them, but not their plain neighbour."""
    assert_same(compare_molecules([text, "C1=CC=C(C1)[Fe]"], "smiles"), 0.5)


def test_a_comparison_fails_if_everything_is_deferred() -> None:
    with pytest.raises(AssertionError, match="decided nothing"):
        assert_same(compare_molecules(["CC |^1:0|", "c1ccccccc1"], "smiles"), 0)


def test_nci_smiles(nci: list[str]) -> None:
    assert_same(compare_molecules(nci, "smiles"), 0.995)


def test_nci_molblocks() -> None:
    assert_same(compare_molecules(corpus.read_records(corpus.NCI / "first_200.props.sdf"), "molblock"), 0.99)


@pytest.mark.parametrize("notation", ["smiles", slow("molblock")])
def test_respellings(nci: list[str], notation: Notation) -> None:
    texts = list(generators.respellings(read_valid(nci, "smiles"), notation, Random(2)))
    assert_same(compare_molecules(texts, notation), 0.97)


def test_mistypings(nci: list[str]) -> None:
    random = Random(3)
    texts = [change(text, random) for text in nci * 2 for change in (generators.mistype, generators.mangle_smiles)]
    assert_same(compare_molecules(texts, "smiles"), 0.7)


def test_mangled_molblocks(nci: list[str]) -> None:
    random = Random(4)
    blocks = list(generators.respellings(read_valid(nci[:600], "smiles"), "molblock", random))
    assert_same(compare_molecules([generators.mangle_molblock(block, random) for block in blocks * 4], "molblock"), 0.5)


@pytest.mark.parametrize("make", [generators.odd_smiles, generators.odd_bracket_atom])
def test_odd_chemistry(make: Callable[[Random], str]) -> None:
    random = Random(5)
    texts = [make(random) for _ in range(2000)]
    texts += generators.respellings(read_valid(texts, "smiles"), "smiles", random)
    assert_same(compare_molecules(texts, "smiles"), 0.85)


def test_odd_drawings() -> None:
    random = Random(6)
    assert_same(compare_molecules([generators.odd_molblock(random) for _ in range(3000)], "molblock"), 0.6)


@pytest.mark.parametrize(("stereo", "atoms"), [("  0", 5), ("  3", 4)])
def test_an_imine_keeps_its_hydrogen_unless_its_bond_is_crossed(stereo: str, atoms: int) -> None:
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("[H]/N=C(/C)O")).replace("  2  3  2  0", "  2  3  2" + stereo)
    assert Chem.MolFromMolBlock(block).GetNumAtoms() == atoms
    assert_same(compare_molecules([block], "molblock"), 1)


def test_a_record_ends_at_its_molblock() -> None:
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CC[O-]"))
    assert_same(compare_molecules([block + "> <tag>\nM  CHG  1   1   1\n\n", block.rstrip()], "molblock"), 1)


def test_every_cut_of_a_molblock() -> None:
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("[13CH3][C@H](N)C(=O)[O-]"))
    assert_same(compare_molecules([block[:end] for end in range(len(block) + 1)], "molblock"), 1)


@pytest.mark.parametrize("counts", ["  1 -0", " -1  0", "  1 -1", "  2  0", "  1  1", "  1 0x"])
def test_bad_counts_are_deferred(counts: str) -> None:
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("C")).replace("\n  1  0", f"\n{counts}")
    assert read(block, "molblock") is None
    assert reason_for(block, "molblock") == "not a plain molblock"


def test_v3000_is_deferred() -> None:
    assert reason_for(Chem.MolToV3KMolBlock(Chem.MolFromSmiles("N->[Pt]")), "molblock") == "not a plain molblock"


@pytest.mark.parametrize("notation", ["smiles", "molblock"])
def test_random_bytes_are_deferred(notation: Notation) -> None:
    random = Random(7)
    garbage = Spans.from_texts([random.randbytes(random.randrange(8, 5000)) for _ in range(500)])
    assert ask(Perception(), garbage, notation).deferrals.all()


def paracyclophane(rings: int) -> str:
    """Either side of each benzene ring will do, so there are 2**rings macrocycles."""
    return "C2C1=CC=C(C=C1)" + "CC1=CC=C(C=C1)" * (rings - 1) + "2"


@pytest.mark.parametrize(
    ("within", "beyond"),
    [
        ("C" * layout.MAX_ATOMS, "C" * (layout.MAX_ATOMS + 1)),
        ("[13CH2]" * (layout.MAX_SMILES_LENGTH // 7), "[13CH2]" * (layout.MAX_SMILES_LENGTH // 7 + 1)),
        ("C1CC1" * layout.MAX_FRAGMENT_CYCLES, "C1CC1" * (layout.MAX_FRAGMENT_CYCLES + 1)),
        ("c1ccccc1." * 100 + "C", "C12C3C1C23." * 171 + "C"),
        ("[U]" + "(F)" * layout.MAX_CONNECTIONS, "[U]" + "(F)" * (layout.MAX_CONNECTIONS + 1)),
        ("[U]([H])([H])[H]", "[U]" + "([H])" * 256),
        ("[U](C)C", "[U]" + "(C)" * 256),
        ("C(" * 1000 + "C" + ")" * 1000, "C(" * 1999),
        ("C(C)", "C" + ")" * 3999),
        ("C1" + "C" * 300 + "1", "C" + "1" * 3998),
        (paracyclophane(13), paracyclophane(40)),
    ],
    ids=lambda text: f"{text[:12]}x{len(text)}",
)
def test_limits(within: str, beyond: str) -> None:
    assert_same(compare_molecules([within], "smiles"), 1)
    assert ask(ElementCounts(), [beyond, within]).undecided.tolist() == [True, False]


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("path", corpus.molecule_files(corpus.SHARED_DATA), ids=lambda path: path.name)
def test_shared_data(path: Path) -> None:
    random, notation, records = Random(8), corpus.notation_of(path), corpus.read_records(path)
    texts = random.sample(records, min(len(records), 400 if notation == "smiles" else 100))
    plain = "CCO" if notation == "smiles" else Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    texts.append(plain)  # since some files have no valid record
    outcome = compare_molecules(texts, notation)
    outcome.add(
        compare_molecules(list(generators.respellings(read_valid(texts, notation), "smiles", random)), "smiles")
    )
    assert_same(outcome, 0.98 if len(records) >= 1000 else 0.5)
