"""`init`, `schema`, `stages`, `run --preview`, the help and shell completion."""

import gzip
import json
import os
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import jsonschema
import pytest
import yaml
from click.testing import CliRunner
from support import CHECKOUT, COMMAND, files_in, molbag, needs_program, write

import molbag as package
from molbag.cli.commands import molbag as commands
from molbag.cli.schema import job_schema
from molbag.engine.client.preparation import prepare
from molbag.engine.client.preview import preview
from molbag.errors import UsageError
from molbag.job.loading import load_job
from molbag.job.model import Job
from molbag.job.monitor import Monitor
from molbag.stages.registry import STAGES

JOBS = sorted((CHECKOUT / "configs").glob("*.yaml"))


def said(*arguments):
    return CliRunner().invoke(commands, arguments, catch_exceptions=False, prog_name="molbag").stdout


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.stem)
def test_init_writes_all_that_a_job_needs(folder, job):
    assert re.search(rf"^  {job.stem} ", said("init"), re.MULTILINE)
    assert said("init", job.stem, "new").endswith(f"molbag run new/{job.name}\n")
    assert yaml.safe_load((folder / "new" / job.name).read_text()) == yaml.safe_load(job.read_text())
    if "input: results/" in job.read_text():  # it goes on from another job
        write("new/results/to-dock.sdf/part-00000.sdf")
    if "${" not in job.read_text():
        prepare(load_job(f"new/{job.name}"))  # finds the inputs, queries and functions


def test_init_never_replaces_a_file(folder):
    said("init", "count-atoms")
    assert said("init", "similar").count("wrote") == 1  # they share a sample
    write("samples/molecules.smi", "CCO mine")
    with pytest.raises(UsageError, match=r"molecules\.smi exists"):
        said("init", "oxamide-search")
    assert not Path("oxamide-search.yaml").exists() and Path("samples/molecules.smi").read_text() == "CCO mine\n"
    with pytest.raises(UsageError, match=r"(?s)did you mean `similar`.*count-atoms"):
        said("init", "simlar")


def test_every_package_is_installed():
    listed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {source.parent.relative_to(CHECKOUT / "pipeline") for source in (CHECKOUT / "pipeline").rglob("*.py")}
    assert set(listed) == {".".join(("molbag", *folder.parts)) for folder in folders} | {"molbag.configs"}


def test_every_stage_is_listed_and_public():
    assert [line.split()[0] for line in said("stages").splitlines()] == list(STAGES)
    assert all(getattr(package, stage.__name__) is stage for stage in STAGES.values())


def test_the_reference_is_fresh():
    written = (CHECKOUT / "docs" / "stages.md").read_text()
    assert written == said("stages", "--markdown"), "run: molbag stages --markdown > docs/stages.md"
    assert all(f"| `{key}` |" in written for key in Job.model_fields)


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(said("schema"))
    assert schema == job_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_schema_accepts_jobs_as_people_write_them(validator):
    others = [
        "{input: [a.smi, {path: [b.csv], id_column: 2}], stages: count-atoms, split_size: 32MB, max_rejects: 10}",
        "{input: a.smi, stages: [{search: NO}, {dedupe: }, {descriptors: 'mw,tpsa'}, {limit: '${N}'}]}",
        "{input: a.smi, stages: [{top: {by: mw, count: all}}, {dedupe: [id]}, {fingerprint: maccs}, {conformers: 3}]}",
        "{input: a.smi, branches: {a: {stages: {word-search: 007}, output: {database: x, table: y}}}}",
    ]
    for text in (*(job.read_text() for job in JOBS), *others):
        validator.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "mistake",
    [
        "outptu: a.smi",
        "stages: [serach]",
        "stages: [search]",
        "stages: [{serach: C}]",
        "stages: [{search: {smarts: C, inverted: true}}]",
        "stages: [{search: [C, N]}]",
        "stages: [{search: C, limit: 3}]",
        "stages: [{limit: many}]",
        "stages: [{pharmacophore: {query: {gruops: {}}}}]",
        "cluster: {wrokers: 2}",
        "kernel: sometimes",
        "branches: {a: {stages: [{top: {by: mw, cuont: 3}}]}}",
    ],
)
def test_the_schema_rejects_mistakes(validator, mistake):
    assert not validator.is_valid(yaml.safe_load(f"input: a.smi\n{mistake}"))


@pytest.mark.parametrize("name", sorted(commands.commands))
def test_help_has_an_example_that_parses(name):
    examples = re.findall(r"^    molbag (.*?)(?: >+ \S+)?$", said(name, "--help"), re.MULTILINE)
    assert examples
    for example in examples:
        command, *arguments = shlex.split(example)
        assert command == name and commands.commands[name].make_context(name, arguments)


def test_help_lists_every_command_and_imports_nothing_heavy():
    done = molbag("--help", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    listed = re.findall(r"^  ([a-z][a-z-]+)  ", done.stdout, re.MULTILINE)
    assert listed[0] == "search" and sorted(listed) == sorted(commands.commands)
    assert not re.search(r"\| +(numpy|pyarrow|rdkit|dask|jinja2|yaml)$", done.stderr, re.MULTILINE)
    assert "commas" in said("group-by", "--help")


def test_a_functions_arguments_can_be_flags(folder):
    write("mine.py", "def longer(record, than, unless):", "    return than < len(record['smiles']) != unless")
    write("in.smi", "C a", "CCC b", "CCCC c")
    done = molbag("keep", "mine.py:longer", "in.smi", "--args", "than=2", "--args", "unless=4", "-j", "0")
    assert done.stdout == "CCC\tb\n"


@needs_program("bash")
@pytest.mark.slow
def test_completion_in_bash(folder):
    write("bin/molbag", "#!/bin/sh", f'exec {shlex.join(COMMAND)} "$@"')
    Path("bin/molbag").chmod(0o755)
    lines = ["count-", "search --inv", "search --as sm", "init oxa", "search C li", "search --queries "]
    script = """
        eval "$(molbag completion bash)"
        compopt() { COMPREPLY=("$1 $2"); }  # it works only at a prompt
        for line; do
            read -ra COMP_WORDS <<<"molbag $line"; COMP_CWORD=$(tr -cd ' ' <<<" $line" | wc -c); COMPREPLY=()
            _molbag_completion molbag; echo "${COMPREPLY[*]}"
        done"""
    path = {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script, "-", *lines], env=os.environ | path, capture_output=True, text=True)
    files = "-o default"
    expected = ["count-atoms count-matches", "--invert", "smarts smiles", "oxamide-search", files, files]
    assert done.stdout.splitlines() == expected, done.stderr


def test_a_preview_shows_the_first_records_and_writes_nothing(folder):
    write("in.csv", "smiles,id,price", "CCO,ethanol,3", "C1CC,broken,4", "CC,ethane,5", "OCCO,glycol,6")
    stages = "stages: [{search: O}, {descriptors: heavy_atoms}]"
    elsewhere = "cluster: {slurm: {cores: 1, memory: 1GB}}"
    write("job.yaml", "input: in.csv", stages, "output: out.csv", "report: run.html", "rejects: bad.jsonl", elsewhere)
    write("out.csv", "an earlier result")
    before = files_in(folder)
    result, filtered, rejected = molbag("run", "job.yaml", "--preview", 3).stdout.split("\n\n")
    rows = [line.split() for line in result.splitlines()[1:]]
    assert rows == [["smiles", "id", "price", "heavy_atoms"], ["CCO", "ethanol", "3", "3"]]
    assert re.search(r"^4 +ethane +search +does not match O$", filtered, re.MULTILINE)
    assert re.search(r"^3 +broken +read +.*unclosed ring", rejected, re.MULTILINE)
    assert files_in(folder) == before


def test_a_preview_reads_no_further_than_it_must(folder):
    write("a.smi", "C one", "CC two")
    packed = gzip.compress("".join(f"CCC n{number}\n" for number in range(2_000_000)).encode(), 1)
    Path("b.smi.gz").write_bytes(packed[:-1000])
    branches = {"all": {"output": "all.smi"}, "counted": {"stages": "count_atoms", "output": "counts.tsv"}}
    seen = preview(Job(input=["a.smi", "b.smi.gz"], branches=branches, cluster={"workers": 0}), 4, Monitor())
    assert seen.results["all"]["id"].to_pylist() == ["one", "two", "n0", "n1"]
    assert seen.results["counted"].to_pylist() == [{"element": "C", "count": 9}]
