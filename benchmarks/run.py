"""Runs benchmarks by name, or all of them, and gathers their figures in one JSON file.

Any other option goes to each of them: --data, --scale, --workers, --scheduler, --scratch. For `pubchem` there are also
--dump, --lines and --chart. Ends with status 1 if a target is missed or answers differ.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

NAMES = (
    "pubchem",
    "search",
    "files",
    "scaling",
    "cluster",
    "mapreduce",
    "compute",
    "canonical",
    "whole_jobs",
    "indexing",
    "pharmacophore",
    "library",
    "memory",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("names", metavar="NAME[,NAME...]", help=f"all, or some of {', '.join(NAMES)}")
    parser.add_argument("--json", type=Path, help="write all figures here")
    options, passed_on = parser.parse_known_args()
    names = NAMES if options.names == "all" else options.names.split(",")
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no benchmark {unknown.pop()}")
    results, failed = {}, False
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            print(f"\n== {name}", flush=True)
            figures = Path(scratch, f"{name}.json")
            command = [sys.executable, Path(__file__).with_name(f"{name}.py"), "--json", figures, *passed_on]
            failed |= bool(subprocess.run(command, check=False).returncode)
            results[name] = json.loads(figures.read_text()) if figures.exists() else None
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    sys.exit(failed)


if __name__ == "__main__":
    main()
