"""Making inputs and reading outputs."""

import json
from pathlib import Path


def write(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{line}\n" for line in lines))
    return str(path)


def json_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def split_results(work_folder):
    """The finished splits of an unfinished output."""
    return [path for suffix in ("done", "last") for path in Path(work_folder).glob(f"run-*/*.{suffix}")]


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
