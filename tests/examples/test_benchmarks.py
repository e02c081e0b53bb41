"""The benchmarks' commands work. What they measure is no test."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import CHECKOUT, nci_lines, needs_shared, write


def benchmark(script, *arguments):
    command = [sys.executable, CHECKOUT / "benchmarks" / script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_a_dump_is_compared_with_the_peers(folder):
    write("CID-SMILES", *("{1}\t{0}".format(*line.split()) for line in nci_lines()[:600]))
    done = benchmark("run.py", "pubchem", "--dump=CID-SMILES", "--chart=rates.svg", "--json=figures.json")
    results = json.loads(Path("figures.json").read_text())["pubchem"]
    assert results, done.stderr
    assert results["disagree"] == []
    assert {"RDKit", "RDKit on dask.bag"} <= {figure["name"] for figure in results["figures"]}
    assert "molbag" in Path("rates.svg").read_text()


@needs_shared
def test_the_comparison_with_rdkit_takes_a_slice():
    done = benchmark(
        "exactness.py", CHECKOUT.parent / "shared" / "data", "--only=maccs", "--queries=20", "--targets=200"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "20 queries" in done.stdout
