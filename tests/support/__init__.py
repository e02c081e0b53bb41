"""Ways to run molbag in tests, and molecules to run it on."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil
import pytest
from rdkit import Chem, RDConfig, rdBase

from molbag.engine.client.run import run_job
from molbag.job.model import Job
from molbag.job.monitor import Monitor

CHECKOUT = Path(__file__).parents[2]
SHARED = CHECKOUT.parent / "shared"
COMMAND = [sys.executable, "-m", "molbag"]

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data is not beside the checkout")


def needs_server(is_there, name):
    """Skip without the server, except in CI, where its absence must show."""
    return pytest.mark.skipif(not is_there and not os.environ.get("MOLBAG_REQUIRE_SERVERS"), reason=f"needs {name}")


def needs_program(name):
    return needs_server(shutil.which(name), name)


@dataclass
class Ran:
    printed: str
    report: dict

    @property
    def rows(self):
        return [line.split("\t") for line in self.printed.splitlines()]

    @property
    def records(self):
        return self.report["records"]


def run(input, *stages, **settings):
    """Run a job in this process, which is quick. Pass `cluster={"workers": 2}` for child processes."""
    job = Job.model_validate({"input": input, "stages": list(stages), "cluster": {"workers": 0}, **settings})
    printed = []
    report = json.loads(run_job(job, printed.append, Monitor()).to_json())
    records = report["records"]
    assert records["read"] == records["kept"] + records["filtered"] + records["rejected"]
    return Ran(b"".join(printed).decode(), report)


def molbag(*arguments, status=0, **options):
    """Run the command itself."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def write(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{line}\n" for line in lines))
    return str(path)


def json_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


@cache
def nci_lines():
    """4,999 lines of `SMILES<TAB>id` that come with RDKit. A few are molecules that it refuses."""
    return (Path(RDConfig.RDDataDir) / "NCI" / "first_5K.smi").read_text().splitlines()


def rdkit_molecules(lines):
    """`(line, molecule)` for each `SMILES<TAB>id` line that RDKit accepts."""
    with rdBase.BlockLogs():
        return [(line, mol) for line in lines if (mol := Chem.MolFromSmiles(line.split("\t")[0]))]


def rdkit_hits(lines, smarts):
    query = Chem.MolFromSmarts(smarts)
    return [line for line, mol in rdkit_molecules(lines) if mol.HasSubstructMatch(query)]


def launch(*arguments, **options):
    """Start the command and go on."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return psutil.Popen([*COMMAND, *map(str, arguments)], **{**streams, **options})


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def split_results(work_folder):
    """The finished splits of an unfinished output."""
    return [path for suffix in ("done", "last") for path in Path(work_folder).glob(f"run-*/*.{suffix}")]


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def element_rows(molecules, hydrogens=False):
    """What `count-atoms` should print, by RDKit."""
    atoms = (atom for mol in molecules for atom in Chem.AddHs(mol).GetAtoms())
    counts = Counter(atom.GetSymbol() for atom in atoms if atom.GetAtomicNum() > (0 if hydrogens else 1))
    return [[symbol, str(count)] for symbol, count in sorted(counts.items())]
