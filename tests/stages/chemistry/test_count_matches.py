"""`count_matches` with RDKit's catalogues."""

from pathlib import Path

import pytest
from rdkit.Chem import FilterCatalog, FunctionalGroups
from support import molbag, nci_lines, rdkit_molecules, run, write

LINES = (*nci_lines()[:300], "O=[N+]([O-])c1cc([N+](=O)[O-])cc([N+](=O)[O-])c1\ttnb", "ClC(Cl)(Cl)C(Cl)(Cl)CCl\tmany")


@pytest.mark.parametrize("kernel", ["always", "never"])
def test_counts_are_those_of_rdkits_own_matchers(tmp_path, kernel):
    molecules = [mol for _, mol in rdkit_molecules(LINES)]
    groups = list(FunctionalGroups.BuildFuncGroupHierarchy())
    for group in groups:
        groups += group.children
    wanted = sorted([each.label, sum(mol.HasSubstructMatch(each.pattern) for mol in molecules)] for each in groups)
    catalog = FilterCatalog.FilterCatalog(FilterCatalog.FilterCatalogParams.FilterCatalogs.ZINC)
    for entry in map(catalog.GetEntry, range(catalog.GetNumEntries())):
        wanted.append([f"zinc: {entry.GetDescription()}", sum(map(entry.HasFilterMatch, molecules))])
    ran = run(write(tmp_path / "in.smi", *LINES), {"count_matches": "functional_groups, ZINC"}, kernel=kernel)
    assert [[name, int(count)] for name, count in ran.rows] == wanted


def test_a_file_with_a_catalogues_name_is_read_as_a_file(folder):
    write("in.smi", "CCO", "CCN")
    assert len(molbag("count-matches", "pains", "in.smi").stdout.splitlines()) == 480
    Path("pains").write_text("O alcohol\n")
    assert molbag("count-matches", "pains", "in.smi").stdout == "alcohol\t1\n"
    assert "no such file" in molbag("count-matches", "paints", "in.smi", status=2).stderr


def test_an_anilide_is_no_tertiary_amine(folder):
    counts = dict(
        run(
            write("in.smi", "CN(C)c1ccccc1", "CCN(C)c1ccccc1", "CC(=O)N(C)c1ccccc1"),
            {"count_matches": "functional_groups"},
        ).rows
    )
    assert (counts["Amine.Tertiary"], counts["Amine.Tertiary.Aromatic"]) == ("2", "2")


def test_the_header_of_a_table_says_whether_its_queries_are_molecules(folder):
    write("in.smi", "c1ccccc1")
    counts = [
        run("in.smi", {"count_matches": write("q.csv", f"{name},id", "C1=CC=CC=C1,ring")}).rows
        for name in ("smiles", "smarts")
    ]
    assert counts == [[["ring", "1"]], [["ring", "0"]]]


def test_the_queries_may_be_a_list(folder):
    assert run(write("in.smi", "CCO", "CC"), {"count_matches": {"queries": ["CC", "CO"]}}).rows == [
        ["CC", "2"],
        ["CO", "1"],
    ]
