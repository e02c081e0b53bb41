"""The kernel's canonical SMILES and scaffolds are RDKit's very strings, or are deferred."""

from pathlib import Path
from random import Random

import pytest
from kernel import corpus, generators
from kernel.differential import ask, assert_same, read_valid
from kernel.written import compare_written, with_random_stereo, with_stray_marks
from rdkit import Chem
from support import needs_shared, run, write

from molbag import kernel
from molbag.kernel import selfcheck
from molbag.kernel.operations import Column

SKELETONS = """
    CC=CC=C(C)C=CCl  CC=C(C=CC)C(=CF)C=CC=NO  OC(=O)C=CC(C)=CC=CC1=C(C)CCCC1O  CC=C1C(=CCl)CCC1=NN  C1CCCC=CCCOC1
    CN=c1sc(=CC)c(=O)n1C  CC1CC2CCC1C2O  CC12CCC(CC1=O)C2(C)C  CN1C2CCC1C(F)C(O)C2  OC1C2CC12C  CC1CCC2(CCCO2)OC1
    CS(=O)CC(N)C  CP(=O)(OC)Oc1ccccc1  C[S+]1CCCC1C  CP1CCCC1C  C[N+]1(CC)CCOC1  C[Si]1(F)CCCC1C
    CC1CC2C(C)CCC2C2CCC(O)CC12  FC(Cl)C(F)Br.CC=CO
"""


@pytest.fixture(scope="module")
def nci() -> list[Chem.Mol]:
    return read_valid(Random(1).sample(corpus.read_records(corpus.NCI / "first_5K.smi"), 300), "smiles")


@pytest.mark.parametrize(("notation", "share"), [("smiles", 0.95), ("molblock", 0.85)])
def test_real_molecules_in_any_order(nci: list[Chem.Mol], notation: str, share: float) -> None:
    assert_same(compare_written(list(generators.respellings(nci, notation, Random(2))), notation), share)


def test_cages_ions_and_metals() -> None:
    mols = read_valid((selfcheck.MOLECULES + selfcheck.MORE_MOLECULES).split(), "smiles")
    assert_same(compare_written(list(generators.respellings(mols * 2, "smiles", Random(3))), "smiles"), 0.8)


def test_centres_and_conjugated_double_bonds() -> None:
    random = Random(4)
    texts = list(with_random_stereo(read_valid(SKELETONS.split(), "smiles") * 20, random))
    texts += [with_stray_marks(text, random) for text in texts]
    assert_same(compare_written(texts, "smiles", ["canonical_smiles"]), 0.7)


def test_ring_marks_after_a_branch() -> None:
    texts = "C[C@](F)1CCCO1 C[C@H](CCO1)1 [C@H](F)1CCCO1 C[S@+](CCO1)1 C[C@](F)-1CCCO1 C[C@](F)%10CCCO%10 CC(F)1CCCO1"
    assert_same(compare_written(texts.split(), "smiles"), 0.5)


def test_a_linker_that_ties_with_the_atoms_of_its_cages() -> None:
    text = "C(C1CC2CC3CC(C2)CC(C1)C3)C1CC2CC3CC(C2)CC(C1)C3"
    respelt = generators.respellings(read_valid([text] * 20, "smiles"), "smiles", Random(7))
    outcome = compare_written([text, *respelt, "C1C2CC3CC1CC(C2)C3"], "smiles")
    assert (outcome.differences, outcome.decided >= 2) == ([], True)


@pytest.mark.slow
def test_odd_chemistry(nci: list[Chem.Mol]) -> None:
    random = Random(5)
    texts = list(generators.respellings([generators.varied(mol, random) for mol in nci], "smiles", random))
    texts += [generators.odd_smiles(random) for _ in range(400)]
    assert_same(compare_written([*texts, *with_random_stereo(read_valid(texts, "smiles"), random)], "smiles"), 0.5)


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        ("C[C@H]1CC[C@@H](O)CC1", "unusual or drawn stereo"),
        ("C[C@H](O)[C@@H](C)O", "unusual or drawn stereo"),
        ("C(/S)(=C1C(C)=C\\1)O", "unusual or drawn stereo"),
        ("C/C=C=C=C/C", "unusual or drawn stereo"),
        ("C[C@H]1CC[C@H]2CC1C2", "unusual or drawn stereo"),
        ("CO[P@](=O)(O)OCC", "unusual or drawn stereo"),
        ("C[C@H](N)O |&1:1|", "no plain SMILES"),
        ("[CH3:1]O", "no plain SMILES"),
        ("*CO", "no plain SMILES"),
        ("C12C3C1C1C4C2C2C3C1C42", "very symmetric rings"),
    ],
)
def test_what_is_deferred(smiles: str, reason: str) -> None:
    assert kernel.DEFERRAL_REASONS[ask(Column("canonical_smiles"), [smiles]).deferrals[0]] == reason


def test_the_longest_text_and_the_most_open_rings() -> None:
    ladder = "C1" + "".join(f"C%{ring}C" for ring in range(10, 40)) + "".join(f"C%{ring}" for ring in range(39, 9, -1))
    assert_same(compare_written(["[13CH2]" * 570, ladder + "C1", ".".join("CNO" * 300)], "smiles"), 1)
    assert ask(Column("canonical_smiles"), ["[Na]" + "C([Na])" * 500]).undecided.all()


def test_dedupe_has_one_key_whoever_decides(folder: Path) -> None:
    """The kernel decides the first of each pair, and defers the second."""
    pairs = [("C[C@H](N)O", "[H][C@](C)(O)N"), ("CCO", "[CH3:1]CO"), ("C/C=C/Cl", "[H]/C(C)=C\\Cl")]
    lines = [f"{smiles} {number}" for number, smiles in enumerate([*sum(pairs, ()), "C[C@@H](N)O", "C/C=C\\Cl"])]
    ran = run(write("in.smi", *lines), "dedupe", kernel="always")
    assert [row[1] for row in ran.rows] == ["0", "2", "4", "6", "7"]
    assert (ran.report["kernel"]["decided"], ran.report["kernel"]["deferred"]) == (5, 3)


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("folder", ["pubchem", "libraries", "ring-systems"])
def test_shared_data(folder: str) -> None:
    random = Random(6)
    for path in corpus.molecule_files(Path(corpus.SHARED_DATA, folder)):
        records, notation = corpus.read_records(path), corpus.notation_of(path)
        texts = random.sample(records, min(len(records), 80))
        assert_same(compare_written(texts, notation), 0.5)
        respelt = generators.respellings(read_valid(texts, notation), "smiles", random)
        assert_same(compare_written(list(respelt), "smiles"), 0.5)
