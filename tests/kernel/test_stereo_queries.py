"""Queries with stereo are decided in the kernel, with RDKit's answers."""

from random import Random

import pytest
from kernel import corpus, skeletons
from kernel.differential import assert_same, compare_hits
from kernel.written import with_random_stereo


@pytest.mark.parametrize("language", ["smarts", "smiles"])
@pytest.mark.parametrize("notation", ["smiles", "molblock"])
def test_pieces_of_molecules_with_stereo(language: str, notation: str) -> None:
    random = Random(1)
    mols = [skeletons.skeleton(random) for _ in range(60)]
    queries = list(corpus.parse_queries(skeletons.stereo_queries(mols * 2, language, random), language))
    texts = with_random_stereo(mols * 3, random) if notation == "smiles" else skeletons.drawings(mols * 2, random)
    outcome = compare_hits(queries, list(texts), notation, language=language)
    assert_same(outcome, 0.97)
    assert outcome.hits > 100


@pytest.mark.parametrize(
    "smarts",
    [
        "C[C@H](N)O",
        "N[C@@](C)O",
        "[C@H]",
        "C[C@]N",
        "C/C=C/C",
        "C/C=,#C\\C",
        "[C@H](F)(C)N.[C@@H](F)(C)N",
        "F/C=C/[#6]",
    ],
)
def test_few_neighbours_loose_bonds_and_twin_fragments(smarts: str) -> None:
    texts = (
        "C[C@H](N)O C[C@@H](N)O CC(N)O C[C@](F)(N)O C[C@@](F)(N)O C/C=C/C C/C=C\\C CC=CC CC#CC C/C(F)=C/C C/C(F)=C\\C"
    )
    twins = [f"F[C{one}H](C)N.F[C{other}H](C)N" for one in ("@", "@@") for other in ("@", "@@")]
    outcome = compare_hits(list(corpus.parse_queries([smarts])), [*texts.split(), *twins], "smiles")
    assert_same(outcome, 1)
    assert outcome.hits
