"""`count_matches` with RDKit's catalogues."""

from pathlib import Path

import pytest
from rdkit.Chem import FilterCatalog
from support import molbag, nci_lines, rdkit_molecules, run, write

LINES = (*nci_lines()[:300], "O=[N+]([O-])c1cc([N+](=O)[O-])cc([N+](=O)[O-])c1\ttnb", "ClC(Cl)(Cl)C(Cl)(Cl)CCl\tmany")


@pytest.mark.parametrize("kernel", ["always", "never"])
def test_counts_are_those_of_rdkits_own_matchers(tmp_path, kernel):
    molecules = [mol for _, mol in rdkit_molecules(LINES)]
    groups = sorted(FilterCatalog.GetFlattenedFunctionalGroupHierarchy().items())
    wanted = [[name, sum(mol.HasSubstructMatch(pattern) for mol in molecules)] for name, pattern in groups]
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
