"""The kernel's parents are those of the ChEMBL Structure Pipeline, or are deferred."""

from random import Random

import pytest
from chem.odd_chemistry import is_pipeline_parent, odd_smiles
from kernel.differential import ask, assert_same
from kernel.mixtures import mixture
from kernel.written import compare_written
from rdkit import Chem

from molbag import kernel
from molbag.kernel.operations import Column
from molbag.kernel.parents import operation
from molbag.kernel.parents.operation import Parents
from molbag.records.batch import Spans

BOTH = ("parent", "labelled parent")


@pytest.mark.parametrize(
    "smiles",
    [
        "CC[NH3+].[Cl-]",
        "[Na+].[O-]C(=O)c1ccccc1C",
        "CCCCCCN.CCCCCCN.OS(=O)(=O)O",
        "CCCCCCN.CC(C)CCCN.O",
        "C[N+](C)(C)CCC(=O)[O-].O",
        "CC[N+](C)(C)CC.F[B-](F)(F)F",
        "[Na+].[Cl-].O",
        "[Pt].N.O",
        "C[S@](=O)c1ccccc1",
        "[2H][C@H](C)[13CH2]O",
        "C[C@H]1C[N@@H+](CC)CCO1",
    ],
)
def test_common_changes_are_decided(smiles: str) -> None:
    found = ask(Parents(False), [smiles])
    assert not found.undecided.any()
    assert found.result[0].as_py()
    assert is_pipeline_parent(found.result[0].as_py(), smiles)


def test_mixtures() -> None:
    random = Random(1)
    assert_same(compare_written([mixture(random) for _ in range(300)], "smiles", BOTH), 0.6)


def test_odd_chemistry() -> None:
    known = [
        "I=O.CS(C)=O",
        "B1(=O)CC=[Al]1.Cl",
        "[C@H]([N+]#N)S(=N)[CH2-]",
        "C1CS=[O+]C1",
        "O[C@@H](C(=O)O)[C@H](O)C(=O)O",
    ]
    assert_same(compare_written([*known, *odd_smiles(400, 2)], "smiles", BOTH), 0.4)


def test_a_molblock_is_decided_only_if_it_stays_as_it_is() -> None:
    blocks = [Chem.MolToMolBlock(Chem.MolFromSmiles(text)) for text in ("CCN", "CCCCCN.CCCCCCO", "CCCCCN.Cl")]
    found = ask(Parents(False), blocks, "molblock")
    assert (found.undecided.tolist(), found.result.to_pylist()[:2]) == ([False, False, True], ["", ""])


def test_later_operations_see_the_record_itself() -> None:
    weight = Column("mw")
    scan = kernel.load().scanner("smiles", [Parents(False), weight]).scan(Spans.from_texts(["[13CH3]C[NH3+].[Cl-]"]))
    assert scan.findings(weight).result.to_pylist() == ask(weight, ["[13CH3]C[NH3+].[Cl-]"]).result.to_pylist()


def test_another_version_of_the_pipeline_is_left_to_itself(monkeypatch: pytest.MonkeyPatch) -> None:
    assert Parents(False).is_possible()
    monkeypatch.setattr(operation, "pipeline_version", lambda: "9.0")
    assert not Parents(False).is_possible()


def test_a_drawn_ylide_loses_its_stereo_as_in_the_pipeline() -> None:
    drawn = Chem.MolToMolBlock(Chem.MolFromSmiles("CC=[SeH]1=CC=CC=C1")).replace("  2  3\n", "  2  0\n")
    outcome = compare_written([drawn], "molblock", BOTH)
    assert (outcome.differences, outcome.valid > 0) == ([], True)


def test_a_parent_whose_smiles_would_lose_a_double_bond() -> None:
    outcome = compare_written(["[13CH3]C1=C(C)N2P1[Al]=[Al]2", "[13CH3]c1cccc[n+]1C"], "smiles", BOTH)
    assert (outcome.differences, outcome.decided > 0) == ([], True)
