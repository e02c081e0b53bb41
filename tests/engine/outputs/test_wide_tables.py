import os
import uuid
from pathlib import Path

import pytest
from support import needs_server, run, write

from molbag.errors import MolbagError

POSTGRES = os.environ.get("MOLBAG_TEST_POSTGRES")
needs_postgres = needs_server(POSTGRES, "PostgreSQL")
SQLITE = "sqlite:///a.db"

WIDEN = """
def widen(record, columns):
    open("calls", "a").write(".")
    return {f"c{number}": 0.5 for number in range(columns)}
"""


def widened(database, columns, records):
    stage = {"map": {"function": write("mine.py", WIDEN) + ":widen", "args": {"columns": columns}}}
    output = {"database": database, "table": uuid.uuid4().hex}
    return run(write("a.smi", *[f"C {'x' * 100}"] * records), stage, output=output, split_size="1KB")


@pytest.mark.parametrize(
    ("database", "columns", "said"),
    [
        (SQLITE, 2001, "2,001 columns, and the database allows 2,000"),
        pytest.param(POSTGRES, 1601, "1,601 columns, and the database allows 1,600", marks=needs_postgres),
        pytest.param(POSTGRES, 1100, "row is too big", marks=needs_postgres),
    ],
)
def test_too_wide_a_result_fails_with_the_first_split(folder, database, columns, said):
    with pytest.raises(MolbagError, match=said):
        widened(database, columns, records=1000)
    assert len(Path("calls").read_text()) < 100


@pytest.mark.parametrize(("database", "columns"), [(SQLITE, 2000), pytest.param(POSTGRES, 900, marks=needs_postgres)])
def test_a_wide_result_that_fits(folder, database, columns):
    assert widened(database, columns, records=3).records["kept"] == 3


def test_columns_that_are_known_are_refused_before_any_work(folder):
    write("a.csv", ",".join(f"c{number}" for number in range(2001)), ",".join("1" * 2001))
    stage = {"keep": {"function": write("mine.py", WIDEN) + ":widen", "args": {"columns": 1}}}
    with pytest.raises(MolbagError, match="2,001 columns"):
        run("a.csv", stage, output={"database": SQLITE, "table": "t"})
    assert not Path("calls").exists()
