import errno
import gzip
import json
import os
from pathlib import Path

import duckdb
import pandas
import pytest
from rdkit import Chem
from rdkit.Chem import AllChem
from support import files_in, json_lines, rdkit_molecules, run, write

from molbag.errors import MolbagError, UsageError

SUFFIXES = ["smi", "sdf", "csv", "tsv.gz", "jsonl.zst", "parquet", "smi.bz2", "sdf.xz"]


def ids(path, **settings):
    return [row[1] for row in run(path, **settings).rows]


@pytest.fixture
def few(nci):
    write("few.smi", *nci[:150])
    return [line.split("\t")[1] for line, _ in rdkit_molecules(nci[:150])]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_one_file_has_the_same_bytes_at_any_split_size_and_reads_back(few, suffix):
    run("few.smi", output=f"a.{suffix}")
    run("few.smi", output=f"b.{suffix}", split_size="700B", kernel="always")
    assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()
    assert ids(f"a.{suffix}") == few
    assert not list(Path().glob("*.unfinished"))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_folder_of_parts_reads_back_in_order(few, suffix):
    run("few.smi", output=f"out.{suffix}/", split_size="400B")
    names = sorted(files_in(f"out.{suffix}"))
    assert names[:3] == ["_SUCCESS", "_manifest.json", f"part-00000.{suffix}"]
    assert len(names) > 12
    assert ids(f"out.{suffix}") == few


@pytest.mark.parametrize("output", ["out.csv", "out.parquet/", "out.sdf.gz", "out/"])
def test_no_hits_make_an_empty_output_that_reads_back(few, output):
    run("few.smi", {"search": "[Xe]"}, output=output)
    assert run(output).records["read"] == 0


def test_parts_share_one_schema(folder):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    Path("in.sdf").write_text("".join(f"{block}> <{tag}>\n007\n\n$$$$\n" for tag in "aab"))
    run("in.sdf", output="out.parquet/", split_size="200B")
    assert pandas.read_parquet("out.parquet").fillna("-")[["a", "b"]].to_numpy().tolist() == [
        ["007", "-"],
        ["007", "-"],
        ["-", "007"],
    ]
    assert duckdb.sql("select count(b) from 'out.parquet/*.parquet'").fetchall() == [(1,)]


def test_a_late_tag_goes_before_added_columns_at_any_split_size(folder):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    Path("in.sdf").write_text("".join(f"{block}> <{tag}>\n1\n\n$$$$\n" for tag in "ab"))
    for size in ("100B", "1MB"):
        run("in.sdf", {"search": {"smarts": "O", "annotate": "why"}}, output=f"{size}.csv", split_size=size)
        assert Path(f"{size}.csv").read_text().splitlines()[0] == "smiles,id,a,b,why"


def test_an_sd_record_that_only_passed_filters_is_written_as_it_came(folder):
    mol = Chem.AddHs(Chem.MolFromSmiles("CCO"))
    AllChem.EmbedMolecule(mol, randomSeed=1)
    record = f"first{Chem.MolToMolBlock(mol)}>  <odd> (1)\n x \n\n$$$$\n".replace("\n", "\r\n").encode()
    Path("in.sdf").write_bytes(record * 3)
    run("in.sdf", {"search": "O"}, {"limit": 2}, output="out.sdf")
    assert Path("out.sdf").read_bytes() == record * 2
    assert run("in.sdf", {"limit": 1}).printed == "CCO\tfirst\n"


def test_a_racemate_stays_one_through_an_sd_file(folder):
    write("in.smi", "C[C@H](Cl)[C@H](C)O |&1:1,3| racemate")
    run("in.smi", output="out.sdf")
    ((smiles, _),) = run("out.sdf").rows
    assert Chem.MolToCXSmiles(Chem.MolFromSmiles(smiles)) == Chem.MolToCXSmiles(
        Chem.MolFromSmiles("C[C@H](Cl)[C@H](C)O |&1:1,3|")
    )


def test_globs_folders_and_lists_are_read_in_order(folder):
    for name in ("d/f10.smi", "d/f2.smi", "d/sub/f1.smi", "d/.hidden.smi", "d/README.md", "odd [1].smi"):
        write(name, f"CCO {name}")
    assert ids("d") == ["d/f2.smi", "d/f10.smi", "d/sub/f1.smi"]
    assert ids(["odd [1].smi", "d/*.smi"]) == ["odd [1].smi", "d/f2.smi", "d/f10.smi"]


def test_a_glob_means_its_own_folder_and_no_hidden_ones(folder, monkeypatch):
    for name in ("lib[1]/_a.smi", "lib[1]/sub/b.smi", "lib[1]/.checkpoints/c.smi", "lib1/d.smi"):
        write(name, f"CCO {name}")
    monkeypatch.chdir("lib[1]")
    assert ids("**/*.smi") == ["lib[1]/_a.smi", "lib[1]/sub/b.smi"]


def test_a_folder_is_read_once_and_says_what_it_leaves_out(folder):
    write("d/v1/a.smi", "CCO a"), write("d/more.json", '{"smiles": "CCN"}')
    Path("d/latest").symlink_to("v1")
    ran = run("d")
    assert ran.rows == [["CCO", "a"]]
    assert "more.json left out" in ran.report["warnings"][0]


@pytest.mark.parametrize("source", ["out", "out/*.smi"])
def test_a_folder_that_lacks_a_part_is_refused(few, source):
    run("few.smi", output="out/", split_size="1KB")
    Path("out/part-00001.smi").unlink()
    with pytest.raises(UsageError, match=r"lacks part-00001\.smi"):
        run(source)


@pytest.mark.parametrize("split_size", ["10B", "1MB"])
def test_one_table_among_many_smiles_files_keeps_its_columns(folder, split_size):
    for number in range(40):
        write(f"d/{number}.smi", "CCCCCCCCCO a")
    write("d/z.csv", "smiles,id,price", "CCN,b,3")
    run("d", output="out/", split_size=split_size)
    assert max(Path("out").glob("part-*.tsv")).read_text().endswith("CCN\tb\t3\n")


@pytest.mark.parametrize(
    ("name", "lines", "kept", "rejected"),
    [
        ("in.csv", ["id,smiles,p", "#1,CCO,1", "#2,,2", "#3,CCN", "# a note, too", "#5,CC,2"], ["#1", "#3", "#5"], 1),
        ("in.csv", ["N/A,aspirin", "CCO,Z1", "CCN,Z2", "c1ccccc1O,Z3"], ["Z1", "Z2", "Z3"], 1),
        ("in.csv", ["smiles,id", "CCO ethanol,a", "CCN,b"], ["b"], 1),
        ("in.smi", ["CCO PCPP"], ["PCPP"], 0),
    ],
)
def test_rows_that_look_like_something_else(folder, name, lines, kept, rejected):
    assert run(write(name, *lines), output="out.smi").records["rejected"] == rejected
    assert ids("out.smi") == kept


def test_many_small_files_make_few_tasks_and_keep_their_line_numbers(folder):
    for number in range(600):
        write(f"d/{number}.smi", "smiles id", f"CCO {number}", "C(C bad" if number == 555 else "")
    ran = run("d", rejects="bad.jsonl")
    assert [row[1] for row in ran.rows] == list(map(str, range(600)))
    assert ran.report["splits"]["total"] <= 3
    assert [(each["file"], each["line"]) for each in json_lines("bad.jsonl")] == [("d/555.smi", 3)]


def test_workers_that_share_compressed_files_give_the_same_bytes(nci):
    Path("d").mkdir()
    for number in range(6):  # fewer files than workers, so each is striped
        Path(f"d/{number}.smi.gz").write_bytes(gzip.compress("\n".join(nci[number * 201 :][:201]).encode()))
    run("d", output="a/", split_size="1KB")
    run("d", output="b/", split_size="1KB", cluster={"workers": 7})
    assert files_in("a") == files_in("b")
    assert Path("a.rejects.jsonl").read_bytes() == Path("b.rejects.jsonl").read_bytes()
    assert [each["line"] for each in json_lines("b.rejects.jsonl")] == [1, 199, 198]


def test_an_empty_file_is_no_failure(folder):
    assert run(write("empty.smi"), "count").printed == "0\n"


def test_rejects_are_saved_beside_the_output_and_never_stale(folder):
    run(write("in.smi", "CCO a", "C(C b"), output="out.csv")
    assert [each["id"] for each in json_lines("out.csv.rejects.jsonl")] == ["b"]
    run(write("in.smi", "CCO a"), output="out.csv", overwrite=True)
    assert sorted(files_in(".")) == ["in.smi", "out.csv"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"output": "old.csv"}, "exists; use --overwrite"),
        ({"output": "d/"}, "exists; use --overwrite"),
        ({"rejects": "old.csv"}, "exists; use --overwrite"),
        ({"output": "link.smi", "overwrite": True}, "is an input"),
        ({"report": "in.smi", "overwrite": True}, "is an input"),
        ({"output": "./", "overwrite": True}, "holds an input"),
        ({"output": "a.jsonl", "rejects": "a.jsonl"}, "two different outputs"),
        ({"output": "out.xlsx"}, r"\.parquet"),
        ({"output": "old.csv/x.csv"}, "cannot"),
        ({"output": "out.sdf", "stages": ["count_atoms"]}, "no molecules"),
        ({"resume": True}, "needs an output"),
    ],
)
def test_an_output_that_would_do_harm_is_refused(folder, settings, said):
    write("in.smi", "CCO"), write("old.csv", "precious"), write("d/notes.txt", "precious")
    Path("link.smi").symlink_to("in.smi")
    with pytest.raises(UsageError, match=said):
        run("in.smi", **settings)
    assert sorted(path.name for path in folder.iterdir()) == ["d", "in.smi", "link.smi", "old.csv"]
    assert Path("old.csv").read_text() == "precious\n"


def test_a_file_of_queries_is_an_input_and_somebodys_json_is_no_report(folder):
    write("in.smi", "CCO"), write("q.tsv", "CC"), write("package.json", "{", '  "version": 1', "}")
    with pytest.raises(UsageError, match="is an input"):
        run("in.smi", {"count_matches": "q.tsv"}, output="q.tsv", overwrite=True)
    with pytest.raises(UsageError, match="exists"):
        run("in.smi", report="package.json")
    run("in.smi", report="report.json")
    assert run("in.smi", report="report.json").records["kept"] == 1


def test_overwrite_removes_only_what_molbag_wrote(few):
    run("few.smi", output="out/", split_size="1KB")
    write("out/notes.txt", "mine")
    run("few.smi", output="out/", overwrite=True)
    assert sorted(files_in("out")) == ["_SUCCESS", "_manifest.json", "notes.txt", "part-00000.smi"]
    assert json.loads(Path("out/_manifest.json").read_text()) == {"version": 1, "parts": ["part-00000.smi"]}


@pytest.mark.parametrize("output", ["out.csv", "out/"])
def test_a_failed_run_keeps_the_old_result(nci, output):
    run("nci.smi", output=output)
    Path("cut.gz").write_bytes(gzip.compress(Path("nci.smi").read_bytes() * 60)[:-2000])
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    with pytest.raises(MolbagError, match=r"cut\.gz"):
        run("cut.gz", output=output, overwrite=True, kernel="always")
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


def test_a_glob_does_not_pass_over_a_folder_that_it_cannot_list(folder, monkeypatch):
    for name in "2024", "2025", "private":
        write(f"d/{name}/a.smi", "CCO a")
    scan = os.scandir

    def refusing(path):  # root may list anything
        if str(path).endswith(("2025", "private")):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        return scan(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert run("d/*4/a.smi", "count").rows == [["1"]]
    for pattern in "d/20*/a.smi", "d/**/*.smi":
        with pytest.raises(UsageError, match=r"cannot list d/(2025|private): permission denied"):
            run(pattern, "count")
