"""A child maps its own range of a plain local file, which must not show in any result or error."""

import json
import sys
from pathlib import Path

import pytest
from rdkit import Chem
from support import nci_lines, rdkit_molecules, run, write

from molbag.errors import MolbagError

pytestmark = pytest.mark.usefixtures("folder")

IN_CHILDREN = {"split_size": "40KB", "cluster": {"workers": 1}, "kernel": "never"}
LINES = [f"{'C' * (1 + number % 9)}\t{number:0200}" for number in range(1000)]


def test_sd_records_come_out_whole_and_rejects_keep_their_lines():
    blocks = [Chem.MolToMolBlock(mol) + "$$$$\n" for _, mol in rdkit_molecules(nci_lines()[:150])]
    good, broken = "".join(blocks), blocks[0].replace(" C ", " Xx", 1)
    Path("in.sdf").write_text(good + broken + good)
    run("in.sdf", output="out.sdf", rejects="rejects.jsonl", **IN_CHILDREN)
    assert Path("out.sdf").read_text() == 2 * good
    assert json.loads(Path("rejects.jsonl").read_text())["line"] == good.count("\n") + 1


def test_a_file_that_is_cut_short_while_it_is_mapped():
    write("in.smi", *LINES)
    write(
        "cut.py",
        "import os",
        "def step(record):",
        "    if int(record['id']) == 500:",
        "        os.truncate('in.smi', 0)",
    )
    with pytest.raises(MolbagError, match=r"in\.smi changed during the run"):
        run("in.smi", {"keep": "cut.py:step"}, **IN_CHILDREN)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_path_that_leads_elsewhere_in_each_process():
    write("in.smi", *LINES)
    with Path("in.smi").open() as file:
        Path("link.smi").symlink_to(f"/proc/self/fd/{file.fileno()}")
        assert run("link.smi", **IN_CHILDREN).printed.splitlines() == LINES
