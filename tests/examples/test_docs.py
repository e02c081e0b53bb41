"""Runs the samples of each page in order, in a folder that has `configs/` if the page may count on a clone.

A block that starts with `# name.ext` is saved as that file. Commands that set up or measure the project are left to
`.ci/run` and to `test_benchmarks.py`, and molecules that come with RDKit stand in for the tutorial's download.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from support import CHECKOUT, molbag, nci_lines, run, slow, write

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
PROJECT_COMMAND = re.compile(r"^(\w+=\S+ )*(make|pip|pytest|python benchmarks/|\.ci/).*$", re.MULTILINE)
DOWNLOAD = re.compile(r"curl -fLO https://\S+/(\S+)\n")
PLAIN_COMMAND = re.compile(r"""molbag( +('[^']*'|[\w=:,./+-]+))*( +#.*)?""")
"""Nothing in it is for the shell to expand."""
WITHOUT_A_CLONE = ("README.md", "tutorial.md")
QUICK = ("tutorial.md", "functions.md", "mapreduce.md", "pharmacophore.md", "formats.md")
SERVERS = {"configs/slurm.yaml": "MOLBAG_TEST_SLURM", "on-s3.yaml": "MOLBAG_TEST_S3"}


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def lacks_server(code, request):
    missing = [variable for word, variable in SERVERS.items() if word in code and variable not in os.environ]
    assert not (missing and request.config.getoption("--no-skips"))
    return bool(missing)


def make_the_files_that_examples_name():
    write("library.csv", "smiles,id,price,activity", "NCCc1ccc(O)cc1,a,3,0.5", "CC(=O)[O-].[Na+],b,2,7")
    for name in ("library.smi", "library.smi.gz", "library.sdf.gz", "library.parquet", "assay.csv", "catalogue.sdf.gz"):
        run("library.csv", output=name)
    for name in ("vendor", "vendor-a", "vendor-b", "conformers"):
        run("library.csv", {"conformers": 1}, output=f"{name}.sdf.gz")
    samples = {"query.xml": "pharmacophores.xml", "access.log": "requests.log", "books/notes.txt": "notes.txt"}
    for name, sample in {**samples, "alerts.smarts": "alerts.smarts", "documents.jsonl": "documents.jsonl"}.items():
        write(name, Path("configs/samples", sample).read_text())
    shutil.copy("library.smi.gz", "CID-SMILES.gz")
    functions = "add_charge = lambda total, _: total + 1", "fragments = lambda record: [record]"
    write("mine.py", *functions, "is_small = add_price = predict = lambda given: given")


def environment_for(page, request):
    text, environment = page.read_text(), {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    if "$SCHEDULER" in text:
        cluster = request.getfixturevalue("dask_cluster")
        cluster.add_worker()
        environment["SCHEDULER"] = cluster.address
    if "${BUCKET}" in text and "MOLBAG_TEST_S3" in os.environ:
        import s3fs

        store = s3fs.S3FileSystem(endpoint_url=os.environ["MOLBAG_TEST_S3"], key="test", secret="testsecret")
        store.mkdir(bucket := uuid.uuid4().hex)
        store.put_file("configs/samples/molecules.smi", f"{bucket}/molecules/sample.smi")
        environment["BUCKET"] = bucket
    return environment


def run_program(command, environment):
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


def run_molbag(arguments, environment):
    molbag(*arguments, env=environment, errors="replace")


def run_commands(code, environment, needs_shell):
    """A fork is quicker than the installed command, which the README and any block that needs a shell still try."""
    lines = code.splitlines()
    if needs_shell or not all(map(PLAIN_COMMAND.fullmatch, lines)):
        run_program(["bash", "-euo", "pipefail", "-c", code], environment)
        return
    for line in lines:
        run_molbag(shlex.split(line, comments=True)[1:], environment)


@pytest.mark.parametrize(
    "page",
    [page if page.name in QUICK else slow(page) for page in PAGES if blocks_of(page)],
    ids=lambda page: page.name,
)
def test_the_samples_work(page, folder, request):
    if page.name not in WITHOUT_A_CLONE:
        shutil.copytree(CHECKOUT / "configs", "configs", ignore=shutil.ignore_patterns("results"))
    if page.name == "stages.md":
        make_the_files_that_examples_name()
    environment, script = environment_for(page, request), []

    for language, code in blocks_of(page):
        if named := re.match(r"# (\S+\.(yaml|py))\n", code):
            write(named[1], code)
        elif language == "yaml":
            assert code.startswith(("input:", "groups:")), "name the file in the first line, and run it"
            is_job = code.startswith("input:")
            write("configs/sample-in-docs.yaml", code)
            job = ["run", "configs/sample-in-docs.yaml", "--preview=3"]
            run_molbag(job if is_job else ["pharmacophore", job[1], write("empty.sdf")], environment)
        elif download := DOWNLOAD.fullmatch(code):
            write(download[1], *nci_lines()[:300], "C1CC\tunclosed")
        elif language == "sh" and not lacks_server(code, request):
            run_commands(PROJECT_COMMAND.sub("", code), environment, needs_shell=page.name == "README.md")
        elif language == "python":
            script.append(code)
    if script:
        run_program([sys.executable, write("samples.py", *script)], environment)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", page.read_text())):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            slugs = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in slugs, f"{page.name}: {path}#{anchor}"
