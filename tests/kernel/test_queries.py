"""The kernel's hits are RDKit's, and gates combine them as promised."""

import itertools
from pathlib import Path
from random import Random

import numpy as np
import pytest
from kernel import corpus, generators
from kernel.differential import RDKitSearch, ask, assert_same, compare_hits, count_elements, read, read_valid
from rdkit import Chem
from support import needs_shared

from molbag import kernel
from molbag.chem.query import Gate, Query, QueryLanguage
from molbag.kernel import NO, UNSURE, YES, layout
from molbag.kernel.operations import ElementCounts, Matching
from molbag.records.batch import Notation, Spans


def queries(*texts: str) -> tuple[Query, ...]:
    return tuple(map(Query.parse, texts))


def scan(gate: Gate, *smiles: str) -> kernel.Findings:
    return ask(Matching(gate), smiles)


@pytest.fixture(scope="module")
def molecules() -> list[str]:
    random = Random(1)
    real = random.sample(corpus.read_records(corpus.NCI / "first_5K.smi"), 300)
    odd = [make(random) for make in (generators.odd_smiles, generators.odd_bracket_atom) for _ in range(200)]
    return real + odd + list(generators.respellings(read_valid(real[:150], "smiles"), "smiles", random))


def assert_same_hits(
    patterns: list[Query],
    texts: list[str],
    share_decided: float,
    notation: Notation = "smiles",
    language: QueryLanguage = "smarts",
) -> None:
    outcome = compare_hits(patterns, texts, notation, language)
    assert_same(outcome, share_decided)
    assert outcome.hits > 0


@pytest.mark.parametrize("form", ["[{}]", "[!{}]", "[#1,F]~[{}]", "[!$([{}]~*)]"])
def test_every_primitive(molecules: list[str], form: str) -> None:
    patterns = list(corpus.parse_queries(form.format(text) for text in sorted(set(generators.PRIMITIVES))))
    assert_same_hits(patterns, molecules, 0.9)


def test_random_smarts(molecules: list[str]) -> None:
    random = Random(2)
    assert_same_hits(list(corpus.parse_queries(generators.random_smarts(random) for _ in range(700))), molecules, 0.93)


@pytest.mark.slow
def test_random_smarts_on_molblocks(molecules: list[str]) -> None:
    random = Random(3)
    blocks = list(generators.respellings(read_valid(molecules, "smiles"), "molblock", random))
    patterns = list(corpus.parse_queries(generators.random_smarts(random) for _ in range(200)))
    assert_same_hits(patterns, blocks, 0.9, "molblock")


@pytest.mark.parametrize("language", ["smarts", "smiles"])
def test_pieces_of_molecules(molecules: list[str], language: QueryLanguage) -> None:
    random = Random(4)
    pieces = [generators.fragment_smiles(mol, random) for mol in read_valid(molecules[::2], "smiles")]
    pieces += ["[CH3]", "[2*]", "*C", "C~C", "[13CH4]", "N->[Fe]", "C[C@H](N)O", "C/C=C/C"]
    assert_same_hits(list(corpus.parse_queries(pieces, language)), molecules, 0.95, language=language)


def test_disconnected_queries(molecules: list[str]) -> None:
    parts = ["C", "O", "CC", "C=O", "c1ccccc1", "[#1,Cl]", "[$(C.C.N)]"]
    texts = map(".".join, itertools.combinations_with_replacement(parts, 3))
    assert_same_hits(list(corpus.parse_queries(texts)), molecules[:60], 0.99)


@pytest.mark.slow
def test_pains(molecules: list[str]) -> None:
    assert_same_hits(list(corpus.parse_queries(corpus.read_smarts(corpus.PAINS))), molecules[:300], 0.99)


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(corpus.SHARED_DATA.glob("smarts/*")), ids=lambda path: path.name)
def test_shared_queries(path: Path) -> None:
    random = Random(5)
    files = ["pubchem/CID-SMILES.gz", "libraries/chembl.smi.gz", "ring-systems/cdk_2.0.smi.gz"]
    texts = [text for name in files for text in random.sample(corpus.read_records(corpus.SHARED_DATA / name), 200)]
    patterns = [text for text in corpus.read_smarts(path) if text.count(".") < 3]
    assert_same_hits(list(corpus.parse_queries(random.sample(patterns, min(len(patterns), 250)))), texts, 0.99)


@pytest.mark.parametrize(
    ("smarts", "smiles", "answer"),
    [
        ("C[C@H](N)O", "C[C@H](N)O", YES),
        ("C[C@H](N)O", "[CH3:1][C@H](N)O", UNSURE),
        ("C[C@H](N)O", "CC(N)O", NO),
        ("C[C@H](N)O", "C[C@H](N)F", NO),
        ("C/C=C/C", "CC=CC", NO),
        ("C/C=C/C", "CCCC", NO),
        ("[C;!$([C@H](C)(N)O)]N", "C[C@H](N)O", UNSURE),
        ("[C;!$([C@H](C)(N)O)]N", "CCN", YES),
        ("N->[Pt]", "CN(C)(C)[Pt]", UNSURE),
        ("N->[Pt]", "CN(C)[Pt]", NO),
        ("[$(C)_1][$(N)_1]", "CC", UNSURE),
    ],
)
def test_only_real_candidates_go_to_rdkit(smarts: str, smiles: str, answer: int) -> None:
    result = scan(Gate(queries(smarts)), smiles)
    assert result.result.answers.tolist() == [[answer]]
    assert bool(result.deferrals[0]) == (answer == UNSURE)


def test_a_cycle_of_the_query_may_run_through_a_dative_bond() -> None:
    assert_same_hits(list(queries("N1~[Pd]~C~C~1", "[R]", "C1CN[Pd]1")), ["C1CN(C)(C)[Pd]1"], 1)


@pytest.mark.parametrize(("needs_all", "inverted", "exhaustive"), list(itertools.product([False, True], repeat=3)))
@pytest.mark.parametrize("size", [2, 8])
def test_gates(molecules: list[str], needs_all: bool, inverted: bool, exhaustive: bool, size: int) -> None:
    texts = ["O", "c", "[!Cl]", "[#6]~[#6]", "[R]", "[D3]", "*~*~*", "[H1]"] if needs_all else ["S", "Cl", "P", "I"] * 2
    gates = [Gate(queries(*texts[:size]), needs_all, inverted, exhaustive), Gate(queries("[#7]"))]
    operations = [*(Matching(gate, stops=True) for gate in gates), ElementCounts()]
    result, elements = kernel.load().scanner("smiles", operations).scan(Spans.from_texts(molecules)), np.zeros(119, int)
    (first, answers), (second, _), counted = (result.findings(operation).result for operation in operations)
    rdkit = RDKitSearch([*texts[:size], "[#7]"])
    for row in np.flatnonzero(result.deferrals == 0):
        mol = read(molecules[row], "smiles")
        *expected, has_nitrogen = rdkit.answers(mol)
        passes = (all if needs_all else any)(expected) != inverted
        assert (first[row], second[row]) == (passes, passes and has_nitrogen)
        assert result.reached[row] == 2 + passes + (passes and has_nitrogen)
        assert not exhaustive or answers[row].tolist() == expected
        elements += np.array(count_elements(mol)) * second[row]
    assert counted.tolist() == elements.tolist()
    assert set(result.reached[result.deferrals == 0]) == {2, 3, 4}


def test_a_sure_answer_settles_a_gate_unless_all_are_wanted() -> None:
    pair = queries("[$(C[C@H](N)O)]", "N")
    settled, wanted = (scan(Gate(pair, exhaustive=every), "C[C@H](N)O") for every in (False, True))
    assert (settled.deferrals[0], settled.result.passes[0]) == (0, 1)
    assert kernel.DEFERRAL_REASONS[wanted.deferrals[0]] == "stereo or rare query feature"
    assert wanted.result.answers.tolist() == [[UNSURE, YES]]


def test_a_long_search_is_deferred() -> None:
    """Each fragment matches alone, and the last fails only after every placement of the others."""
    result = scan(Gate(queries("CC.[#6]C.[CX4]C.[C;!R]C.[C;+0]C.[D1].[D1].[D1]")), "C" * 40, "CC(C)" * 20)
    assert [kernel.DEFERRAL_REASONS[reason] for reason in result.deferrals] == ["match too long", ""]


def nested(levels: int) -> str:
    return "[$(" * (levels - 1) + "CO" + ")]" * (levels - 1)


@pytest.mark.parametrize(
    ("within", "beyond"),
    [
        ("C" * layout.MAX_QUERY_ATOMS, "C" * (layout.MAX_QUERY_ATOMS + 1)),
        (nested(layout.MAX_NESTING), nested(layout.MAX_NESTING + 1)),
        ("[" + "N," * 50 + "C]", "[" + "N," * 2000 + "C]"),
    ],
    ids=["atoms", "nesting", "depth"],
)
def test_query_limits(within: str, beyond: str) -> None:
    assert scan(Gate(queries(within, beyond), exhaustive=True), "C" * 300 + "O").result.answers.tolist() == [
        [YES, UNSURE]
    ]


@pytest.mark.slow
def test_more_distinct_atoms_than_the_tables_hold() -> None:
    patterns = queries(*(f"[{number % 999 + 1}#{number // 999 + 6}]" for number in range(layout.MAX_TESTS + 100)))
    masses = range(1, 1000)
    symbols = [Chem.GetPeriodicTable().GetElementSymbol(element) for element in range(6, 15)]
    answers = scan(Gate(patterns, exhaustive=True), *(f"[{m}{s}]" for s in symbols for m in masses)).result.answers
    known = layout.MAX_TESTS - 1
    assert (answers[:, :known] == np.eye(len(answers), known, dtype=np.uint8)).all()
    assert (answers[:, known:] == UNSURE).all()


def test_spans_may_be_read_only_strided_or_absent() -> None:
    data, edges = np.frombuffer(b"CCO c1ccccc1 N", np.uint8), np.array([[0, 3], [4, 12], [13, 14]])
    edges.flags.writeable = False
    spans, carbon = Spans(data, edges[:, 0], edges[:, 1]), Matching(Gate(queries("[#6]")))
    assert ask(carbon, spans).result.passes.tolist() == [True, True, False]
    assert ask(carbon, spans.take(slice(0))).result.answers.shape == (0, 1)
