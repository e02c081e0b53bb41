"""`split`."""

from collections import Counter, defaultdict
from pathlib import Path

import pytest
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from support import molbag, rdkit_molecules, run, write
from support.records import any_memory, results  # noqa: F401

from molbag import Split
from molbag.errors import UsageError

SHARES = {"train": 0.7, "valid": 0.2, "test": 0.1}


@pytest.mark.parametrize("seed", range(3))
def test_a_scaffold_is_in_one_set_and_the_shares_hold(nci, folder, seed):
    rows = results(folder, "nci.smi", {"split": {"by": "scaffold", "shares": SHARES, "seed": seed}})
    molecules, sets = rdkit_molecules(nci), defaultdict(set)
    for row, (line, mol) in zip(rows, molecules, strict=True):
        assert row["id"] == line.split("\t")[1]
        sets[MurckoScaffoldSmiles(mol=mol)].add(row["set"])
    assert max(map(len, sets.values())) == 1
    sizes = Counter(row["set"] for row in rows)
    assert sizes == pytest.approx({name: share * len(rows) for name, share in SHARES.items()}, abs=2)


@pytest.fixture
def numbers(folder):
    return write("in.csv", "n,group", *(f"{n},{n % 3001 if n % 5 else 'large'}" for n in range(9000)))


@pytest.mark.parametrize("by", [[], "group"])
def test_the_sets_depend_on_the_seed_alone(numbers, any_memory, by):  # noqa: F811
    def sets(seed, split_size):
        return [
            row[-1]
            for row in run(numbers, {"split": {"by": by, "shares": SHARES, "seed": seed}}, split_size=split_size).rows
        ]

    first = sets(0, 20_000)
    assert first == sets(0, "1MB") != sets(1, "1MB")
    assert Counter(first) == pytest.approx({"train": 6300, "valid": 1800, "test": 900}, abs=3 if by else 0)
    assert Counter(first[1:4500:5])["test"] == pytest.approx(900 / 7200 * 900 if by else 90, rel=0.35)


def test_the_command_takes_the_shares_in_either_way(numbers):
    together = molbag("split", numbers, "--shares", "a=25,b=75").stdout
    assert together == molbag("split", numbers, "--shares", "a=0.25", "--shares", "b=0.75").stdout
    assert together.count("\ta\n") == 2250


def test_a_selection_gets_the_column_too(folder):
    assert [len(row) for row in run(write("in.smi", "C a", "N b"), {"select": "id"}, "split").rows] == [2, 2]
    assert run(write("empty.smi"), {"split": {"by": "scaffold"}}, {"group_by": "set"}).rows == []


@pytest.mark.parametrize("shares", [{"a": 0.8, "b": 0.1}, {"a": 1}, {"a": 1.5, "b": -0.5}, {"": 0.5, "b": 0.5}])
def test_shares_that_make_no_whole_are_refused(shares):
    with pytest.raises(UsageError):
        Split(shares=shares)


def test_the_page_compares_the_sets(nci):
    ran = run("nci.smi", {"split": {"shares": SHARES}}, report="run.html")
    page = Path("run.html").read_text().partition("split: mw</h3>")[2].partition("split: clogp")[0]
    for name, size in Counter(row[-1] for row in ran.rows).items():
        assert f"{size} from" in page.partition(f"<h3>{name}</h3>")[2].partition("</figure>")[0]
