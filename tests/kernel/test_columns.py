"""The kernel's descriptors and fingerprints are RDKit's, to the last bit, or are deferred."""

from pathlib import Path
from random import Random

import pytest
from kernel import corpus, generators, written
from kernel.columns import CHECKS, Check, bits, compare_columns, counts
from kernel.differential import ask, assert_same, read_valid
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from support import needs_shared

from molbag import kernel
from molbag.kernel import functions, selfcheck
from molbag.kernel.operations import Column

PATTERNS = {name: CHECKS[name] for name in ("MolLogP", "NumHAcceptors", "NumHDonors", "NumRotatableBonds", "qed")}


@pytest.fixture(scope="module")
def nci() -> list[str]:
    return Random(1).sample(corpus.read_records(corpus.NCI / "first_5K.smi"), 200)


def test_everything_in_the_tables_is_compared_and_trusted() -> None:
    compared = {check.operation.checked_as() for check in (*CHECKS.values(), *written.CHECKS.values())}
    assert compared >= {*functions.NUMBERS, *functions.TEXTS, *functions.FINGERPRINTS}
    assert not kernel.load().distrusted


def test_the_comparison_sees_the_last_bit(nci: list[str]) -> None:
    rounded = {"qed": Check(Column("qed"), lambda mol: round(CHECKS["qed"].expected(mol), 15))}
    assert compare_columns(nci[:20], "smiles", rounded).differences


def test_real_molecules(nci: list[str]) -> None:
    assert_same(compare_columns(nci + (selfcheck.MOLECULES + selfcheck.MORE_MOLECULES).split(), "smiles"), 0.99)


@pytest.mark.parametrize("notation", ["smiles", "molblock"])
def test_with_isotopes_charges_radicals_metals_and_drawn_hydrogens(nci: list[str], notation: str) -> None:
    random = Random(2)
    varied = [generators.varied(mol, random) for mol in read_valid(nci, "smiles")]
    assert_same(compare_columns(list(generators.respellings(varied, notation, random)), notation), 0.8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "notation", "count"),
    [
        (generators.odd_smiles, "smiles", 250),
        (generators.odd_bracket_atom, "smiles", 1500),
        (generators.odd_molblock, "molblock", 150),
    ],
)
def test_odd_chemistry(make, notation: str, count: int) -> None:
    random = Random(3)
    assert_same(compare_columns([make(random) for _ in range(count)], notation), 0.75)


def test_every_element() -> None:
    symbols = map(Chem.GetPeriodicTable().GetElementSymbol, range(119))
    assert_same(compare_columns([form.format(z) for z in symbols for form in ("[{}]", "c1ccccc1[{}]O")], "smiles"), 0.9)


def test_acceptors_as_qed_counts_them() -> None:
    smiles = "C=[S-] C=[OH+] [O-]C [OH-] O [2H]O[2H] [2H]OC CS CSC C[N+]#N [N-]=C NS(=O)C CN(C)(C)[Pt] c1cc[o+]cc1"
    assert_same(compare_columns(smiles.split(), "smiles", {"qed": CHECKS["qed"]}), 1)


def test_rings_that_qed_cannot_kekulise_again() -> None:
    assert ask(Column("qed"), ["[MgH-3]1C=CC=C1", "[BeH-3]1C=CC=C1"]).undecided.all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unit", "decided", "beyond"),
    [("C(C)(C)", 40, 90), ("C(C)", 120, 170), ("C", 400, 520), ("C(F)(F)", 40, 200), ("NC(C)C(=O)", 60, 170)],
)
def test_molecules_around_rdkits_limit_on_matches(unit: str, decided: int, beyond: int) -> None:
    """Past a thousand matches RDKit gives other atoms other types."""
    assert_same(compare_columns([f"O{unit * decided}C=C"], "smiles", PATTERNS), 1)
    assert not compare_columns([f"O{unit * beyond}C=C"], "smiles", PATTERNS).differences


def test_rdkit_counts_a_thousand_heteroatoms_at_most() -> None:
    assert_same(compare_columns(["N" * 1001], "smiles", {"NumHeteroatoms": CHECKS["NumHeteroatoms"]}), 1)


@pytest.mark.parametrize(("radius", "size"), [(0, 8), (1, 100), (3, 1024), (7, 65536), (20, 4097)])
def test_any_radius_and_size(nci: list[str], radius: int, size: int) -> None:
    generators_by_kind = {
        "morgan": rdFingerprintGenerator.GetMorganGenerator(radius=radius, fpSize=size),
        "atom_pairs": rdFingerprintGenerator.GetAtomPairGenerator(fpSize=size),
        "rdkit": rdFingerprintGenerator.GetRDKitFPGenerator(fpSize=size),
    }
    checks = {}
    for kind, generator in generators_by_kind.items():
        checks[kind] = bits(generator.GetFingerprint, kind, size, radius)
        checks[f"{kind} counts"] = counts(generator, kind, size, radius)
    large = ["C1CC1" * 30, "C" * 70 + ".CC.C", "c1ccccc1" * 25]
    assert_same(compare_columns(nci[:40] + large, "smiles", checks), 1)


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("folder", ["pubchem", "libraries", "ring-systems", "3d"])
def test_shared_data(folder: str) -> None:
    random = Random(4)
    for path in corpus.molecule_files(Path(corpus.SHARED_DATA, folder)):
        records, notation = corpus.read_records(path), corpus.notation_of(path)
        assert_same(compare_columns(random.sample(records, min(len(records), 60)), notation), 0.6)
