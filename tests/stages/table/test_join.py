"""`join`, `only_in` and `not_in`, against pandas and RDKit."""

import json
import re
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rdkit import Chem
from support import files_in, json_lines, molbag, nci_lines, rdkit_molecules, run, write
from support.records import dropped_records, results, shrink_memory, write_json

from molbag.errors import MolbagError, UsageError
from molbag.stages.lookup import choice, index


def shuffle(monkeypatch):
    shrink_memory(monkeypatch)
    monkeypatch.setattr(choice, "LARGEST_BROADCAST", -1)


@pytest.fixture(params=["sent to the workers", "shuffled"])
def either_way(request, monkeypatch):
    if request.param == "shuffled":
        shuffle(monkeypatch)


@pytest.fixture
def tables(folder):
    """Keys repeat on both sides, some are empty, and some are on one side alone."""
    random = Random(1)
    left = pd.DataFrame({"k": [random.choice(["", *map(str, range(60))]) for _ in range(300)], "a": range(300)})
    right = pd.DataFrame({"k": [random.choice(["", *map(str, range(20, 90))]) for _ in range(150)], "a": range(150)})
    left.to_csv("left.csv", index=False)
    right.to_csv("right.csv", index=False)
    return left.astype(str), right[right.k != ""].astype(str)


@pytest.mark.parametrize("how", ["inner", "left"])
@pytest.mark.parametrize("split_size", [150, "1MB"])
def test_a_join_is_that_of_pandas(tables, either_way, how, split_size):
    left, right = tables
    expected = left.merge(right, how="left", on="k", suffixes=("", "_2"))
    expected = expected.dropna() if how == "inner" else expected.fillna("")
    ran = run("left.csv", {"join": {"with": "right.csv", "key": "k", "how": how}}, split_size=split_size)
    assert ran.rows == expected.values.tolist()
    assert ran.records["kept"] == expected.a.nunique()
    (other,) = ran.report["with"]
    matched = right.k.isin(left.k).sum()
    assert other["records"] == {"read": 150, "kept": len(right), "filtered": 150 - len(right), "rejected": 0}
    assert (other["matched"], other["unmatched"]) == (matched, len(right) - matched)
    repeated = right[right.k.isin(left.k)].k.value_counts().loc[lambda counts: counts > 1]
    assert ran.report["warnings"] == [
        f"`join` made several rows of one record, since right.csv has {len(repeated)} of the matched keys "
        f"more than once, such as {min(repeated.index)!r}"
    ]


@pytest.mark.parametrize("stage", ["only_in", "not_in"])
def test_the_filters_keep_each_record_once(tables, either_way, stage, tmp_path):
    left, right = tables
    is_kept = left.k.isin(right.k) == (stage == "only_in")
    settings = {stage: {"with": "right.csv", "key": "k"}}
    ran, _ = dropped_records(tmp_path, "left.csv", settings, kind="filtered", split_size=200)
    assert (ran.rows, ran.report["warnings"]) == (left[is_kept].values.tolist(), [])
    assert ran.report["with"][0]["matched"] == right.k.isin(left.k).sum()
    dropped = [each for each in json_lines("filtered.jsonl") if each["stage"] == stage]
    assert [each["line"] for each in dropped] == [row + 2 for row in left.index[~is_kept]]
    assert {each["reason"] for each in dropped} == {f"its k is {'not ' * (stage == 'only_in')}in right.csv"}


def test_the_default_key_is_the_substance(nci, either_way):
    molecules = rdkit_molecules(nci)
    in_house = [mol for _, mol in molecules[::7]]
    with Chem.SDWriter("in-house.sdf") as writer:
        for mol in in_house[:60]:
            writer.write(mol)
    write("more.smi", *(Chem.MolToRandomSmilesVect(mol, 1, 3)[0] for mol in in_house[60:]), "C1CC")
    known = set(map(Chem.MolToSmiles, in_house))
    ran = run("nci.smi", {"not_in": ["in-house.sdf", "more.smi"]}, split_size=9000, rejects="rejects.jsonl")
    assert ran.printed.splitlines() == [line for line, mol in molecules if Chem.MolToSmiles(mol) not in known]
    assert ran.report["with"][0]["records"]["rejected"] == 1
    first = json_lines("rejects.jsonl")[0]
    assert (first["file"], first["line"], first["stage"]) == ("more.smi", len(in_house) - 59, "not_in/read")


def test_the_other_input_has_stages_and_other_inputs_of_its_own(folder, either_way):
    write("in.smi", "CCN a", "CCCN b", "CCCCN c")
    write("salts.smi", "CCN.Cl x", "CCCN.Cl y", "CCCCN.Cl z")
    write("gone.smi", "NCCC")
    other = {"input": "salts.smi", "stages": ["standardize", {"not_in": "gone.smi"}, {"sort": "mw"}, {"limit": 1}]}
    ran = run("in.smi", {"only_in": {"with": other}})
    assert ran.rows == [["CCN", "a"]]
    assert [each["stage"] for each in ran.report["with"]] == ["only_in/not_in", "only_in"]


@pytest.mark.parametrize("suffix", ["sdf", "csv", "jsonl", "smi", "parquet"])
@pytest.mark.parametrize("output", ["sdf", "parquet"])
def test_both_ways_give_the_same_bytes(suffix, output, folder, monkeypatch):
    write("plain.smi", *nci_lines()[:40])
    run("plain.smi", {"descriptors": "rings"} if suffix != "smi" else {"limit": 99}, output=f"in.{suffix}")
    scores = [{"id": str(n % 30), "rings": n, **({"late": [n]} if n > 20 else {})} for n in range(0, 90, 2)]
    join = {"join": {"with": write_json("scores.jsonl", scores), "key": "id", "how": "left"}}

    def written(name):
        run(f"in.{suffix}", join, {"sample": 0.7}, "uuid", output=f"{name}.{output}/", split_size=3000)
        return files_in(f"{name}.{output}")

    sent = written("sent")
    shuffle(monkeypatch)
    assert written("shuffled") == sent


def test_numbers_meet_their_text(folder, either_way):
    pq.write_table(pa.table({"id": [7, 8, None, 10], "x": [1.0, 2.5, 3.0, None]}), "a.parquet")
    write("b.csv", "ligand,x,score", "007,1,no", " 7 ,1,yes", "8,2.5,yes", ",3,no", "10,,no")
    join = {"join": {"with": "b.csv", "key": {"left": ["id", "x"], "right": ["ligand", "x"]}}}
    assert [(row["id"], row["score"]) for row in results(folder, "a.parquet", join)] == [(7, "yes"), (8, "yes")]


def test_a_name_that_is_taken_gets_a_number(folder, either_way):
    write("a.csv", "smiles,id,price", "CCO,a,1")
    write("b.csv", "smiles,id,price,price_2", "OCC,b,2,3")
    expected = {
        "smiles": "CCO",
        "id": "a",
        "price": "1",
        "smiles_2": "OCC",
        "id_2": "b",
        "price_3": "2",
        "price_2": "3",
    }
    assert results(folder, "a.csv", {"join": "b.csv"}) == [expected]


@pytest.mark.parametrize("split_size", [20, "1MB"])
def test_a_column_that_only_a_function_knows_is_not_overwritten(folder, split_size):
    write("mine.py", "def priced(record):", "    return {**record, 'price': 1} if record['id'] == 'b' else record")
    write("a.smi", "C a", "N b", "O c")
    join = {"join": {"with": write("b.csv", "id,price", "a,5", "b,6", "c,7"), "key": "id"}}
    rows = results(folder, "a.smi", {"map": "mine.py:priced"}, join, split_size=split_size)
    assert [(row["price"], row["price_2"]) for row in rows] == [(None, "5"), (1, "6"), (None, "7")]


def test_joined_numbers_keep_their_decimal_mark(folder, either_way):
    write("a.csv", "smiles,id", "C,a", "N,b", "O,c")
    join = {"join": {"with": write("b.csv", "id;score", "a;-7,5", "b;-10,25", "c;-8,125"), "key": "id"}}
    assert [row[1] for row in run("a.csv", join, {"sort": "score"}).rows] == ["b", "c", "a"]


def test_a_list_of_ids_needs_no_header(folder):
    write("a.smi", "C CHEMBL1", "N CHEMBL2", "O CHEMBL3")
    write("ids.txt", "CHEMBL3", "", "CHEMBL1")
    assert molbag("only-in", "ids.txt", "a.smi", "--key", "id").stdout == "C\tCHEMBL1\nO\tCHEMBL3\n"


def test_the_command_takes_two_names_for_a_key(folder):
    write("a.smi", "C a", "N b")
    write("scores.csv", "ligand,score", "b,-7")
    done = molbag("join", "scores.csv", "a.smi", "--key", "id=ligand")
    assert done.stdout == "N\tb\tb\t-7\n"
    assert "join with scores.csv: read 1, kept 1, filtered 0, rejected 0; 1 matched, and 0 did not" in done.stderr


def test_a_join_that_matches_nothing_says_so(folder, either_way):
    write("a.smi", "C a")
    for other in write("b.csv", "id,score", "A,1"), write("c.csv", "id,score"):
        ran = run("a.smi", {"join": {"with": other, "key": "id", "how": "left"}})
        assert ran.rows == [["C", "a", ""]]
        assert re.match(f"`join` matched nothing.* {other}", ran.report["warnings"][0])


def test_a_join_in_a_branch(tables, either_way):
    left, right = tables
    stages = {name: [{name: {"with": "right.csv", "key": "k"}}] for name in ("only_in", "not_in")}
    run("left.csv", branches={name: {"stages": own, "output": f"{name}.jsonl"} for name, own in stages.items()})
    assert [row["a"] for row in json_lines("only_in.jsonl")] == list(left.a[left.k.isin(right.k)])
    assert [row["a"] for row in json_lines("not_in.jsonl")] == list(left.a[~left.k.isin(right.k)])


def test_the_rejects_of_the_other_input_do_not_count_against_this_one(folder):
    write("a.smi", *["C"] * 1100, "C1")
    write("b.smi", *["CC", "C1"] * 1100)
    assert run("a.smi", {"not_in": "b.smi"}, "count", max_rejects="60%").rows == [["1100"]]


@pytest.mark.parametrize(
    ("stage", "complaint"),
    [
        ({"join": {"with": "b.csv", "key": "nmae"}}, "`join` names the column `nmae`, which b.csv lacks"),
        ({"not_in": "b.csv"}, "b.csv has no molecules, so `not_in` needs a `key`"),
        ({"only_in": "absent.smi"}, "cannot open absent.smi"),
        ({"only_in": {"with": {"input": "a.smi", "stages": [{"filter": "x > 1"}]}}}, "names the column `x`"),
    ],
)
def test_bad_settings_are_refused_before_any_work(folder, stage, complaint):
    write("a.smi", "C a")
    write("b.csv", "name,score", "a,1")
    with pytest.raises(UsageError, match=complaint):
        run("a.smi", stage, output="out.csv")
    assert sorted(path.name for path in folder.iterdir()) == ["a.smi", "b.csv"]


def test_the_other_input_is_never_overwritten(folder):
    with pytest.raises(UsageError, match=r"b\.smi is an input"):
        run(write("a.smi", "C"), {"not_in": write("b.smi", "N")}, output="b.smi", overwrite=True)


def test_a_finished_job_is_stale_once_the_other_input_changes(folder):
    settings = write("a.smi", "C", "N"), {"not_in": write("b.smi", "N")}
    first = run(*settings, output="out.smi")
    assert run(*settings, output="out.smi", resume=True).report["with"] == first.report["with"]
    write("b.smi", "CC")
    with pytest.raises(UsageError, match="the input has changed"):
        run(*settings, output="out.smi", resume=True)


def test_a_key_that_would_multiply_rows_beyond_memory_is_refused(folder, either_way, in_process, monkeypatch):
    monkeypatch.setattr(index, "MOST_PAIRS", 50)
    write("a.csv", "k,a", *(f"x,{n}" for n in range(60)))
    with pytest.raises(MolbagError, match="the key 'x' 60 times"):
        run("a.csv", {"join": {"with": "a.csv", "key": "k"}})


def test_keys_that_share_a_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(
        index, "hashes_of", lambda keys: np.array([len(key or "") for key in keys.to_pylist()], np.uint64)
    )
    keys = [b"b", b"aa", b"a", b"b", b"c", b"aa"]
    known = index.KeyIndex.of(pa.array(keys, pa.large_binary()))
    for key in (*keys, b"d", b"abc", None):
        found = known.find(pa.array([key], pa.large_binary()))
        assert known.rows_of(found).tolist() == [row for row, each in enumerate(keys) if each == key]


def test_the_page_accounts_for_the_other_input(tables, either_way):
    run("left.csv", {"only_in": {"with": "right.csv", "key": "k"}}, report="run.html")
    page = Path("run.html").read_text()
    assert "The other inputs" in page
    assert "its k is not in right.csv" in page


def test_the_report_names_no_password(folder):
    write("a.smi", "C")
    other = {"path": "a.smi", "storage_options": {"secret": "hunter2hunter2"}}
    assert "hunter2" not in json.dumps(run("a.smi", {"only_in": {"with": other}}).report)


def test_a_key_may_say_where_the_other_records_were_read(folder, either_way):
    write("a.csv", "file,line", "b.csv,3", "b.csv,9", "c.csv,2")
    write("b.csv", "name,price", "x,5", "y,6")
    ran = molbag(
        "join", "b.csv", "a.csv", "--key", "file=source_file,line=source_line", "--then", "select: [line, name]"
    )
    assert ran.stdout == "3\ty\n"


def test_what_the_other_input_was_filtered_on_does_not_pass_for_this_ones(folder, either_way):
    write("a.csv", "smiles,id", "CCN,8", "CCO,7")
    other = {"input": write("b.csv", "smiles,id", "CCN.Cl,8"), "stages": [{"filter": "heavy_atoms < 9"}]}
    join = {"join": {"with": other, "key": "id", "how": "left"}}
    rows = results(folder, "a.csv", join, {"select": ["heavy_atoms", "heavy_atoms_2"]})
    assert [tuple(row.values()) for row in rows] == [(3, 4), (3, None)]


def test_a_late_tag_with_a_new_columns_name_is_not_overwritten(folder, either_way):
    lines = [{"smiles": "C", "id": str(at)} for at in range(20_000)]
    write("a.jsonl", *map(json.dumps, [*lines, {"smiles": "C", "id": "1", "price": 3}]))
    join = {"join": {"with": write("b.csv", "id,price", "1,5"), "key": "id"}}
    rows = results(folder, "a.jsonl", join, rejects="rejects.jsonl")
    assert [row["price"] for row in rows] == ["5"]
    assert [(each["line"], "its own" in each["reason"]) for each in json_lines("rejects.jsonl")] == [(20_001, True)]


def test_another_input_with_no_keys_draws_a_warning(folder):
    write("a.csv", "smiles,id", "CCC,CN")
    assert "has a value in its key" in molbag("not-in", write("b.smi", "CN", "CO"), "a.csv", "--key", "id").stderr


def test_the_other_input_may_name_the_key_in_capitals(folder):
    join = {"join": {"with": write("b.csv", "ID,score", "a,5"), "key": "id"}}
    assert results(folder, write("a.smi", "C a"), join) == [{"smiles": "C", "id": "a", "score": "5"}]


@pytest.mark.parametrize("split_size", [8, "1MB"])
def test_joins_after_a_function_number_their_columns_and_put_them_last(folder, split_size):
    write("mine.py", "def late(record):", "    return {**record, 'late': 1} if record['id'] == 'c' else record")
    write("a.csv", "id,v", "a,1", "b,2", "c,3")
    joins = [{"join": {"with": write(f"{name}.csv", "id,v", f"a,{name}", f"c,{name}"), "key": "id"}} for name in "xy"]
    run("a.csv", {"map": "mine.py:late"}, *joins, output="out.csv", split_size=split_size)
    assert Path("out.csv").read_text().splitlines() == ["id,v,late,v_2,v_3", "a,1,,x,y", "c,3,1,x,y"]


@pytest.mark.parametrize("renaming", ["select", "compute"])
@pytest.mark.parametrize("split_size", [8, "1MB"])
def test_a_renamed_column_keeps_the_decimal_mark_of_its_own_file(folder, either_way, renaming, split_size):
    write("commas.csv", "id;x", "a;-1,5", "b;1.200", "c;2,250")
    write("points.csv", "id,w", "a,1.200", "b,2.5", 'c,"1,200"')
    for one, other in ("commas.csv", "points.csv"), ("points.csv", "commas.csv"):
        for column, wanted in ("x", [-1.5, 2.25]), ("w", [1.2, 2.5]):
            stages = {"join": {"with": other, "key": "id"}}, {renaming: f"{column} as q"}, {"compute": "q * 1 as u"}
            assert [row["u"] for row in results(folder, one, *stages, split_size=split_size)] == wanted
