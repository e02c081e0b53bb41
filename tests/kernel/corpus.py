"""Real molecules and queries, from a data folder or from the RDKit wheel."""

import csv
import gzip
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from rdkit import RDConfig, rdBase

from molbag.chem.query import Query, QueryLanguage
from molbag.errors import UsageError
from molbag.records.batch import Notation

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"
NCI = Path(RDConfig.RDDataDir) / "NCI"
PAINS = Path(RDConfig.RDDataDir) / "Pains" / "wehi_pains.csv"

_NOT_MOLECULES = {"smarts", "text"}


def _read_text(path: Path) -> str:
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).decode("utf-8", "replace")


def notation_of(path: Path) -> Notation:
    return "molblock" if ".sdf" in path.suffixes else "smiles"


def _smiles_in(line: str) -> str:
    """The first cell that is not an id. A wrong guess only gives one more record that RDKit refuses."""
    cells = re.findall(r"[^\s,\"]+(?: \|[^|]*\|)?", line)
    return next((cell for cell in cells if not re.fullmatch(r"(CHEMBL)?\d+", cell)), "")


def read_records(path: Path) -> list[str]:
    text = _read_text(path)
    if notation_of(path) == "molblock":
        return [record for record in re.split(r"(?m)^\$\$\$\$\r?\n?", text) if record.strip()]
    return [_smiles_in(line) for line in text.splitlines()]


def molecule_files(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".xml")
    return [path for path in files if path.parent.name not in _NOT_MOLECULES]


def parse_queries(texts: Iterable[str], language: QueryLanguage = "smarts") -> Iterator[Query]:
    """Those that are valid."""
    for text in texts:
        try:
            with rdBase.BlockLogs():
                query = Query.parse(text, language)
        except UsageError:
            continue
        yield query


def read_smarts(path: Path) -> list[str]:
    """From a list, from a table with a `smarts` column, or from the first column of a table with no header."""
    lines = _read_text(path).splitlines()
    if path.suffix != ".csv":
        return [line.split()[0] for line in lines if line.strip()]
    rows = list(csv.reader(lines))
    return [row[rows[0].index("smarts")] for row in rows[1:]] if "smarts" in rows[0] else [row[0] for row in rows]
