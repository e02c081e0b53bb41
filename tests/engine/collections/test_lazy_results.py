"""Lazy bags and DataFrames, and the user's own as input, on Dask's local schedulers."""

import gc
import gzip
import subprocess
import sys
from pathlib import Path

import dask
import dask.bag
import dask.dataframe
import pandas
import psutil
import pyarrow as pa
import pytest
from rdkit import Chem
from rdkit.Chem import Descriptors
from support import element_rows, is_gone, rdkit_hits, rdkit_molecules, wait_until, write

import molbag

pytestmark = pytest.mark.filterwarnings("ignore::molbag.RejectWarning", "ignore:Computing mixed collections")


def lines_of(records):
    return [f"{record['smiles']}\t{record['id']}" for record in records]


def rows_of(frame):
    return pa.table(frame.reset_index(drop=True)).to_pylist()


def test_nothing_runs_until_it_is_computed_and_then_only_once(nci):
    class Logging:
        """Notes each call, and only `close` stores anything else."""

        def __init__(self):
            self.log = Path("calls").open("a", buffering=1)  # noqa: SIM115
            self.seen = 0

        def __call__(self, record):
            self.seen += 1
            return self.log.write(f"{record['id']}\n")

        def close(self):
            with Path("closed").open("a") as file:
                file.write(f"{self.seen}\n")

    lazy = molbag.read("nci.smi").then(molbag.Keep(Logging)).lazy(split_size="25KB")
    bag, frame, good = lazy.to_bag(), lazy.to_dask_dataframe(), [line for line, _ in rdkit_molecules(nci)]
    assert not Path("calls").exists()
    with pytest.warns(molbag.RejectWarning, match=r"rejected 2 of .* partition 0.* nci.smi, line 1 .*unclosed ring"):
        assert lines_of(bag.take(5)) == good[:5]
    assert len(Path("calls").read_text().split()) == int(Path("closed").read_text()) < len(good)
    Path("calls").unlink()
    with pytest.warns(molbag.RejectWarning, match="rejected 3 of 1,203 records in all"):
        table, records, report, rejects = dask.compute(frame, bag, lazy.report, lazy.rejects)
    assert lines_of(records) == lines_of(rows_of(table)) == good
    assert len(Path("calls").read_text().split()) == len(good)
    assert (report.tally.read, report.tally.kept, report.tally.rejected) == (1203, len(good), 3)
    assert [(each["file"], each["line"], each["record"]) for each in rejects] == [
        ("nci.smi", line, nci[line - 1]) for line in (1, 601, 1203)
    ]


@pytest.mark.usefixtures("fresh_children")
def test_a_dataframe_knows_its_types_and_the_children_go(nci):
    before = psutil.Process().children()
    job = molbag.read("nci.smi").then({"search": "Cl"}, {"descriptors": ["mw", "hbd"]}, "fingerprint")
    frame = job.to_dask_dataframe(split_size="9KB")
    types = {"smiles": "string", "id": "string", "mw": "float64", "hbd": "Int64", "fingerprint": "string"}
    assert frame.dtypes.astype(str).to_dict() == types
    computed, hits = frame.compute(), rdkit_molecules(rdkit_hits(nci, "Cl"))
    assert computed.dtypes.equals(frame.dtypes)
    assert computed["mw"].tolist() == pytest.approx([Descriptors.MolWt(mol) for _, mol in hits], abs=0.01)
    result = job.run("hits.parquet/", workers=0, split_size="9KB")
    assert rows_of(computed) == rows_of(result.to_dask_dataframe().compute()) == result.to_arrow().to_pylist()
    children = set(psutil.Process().children()) - set(before)
    wait_until(lambda: all(map(is_gone, children)))


def test_only_the_whole_input_shows_that_a_stage_rejects_everything(folder):
    def job(*partitions, **settings):
        bag = dask.bag.from_delayed([dask.delayed(list)(each) for each in partitions])
        return molbag.from_bag(bag).then({"search": "C"}).lazy(**settings)

    assert job(["C1"], ["CC"], [], [{"id": "no structure"}]).to_bag().pluck("smiles").compute() == ["CC"]
    hopeless = job(["C1"], [None, "N1"])
    with pytest.raises(molbag.MolbagError, match=r"every record was rejected \(3\). The first: partition 0, line 1"):
        hopeless.to_bag().count().compute()
    places = [(each["file"], each["line"]) for each in hopeless.rejects.compute()]
    assert places == [("partition 0", 1), ("partition 1", 1), ("partition 1", 2)]
    with pytest.raises(molbag.MolbagError, match="max_rejects is 1"):
        job(["C", "C1"], ["C1"], max_rejects=1).to_bag().compute()


def test_columns_that_only_the_records_show_need_meta(folder):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    write("a.sdf", *[f"{block}$$$$"] * 9, f"{block}> <price>\n1.5\n\n$$$$")
    lazy = molbag.read("a.sdf").lazy(split_size="1KB")
    assert lazy.to_bag().pluck("price").compute() == [None] * 9 + ["1.5"]
    with pytest.raises(molbag.UsageError, match="meta="):
        lazy.to_dask_dataframe()
    known = {"smiles": "string", "id": object}
    assert lazy.to_dask_dataframe({**known, "price": float})["price"].compute().fillna(0).tolist() == [0] * 9 + [1.5]
    for meta, complaint in (known, "also has `price`"), ({**known, "price": "Int64"}, "`price` does not fit"):
        with pytest.raises(molbag.MolbagError, match=complaint):
            lazy.to_dask_dataframe(meta).compute()
    with pytest.raises(molbag.UsageError, match="your function in `map`"):
        molbag.from_smiles(["C"]).then(molbag.Map(dict)).to_dask_dataframe()


def test_one_big_gzip_goes_through_files_that_are_then_removed(nci, folder):
    Path("nci.smi.gz").write_bytes(gzip.compress(Path("nci.smi").read_bytes()))
    lazy = molbag.read("nci.smi.gz").then({"search": "Cl"}).lazy(split_size="9KB", work_folder="work")
    with pytest.warns(molbag.RejectWarning, match="rejected 3 of 1,203 .* nci.smi.gz, line 1 "):
        records, report, rejects = dask.compute(lazy.to_bag(), lazy.report, lazy.rejects)
    assert lines_of(records) == rdkit_hits(nci, "Cl")
    assert report.tally.kept == len(records)
    assert [each["line"] for each in rejects] == [1, 601, 1203]
    gc.collect()
    assert not list(folder.glob("work/*/*/"))


def test_a_dask_dataframe_as_input(folder):
    table = pandas.DataFrame({"drawn": ["CCO", "N", "C1", "CCO"], "price": [1.5, 2, 3, 4], "parts": [1, 1, 2, 2]})
    frame = dask.dataframe.from_pandas(table.set_index(pandas.Index(list("abcd"), name="name")), npartitions=2)
    with pytest.raises(molbag.UsageError, match="smiles_column="):
        molbag.from_table(frame).then({"search": "C"}).to_bag()
    job = molbag.from_table(frame, smiles_column="drawn")
    assert rows_of(job.then({"search": "O"}).to_dask_dataframe().compute()) == [
        {"smiles": "CCO", "id": "a", "price": 1.5, "parts": 1},
        {"smiles": "CCO", "id": "d", "price": 4.0, "parts": 2},
    ]
    sums = job.then({"group_by": {"keys": "parts", "sum": "price", "max": "price"}}).to_dask_dataframe()
    assert sums.compute()[["parts", "sum_price"]].to_numpy().tolist()[0] == [1, 3.5]
    result = job.then("dedupe").run("out.smi", workers=0)
    assert Path("out.smi").read_text() == "CCO\ta\nN\tb\n"
    assert [(each["file"], each["line"], each["id"]) for each in result.rejects] == [("partition 1", 1, "c")]


def test_a_sum_and_a_maximum_of_no_values(folder):
    job = molbag.read(write("a.csv", "k,n", "a,")).then({"group_by": {"keys": "k", "sum": "n", "max": "n"}})
    assert job.run(workers=0).to_arrow().to_pylist() == [{"k": "a", "count": 1, "sum_n": None, "max_n": None}]


def test_mistakes_are_named(nci):
    with pytest.raises(molbag.UsageError, match="no such file"):
        molbag.read("missing.smi").to_bag()
    with pytest.raises(molbag.UsageError, match="cannot be lazy"):
        molbag.read("nci.smi").branch("atoms", "count_atoms").lazy()
    with pytest.raises(molbag.UsageError, match="from_smiles"):
        molbag.from_bag(["C"])
    with pytest.raises(molbag.MolbagError, match="partition 0: row 2 is of the type int"):
        molbag.from_bag(dask.bag.from_sequence(["C", 5], npartitions=1)).to_bag().compute()
    bag = molbag.read("nci.smi").to_bag()
    write("nci.smi", *nci, "C\tnew")
    with pytest.raises(molbag.MolbagError, match=r"nci.smi has changed since"):
        bag.compute()


def test_a_job_with_an_output_still_runs_at_once(nci):
    write("job.yaml", "input: nci.smi", "stages: [count_atoms]", "output: atoms.parquet/", "cluster: {workers: 0}")
    bag = molbag.load("job.yaml").to_bag()
    assert Path("atoms.parquet/_SUCCESS").exists()
    assert [[row["element"], str(row["count"])] for row in bag] == element_rows(m for _, m in rdkit_molecules(nci))


def test_a_program_keeps_its_logging_and_its_classes_close_before_it_ends(folder):
    script = """
import logging, warnings, distributed, dask, molbag
class Saver:
    def __call__(self, record): return True
    def flush(self): pass
    def close(self): open("closed", "w").close()
job = molbag.from_smiles(["CCO"]).then(molbag.Keep(Saver))
def state():
    loggers = map(logging.getLogger, ("", "distributed", "asyncio", "tornado"))
    return [(each.level, list(each.handlers)) for each in loggers], list(warnings.filters)
before = state()
assert job.to_bag().count().compute() == 1
assert state() == before
"""
    done = subprocess.run([sys.executable, write("script.py", script)], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert Path("closed").exists()


def test_a_bags_records_have_their_partition_and_row_as_their_source():
    bag = dask.bag.from_sequence([{"smiles": "C" * n} for n in range(1, 5)], npartitions=2)
    rows = molbag.from_bag(bag).then(molbag.Select("source_file, source_line")).to_bag().compute()
    assert [tuple(row.values()) for row in rows] == [(f"partition {n}", row) for n in (0, 1) for row in (1, 2)]
