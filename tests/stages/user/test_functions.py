from collections import Counter
from pathlib import Path

import pytest
from rdkit import Chem
from rdkit.Chem import AllChem
from support import element_rows, json_lines, rdkit_molecules, run, write

from molbag.errors import MolbagError, UsageError

CODE = """
import os
from collections import Counter
import pyarrow as pa, pyarrow.compute as pc
from rdkit import Chem
from tools.sizes import size
try:
    import not_installed_anywhere
except ImportError:
    pass

def is_small(record, limit=10):
    return size(record.mol) < limit

def add_size(record):
    return {**record, "size": size(record.mol), "tags": [1, "a"]}

def picky(record):
    return {**record, "inverse": 1 / (size(record.mol) - 10)}

def chlorinate(record):
    record["smiles"] = record["smiles"].replace("O", "Cl")
    return record

def atoms(record):
    for atom in record.mol.GetAtoms():
        if atom.GetSymbol() != "C":
            yield {"element": atom.GetSymbol()}

def long_ones(table):
    assert "13" not in table["id"].to_pylist(), "unlucky"
    table = table.append_column("length", pc.utf8_length(table["smiles"]))
    return table.filter(pc.field("length") > 40).sort_by("length")

def first_row(table):
    return pa.table({"n": [len(table)]})

def misspelt(record):
    return record["SMILES"]

def add_atoms(total, record):
    return total + size(record.mol)

class Elements:
    initial = Counter()
    def __call__(self, total, record):
        total.update(atom.GetSymbol() for atom in record.mol.GetAtoms())
        return total
    def combine(self, earlier, later):
        return earlier + later

class Store:
    def __init__(self, folder):
        self.path, self.ids = os.path.join(folder, str(os.getpid())), []
        assert not os.path.exists(self.path)
        open(self.path, "w").close()
    def __call__(self, record):
        self.ids.append(record["id"])
        return True
    def close(self):
        with open(self.path, "w") as file:
            print(*self.ids, file=file)
"""
MODES = pytest.mark.parametrize("mode", [{}, {"split_size": "5KB", "cluster": {"workers": 2}}], ids=["whole", "split"])


@pytest.fixture
def molecules(nci):
    write("code/mine.py", CODE)
    write("code/tools/sizes.py", "def size(mol): return mol.GetNumAtoms()")
    return [(*line.split("\t"), mol) for line, mol in rdkit_molecules(nci)]


@MODES
def test_keep_and_map(molecules, mode):
    keep = {"keep": {"function": "code/mine.py:is_small", "args": {"limit": 7}}}
    run("nci.smi", keep, {"map": "code/mine.py:add_size"}, output="out.jsonl", **mode)
    assert json_lines("out.jsonl") == [
        {"smiles": smiles, "id": id, "size": mol.GetNumAtoms(), "tags": [1, "a"]}
        for smiles, id, mol in molecules
        if mol.GetNumAtoms() < 7
    ]


@MODES
def test_an_exception_rejects_its_record_with_the_users_line(molecules, mode):
    run("nci.smi", {"map": "code/mine.py:picky"}, rejects="bad.jsonl", **mode)
    rejects = [each for each in json_lines("bad.jsonl") if each["stage"] == "map"]
    assert [each["id"] for each in rejects] == [id for _, id, mol in molecules if mol.GetNumAtoms() == 10]
    assert {each["reason"] for each in rejects} == {"ZeroDivisionError: division by zero (mine.py, line 19)"}


def test_a_function_that_always_fails_stops_the_run_with_its_traceback(molecules):
    with pytest.raises(
        MolbagError, match=r'(?s)failed on every record.*KeyError.*Traceback.*return record\["SMILES"\]'
    ):
        run("nci.smi", {"search": "[Cu]"}, {"keep": "code/mine.py:misspelt"})


@MODES
def test_flat_map_accounts_for_input_records(molecules, mode):
    ran = run("nci.smi", {"flat_map": "code/mine.py:atoms"}, **mode)
    others = [[atom.GetSymbol() for atom in mol.GetAtoms() if atom.GetSymbol() != "C"] for *_, mol in molecules]
    assert ran.printed.split() == [symbol for symbols in others for symbol in symbols]
    assert (ran.records["kept"], ran.records["filtered"]) == (sum(map(bool, others)), others.count([]))


@pytest.mark.parametrize("kernel", ["never", "always"])
def test_later_stages_see_a_changed_smiles(molecules, kernel):
    write("in.smi", "CCO a", "CC=O b", "CCN c")
    ran = run("in.smi", {"search": "C"}, {"map": "code/mine.py:chlorinate"}, {"search": "Cl"}, kernel=kernel)
    assert ran.rows == [["CCCl", "a"]]
    assert (ran.records["filtered"], ran.records["rejected"]) == (1, 1)


def test_a_molecule_that_is_not_changed_keeps_its_coordinates(molecules):
    mols = [Chem.MolFromSmiles(f"{smiles} {smiles}") for smiles in ("CCN", "CCO")]
    with Chem.SDWriter("in.sdf") as writer:
        for mol in mols:
            AllChem.EmbedMolecule(mol, randomSeed=1)
            mol.SetProp("lot", "007")
            writer.write(mol)
    run("in.sdf", {"map": "code/mine.py:chlorinate"}, output="out.sdf")
    same, changed = Chem.SDMolSupplier("out.sdf")
    assert same.GetConformer().GetPositions() == pytest.approx(mols[0].GetConformer().GetPositions(), abs=1e-4)
    assert (Chem.MolToSmiles(changed), changed.GetProp("_Name"), changed.GetProp("lot")) == ("CCCl", "CCO", "007")


@MODES
def test_map_batches_keeps_input_order_and_finds_the_record_to_blame(molecules, mode):
    ran = run("nci.smi", {"map_batches": "code/mine.py:long_ones"}, rejects="bad.jsonl", **mode)
    assert ran.rows == [
        [smiles, id, str(len(smiles))] for smiles, id, _ in molecules if len(smiles) > 40 and id != "13"
    ]
    assert [each["id"] for each in json_lines("bad.jsonl") if each["stage"] == "map_batches"] == ["13"]


def test_map_batches_must_let_records_be_traced(molecules):
    with pytest.raises(MolbagError, match="must keep the column `_row`"):
        run("nci.smi", {"map_batches": "code/mine.py:first_row"})


@MODES
def test_aggregate(molecules, mode):
    total = {"aggregate": {"function": "code/mine.py:add_atoms", "combine": "operator:add"}}
    assert run("nci.smi", total, **mode).printed == f"{sum(mol.GetNumAtoms() for *_, mol in molecules)}\n"
    ran = run("nci.smi", {"aggregate": "code/mine.py:Elements"}, **mode)
    assert ran.rows == element_rows(mol for *_, mol in molecules)
    assert [(stage["in"], stage["out"]) for stage in ran.report["stages"]] == [(len(molecules), len(ran.rows))]


def test_aggregate_starts_from_initial_and_ends_with_finish(molecules):
    write(
        "least.py",
        "def step(total, record): return min(total, int(record['id']))",
        "def named(total): return {'first': total}",
    )
    least = {"function": "least.py:step", "combine": "builtins:min", "initial": 10**6, "finish": "least.py:named"}
    run("nci.smi", {"aggregate": least}, output="out.jsonl", split_size="9KB")
    assert json_lines("out.jsonl") == [{"first": min(int(id) for _, id, _ in molecules)}]


@MODES
def test_a_class_is_set_up_once_a_worker_and_closed(molecules, folder, mode):
    Path("store").mkdir()
    run("nci.smi", {"keep": {"function": "code/mine.py:Store", "args": {"folder": "store"}}}, "count", **mode)
    files = list(Path("store").iterdir())
    assert 1 <= len(files) <= 2
    assert Counter(id for file in files for id in file.read_text().split()) == Counter(id for _, id, _ in molecules)


@pytest.mark.parametrize("split_size", ["6B", "1MB"])
def test_records_with_different_keys_print_in_fixed_columns(folder, split_size):
    write("keys.py", "def keyed(record): return {record['id']: record['smiles']}")
    ran = run(write("in.smi", "CC a", "CO b", "CN a"), {"map": "keys.py:keyed"}, split_size=split_size)
    assert ran.rows == [["CC"], ["", "CO"], ["CN"]]


@pytest.mark.parametrize("split_size", ["10B", "1MB"])
def test_a_records_values_and_columns_owe_nothing_to_its_neighbours(folder, split_size):
    write("in.jsonl", '{"price": 5}', '{"price": "N/A"}', '{"price": 2.5, "late": 1}')
    write(
        "mine.py",
        "def same(record): return record",
        "def kind(record): return {**record, 'kind': repr(record['price'])}",
    )
    stages = {"map": "mine.py:same"}, {"map": "mine.py:kind"}, "uuid"
    run("in.jsonl", *stages, output="out.jsonl", split_size=split_size)
    assert [row["kind"] for row in json_lines("out.jsonl")] == ["5", "'N/A'", "2.5"]
    assert list(json_lines("out.jsonl")[0])[-1] == "uuid"
    assert [len(row[-1]) for row in run("in.jsonl", stages[0], "uuid", split_size=split_size).rows[:2]] == [36, 36]


@pytest.mark.parametrize("change", ["standardize", {"map": "mine.py:first"}])
def test_a_named_descriptor_follows_a_changed_molecule(folder, change):
    write("mine.py", "def first(record): return {**record, 'smiles': record['smiles'].split('.')[0]}")
    ran = run(write("in.smi", "CCCN.I salt"), {"filter": "heavy_atoms == 5"}, change, {"filter": "heavy_atoms == 4"})
    assert [row[:3] for row in ran.rows] == [["CCCN", "salt", "4"]]


@pytest.mark.parametrize(
    ("stage", "code", "said"),
    [
        ("map_batches", "def work(table): return table.select(['id']).sort_by('id')", "must keep the column `_row`"),
        ("keep", "def work(record): yield False", "yields"),
    ],
)
def test_a_function_that_would_go_wrong_unseen_is_stopped(folder, stage, code, said):
    with pytest.raises(MolbagError, match=said):
        run(write("in.smi", "CCO b", "CCN a"), {stage: write("mine.py", code) + ":work"})


def test_an_edited_file_is_picked_up_in_the_same_process(molecules):
    write("in.smi", "CCO a")
    assert run("in.smi", {"keep": "code/mine.py:is_small"}).rows
    write("code/tools/sizes.py", "def size(mol): return 1000")
    assert not run("in.smi", {"keep": "code/mine.py:is_small"}).rows


def test_text_becomes_molecules_where_a_stage_needs_them(folder):
    write("select.py", "def named(record): return {'smiles': record['smiles'] + 'N', 'id': 'x'}")
    write("in.smi", "CC a", "CO b")
    assert run("in.smi", {"map": "select.py:named"}, {"search": "ON"}).rows == [["CON", "x"]]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("def other(record): pass", "has no `work`; it defines other"),
        ("\ndef work(record:", r"mine\.py, line 2"),
        ("import not_installed_anywhere\ndef work(record): pass", "imports not_installed_anywhere"),
    ],
)
def test_code_that_cannot_run_is_refused(nci, code, said):
    with pytest.raises(UsageError, match=said):
        run("nci.smi", {"keep": write("mine.py", code) + ":work"})
