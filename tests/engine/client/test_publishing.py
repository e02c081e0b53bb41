"""Nothing of the user's is destroyed, and finished work is neither lost nor done again."""

import errno
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support import files_in, json_lines, launch, molbag, run, wait_until, write

import molbag as api
from molbag.errors import MolbagError, UsageError
from molbag.storage.drafts import NameTakenError
from molbag.storage.location import Location

CODE = """
import os
def step(record):
    open("calls", "a").write(".")
    if record["id"] == "a" and os.path.exists("meanwhile.py"):
        code = open("meanwhile.py").read()
        os.remove("meanwhile.py")
        exec(code)
    return record["id"] != "c"
"""
KEEP = {"keep": "mine.py:step"}
TABLE = {"database": "sqlite:///results.db", "table": "hits"}


@pytest.fixture(autouse=True)
def _files(folder):
    write("mine.py", CODE), write("in.smi", "CCO a", "CCN b", "CCC c", "C(C bad")


def calls():
    return len(Path("calls").read_text())


def query(statement):
    with closing(sqlite3.connect("results.db")) as database, database:
        return database.execute(statement).fetchall()


def everything():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("settings", "appears", "elsewhere"),
    [
        ({"output": "out.csv"}, "out.csv", {"output": "other.csv"}),
        ({"output": "out.csv"}, "out.csv/inside", {"output": "sub/other.csv"}),
        ({"output": "out.svg"}, "out.svg", {"output": "other.svg"}),
        ({"output": "out.csv/"}, "out.csv/part-00000.csv", {"output": "other.csv/"}),
        ({"output": "out/"}, "out/_manifest.json", {"output": "memory://elsewhere/"}),
        ({"output": "out.csv", "report": "side"}, "side", {"report": "other.json"}),
        ({"output": "out.csv", "rejects": "side"}, "side", {"rejects": "other.jsonl"}),
        ({"output": "out.csv", "filtered": "side"}, "side", {"filtered": "other.jsonl"}),
    ],
)
def test_what_appears_meanwhile_stays_and_the_work_is_published_elsewhere(settings, appears, elsewhere):
    write(
        "meanwhile.py",
        f"os.makedirs(os.path.dirname({appears!r}) or '.', exist_ok=True)",
        f"open({appears!r}, 'w').write('MINE')",
    )
    with pytest.raises(NameTakenError, match="appeared") as refusal:
        run("in.smi", KEEP, **settings)
    assert not Path("out.csv").is_file() or appears == "out.csv"
    with pytest.raises(UsageError):
        run("in.smi", KEEP, resume=True, **settings)
    work = refusal.value.__notes__[0].partition("--resume-from ")[2].split()[0]
    moved = {**settings, **elsewhere}
    assert run("in.smi", KEEP, resume_from=work, **moved).records["kept"] == 2
    assert (Path(appears).read_text(), calls()) == ("MINE", 3)
    assert not list(Path().rglob("*.unfinished")) + list(Path().rglob("*.draft"))
    assert moved["output"].endswith(".svg") or run(moved["output"]).rows == [["CCO", "a"], ["CCN", "b"]]


@pytest.mark.parametrize("name", ["out.csv", "out.csv/", "no.jsonl"])
def test_work_that_cannot_be_resumed_is_published_under_a_new_name(name):
    appears = "out.csv/_SUCCESS" if name.endswith("/") else name
    write("meanwhile.py", f"open({appears!r}, 'w').write('MINE')")
    pipeline = api.from_smiles(["CCO", "CCC"], ["a", "c"]).then(KEEP)
    with pytest.raises(MolbagError, match=r"so it wrote molbag_\w+") as refusal:
        pipeline.run("out.csv/" if name.endswith("/") else "out.csv", filtered="no.jsonl", workers=0)
    aside = str(refusal.value).split()[-2]
    ids = [each["id"] for each in json_lines(aside)] if name == "no.jsonl" else [row[1] for row in run(aside).rows]
    assert (Path(appears).read_text(), ids) == ("MINE", ["c" if name == "no.jsonl" else "a"])


def test_overwrite_does_not_replace_a_part_that_is_somebody_elses():
    write("meanwhile.py", "open('out/part-00000.smi', 'w').write('MINE')")
    with pytest.raises(NameTakenError):
        run("in.smi", KEEP, output="out/", overwrite=True)
    assert Path("out/part-00000.smi").read_text() == "MINE"


def test_a_table_that_appears_meanwhile_stays():
    write("meanwhile.py", "import sqlite3", "sqlite3.connect('results.db').execute('create table hits as select 7')")
    with pytest.raises(NameTakenError):
        run("in.smi", KEEP, output=TABLE)
    run("in.smi", KEEP, output={**TABLE, "table": "other"}, resume_from="results.db.hits.unfinished")
    assert (query("select * from hits"), query("select id from other"), calls()) == ([(7,)], [("a",), ("b",)], 3)


@pytest.mark.parametrize("has_links", [True, False])
def test_a_name_that_is_taken_at_the_last_moment_is_not_replaced(monkeypatch, has_links):
    def no_link(*_):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    if not has_links:
        monkeypatch.setattr(os, "link", no_link)
    first, second = (Location.of("out").draft(lambda file, text=text: file.write(text)) for text in (b"1", b"2"))
    first.publish(may_replace=False)
    with pytest.raises(NameTakenError):
        second.publish(may_replace=False)
    assert Path("out").read_text() == "1"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("side", ["filtered", "rejects", "report"])
def test_nothing_old_is_replaced_until_all_is_whole(side):
    outputs = ["out.csv", "out/", "out.html", TABLE, {**TABLE, "table": "more"}]
    job = {"branches": {f"b{number}": {"output": output} for number, output in enumerate(outputs)}, "overwrite": True}
    run(write("old.smi", "C old"), **job)
    old = {path: content for path, content in everything().items() if path.suffix != ".db"}
    with pytest.raises(MolbagError, match="no space left"):
        run("in.smi", KEEP, **job, **{side: "/dev/full"})
    assert old.items() <= everything().items()
    assert query("select id from hits union all select id from more") == [("old",)] * 2


def test_a_resumed_overwrite_does_not_replace_what_was_saved_since():
    (
        write("out.csv", "given up"),
        write("meanwhile.py", "os.mkdir('side')"),
    )
    with pytest.raises(MolbagError):
        run("in.smi", KEEP, output="out.csv", report="side", overwrite=True)
    write("out.csv", "saved since then")
    with pytest.raises(UsageError, match="exists"):
        run("in.smi", KEEP, output="out.csv", resume=True)


@pytest.mark.parametrize("name", ["job.yaml", "queries", "mine.py", "helper.py", "lib/lab.py", "weights", "link"])
def test_what_the_job_reads_is_never_written(monkeypatch, name):
    monkeypatch.syspath_prepend(Path("lib").absolute())
    write("queries", "C"), write("helper.py"), write("weights", "1"), write("lib/lab.py", "def f(record, path): ...")
    write("mine.py", "import helper", CODE), Path("link").symlink_to("job.yaml")
    stages = "[search: {queries: queries}, keep: mine.py:step, keep: {function: 'lab:f', args: {path: weights}}]"
    write("job.yaml", "input: in.smi", f"stages: {stages}")
    with pytest.raises(UsageError, match="is an input"):
        api.load("job.yaml").run(report=name, overwrite=True)


@pytest.mark.parametrize(("output", "report"), [(TABLE, "results.db"), ("out/", "out/_manifest.json")])
def test_a_report_does_not_take_an_outputs_own_file(output, report):
    with pytest.raises(UsageError, match=r"two different outputs|needs for itself"):
        run("in.smi", output=output, report=report, overwrite=True)


@pytest.mark.parametrize("lines", [["CCO a"], ["CCO a", "C(C bad"]])
def test_a_users_own_file_under_the_rejects_name_stays(lines):
    write("out.csv.rejects.jsonl", '{"note": "mine"}')
    saved = run(write("in.smi", *lines), output="out.csv", overwrite=True).report["rejects"]["file"]
    assert json_lines("out.csv.rejects.jsonl") == [{"note": "mine"}]
    assert ([each["id"] for each in json_lines(saved)] if saved else []) == ["bad"][: len(lines) - 1]


def test_the_next_run_removes_what_a_killed_one_left(folder, monkeypatch):
    (temporary := folder / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    write("meanwhile.py", "import time", "time.sleep(1000)")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    client = launch("keep", "mine.py:step", "in.smi", "-j", 0, env={**os.environ, "TMPDIR": str(temporary)}, **quiet)
    wait_until(Path("calls").exists)
    run("in.smi")
    in_use = list(temporary.iterdir())
    client.kill(), client.wait()
    run("in.smi")
    assert (len(in_use), list(temporary.iterdir())) == (1, [])


@pytest.mark.parametrize("output", ["out.csv", "out.parquet/", "out.html", TABLE])
def test_resuming_a_finished_job_does_nothing(folder, output):
    job = {"output": output, "report": "run.json", "filtered": "no.jsonl"}
    first = run("in.smi", KEEP, **job)
    assert not list(Path().glob(".*"))
    before = everything()
    assert run("in.smi", KEEP, resume=True, **job).records == first.records
    assert everything() == before


def test_a_requeued_script_needs_no_home(monkeypatch, folder):
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "in.smi" / "cannot be made"))
    run("in.smi", output="out.csv", resume=True)
    assert "nothing to do" in molbag("convert", "in.smi", "-o", "out.csv", "--resume").stderr


@pytest.mark.parametrize(
    ("output", "change", "said"),
    [
        ("out.csv", lambda: write("in.smi", "CCO a"), "the input has changed"),
        ("out.csv", lambda: write("mine.py", CODE, "# edited"), "the job or its code"),
        ("out.csv", lambda: write("out.csv", Path("out.csv").read_text().strip().lower()), "has been changed"),
        ("out.csv", lambda: Path("no.jsonl").unlink(), "has been changed"),
        ("out/", lambda: Path("out/part-00000.smi").unlink(), "has been changed"),
        (TABLE, lambda: query("update hits set id = 'z' where id = 'a'"), "has been changed"),
        ("out.csv", lambda: shutil.rmtree(os.environ["XDG_STATE_HOME"]), "not known to be"),
    ],
)
def test_resume_does_not_pretend(folder, monkeypatch, output, change, said):
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "state"))
    job = {"output": output, "filtered": "no.jsonl", "resume": True}
    run("in.smi", KEEP, **{**job, "resume": False})
    change()
    with pytest.raises(UsageError, match=said):
        run("in.smi", KEEP, **job)
    assert run("in.smi", KEEP, overwrite=True, **job).report["splits"]["resumed"] == 0


def test_resume_does_not_pass_over_a_branch_that_prints():
    job = {"branches": {"stored": {"output": "out/"}, "printed": {"stages": ["count"]}}, "resume": True}
    run("in.smi", **job)
    with pytest.raises(UsageError, match="exists"):
        run("in.smi", **job)
    assert "_SUCCESS" in files_in("out")


@pytest.mark.parametrize("function", ["lab.steps:step", "uses.py:step"])
@pytest.mark.parametrize("edited", ["lib/lab/steps.py", "lib/lab/other.py", "lib/lab_tools.py"])
def test_resume_notices_an_edit_to_code_that_is_imported(monkeypatch, function, edited):
    monkeypatch.syspath_prepend(Path("lib").absolute())
    for name in ("lab", "lab.steps", "lab_tools"):
        sys.modules.pop(name, None)
    write("lib/lab/__init__.py"), write("lib/lab/other.py"), write("lib/lab_tools.py")
    write("lib/lab/steps.py", "import lab_tools", CODE), write("uses.py", "from lab.steps import step")
    write("meanwhile.py", "open('out.csv', 'w')")
    with pytest.raises(NameTakenError):
        run("in.smi", {"keep": function}, output="out.csv")
    Path("out.csv").unlink()
    write(edited, Path(edited).read_text(), "# edited")
    with pytest.raises(UsageError, match=r"cannot resume.*code of lab"):
        run("in.smi", {"keep": function}, output="out.csv", resume=True)


def test_a_module_that_is_edited_during_the_run_is_not_mixed_in(monkeypatch):
    monkeypatch.syspath_prepend(Path("lib").absolute())
    write(
        "lib/edits.py", "import os", "def step(record):", "    open(__file__, 'a').write('# edited')", "    os.abort()"
    )
    with pytest.raises(MolbagError, match="the code of edits is not as it was"):
        run("in.smi", {"keep": "edits:step"}, cluster={"workers": 1})


def test_a_query_file_is_never_written():
    write("queries.smi", "CCO q")
    with pytest.raises(UsageError, match="is an input"):
        run("in.smi", {"similar": {"queries": "queries.smi", "top": 1}}, output="queries.smi", overwrite=True)


@pytest.mark.parametrize(("url", "file"), [("zip://in.smi::{}", "in.zip"), ("simplecache::file://{}", "in.smi")])
def test_the_file_at_the_end_of_a_chained_url_is_never_written(url, file):
    shutil.make_archive("in", "zip", base_dir="in.smi")
    with pytest.raises(UsageError, match="is an input"):
        run(url.format(Path(file).absolute()), report=file, overwrite=True)


def test_a_linked_subpackage_is_never_written(monkeypatch):
    monkeypatch.syspath_prepend(Path("lib").absolute())
    write("lib/linked/__init__.py", CODE), write("shared/more.py")
    Path("lib/linked/sub").symlink_to(Path("shared").absolute())
    Path("shared/loop").symlink_to(Path("lib/linked").absolute())
    with pytest.raises(UsageError, match="is an input"):
        run("in.smi", {"keep": "linked:step"}, report="shared/more.py", overwrite=True)


def test_a_log_that_appears_in_a_folder_is_not_in_the_way_of_its_parts():
    write("meanwhile.py", "open('out/log.txt', 'w').write('mine')")
    run("in.smi", KEEP, output="out/")
    assert Path("out/log.txt").read_text() == "mine"
    assert [row[1] for row in run("out/part-*").rows] == ["a", "b"]


def test_check_knows_a_finished_job():
    write("job.yaml", "input: in.smi", "output: out.csv")
    molbag("run", "job.yaml")
    assert "nothing is left to do" in molbag("check", "job.yaml", "--resume").stdout
    assert "exists" in molbag("check", "job.yaml").stdout
