"""`alerts` against RDKit's FilterCatalog, and `rules` against their definitions."""

import pytest
from rdkit import Chem
from rdkit.Chem import Crippen, Descriptors, Lipinski
from rdkit.Chem.FilterCatalog import FilterCatalog, FilterCatalogParams
from support import json_lines, molbag, nci_lines, rdkit_molecules, run, slow, write

from molbag.errors import UsageError

CATALOGS = FilterCatalogParams.FilterCatalogs


def _alerts_of(catalog, mol):
    return [entry.GetDescription() for entry in catalog.GetMatches(mol)]


@pytest.mark.parametrize(
    ("name", "kernel", "step"),
    [
        ("PAINS", "always", 10),
        slow("PAINS", "never", 25),
        ("ZINC", "always", 5),
        ("ZINC", "never", 25),
        slow("ALL", "always", 40),
    ],
)
def test_a_catalogue_flags_what_filter_catalog_does(folder, name, kernel, step):
    lines = [*nci_lines()[::step], "[2H]Oc1ccccc1O\tlabelled", "[H]/N=C1/C=CC(=O)C=C1\timine"]
    catalog = FilterCatalog(CATALOGS.names[name])
    expected = [_alerts_of(catalog, mol) for _, mol in rdkit_molecules(lines)]
    ran = run(write(folder / "in.smi", *lines), {"alerts": {"catalogs": name, "annotate": "why"}}, kernel=kernel)
    assert [why for _, _, why in ran.rows] == ["; ".join(f"{name.lower()}: {x}" for x in each) for each in expected]
    assert any(expected)


@pytest.mark.parametrize("kernel", ["always", "never"])
def test_a_molecule_under_a_count_limit_goes_on_to_the_next_stages(folder, kernel):
    few, many = "Oc1ccccc1F", "Oc1c(F)c(F)c(C(F)(F)C(F)F)c(F)c1F"
    catalog = FilterCatalog(CATALOGS.ZINC)
    assert [catalog.HasMatch(Chem.MolFromSmiles(text)) for text in (few, many)] == [False, True]
    path = write(folder / "in.smi", f"{few} few", f"{many} many")
    assert run(path, {"alerts": "zinc"}, {"search": "F"}, kernel=kernel).rows == [[few, "few"]]
    assert run(path, {"alerts": "zinc"}, "count_atoms", kernel=kernel).rows == [["C", "6"], ["F", "1"], ["O", "1"]]


@pytest.mark.parametrize("kernel", ["always", "never"])
def test_own_alerts_are_named_in_the_filtered_file(folder, kernel):
    path = write(folder / "in.smi", "CC=O ethanal", "CCO ethanol", "Oc1ccc(C=O)cc1O both")
    write(folder / "mine.smarts", "[CH]=O aldehyde", "[SH] thiol")
    assert run(path, {"alerts": "mine.smarts"}, kernel=kernel).rows == [["CCO", "ethanol"]]
    run(path, {"alerts": {"catalogs": "pains", "queries": "mine.smarts"}}, kernel=kernel, filtered="why.jsonl")
    assert [(drop["id"], drop["stage"], drop["reason"]) for drop in json_lines("why.jsonl")] == [
        ("ethanal", "alerts", "aldehyde"),
        ("both", "alerts", "pains: catechol_A(92); aldehyde"),
    ]


def test_own_alerts_may_be_molecules_and_bad_ones_are_placed(folder):
    path = write(folder / "in.smi", "Cc1ccccc1 toluene", "CCO ethanol")
    write(folder / "rings.smi", "C1=CC=CC=C1 benzene")
    assert run(path, {"alerts": {"queries": "rings.smi", "as": "smiles"}}).rows == [["CCO", "ethanol"]]
    with pytest.raises(UsageError, match=r"bad\.smarts, line 2"):
        run(path, {"alerts": write(folder / "bad.smarts", "C fine", "C( open")})
    with pytest.raises(UsageError, match="holds no queries"):
        run(path, {"alerts": write(folder / "header.csv", "name,smarts")})


def test_a_bare_file_starts_from_the_job_files_folder(folder):
    write(folder / "job" / "in.smi", "CC=O ethanal", "CCO ethanol")
    write(folder / "job" / "mine.smarts", "[CH]=O aldehyde")
    job = write(folder / "job" / "job.yaml", "input: in.smi", "stages:", "  - alerts: mine.smarts")
    assert molbag("run", job, "-j", "0").stdout == "CCO\tethanol\n"


@pytest.mark.parametrize(
    ("stage", "advice"),
    [({"alerts": "pain"}, "did you mean `pains`"), ({"rules": "lipinsky"}, "`lipinski`"), ("alerts", "name a catalog")],
)
def test_mistaken_names_are_refused(stage, advice):
    with pytest.raises(ValueError, match=advice):
        run("in.smi", stage)


def _broken_limits(rule, mol):
    mw, clogp = Descriptors.MolWt(mol), Crippen.MolLogP(mol)
    if rule == "lipinski":
        return (mw > 500) + (clogp > 5) + (Lipinski.NHOHCount(mol) > 5) + (Lipinski.NOCount(mol) > 10)
    if rule == "veber":
        return (Lipinski.NumRotatableBonds(mol) > 10) + (Descriptors.TPSA(mol) > 140)
    return (mw >= 300) + (clogp > 3) + (Lipinski.NumHDonors(mol) > 3) + (Lipinski.NumHAcceptors(mol) > 3)


@pytest.mark.parametrize(
    ("settings", "allowed"),
    [
        ("lipinski", {"lipinski": 1}),
        ("veber", {"veber": 0}),
        (["ro3", "veber"], {"ro3": 0, "veber": 0}),
        ({"names": "lipinski", "violations": 0}, {"lipinski": 0}),
    ],
)
def test_rules_keep_what_their_definitions_do(folder, settings, allowed):
    lines = nci_lines()[::12]
    expected = [
        line
        for line, mol in rdkit_molecules(lines)
        if all(_broken_limits(rule, mol) <= most for rule, most in allowed.items())
    ]
    assert 0 < len(expected) < len(lines) - 3
    path = write(folder / "in.smi", *lines)
    assert run(path, {"rules": settings}, kernel="always", split_size="2KB").printed.splitlines() == expected
    assert run(path, {"rules": settings}, kernel="never").printed.splitlines() == expected


def test_the_cause_says_which_limit_and_by_how_much(folder):
    wax = "C" * 40
    run(write(folder / "in.smi", f"{wax} wax"), {"rules": "lipinski,veber"}, filtered="why.jsonl")
    # C40H82 weighs 40 * 12.011 + 82 * 1.008, and Crippen gives 0.1441 a carbon and 0.123 a hydrogen.
    assert json_lines("why.jsonl")[0]["reason"] == (
        "lipinski: mw 563.096 is 63.1 over 500, clogp 15.85 is 10.85 over 5; veber: rotatable_bonds 37 is 27 over 10"
    )
