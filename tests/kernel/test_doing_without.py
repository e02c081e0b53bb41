"""Whatever keeps the kernel from working, RDKit gives the answers and the run says so."""

import ast
import os
from dataclasses import replace
from pathlib import Path

import pytest
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors
from support import molbag, run, write

from molbag import kernel
from molbag.chem import descriptors
from molbag.kernel import functions, selfcheck
from molbag.kernel.toolchain import cache


@pytest.fixture(autouse=True)
def molecules(folder):
    write("a.smi", "CCO a", "CCN b", "c1ccccc1O c")
    kernel._checked_kernel.cache_clear()
    yield
    kernel._checked_kernel.cache_clear()


def search(*flags, **environment):
    environment = {**os.environ, "PYTHONPATH": str(Path("broken").absolute()), **environment}
    done = molbag("search", "O", "a.smi", "--set", "kernel=always", *flags, env=environment, fresh=True)
    assert done.stdout == "CCO\ta\nc1ccccc1O\tc\n"
    assert done.stderr.count("the kernel is off") == 1
    return done.stderr


def test_llvmlite_cannot_be_imported():
    write("broken/llvmlite.py", "raise OSError('no libstdc++')")
    assert "no libstdc++" in search()


@pytest.mark.slow
def test_a_failed_build_is_tried_once_until_numba_is_mended(folder):
    numba = [f"open({str(folder / 'tries')!r}, 'a').write('.')", "import os; os.abort()"]
    write("broken/numba.py", *numba)
    for _ in range(2):
        said = search("-j", 2, "--split-size", "5", MOLBAG_CACHE_DIR=str(folder / "cache"))
    assert Path("tries").read_text() == "."
    assert str(next(folder.glob("cache/*.failed"))) in said
    write("broken/numba.py", *numba)
    search(MOLBAG_CACHE_DIR=str(folder / "cache"))
    assert Path("tries").read_text() == ".."


@pytest.mark.usefixtures("in_process")
def test_code_that_cannot_be_loaded(monkeypatch):
    def refuse(_):
        raise OSError("memory may not be executed")

    monkeypatch.setattr("molbag.kernel.toolchain.machine.MachineCode", refuse)
    ran = run("a.smi", {"search": "N"}, {"descriptors": "heavy_atoms"}, kernel="always")
    assert ran.rows[-1] == ["CCN", "b", "3"]
    assert "memory may not be executed" in ran.report["warnings"][0]


@pytest.mark.usefixtures("in_process")
def test_an_rdkit_that_it_was_not_compared_with(monkeypatch):
    monkeypatch.setattr(rdBase, "rdkitVersion", "2027.03.1")
    ran = run("a.smi", {"search": "N"}, kernel="always")
    assert (ran.rows, ran.report["kernel"]["decided"]) == ([["CCN", "b"]], 0)
    assert "this is 2027.03.1" in ran.report["warnings"][0]


def test_the_self_check_notices_another_ring_finder():
    loaded = kernel.load()
    Chem.SetUseLegacyRingFinding(True)
    try:
        assert selfcheck.first_mismatch(loaded)
    finally:
        Chem.SetUseLegacyRingFinding(False)


@pytest.mark.parametrize(
    ("old", "new"), [("  4  0\n", "  1  0\n"), (" N   0  3", " N   0  0"), (" O   0  5", " O   0  0")]
)
def test_the_self_check_notices_another_reading_of_molblocks(monkeypatch, old, new):
    """Of aromatic bonds, and of charges in the atom block."""
    loaded, read = kernel.load(), Chem.MolFromMolBlock
    assert selfcheck.first_mismatch(loaded) is None
    monkeypatch.setattr(Chem, "MolFromMolBlock", lambda text: read(text.replace(old, new)))
    assert selfcheck.first_mismatch(loaded)


def test_the_cache_key_covers_all_that_compiled_code_imports():
    folder = Path(kernel.__file__).parent
    tables = (functions.NUMBERS, functions.WRITERS, functions.FINGERPRINTS)
    modules = {each.path.rpartition(".")[0].replace(".", "/") for table in tables for each in table.values()}
    reached, waiting = set(), [folder / "driver.py", *(folder / f"{module}.py" for module in modules)]
    while waiting:
        reached.add(source := waiting.pop())
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                names = [node.module] if node.module else [alias.name for alias in node.names]
                waiting += {source.parents[node.level - 1] / f"{name.replace('.', '/')}.py" for name in names} - reached
    assert {source for source in reached if folder not in source.parents} == set(cache._OUTSIDE_SOURCES)


def test_more_searches_in_a_row_than_one_pass_takes():
    ran = run("a.smi", *[{"search": "[#6]"}] * 300, {"search": "O"}, *[{"search": "[!#7]"}] * 300, kernel="always")
    assert [row[1] for row in ran.rows] == ["a", "c"]
    assert (ran.report["kernel"]["decided"], ran.report["warnings"]) == (3, [])


@pytest.mark.usefixtures("in_process")
def test_more_queries_in_one_stage_than_it_takes(monkeypatch):
    monkeypatch.setattr("molbag.kernel.layout.MAX_QUERIES", 0)
    ran = run("a.smi", {"search": "N"}, kernel="always")
    assert ran.rows == [["CCN", "b"]]
    assert "the kernel is off" in ran.report["warnings"][0]


@pytest.mark.parametrize("stages", [[], [{"search": "[$([C@H](N)(O)F)]"}]], ids=["descriptors", "a later search"])
def test_the_deferrals_of_every_stage_are_counted(stages):
    """The kernel has no mass for carbon-300, and leaves stereo in a recursive SMARTS to RDKit."""
    write("b.smi", "CCO a", "[300CH4] b", "[C@H](N)(O)F c")
    counts = run("b.smi", {"descriptors": "mw"}, *stages, kernel="always").report["kernel"]
    assert (counts["decided"], counts["deferred"]) == (2 - len(stages), 1 + len(stages))


@pytest.mark.usefixtures("in_process")
def test_a_column_that_fails_the_self_check_goes_to_rdkit_alone(monkeypatch):
    """As if this RDKit rounded in another way."""
    logp = descriptors.common_descriptor("clogp")
    rounded = replace(logp, function=lambda mol: round(logp.function(mol), 6))
    monkeypatch.setitem(descriptors._COMMON, "clogp", rounded)
    monkeypatch.setattr(cache.Build, "noted_check", lambda _: None)
    monkeypatch.setattr(cache.Build, "note_check", lambda *_: None)
    assert kernel.load().distrusted == {"clogp"}
    monkeypatch.setitem(descriptors._COMMON, "tpsa", replace(descriptors.common_descriptor("tpsa"), function=None))
    ran = run("a.smi", {"descriptors": "tpsa"}, {"filter": "clogp < 1"}, kernel="always")
    molecules = map(Chem.MolFromSmiles, ("CCO", "CCN"))
    assert [row[2:] for row in ran.rows] == [[str(Descriptors.TPSA(m)), str(rounded.function(m))] for m in molecules]
    assert ran.report["warnings"] == ["RDKit computes clogp, since the kernel's values differ from its own here"]
