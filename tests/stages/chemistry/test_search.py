import gzip
import json
from pathlib import Path

import pytest
from rdkit import Chem
from support import element_rows, json_lines, molbag, rdkit_hits, rdkit_molecules, run, write

from molbag.errors import UsageError

MODES = [
    {"kernel": "never"},
    {"kernel": "always"},
    {"kernel": "always", "split_size": "3KB"},
    {"kernel": "always", "split_size": "7KB", "cluster": {"workers": 0}},
]
both_kernels = pytest.mark.parametrize("kernel", ["never", "always"])


@pytest.mark.parametrize("mode", MODES)
def test_hits_and_rejects_are_rdkits(nci, mode):
    ran = run("nci.smi", {"search": "c1ccccc1[OH]"}, rejects="bad.jsonl", **mode)
    hits, accepted = rdkit_hits(nci, "c1ccccc1[OH]"), {line for line, _ in rdkit_molecules(nci)}
    assert ran.printed.splitlines() == hits
    assert (ran.report["kernel"]["decided"] > 0.9 * len(nci)) == (mode["kernel"] == "always")
    assert ran.records == {
        "read": len(nci),
        "kept": len(hits),
        "filtered": len(accepted) - len(hits),
        "rejected": len(nci) - len(accepted),
    }
    rejects = json_lines("bad.jsonl")
    assert [(each["line"], each["record"]) for each in rejects] == [
        (number, line) for number, line in enumerate(nci, 1) if line not in accepted
    ]
    assert list(rejects[0].items())[:4] == [("file", "nci.smi"), ("line", 1), ("id", "unclosed"), ("stage", "read")]
    assert "unclosed ring" in rejects[0]["reason"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("hydrogens", [False, True])
def test_atom_counts_are_rdkits(nci, mode, hydrogens):
    Path("CID-SMILES.gz").write_bytes(gzip.compress("".join("{1}\t{0}\n".format(*x.split()) for x in nci).encode()))
    ran = run("CID-SMILES.gz", {"count_atoms": {"hydrogens": hydrogens}}, **mode)
    assert ran.rows == element_rows((mol for _, mol in rdkit_molecules(nci)), hydrogens)
    assert (ran.report["kernel"]["decided"] > 0.9 * len(nci)) == (mode["kernel"] == "always")


@both_kernels
def test_stages_in_a_row(nci, kernel):
    stages = {"search": "c1ccccc1"}, {"search": {"smarts": "[N+]", "invert": True}}, {"search": "[C@H]Cl"}
    first = rdkit_hits(nci, "c1ccccc1")
    charged = set(rdkit_hits(first, "[N+]"))
    second = [line for line in first if line not in charged]
    ran = run("nci.smi", *stages[:2], "count_atoms", kernel=kernel)
    assert ran.rows == element_rows(mol for _, mol in rdkit_molecules(second))
    assert [(stage["name"], stage["in"]) for stage in ran.report["stages"]][1:] == [
        ("search", len(first)),
        ("count_atoms", len(second)),
    ]
    assert run("nci.smi", *stages, kernel=kernel).printed == ""  # NCI has no stereo


def test_the_report_says_what_the_kernel_decided(nci):
    with_kernel = run("nci.smi", "count_atoms", kernel="always").report["kernel"]
    assert with_kernel["decided"] + with_kernel["deferred"] == len(nci)
    assert 3 <= with_kernel["deferred"] == sum(with_kernel["deferrals"].values()) < len(nci) / 10


def test_a_small_input_does_not_repay_loading_the_kernel(nci):
    molbag("count-atoms", "nci.smi", "--report", "report.json", fresh=True)
    assert json.loads(Path("report.json").read_text())["kernel"]["decided"] == 0


@both_kernels
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"smarts": "[H]OC"}, ["ethanol", "r", "s", "flat"]),
        ({"smarts": "[#6]C(=O)[#1,#8]"}, ["aldehyde"]),
        ({"smarts": "C[C@H](O)CCl"}, ["s"]),
        ({"smarts": "c1ccncc1"}, ["pyridine"]),
        ({"smarts": "C1=CC=NC=C1", "as": "smiles"}, ["pyridine"]),
    ],
)
def test_what_a_hit_means(folder, kernel, query, expected):
    lines = "CCO ethanol", "CCC=O aldehyde", "CC(C)=O ketone", "C[C@@H](O)CCl r", "C[C@H](O)CCl s", "CC(O)CCl flat"
    write("in.smi", *lines, "ClC1=CC=NC=C1 pyridine")
    assert [row[1] for row in run("in.smi", {"search": query}, kernel=kernel).rows] == expected


def test_recursive_matches_are_not_capped(folder):
    write("in.smi", "C" * 1200 + "N")
    assert len(run("in.smi", {"search": "N[$(CC)]"}).rows) == 1


@pytest.mark.parametrize(
    ("smarts", "said"),
    [
        ("C(C", "not valid SMARTS"),
        ("C1=CC=CC=C1", "Write c1ccccc1.*--as smiles"),
        ("[CX4]C1=CC=NC=C1", "c1ccncc1"),
        ("[#6]1=[#6]-[#6]=[#6]-[#6]=[#6]-1", "--as smiles"),
        ("C C", "space"),
        (" ", "empty"),
    ],
)
def test_a_query_that_cannot_work_is_refused(nci, smarts, said):
    with pytest.raises(UsageError, match=said):
        run("nci.smi", {"search": smarts})


@pytest.mark.parametrize("smarts", ["O=C1C=CC(=O)C=C1", "C1=C[C,N]C=C1", "O=c1cccc[nH]1", "C1=CCCCC1"])
def test_rings_that_are_not_aromatic_may_have_double_bonds(nci, smarts):
    assert run("nci.smi", {"search": smarts}).printed.splitlines() == rdkit_hits(nci, smarts)


QUERIES = {"acid": "[CX3](=O)[OX2H1]", "halide, any": "[F,Cl,Br]", "gold": "[Au][Au]"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.smarts", "# mine\n\n" + "".join(f"{smarts}  {name}\r\n" for name, smarts in QUERIES.items())),
        ("q.csv", "\ufeffAlerts\nName;SMARTS\n;\n" + "".join(f'{n};"{s}"\n' for n, s in QUERIES.items())),
        ("q.csv", "".join(f'"{smarts}","{name}"\n' for name, smarts in QUERIES.items())),
    ],
)
@both_kernels
def test_count_matches(nci, name, text, kernel):
    Path(name).write_text(text)
    ran = run("nci.smi", {"count_matches": name}, kernel=kernel, split_size="20KB")
    assert ran.rows == [[name, str(len(rdkit_hits(nci, smarts)))] for name, smarts in QUERIES.items()]


@both_kernels
@pytest.mark.parametrize(("match", "invert"), [("any", False), ("all", False), ("any", True), ("all", True)])
def test_search_with_a_file_of_queries(nci, kernel, match, invert):
    queries = {"acid": "[CX3](=O)[OX2H1]", "Cl": "Cl"}
    write("q.smarts", "[CX3](=O)[OX2H1] acid", "Cl")
    expected = []
    for line, mol in rdkit_molecules(nci):
        names = [name for name, smarts in queries.items() if mol.HasSubstructMatch(Chem.MolFromSmarts(smarts))]
        if (len(names) >= (2 if match == "all" else 1)) != invert:
            expected.append(f"{line}\t{';'.join(names)}")
    ran = run("nci.smi", {"search": {"queries": "q.smarts", "match": match, "invert": invert}}, kernel=kernel)
    assert ran.printed.splitlines() == expected


def test_faults_in_a_file_of_queries_have_their_line(nci):
    write("q.smarts", "CC", "", "C1=CC=CC=C1 benzene")
    (warning,) = run("nci.smi", {"count_matches": "q.smarts"}).report["warnings"]
    assert warning.startswith("q.smarts, line 3: benzene")
    write("q.smarts", "CC", "", "C(( broken")
    with pytest.raises(UsageError, match=r"q\.smarts, line 3"):
        run("nci.smi", {"count_matches": "q.smarts"})


@both_kernels
def test_a_filter_can_annotate_or_say_why(folder, kernel):
    write("in.smi", "CCO a", "CCN b")
    ran = run("in.smi", {"search": {"smarts": "O", "annotate": "why"}}, {"search": "CC"}, kernel=kernel)
    assert ran.rows == [["CCO", "a", ""], ["CCN", "b", "does not match O"]]
    run("in.smi", {"search": "O"}, filtered="dropped.jsonl", kernel=kernel)
    assert [(each["line"], each["stage"], each["reason"]) for each in json_lines("dropped.jsonl")] == [
        (2, "search", "does not match O")
    ]


@pytest.mark.parametrize("mode", MODES)
def test_a_limit_stops_reading_at_its_last_hit(nci, mode):
    hits = rdkit_hits(nci, "c1ccncc1")[:20]
    ran = run("nci.smi", {"search": "c1ccncc1"}, {"limit": 20}, **mode)
    assert ran.printed.splitlines() == hits
    assert (ran.records["read"], ran.records["kept"]) == (nci.index(hits[-1]) + 1, 20)


def test_no_stage_writes_over_the_structure(nci):
    with pytest.raises(UsageError, match="in place of a molecule's `smiles`"):
        run("nci.smi", {"search": {"smarts": "C", "annotate": "smiles"}})


def test_branches_share_one_pass(nci):
    branches = {
        "phenols": {"stages": [{"search": "c[OH]"}], "output": "phenols.smi"},
        "first": {"stages": [{"limit": 2}], "output": "first.smi"},
        "atoms": {"stages": ["count_atoms"]},
    }
    ran = run("nci.smi", {"search": "a"}, branches=branches, split_size="9KB", cluster={"workers": 2})
    aromatic = rdkit_hits(nci, "a")
    assert Path("phenols.smi").read_text().splitlines() == rdkit_hits(nci, "c[OH]")
    assert Path("first.smi").read_text().splitlines() == aromatic[:2]
    assert ran.rows == element_rows(mol for _, mol in rdkit_molecules(aromatic))
    assert ran.report["branches"]["phenols"]["records"]["read"] == ran.records["kept"] == len(aromatic)
