"""Publishing without replacing, and `--resume` after the end, on the real S3, HDFS and PostgreSQL."""

import errno
import os
import re
import sqlite3
import uuid
from pathlib import Path

import pytest
import sqlalchemy as sql
from fsspec.asyn import sync_wrapper
from support import needs_server, run, write

from molbag.engine.client import run as running
from molbag.errors import MolbagError, UsageError
from molbag.storage.drafts import NameTakenError
from molbag.storage.location import Location

S3, HDFS, POSTGRES = (os.environ.get(f"MOLBAG_TEST_{name}") for name in ("S3", "HDFS", "POSTGRES"))
ROWS = [["CCO", "a"], ["CCN", "b"]]


@pytest.fixture(autouse=True)
def _input(folder):
    write("in.smi", *map(" ".join, ROWS))


@pytest.fixture(
    params=[pytest.param("s3", marks=needs_server(S3, "S3")), pytest.param("hdfs", marks=needs_server(HDFS, "HDFS"))]
)
def home(request):
    top = f"s3://{request.getfixturevalue('s3').bucket}" if request.param == "s3" else HDFS
    return Location.of(f"{top}/{uuid.uuid4().hex}")


def before_publishing(patch, action):
    publish = running.publish_all
    patch.setattr(running, "publish_all", lambda *arguments: (action(), publish(*arguments))[1])


@pytest.mark.parametrize(("suffix", "appears"), [(".csv", "out.csv"), (".csv/", "out.csv/part-00000.csv")])
def test_what_appears_stays_and_a_finished_job_is_known(home, monkeypatch, suffix, appears):
    with monkeypatch.context() as patch, pytest.raises(NameTakenError) as refusal:
        before_publishing(patch, lambda: (home / appears).write(b"MINE"))
        run("in.smi", output=f"{home.url}/out{suffix}")
    work, other = refusal.value.__notes__[0].partition("--resume-from ")[2].split()[0], f"{home.url}/other{suffix}"
    assert run("in.smi", output=other, resume_from=work).report["splits"]["resumed"] == 1
    assert ((home / appears).read(), run(other).rows) == (b"MINE", ROWS)

    assert run("in.smi", output=other, resume=True).records["kept"] == 2
    (home / appears.replace("out", "other")).write(b"changed")
    with pytest.raises(UsageError, match="has been changed"):
        run("in.smi", output=other, resume=True)


@pytest.mark.parametrize("content", [b"", b"new"])
def test_a_name_that_is_taken_at_the_last_moment_is_not_replaced(home, content):
    draft = (home / "out").draft(lambda file: file.write(content))
    (home / "out").write(b"MINE")
    with pytest.raises(NameTakenError):
        draft.publish(may_replace=False)
    draft.discard()
    assert (home / "out").read() == b"MINE"


@needs_server(S3, "S3")
@pytest.mark.parametrize("content", [b"", b"new"])
@pytest.mark.parametrize("knows_conditions", [True, False])
def test_s3_is_told_to_write_only_if_the_name_is_free(s3, monkeypatch, content, knows_conditions):
    target, conditions = Location.of(f"s3://{s3.bucket}/out"), []
    send = type(s3)._call_s3

    async def noting(self, method, *arguments, **options):
        if method in ("complete_multipart_upload", "put_object"):
            conditions.append(options.get("IfNoneMatch"))
            if conditions[-1] and not knows_conditions:
                raise OSError(errno.ENOSYS, "NotImplemented")
        return await send(self, method, *arguments, **options)

    monkeypatch.setattr(target.fs, "_call_s3", noting.__get__(target.fs))
    monkeypatch.setattr(target.fs, "call_s3", sync_wrapper(target.fs._call_s3, obj=target.fs))
    target.write_with(lambda file: file.write(content), may_replace=False)
    assert (conditions, target.read()) == (["*"] if knows_conditions else ["*", None], content)


@needs_server(POSTGRES, "PostgreSQL")
@pytest.mark.parametrize("is_last_moment", [False, True])
def test_a_table_that_appears_stays_and_a_finished_job_is_known(monkeypatch, is_last_moment):
    engine = sql.create_engine(POSTGRES.replace("postgresql:", "postgresql+psycopg:"), poolclass=sql.NullPool)
    first, other = ({"database": POSTGRES, "table": f"t{uuid.uuid4().hex}"} for _ in range(2))

    def execute(statement):
        with engine.begin() as connection:
            return connection.exec_driver_sql(statement)

    with monkeypatch.context() as patch, pytest.raises(NameTakenError):
        before_publishing(patch, lambda: execute(f"create table {first['table']} as select 7"))
        if is_last_moment:
            patch.setattr("molbag.engine.outputs.destination.Destination.is_blocked", lambda *_: False)
        run("in.smi", output=first)
    run("in.smi", output=other, resume_from=next(Path().glob("*.unfinished")))
    assert execute(f"select * from {first['table']}").all() == [(7,)]
    assert list(map(list, execute(f"select * from {other['table']}"))) == ROWS

    assert run("in.smi", output=other, resume=True).records["kept"] == 2
    execute(f"delete from {other['table']} where id = 'a'")
    with pytest.raises(UsageError, match="has been changed"):
        run("in.smi", output=other, resume=True)


def test_rows_that_wait_on_the_client_are_kept_in_another_table(dask_cluster, monkeypatch):
    dask_cluster.add_worker()
    database = sqlite3.connect("results.db")
    before_publishing(monkeypatch, lambda: database.execute("create table hits as select 7"))
    with pytest.raises(MolbagError) as refusal:
        run(
            "in.smi",
            output={"database": "sqlite:///results.db", "table": "hits"},
            cluster={"scheduler": dask_cluster.address},
        )
    aside = re.search(r"molbag_\w+", str(refusal.value))[0]
    assert list(map(list, database.execute(f"select * from {aside}"))) == ROWS
