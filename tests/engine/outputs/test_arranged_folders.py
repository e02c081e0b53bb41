"""`records_per_file`, `partition_by` and `--to`."""

import gzip
import io
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest
from rdkit import Chem
from support import molbag, nci_lines, rdkit_molecules, run, write
from support.records import results, write_json

from molbag.errors import MolbagError, UsageError


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(Path(folder).rglob("part-*"))}


@pytest.fixture
def lines(folder):
    write("in.smi", *nci_lines()[:250])
    return nci_lines()[:250]


@pytest.mark.parametrize("suffix", ["sdf", "smi.gz", "csv", "parquet"])
def test_each_file_has_so_many_records(lines, suffix):
    for name, split_size in ("a", 700), ("b", "1MB"):
        run("in.smi", output={"path": f"{name}.{suffix}/", "records_per_file": 100}, split_size=split_size)
    parts = tree(f"a.{suffix}")
    assert parts == tree(f"b.{suffix}")
    assert list(parts) == [f"part-0000{n}.{suffix}" for n in range(3)]
    ids = {
        "sdf": lambda data: [mol.GetProp("_Name") for mol in Chem.ForwardSDMolSupplier(io.BytesIO(data))],
        "smi.gz": lambda data: gzip.decompress(data).decode().split()[1::2],
        "csv": lambda data: list(pd.read_csv(io.BytesIO(data), dtype=str).id),
        "parquet": lambda data: list(pd.read_parquet(io.BytesIO(data)).id),
    }
    expected = [line.split()[1] for line in lines]
    assert list(map(ids[suffix], parts.values())) == [expected[:100], expected[100:200], expected[200:]]


@pytest.mark.parametrize("suffix", ["sdf", "smi", "csv", "parquet", "jsonl"])
def test_partitions_are_read_back_as_columns(lines, folder, suffix):
    ran = run(
        "in.smi", output={"path": f"out.{suffix}/", "partition_by": "rings", "records_per_file": 60}, split_size=2000
    )
    expected = sorted((line.split()[1], str(mol.GetRingInfo().NumRings())) for line, mol in rdkit_molecules(lines))
    assert not ran.report["warnings"]
    assert {name.partition("/")[0] for name in tree(f"out.{suffix}")} == {f"rings={count}" for _, count in expected}
    for path in f"out.{suffix}/", f"out.{suffix}/*/part-*":
        rows = results(folder, path, {"sort": "id"})
        assert sorted((row["id"], row["rings"]) for row in rows) == expected


def test_other_programs_read_them(lines):
    run("in.smi", "split", output={"path": "out.parquet/", "partition_by": "set"})
    sizes = duckdb.sql("select set, count(*) from 'out.parquet/*/*.parquet' group by 1").fetchall()
    assert dict(sizes) == pd.read_parquet("out.parquet").set.value_counts().to_dict() == {"train": 200, "test": 50}


def test_no_value_leads_out_of_the_folder(folder):
    values = [
        "..",
        "../../x",
        "/etc/x",
        "a/b",
        "a\\b",
        "x=y",
        "%2F",
        " ",
        "é\n",
        "a.unfinished",
        "__HIVE_DEFAULT_PARTITION__",
        None,
    ]
    write_json("in.jsonl", [{"n": n, "_k/..": value} for n, value in enumerate([*values, "x" * 300])])
    ran = run("in.jsonl", output={"path": "deep/out.jsonl/", "partition_by": ["_k/.."]})
    assert ran.records["rejected"] == 1
    assert {path.parent.parent for path in folder.rglob("part-*")} == {folder / "deep/out.jsonl"}
    assert [row["_k/.."] for row in results(folder, "deep/out.jsonl/", {"sort": "n"})] == values


@pytest.mark.parametrize("split_size", [2000, "1MB"])
def test_too_many_values_are_refused(folder, split_size):
    write("in.csv", "n,m", *(f"{n},1" for n in range(1001)))
    with pytest.raises(MolbagError, match="over 1,000 folders, for the values of n"):
        run("in.csv", output={"path": "out/", "partition_by": "n"}, split_size=split_size)
    assert not Path("out").exists()


def test_overwriting_leaves_no_old_partition_and_no_foreign_one_is_touched(folder):
    output = {"path": "out.csv/", "partition_by": "a,b"}
    run(write("in.csv", "a,b,c", "1,1,x", "2,1,y"), output=output)
    run(write("in.csv", "a,b,c", "2,3,z"), output=output, overwrite=True)
    assert tree("out.csv") == {"a=2/b=3/part-00000.csv": b"c\nz\n"}
    assert sorted(path.name for path in Path("out.csv").glob("*/*")) == ["b=3"]
    write("out.csv/a=9/part-1.csv", "c", "theirs")
    with pytest.raises(UsageError, match="parts that molbag did not write"):
        run("in.csv", output=output, overwrite=True)


def test_a_missing_partition_is_noticed(folder):
    run(write("in.csv", "a,c", "1,x", "2,y"), output={"path": "out.csv/", "partition_by": "a"})
    Path("out.csv/a=1/part-00000.csv").unlink()
    with pytest.raises(UsageError, match=r"lacks a=1/part-00000\.csv"):
        run("out.csv/", "count")


def test_folders_above_the_input_give_no_columns(folder):
    write("run=3/all/in.csv", "a,b", "1,2")
    for path in "run=3/all/in.csv", "run=3/all", "run=3", "run=3/*/*.csv":
        assert results(folder, path) == [{"a": "1", "b": "2"}]


def test_an_empty_result_has_one_empty_part(folder):
    run(write("in.smi", "C"), {"search": "N"}, output={"path": "out.csv/", "partition_by": "rings"})
    assert list(tree("out.csv")) == ["part-00000.csv"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--records-per-file", "5"], "name one with -o"),
        (["-o", "out.csv", "--partition-by", "id"], "end its path with /"),
        (["-o", "out/", "--partition-by", "sett"], "`partition_by` names the column `sett`"),
        (["--to", "xml"], "--to xml is not one of csv"),
        (["--to", "csv", "-o", "out.sdf"], "is for a result that is printed"),
        (["--to", "csv", "--then", "conformers"], "cannot hold the coordinates"),
    ],
)
def test_bad_flags(folder, flags, complaint):
    assert complaint in molbag("convert", write("in.smi", "C"), *flags, status=2).stderr


@pytest.mark.parametrize("suffix", ["csv", "sdf", "jsonl", "parquet", "smi.gz"])
def test_to_prints_what_the_file_would_hold(lines, suffix):
    molbag("descriptors", "mw", "in.smi", "-o", f"out.{suffix}")
    printed = molbag("descriptors", "mw", "in.smi", "--to", suffix, "--split-size", "2000", text=False, encoding=None)
    same = gzip.decompress if suffix.endswith("gz") else bytes
    assert same(printed.stdout) == same(Path(f"out.{suffix}").read_bytes())


def test_commands_chain(lines):
    groups = molbag("group-by", "rings", "in.smi", "--to", "csv").stdout
    counts = pd.Series([mol.GetRingInfo().NumRings() for _, mol in rdkit_molecules(lines)]).value_counts()
    assert molbag("top", "count", "-", "--count", "1", input=groups).stdout == f"{counts.index[0]}\t{counts.iloc[0]}\n"


def test_a_partition_column_is_not_in_the_files(folder):
    run(write("in.csv", "a,c", "1,x"), output={"path": "out.parquet/", "partition_by": "a"})
    assert pq.read_schema("out.parquet/a=1/part-00000.parquet").names == ["c"]
