"""The kernel's canonical SMILES, keys and scaffolds are RDKit's very strings, or are deferred."""

import cmath
import math
from pathlib import Path
from random import Random

import pytest
from kernel import corpus, generators, skeletons
from kernel.differential import ask, assert_same, read_valid
from kernel.written import OF_STEREO, compare_written, with_random_stereo, with_stray_marks
from rdkit import Chem
from support import needs_shared, run, write

from molbag import kernel
from molbag.kernel import selfcheck
from molbag.kernel.operations import Column, SubstanceKey


@pytest.fixture(scope="module")
def nci() -> list[Chem.Mol]:
    return read_valid(Random(1).sample(corpus.read_records(corpus.NCI / "first_5K.smi"), 300), "smiles")


@pytest.mark.parametrize(("notation", "share"), [("smiles", 0.95), ("molblock", 0.85)])
def test_real_molecules_in_any_order(nci: list[Chem.Mol], notation: str, share: float) -> None:
    assert_same(compare_written(list(generators.respellings(nci, notation, Random(2))), notation), share)


def test_cages_ions_and_metals() -> None:
    mols = read_valid((selfcheck.MOLECULES + selfcheck.MORE_MOLECULES).split(), "smiles")
    assert_same(compare_written(list(generators.respellings(mols * 2, "smiles", Random(3))), "smiles"), 0.8)


def test_symmetric_rings_cages_and_conjugated_double_bonds() -> None:
    random = Random(4)
    texts = list(with_random_stereo([skeletons.skeleton(random) for _ in range(500)], random))
    texts += [with_stray_marks(text, random) for text in texts[::2]]
    assert_same(compare_written(texts, "smiles", OF_STEREO), 0.9)


def test_wedges_and_coordinates() -> None:
    random = Random(8)
    blocks = list(skeletons.drawings([skeletons.skeleton(random) for _ in range(400)], random))
    assert_same(compare_written(blocks, "molblock", OF_STEREO), 0.65)


@pytest.mark.parametrize(
    "smiles",
    [
        "C[C@H]1CC[C@@H](O)CC1",
        "C[C@H](O)[C@H](F)[C@@H](C)O",
        "O[C@H]1[C@H](O)[C@@H](O)[C@H](O)[C@@H](O)[C@@H]1O",
        "C[C@H]1CC[C@H]2CC1C2",
        "CC(=O)N1[C@@H]2CC[C@H]1CC2",
        "C=C[C@H]1CN2CC[C@H]1C[C@H]2CO",
        "CO[P@](=O)(O)OCC",
        "C[C@H](N)[C@@H](O)C[C@H](C)F |&1:1,3,a:6|",
        "C1/C=C/CC/C=C\\CCO1",
        "C/C=C1\\CCCC(/C=C/C)=C1",
        "[H]/N=C(/C)N",
        "C1=C\\C=C/C=C\\C=C/1",
        "CC#CC[C@H](O)C=C=CC",
        "C/C=C/C(=O)[O-].C/C=C/C(=O)[O-].[Ca+2]",
    ],
)
def test_stereo_that_is_decided_in_any_order(smiles: str) -> None:
    random, mol = Random(9), Chem.MolFromSmiles(smiles)
    orders = (Chem.RenumberAtoms(mol, random.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms())) for _ in range(12))
    options = Chem.SmilesWriteParams()
    options.canonical = False
    texts = [Chem.MolToCXSmiles(each, options, Chem.CXSmilesFields.CX_ENHANCEDSTEREO) for each in orders]
    assert_same(compare_written(texts, "smiles", OF_STEREO), 1)
    assert len(set(ask(SubstanceKey(), texts).result.to_pylist())) == 1


def test_mixtures_that_rdkit_writes_with_roughly_found_rings() -> None:
    """It may lose the centre of an aziridine, or give stereo to a double bond in a small ring."""
    ligand = r"CCC1=C(CC)/C2=C/C3=N/C(=C\C4=NC(=C/C5=NC(=C\C1=N2)/C(CC)=C5CC)/C(CC)=C4CC)c1ccccc13"
    for smiles in ("C[N@]1C2CCCC21F", ligand):
        texts = [f"{text}.Cl" for text in Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 30, 1)]
        assert_same(compare_written(texts, "smiles", ["smiles", "key"]), 0.5)


def test_cages_whose_bonded_centres_tie() -> None:
    random, cages = Random(10), ["CC1(F)C2C1C2(C)F", "C1CC2CCC1C1CCC2CC1", "C1C2CC3CC1C1CC3CC2C1"]
    texts = list(with_random_stereo(read_valid(cages * 80, "smiles"), random))
    assert_same(compare_written([*texts, "C[C@]1(F)[C@@H]2[C@@H]1[C@@]2(C)F"], "smiles", ["smiles", "key"]), 0.3)


def test_the_hydrogen_of_an_imine_without_stereo() -> None:
    """A drawing keeps it as an atom, and the key leaves it out."""
    mols = read_valid(["N=C(N)N", "C[C@H](N)CC(=N)CC(N)C", "N=C(N)C/C=C/C"], "smiles")
    blocks = [Chem.MolToMolBlock(Chem.AddHs(mol)).replace("  2  3\n", "  2  0\n") for mol in mols]
    assert_same(compare_written(blocks, "molblock", ["smiles", "key"]), 1)
    assert ask(SubstanceKey(), blocks[:1], "molblock").result.to_pylist() == [Chem.CanonSmiles("N=C(N)N")]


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
        ("C(/S)(=C1C(C)=C\\1)O", "unusual stereo"),
        ("C/C=C=C=C/C", "unusual stereo"),
        ("CC=[C@]=CC", "unusual stereo"),
        ("O[Si@@H]1CC23CC[C@]4(C[Si@@H](O)[C@H](F)C24F)C3(F)[C@H]1F", "unusual stereo"),
        ("C/C=C=[N+]=C/C", "unusual stereo"),
        ("O=C1CC[C@]2(CCC(=O)N2)N1", "unusual stereo"),
        ("C/C=C1/CC[C@H](C)CC1", "unusual stereo"),
        ("C[C@H](O)[C@@H](C)O |&1:1,3|", "unusual stereo"),
        ("C[C@H](N)O.Cl |&1:1|", "unusual stereo"),
        ("[CH3:1]O", "no plain SMILES"),
        ("*CO", "no plain SMILES"),
        ("C12C3C1C1C4C2C2C3C1C42", "very symmetric rings"),
    ],
)
def test_what_is_deferred(smiles: str, reason: str) -> None:
    assert kernel.DEFERRAL_REASONS[ask(Column("canonical_smiles"), [smiles]).deferrals[0]] == reason


def test_molblocks_with_a_radical_that_no_smiles_holds() -> None:
    blocks = [
        Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)).replace("M  END", f"M  RAD  1   1   {kind}\nM  END")
        for smiles in ("S=CC", "OCC", "CCO", "[O-]C(=O)[C@H](C)N", "S=C[C@H](C)N")
        for kind in (1, 2, 3)
    ]
    outcome = compare_written(blocks, "molblock", OF_STEREO)
    assert (outcome.differences, outcome.decided > 0) == ([], True)


def test_molblocks_that_spell_the_lack_of_a_map_number_in_another_way() -> None:
    lines = Chem.MolToMolBlock(Chem.MolFromSmiles("C1CC1O")).split("\n")
    tails = [field + rest for field in ("", " ", "   ", "000", "0  ", " 0 ", "  0") for rest in ("", "  0  0")]
    blocks = [end.join([*lines[:4], lines[4][:60] + tail, *lines[5:]]) for tail in tails for end in ("\n", "\r\n")]
    outcome = compare_written(blocks, "molblock", OF_STEREO)
    assert (outcome.differences, outcome.decided > 0) == ([], True)


def test_the_longest_text_and_the_most_open_rings() -> None:
    ladder = "C1" + "".join(f"C%{ring}C" for ring in range(10, 40)) + "".join(f"C%{ring}" for ring in range(39, 9, -1))
    assert_same(compare_written(["[13CH2]" * 570, ladder + "C1", ".".join("CNO" * 300)], "smiles"), 1)
    assert ask(Column("canonical_smiles"), ["[Na]" + "C([Na])" * 500]).undecided.all()


def test_dedupe_has_one_key_whoever_decides(folder: Path) -> None:
    """The kernel decides the first of each pair, and defers the second."""
    pairs = [
        ("C[C@H](N)O", "[CH3:1][C@H](N)O"),
        ("CCO", "[CH3:1]CO"),
        ("C[C@H]1CC[C@@H](O)CC1", "O[C@H]1CC[C@@H]([CH3:1])CC1"),
        ("C[C@H](N)O |&1:1|", "[CH3:1][C@@H](N)O |&3:1|"),
    ]
    others = ["C[C@@H](N)O", "C[C@H]1CC[C@H](O)CC1", "C[C@H](N)O |o1:1|"]
    lines = [f"{smiles}\t{number}" for number, smiles in enumerate([*sum(pairs, ()), *others])]
    ran = run(write("in.smi", *lines), "dedupe", kernel="always")
    assert [row[1] for row in ran.rows] == ["0", "2", "4", "6", "8", "9", "10"]
    assert (ran.report["kernel"]["decided"], ran.report["kernel"]["deferred"]) == (7, 4)


def test_sd_records_become_smiles_in_the_kernel(folder: Path) -> None:
    """The allene is left to RDKit."""
    smiles = ["C[C@H](N)C(=O)O", "C/C=C\\CO", "CC=C=CC", "C[C@H]1CC[C@@H](O)CC1"]
    mols = [Chem.MolFromSmiles(text) for text in smiles]
    Path("in.sdf").write_text("".join(f"{Chem.MolToMolBlock(Chem.AddHs(mol))}$$$$\n" for mol in mols))
    ran = run("in.sdf", kernel="always")
    assert [row[0] for row in ran.rows] == [Chem.MolToSmiles(mol) for mol in mols]
    assert (ran.report["kernel"]["decided"], ran.report["kernel"]["deferred"]) == (3, 1)


def test_a_generic_scaffold_has_a_star_for_a_crowded_atom(folder: Path) -> None:
    ran = run(
        write("in.smi", "O=C1CCN(c2ccccc2)C1", "C1CO[P]2(OCCO2)(O1)c1ccccc1", "CCO"),
        {"descriptors": "generic_scaffold"},
        kernel="always",
    )
    wanted = ["CC1CCC(C2CCCCC2)C1", "C1CC*2(CCCC2)(C1)C1CCCCC1", ""]
    assert [row[-1] for row in ran.rows] == [Chem.CanonSmiles(text) for text in wanted]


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
        assert_same(compare_written(texts, notation, OF_STEREO), 0.5)


def test_molblocks_whose_aromatic_bonds_become_the_double_bonds_of_a_large_ring() -> None:
    blocks = []
    for smiles in ("C1C=CC=CC=CCCC1", "C1=CC=CC=CC=C1"):
        lines = Chem.MolToMolBlock(mol := Chem.MolFromSmiles(smiles)).split("\n")
        for bond in (bond for bond in mol.GetBonds() if bond.GetIsConjugated()):
            at = 4 + mol.GetNumAtoms() + bond.GetIdx()
            lines[at] = f"{lines[at][:6]}  4  0"
        blocks.append("\n".join(lines))
    outcome = compare_written(blocks, "molblock", OF_STEREO)
    assert (outcome.differences, outcome.valid > 0) == ([], True)


def test_a_cumulated_atom_with_a_drawn_hydrogen() -> None:
    drawn = Chem.AddHs(Chem.MolFromSmiles("CN=[PH]=NC"), onlyOnAtoms=[2])
    lines = Chem.MolToMolBlock(drawn).replace("  2  3\n", "  2  0\n").split("\n")
    on_top = [*lines[:5], lines[6][:30] + lines[5][30:], *lines[6:]]
    outcome = compare_written(["\n".join(lines), "\n".join(on_top)], "molblock", OF_STEREO)
    assert (outcome.differences, outcome.valid > 0) == ([], True)


def drawn_centre(degrees, wedge):
    """Carbon, with a wedge to the first of its neighbours."""
    ends = [cmath.rect(1.5, math.radians(each)) for each in degrees]
    atoms = [("C", 0j), *zip(("F", "Cl", "Br", "O"), ends, strict=False)]
    lines = [f"{end.real:10.4f}{end.imag:10.4f}    0.0000 {symbol:3} 0  0" for symbol, end in atoms]
    lines += [f"  1{at + 2:3}  1{0 if at else wedge:3}" for at in range(len(ends))]
    return "\n".join(
        ["", "     RDKit          2D", "", f"{len(atoms):3}{len(ends):3}{'  0' * 8}999 V2000", *lines, "M  END\n"]
    )


def test_wedged_centres_whose_bonds_nearly_overlap_or_are_nearly_in_line() -> None:
    threes = [(0, 120, step / 20) for step in range(7200)]
    fours = [(0, 180 + far / 2, near / 2, 60) for far in range(-16, 17) for near in range(-30, 31)]
    outcome = compare_written([drawn_centre(each, 6) for each in (*threes, *fours)], "molblock", ["smiles"])
    assert (outcome.differences, outcome.decided > 5000) == ([], True)
