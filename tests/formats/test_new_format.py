"""The format that the contributors' guide shows is added to a copy of the package, as the guide says."""

import gzip
import os
import re
import shutil
from pathlib import Path

from support import CHECKOUT, json_lines, molbag, write


def add_the_guides_format(package):
    guide = (CHECKOUT / "docs/contributing/extending.md").read_text()
    module = re.search(r"(?s)# pipeline/formats/named.py\n(.*?)```", guide)[1]
    entry = re.search(r'Format\("named".*', guide)[0]
    (package / "formats/named.py").write_text(module)
    registry = package / "formats/registry.py"
    registry.write_text(registry.read_text().replace("\nFORMATS = (", f"\nfrom . import named\nFORMATS = ({entry}"))


def test_a_format_is_one_module_and_one_entry(folder):
    add_the_guides_format(shutil.copytree(CHECKOUT / "pipeline", Path("site/molbag")))
    environment = {**os.environ, "PYTHONPATH": str(Path("site").resolve())}
    write("in/a.named", "ethyl alcohol: CCO", "broken: C(C", "", "methane: C", "phénol: c1ccccc1O")

    molbag("search", "O", "in/", "-o", "b.named.gz", "--rejects=bad.jsonl", "--split-size=20", env=environment)
    assert gzip.decompress(Path("b.named.gz").read_bytes()).decode() == "ethyl alcohol: CCO\nphénol: c1ccccc1O\n"
    assert [(each["line"], each["id"]) for each in json_lines("bad.jsonl")] == [(2, "broken")]

    assert molbag("convert", "-", "--format=named", input="water: O\n", env=environment).stdout == "O\twater\n"
