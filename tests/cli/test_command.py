import gzip
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import PATIENCE, is_gone, launch, molbag, rdkit_hits, slow, split_results, wait_until, write


@pytest.fixture
def long_input(nci):
    """Takes RDKit minutes."""
    Path("long.smi").write_text(Path("nci.smi").read_text() * 1000)
    return ["long.smi", "--kernel", "never", "--split-size", "64KB"]


def test_results_on_standard_output_and_the_summary_on_standard_error(nci):
    hits = rdkit_hits(nci, "NC(=O)N")
    done = molbag("search", "NC(=O)N", "nci.smi", "--report", "report.json", fresh=True)
    assert done.stdout.splitlines() == hits
    assert done.stderr.startswith(f"read 1,203, kept {len(hits)}, filtered ")
    assert "1 rejected: Can't kekulize mol." in done.stderr
    assert json.loads(Path("report.json").read_text())["version"] == 1


def test_count_limit_invert_and_standard_input(nci):
    misses = 1200 - len(rdkit_hits(nci, "N"))
    assert molbag("search", "N", "-", "--invert", "--count", input=Path("nci.smi").read_text()).stdout == f"{misses}\n"
    assert molbag("search", "N", "nci.smi", "--limit", 3, "-j0").stdout.splitlines() == rdkit_hits(nci, "N")[:3]


def test_then_adds_stages_in_order_and_count_and_limit_come_last(folder):
    write("in.smi", "OCC a", "c1ccccc1C b", "CCO c", "c1ccccc1O d", "C1CC1 e")
    commonest = molbag("group-by", "scaffold", "in.smi", "--then", "filter: scaffold != ''", "--then", "top: count")
    assert commonest.stdout == "c1ccccc1\t2\nC1CC1\t1\n"
    assert molbag("dedupe", "in.smi", "--count").stdout == "4\n"
    assert molbag("search", "O", "in.smi", "--limit", 2, "--then", "dedupe").stdout == "OCC\ta\nc1ccccc1O\td\n"
    assert "--then: unknown stage `topp`" in molbag("convert", "in.smi", "--then", "topp: mw", status=2).stderr


def test_then_follows_a_job_files_stages_and_finds_its_files_from_the_current_folder(folder):
    Path("jobs").mkdir()
    write("jobs/in.smi", "CCO a", "CCN b", "NO c")
    write("jobs/job.yaml", "input: in.smi", "stages: {search: C}")
    write("own.smarts", "N amine")
    assert molbag("run", "jobs/job.yaml", "--then", "search: {queries: 'own.smarts'}").stdout == "CCN\tb\tamine\n"
    write("jobs/job.yaml", "input: in.smi", "branches: {all: {stages: [count]}}")
    assert "branches" in molbag("run", "jobs/job.yaml", "--then", "dedupe", status=2).stderr


def test_group_by_needs_no_keys_and_a_key_may_share_its_name_with_a_file(folder):
    write("a.csv", "kind,x", "p,1", "q,2")
    write("b.csv", "kind,x", "p,4")
    write("kind", "not an input")
    assert molbag("group-by", "a.csv", "--sum", "x").stdout == "2\t3\n"
    assert molbag("group-by", "a.csv", "b.csv", "--sum", "x").stdout == "3\t7\n"
    assert molbag("group-by", "kind", "a.csv", "b.csv", "--sum", "x").stdout == "p\t2\t5\nq\t1\t2\n"


def test_an_error_names_the_flag_that_was_typed(folder):
    assert "--type: should be" in molbag("fingerprint", "in.smi", "--type", "ecfp", status=2).stderr


def test_a_job_file_is_checked_and_run(nci):
    write("job.yaml", "input: nci.smi", "stages:", "  - search: c1ccncc1", "output: out/hits.smi")
    shown = molbag("check", "job.yaml").stdout
    assert all(word in shown for word in ("nci.smi", "splits", "smiles, id", "c1ccncc1", "hits.smi"))
    assert not Path("out").exists()
    molbag("run", "job.yaml", "--set", "search=Cl", "-j", "0")
    assert Path("out/hits.smi").read_text().splitlines() == rdkit_hits(nci, "Cl")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["search", "C(", "nci.smi"], "not valid SMARTS"),
        (["count-atoms", "missing.smi"], "missing.smi: no such file"),
        (["count-atoms", "*.sdf"], "no file matches *.sdf"),
        (["count-atoms", "nci.smi", "--split-size", "big"], "--split-size"),
        (["count-atoms", "nci.smi", "--kernel", "yes"], "'always'"),
        (["convert", "nci.smi", "-o", "nci.smi", "--overwrite"], "is an input"),
        (["search", "C"], "INPUT"),
        (["run", "missing.yaml"], "missing.yaml"),
    ],
)
def test_a_wrong_call_exits_with_2(nci, arguments, said):
    done = molbag(*arguments, status=2)
    assert said in done.stderr
    assert not done.stdout


def test_a_truncated_gzip_fails_and_prints_no_total(nci):
    whole = gzip.compress(Path("nci.smi").read_bytes() * 40)
    Path("cut.gz").write_bytes(whole[: len(whole) * 9 // 10])
    done = molbag("count-atoms", "cut.gz", "--kernel", "always", status=1)
    assert "cut.gz" in done.stderr
    assert not done.stdout


def test_help_loads_nothing_heavy():
    script = "import sys, molbag.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pyarrow", "rdkit", "dask", "numba", "fsspec"} & set(loaded)


@pytest.mark.parametrize("smarts", [slow("C"), "[Xe]"])
def test_it_ends_quietly_when_the_reader_leaves(long_input, smarts):
    process = launch("search", smarts, *long_input, fresh=True)
    children = wait_until(process.children)
    process.stdout.close()
    assert process.wait(PATIENCE) == 0
    assert process.stderr.read() == ""
    assert all(map(is_gone, children))


@pytest.mark.parametrize("signal_number", [signal.SIGINT, slow(signal.SIGTERM)])
def test_an_interrupted_run_leaves_no_process_and_no_output(long_input, signal_number):
    process = launch("convert", *long_input, "-o", "out.csv", fresh=True)
    wait_until(lambda: split_results("out.csv.unfinished"))
    family = [process, *process.children()]
    assert not [each for member in family for each in member.net_connections() if each.status == psutil.CONN_LISTEN]
    process.send_signal(signal_number)
    _, said = process.communicate(timeout=PATIENCE)
    assert process.returncode == 128 + signal_number
    assert said.startswith("molbag: interrupted")
    assert "--resume" in said
    assert all(map(is_gone, family))
    assert not Path("out.csv").exists()


def test_children_do_not_outlive_a_killed_client(long_input):
    process = launch("count", *long_input, fresh=True)
    children = wait_until(process.children)
    process.kill()
    process.wait()
    wait_until(lambda: all(map(is_gone, children)))
    assert process.stderr.read() == ""


def test_a_terminal_shows_a_bar_with_rate_and_time_left(long_input):
    ours, theirs = pty.openpty()
    process = launch("count", *long_input, stderr=theirs, env={**os.environ, "TERM": "xterm", "COLUMNS": "100"})
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while b" left" not in shown:
            shown += os.read(ours, 4096)
    process.terminate()
    process.wait()
    assert b"/s" in shown
    assert b" left" in shown
