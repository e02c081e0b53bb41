"""What is a secret however it is spelt, and what only looks like one. URLs are tried as text, and never opened."""

import pytest
from support import json_lines, run, write

import molbag as mb
from molbag.engine.outputs.database import _parsed
from molbag.errors import UsageError
from molbag.job.loading import load_job
from molbag.secrecy.finding import note_arguments, note_options
from molbag.secrecy.masking import masked, scrubbed
from molbag.secrecy.urls import may_have_unescaped_password, public_name


@pytest.mark.parametrize(
    "password", ["1234/W0rd9", "1234?W0rd9", "p@ss/W0rd9", "p@s.s/W0/rd9", "p@ss#W0rd9", "p/W0rd9"]
)
def test_a_password_that_is_not_escaped(password):
    database = f"postgresql://u:{password}@127.0.0.1:1/db"
    assert public_name(database) == "postgresql://127.0.0.1:1/db"
    if "@" in password:
        with pytest.raises(UsageError, match="escape it"):
            _parsed(database)
    else:
        assert _parsed(database).host == "127.0.0.1"
    for scheme in ("ftp", "https", "zip://a.smi::https"):
        for place in ("input", "output", "rejects"):
            with pytest.raises((UsageError, ValueError), match="escape it") as refusal:
                mb.Job(**{"input": "a.smi", place: f"{scheme}://u:{password}@127.0.0.1:1/a.smi"})
            assert "rd9" not in str(refusal.value)


def test_a_password_in_the_query_of_a_database_never_becomes_its_host():
    database = "postgresql://me@127.0.0.1:1/db?password=p@ss"
    assert public_name(database) == "postgresql://127.0.0.1:1/db"
    with pytest.raises(UsageError, match="escape it"):
        _parsed(database)


@pytest.mark.parametrize(
    "url",
    [
        "https://example.org/set@main/a.smi",
        "https://example.org:8443/set@1.2/a.smi",
        "https://me:pw@example.org/a@b.smi",
        "https://me:pw@host/a.smi?to=a@b.org/c",
        "http://127.0.0.1:80/set@main/a.smi",
        "webhdfs://me@namenode:9870/user/me@REALM/a.smi",
    ],
)
def test_an_at_sign_in_a_path(url):
    assert not may_have_unescaped_password(url)


@pytest.mark.parametrize(
    ("args", "said", "left"),
    [
        ({"conn": "Driver=x;UID=me;PWD=Tr&ub4dor9;"}, "CONN", "***"),
        ({"conn": "Authorization: Bearer abcd1234efgh5678"}, "CONN abcd1234efgh5678", "*** ***"),
        ({"conn": "scott/tiger@db:1521/x"}, "CONN", "***"),
        ({"conn": "u:tiger@tcp(db:3306)/x"}, "CONN", "***"),
        ({"conn": "https://example.org/hook/T0aB1cD2eF3"}, "CONN", "https://example.org/hook/***"),
        ({"password": "Summer"}, "-pSummer", "-p***"),
        ({"password": "test"}, "-ptest latest", "-p*** latest"),
    ],
)
def test_any_argument_may_be_a_credential(folder, args, said, left):
    said = said.replace("CONN", args.get("conn", ""))
    write(
        "mine.py",
        "def f(record, **_):",
        f"    if 'Cl' in record['smiles']: raise OSError({said!r})",
        "    return record",
    )
    write("in.smi", "CCO a", "CCCl b")
    run("in.smi", {"map": {"function": "mine.py:f", "args": args}}, rejects="bad")
    assert json_lines("bad")[0]["reason"].startswith(f"OSError: {left} (mine.py")


def test_an_ampersand_does_not_end_the_password_of_a_connection_string():
    note_options("UID=me;PWD=Tr&ub4dor9;")
    assert scrubbed("wrong: Tr&ub4dor9") == "wrong: ***"


def test_what_a_message_needs_is_no_secret(folder):
    values = [
        "pIC50_mean",
        "IC50 (nM)",
        "NumHDonors",
        "logD7.4",
        "models/none.pkl",
        str(folder),
        "0.00001",
        "2020-01-31",
    ]
    values += ["c1ccccc1", "[CX3](=O)[OX2H1]", "[$([NX3;H2]),$([OH]c)]C", "C[C@H](N)C(=O)O.[Na+]", "[C:1]=O>>[C:1]O"]
    note_arguments({"any": values})
    assert [scrubbed(value) for value in values] == values


@pytest.mark.parametrize("name", ["pass_smarts", "first_pass", "stop_token", "signature", "bypass"])
def test_a_name_that_sounds_like_a_secret_garbles_no_record(folder, monkeypatch, name):
    monkeypatch.setenv(name.upper(), "c1ccccc1")
    write("in.smi", "Cc1ccccc1 CHEMBL25", "c1ccccc1 a")
    write("mine.py", "def f(record, **_): return record")
    stages = [
        f"map: {{function: 'mine.py:f', args: {{{name}: [c1ccccc1, CHEMBL25]}}}}",
        f"search: {{smarts: '${{{name.upper()}}}'}}",
        "filter: 'id == \"a\"'",
    ]
    job = write("job.yaml", "input: in.smi", f"stages: [{', '.join(stages)}]", "filtered: gone.jsonl")
    mb.load(load_job(job)).run("out.csv", workers=0)
    (gone,) = json_lines("gone.jsonl")
    assert (gone["record"], gone["id"]) == ("Cc1ccccc1 CHEMBL25", "CHEMBL25")


def test_a_real_password_under_such_a_name_is_hidden_everywhere():
    note_options({"db_pass": "Tr0ub4dor&3", "password": "Cocoa123"})
    assert masked("Tr0ub4dor&3 Cocoa123") == "*** ***"
