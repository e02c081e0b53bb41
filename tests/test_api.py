import subprocess
import sys

import dask.bag
import distributed
import pandas
import pyarrow as pa
import pytest
from support import element_rows, rdkit_hits, rdkit_molecules, write

import molbag
from molbag.stages.registry import STAGES


def test_every_stage_is_offered():
    assert all(getattr(molbag, stage.__name__) is stage for stage in STAGES.values())


def test_results_as_arrow_pandas_and_a_bag(nci):
    limit = 12
    job = molbag.read("nci.smi").then(molbag.Search("c1ccncc1"), molbag.Keep(lambda r: r.mol.GetNumAtoms() < limit))
    result = job.run(workers=2, split_size="9KB")
    small = [line for line, mol in rdkit_molecules(rdkit_hits(nci, "c1ccncc1")) if mol.GetNumAtoms() < limit]
    expected = [dict(zip(("smiles", "id"), line.split("\t"), strict=True)) for line in small]
    assert result.to_arrow().to_pylist() == result.to_pandas().to_dict("records") == expected
    assert isinstance(result.to_bag(), dask.bag.Bag)
    assert result.to_bag().pluck("id").compute() == [row["id"] for row in expected]
    assert [reject["line"] for reject in result.rejects] == [1, 601, 1203]
    assert repr(result).startswith(f"read 1,203, kept {len(small)}")


def test_tables_and_lists_as_input():
    frame = pandas.DataFrame(
        {"Structure": ["CCO", None, "CCN"], "id": [7, 8, 9], "price": [1.5, 2, 3]}, index=[5, 3, 1]
    )
    result = molbag.from_table(frame).then({"search": "N"}).run(workers=0)
    assert result.to_arrow().to_pylist() == [{"smiles": "CCN", "id": "9", "price": 3.0}]
    assert [(reject["line"], reject["id"]) for reject in result.rejects] == [(2, "8")]
    counts = molbag.from_smiles(["CCO", "N"]).then(molbag.CountAtoms()).run(workers=1).to_arrow()
    assert counts.to_pydict() == {"element": ["C", "N", "O"], "count": [2, 1, 1]}
    assert counts["count"].type == pa.int64()


def test_a_job_file_branches_and_outputs(nci):
    write("job.yaml", "input: nci.smi", "stages: [search: Cl]", "cluster: {workers: 0}")
    job, hits = molbag.load("job.yaml"), rdkit_hits(nci, "Cl")
    bag = job.run("hits.parquet/", split_size="9KB").to_bag()
    assert bag.npartitions > 1
    assert bag.map(lambda row: f"{row['smiles']}\t{row['id']}").compute() == hits
    result = job.branch("all", output="hits.csv").branch("atoms", "count_atoms").run()
    assert len(pandas.read_csv("hits.csv")) == len(hits)
    assert result.to_pandas().astype(str).to_numpy().tolist() == element_rows(m for _, m in rdkit_molecules(hits))


def test_the_users_own_client_is_used_and_left_open(nci, dask_cluster):
    worker = dask_cluster.add_worker(threads=2, fresh=True)
    with distributed.Client(dask_cluster.address, set_as_default=False) as client:
        where = molbag.Map(lambda record: {"parent": __import__("os").getppid()})
        result = molbag.from_smiles(["CCO", "CCN"]).then(where).run(client=client)
        assert result.to_arrow()["parent"].to_pylist() == [worker.pid] * 2
        assert client.submit(abs, -1).result() == 1


def test_a_script_needs_no_main_guard_and_its_modules_travel(nci):
    write("app/helper.py", "def has_n(record): return 'N' in record['smiles']")
    write(
        "app/script.py",
        "import molbag, helper, os",
        "os.remove(helper.__file__)",
        "print(molbag.read('nci.smi').then(molbag.Keep(helper.has_n)).to_bag().map(lambda r: 1).sum().compute())",
    )
    done = subprocess.run([sys.executable, "-B", "app/script.py"], capture_output=True, text=True, check=False)
    assert done.stdout == f"{sum('N' in line.split()[0] for line, _ in rdkit_molecules(nci))}\n", done.stderr


def test_a_mistake_shows_where_it_is_made():
    with pytest.raises(molbag.UsageError, match="did you mean `search`"):
        molbag.read("any.smi").then({"serch": "C"})
    with pytest.raises(molbag.UsageError, match="did you mean `count`"):
        molbag.Top("mw", cout=3)


def test_a_named_index_is_a_column():
    frame = pandas.DataFrame({"ID": [1, 2], "smiles": ["CCO", "CCN"]}).set_index("ID")
    assert molbag.from_table(frame).run(workers=0).to_arrow()["id"].to_pylist() == ["1", "2"]
