import json
import os
import socket
import traceback
from pathlib import Path

import pytest
from support import PATIENCE, json_lines, launch, molbag, run, slow, write

import molbag as mb
from molbag.errors import MolbagError, UsageError
from molbag.job.loading import load_job
from molbag.secrecy.urls import public_name

TELLTALE = """
import json, logging, os, sys, urllib.parse
def tell(record, **args):
    if "Cl" in record["smiles"]:
        print(args)
        logging.warning("with %s", json.dumps(args))
        raise OSError(f"{args} {[urllib.parse.quote(str(each)) for each in args.values()]} {os.getenv('OWN_TOKEN')}")
    return {**record, "given": str(args)}
def late(record, password):
    raise OSError("x" * 290 + password)
def plain(record, **args):
    if "Cl" in record["smiles"]:
        raise OSError(" ".join(map(str, args.values())))
    return record
class Broken:
    def __init__(self, **args):
        raise OSError(f"cannot connect with {args}")
"""


@pytest.fixture(autouse=True)
def files(folder):
    write("in.smi", "CCO a", "CCCl b", "C1CC c")
    write("mine.py", TELLTALE)


def job_file(function, args, *more):
    return write("job.yaml", "input: in.smi", f"stages: [map: {{function: 'mine.py:{function}', args: {args}}}]", *more)


def everything_but(*names):
    files = (path for path in Path().rglob("*") if path.is_file() and path.name not in ("job.yaml", *names))
    return "".join(path.read_text(errors="replace") for path in files)


@pytest.mark.parametrize(("workers", "report"), [slow(0, "run.json"), (1, "run.html")])
def test_what_a_function_says_of_its_arguments_is_masked_and_its_results_are_not(workers, report):
    args = {
        "url": "https://me:hunter1@127.0.0.1/x?token=hunter2&format=csv",
        "password": "hunter3 'q' \"é\" <\\&>",
        "odbc": "Driver={x};UID=me;PWD={hunter4;};Server=db",
        "dsn": "host=db password=hunter5 user=me",
        "headers": {"X-Thing": "hunter6hunter6", "Authorization": "Bearer hunter7hunter7"},
        "anything": "${SOMETHING}",
    }
    job_file("plain", json.dumps(args), "output: out.csv", f"report: {report}")
    environment = {**os.environ, "SOMETHING": "hunter", "OWN_TOKEN": "hunter9hunter9"}
    assert "hunter" not in molbag("run", "job.yaml", "-j", workers, env=environment).stderr + everything_but()

    job_file("tell", json.dumps(args), "output: out.csv")
    said = molbag("run", "job.yaml", "-j", workers, "--overwrite", env=environment, fresh=True).stderr
    assert "https://me:***@127.0.0.1/x?token=***&format=csv" in said
    assert "hunter" not in said + everything_but("out.csv")
    assert "hunter1" in Path("out.csv").read_text()


def test_a_secret_is_masked_before_the_message_is_cut():
    args = {"password": "hunter2hunter2hunter2"}
    with pytest.raises(MolbagError) as failure:
        run("in.smi", {"map": {"function": "mine.py:late", "args": args}})
    assert "hunter" not in "".join(traceback.format_exception(failure.value)) + repr(failure.value)


def test_ordinary_values_are_left_alone(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("N", "1")
    args = "{n: '${N}', atom: C, key: smiles, model: '${HOME}/m.pkl', tokenizer: wordpiece2, max_tokens: 512, pw: C}"
    mb.load(job_file("plain", args)).run("out.csv", workers=0)
    reject = json_lines("out.csv.rejects.jsonl")[0]
    assert reject["reason"].startswith(f"OSError: 1 C smiles {folder}/m.pkl wordpiece2 512 C (mine.py")
    assert reject["record"] == "CCCl b"


def test_a_password_that_is_a_word_is_masked_only_where_the_function_says_it():
    write("test.smi", "CCO a", "CCCl test")
    run("test.smi", {"map": {"function": "mine.py:plain", "args": {"password": "test", "b": "tests"}}}, rejects="bad")
    (reject,) = json_lines("bad")
    assert (reject["file"], reject["id"]) == ("test.smi", "test")
    assert reject["reason"].startswith("OSError: *** tests")


def test_a_token_in_a_path_or_a_setting_is_in_no_side_file_or_work_folder(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2hunter2")
    write("hunter2hunter2/in.smi", "C1CC a", "CCO b", *["CCO c"] * 500, "C1CC d", "C1CC e")
    stages = "stages: [filter: 'id == \"${API_TOKEN}\"']"
    write("job.yaml", "input: ${API_TOKEN}/in.smi", stages, "output: out.csv", "split_size: 1KB", "report: run.html")
    said = molbag("check", "job.yaml").stdout
    said += molbag("run", "job.yaml", "--filtered", "gone.jsonl", "--max-rejects", 2, status=1).stderr
    assert Path("out.csv.unfinished/manifest.json").exists()
    assert "hunter" not in said + everything_but()
    said = molbag("run", "job.yaml", "--filtered", "gone.jsonl", "--resume").stderr
    assert "resumed" in said
    assert "hunter" not in said + everything_but()


@pytest.mark.parametrize(
    "database",
    [
        "postgresql://me:hun ter9@HOST/db",
        "postgresql://me:hun@ter9@HOST/db",
        "postgresql://me:hun/ter9?@HOST/db",
        "postgresql://me@HOST/db?password=hun ter9",
        "mysql://me:hun ter9@127.0.0.1/db",
        "mssql+pyodbc:///?odbc_connect=DRIVER={ODBC Driver 18};UID=me;PWD=hun ter9",
        "jdbc:sqlserver://127.0.0.1;user=me;password=hun ter9",
        "Driver={ODBC Driver 18};UID=me;PWD=hun ter9",
    ],
)
def test_a_database_keeps_its_password(database):
    with socket.socket() as deaf, pytest.raises(UsageError) as refusal:
        deaf.bind(("127.0.0.1", 0))
        output = {"database": database.replace("HOST", f"127.0.0.1:{deaf.getsockname()[1]}"), "table": "t"}
        job = mb.Job(input="in.smi", output=output, cluster={"workers": 0})
        mb.load(job).run()
    said = f"{refusal.value!r} {job!r} {job} {mb.load(job)!r} {job.model_dump_json()}"
    assert "hun" not in said
    assert "ter9" not in said


@pytest.mark.parametrize(
    "options",
    [
        "\n  secret: *hunter",
        "\n  secret: !hunter!2 x",
        "\n  secret: !hunter",
        "\n  secret: a: hunter",
        " {secret: {hunter",
    ],
)
def test_a_password_that_breaks_the_yaml_is_not_quoted(options):
    with pytest.raises(UsageError, match=r"job\.yaml, line") as refusal:
        load_job(write("job.yaml", "input: in.smi", f"storage_options:{options}"))
    assert "hunter" not in str(refusal.value)


@pytest.mark.parametrize("output", ["{database: postgresql://me:a,hunter@host/db}", "{path: a.csv, secret:hunter}"])
def test_a_password_that_becomes_a_key_is_not_quoted(output):
    with pytest.raises(UsageError, match="unknown key") as refusal:
        load_job(write("job.yaml", "input: in.smi", f"output: {output}"))
    assert "hunter" not in str(refusal.value)


def test_reprs():
    stage = mb.Map("mine.py:plain", args={"anything": "hunter1"})
    job = mb.Job(input="https://me:hunter@127.0.0.1/a.smi?hunter", stages=[stage], storage_options={"secret": "hunter"})
    assert "hunter" not in f"{job!r} {job} {stage!r} {job.input!r} {mb.load(job)!r}"


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("s3://KEY:se/cr/et@bucket/a?.smi", "s3://bucket/a?.smi"),
        ("ftp://me@example.org:a b@c@host/a.smi", "ftp://host/a.smi"),
        ("https://me:pw@host/a.smi?to=a@b", "https://host/a.smi"),
        ("http://[::1]:80/a@b.smi", "http://[::1]:80/a@b.smi"),
        ("zip://a.smi::https://me:pw@host/a.zip?sig", "zip://a.smi::https://host/a.zip"),
    ],
)
def test_public_names(url, public):
    assert public_name(url) == public


@pytest.mark.slow
def test_the_logs_of_a_cluster(dask_cluster):
    worker = dask_cluster.add_worker(fresh=True)
    for function, status in (("tell", 0), ("Broken", 1)):
        job_file(function, "{anything: '${PW}'}", f"cluster: {{scheduler: '{dask_cluster.address}'}}")
        client = launch("run", "job.yaml", env={**os.environ, "PW": "hunter2"}, fresh=True)
        said = client.communicate(timeout=PATIENCE)[1]
        assert client.returncode == status
        assert "OSError" in said
        assert "hunter" not in said
    assert "'anything': '***'" in worker.log.read_text()
    assert not any("hunter" in process.log.read_text() for process in dask_cluster.processes)
