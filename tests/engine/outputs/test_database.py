import os
import uuid
from pathlib import Path

import pytest
import sqlalchemy as sql
from support import needs_server, rdkit_molecules, run, write

from molbag.engine.outputs.database import DatabaseDestination
from molbag.errors import MolbagError, UsageError

POSTGRES = os.environ.get("MOLBAG_TEST_POSTGRES")
needs_postgres = needs_server(POSTGRES, "PostgreSQL")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=needs_postgres)])
def output(request, folder):
    database = "sqlite:///results.db" if request.param == "sqlite" else POSTGRES
    return {"database": database, "table": f'my "table"; -- {uuid.uuid4().hex}'}


def rows(output):
    engine = sql.create_engine(output["database"].replace("postgresql:", "postgresql+psycopg:"), poolclass=sql.NullPool)
    with engine.connect() as connection:
        if not sql.inspect(connection).has_table(output["table"]):
            return None
        table = sql.Table(output["table"], sql.MetaData(), autoload_with=connection)
        return [dict(row._mapping) for row in connection.execute(table.select())]


def test_types_are_kept_and_names_and_values_stay_data(output):
    extra = {
        "n": 2**40,
        "x": 0.5,
        "ok": True,
        "none": None,
        'a"; drop table t; --': "'); --",
        "50% :b ?": "%s",
        "ID": "é",
    }
    write("mine.py", f"def add(record): return {{**record, **{extra!r}}}")
    run(write("in.smi", "CCO 007"), {"map": "mine.py:add"}, output=output)
    assert rows(output) == [{"smiles": "CCO", "id": "007", **{"ID_2" if k == "ID" else k: v for k, v in extra.items()}}]


def test_a_table_is_whole_or_as_it_was_and_has_no_row_twice(nci, output, monkeypatch):
    job = {"output": output, "split_size": "5KB"}
    run(write("old.smi", "CCO old"), **job)
    with pytest.raises(UsageError, match="exists; use --overwrite"):
        run("nci.smi", **job)

    values, calls = DatabaseDestination._values, []

    def fail_halfway(*arguments):
        calls.append(None)
        if len(calls) > 9:
            raise KeyboardInterrupt
        return values(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DatabaseDestination, "_values", fail_halfway)
        run("nci.smi", overwrite=True, **job)
    assert rows(output) == [{"smiles": "CCO", "id": "old"}]

    splits = run("nci.smi", resume=True, **job).report["splits"]
    assert splits["resumed"] == splits["total"]
    assert sorted("\t".join(row.values()) for row in rows(output)) == sorted(line for line, _ in rdkit_molecules(nci))
    assert not list(Path().glob("*.unfinished"))


def test_the_work_folder_is_where_it_is_told_to_be(folder):
    write("mine.py", "import glob", "def look(record): return {'seen': len(glob.glob('work/*.unfinished'))}")
    output = {"database": "sqlite:///results.db", "table": "t", "work_folder": "work"}
    run(write("in.smi", "CCO"), {"map": "mine.py:look"}, output=output)
    assert rows(output) == [{"seen": 1}]


def test_a_failed_run_leaves_no_table(output):
    with pytest.raises(MolbagError):
        run(write("in.smi", "c1cccc1 bad"), output=output)
    assert rows(output) is None


@needs_postgres
def test_a_wrong_password_is_refused_before_any_work_and_not_shown(nci):
    url = sql.make_url(POSTGRES).set(password="hunter2").render_as_string(hide_password=False)
    with pytest.raises(UsageError, match="password authentication failed") as refusal:
        run("nci.smi", output={"database": url, "table": "t"})
    assert "hunter2" not in str(refusal.value)
