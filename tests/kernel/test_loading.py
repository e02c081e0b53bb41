"""The compile cache and the check against the installed RDKit."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rdkit import Chem

import molbag
from molbag import kernel
from molbag.kernel import layout
from molbag.kernel.toolchain import cache
from molbag.records.batch import Spans

COUNT_CARBONS = """
import sys
from molbag.records.batch import Spans
from molbag import kernel
carbons = kernel.load("smiles").scanner([], True).scan(Spans.from_texts(["CCO"])).elements[6]
print(carbons, "numba" in sys.modules, kernel.__file__)
"""


@pytest.fixture
def compilations(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[list[None]]:
    """An empty cache, and a compiler that takes no time and counts its runs."""
    object_file, runs = cache.object_file(), list[None]()

    def compile_quickly(entry_point: str) -> bytes:
        runs.append(None)
        time.sleep(0.1)
        return object_file

    monkeypatch.setenv("MOLBAG_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_compile", compile_quickly)
    kernel._checked_code.cache_clear()
    yield runs
    kernel._checked_code.cache_clear()


def test_it_compiles_once(compilations: list[None]) -> None:
    assert not kernel.is_compiled("smiles")
    kernel.load("smiles")
    kernel._checked_code.cache_clear()
    assert kernel.is_compiled("molblock")
    kernel.load("molblock")
    assert len(compilations) == 1


def test_those_who_start_together_compile_once(compilations: list[None]) -> None:
    with ThreadPoolExecutor(4) as pool:
        results = {future.result() for future in [pool.submit(cache.object_file) for _ in range(4)]}
    assert (len(compilations), len(results)) == (1, 1)


def test_a_damaged_file_is_replaced(compilations: list[None], tmp_path: Path) -> None:
    cache.object_file()
    (stored,) = tmp_path.glob("cache/*.o")
    stored.write_bytes(stored.read_bytes()[:-100])
    assert not kernel.is_compiled("smiles")
    kernel.load("smiles")
    assert (len(compilations), kernel.is_compiled("smiles")) == (2, True)


def test_it_runs_without_a_cache_folder(compilations: list[None], tmp_path: Path) -> None:
    (tmp_path / "cache").write_text("a file is in the way")
    assert kernel.load("smiles").scanner([], True).scan(Spans.from_texts(["CCO"])).elements[6] == 2
    assert not kernel.is_compiled("smiles")


def test_bounds_checks_need_their_own_build(compilations: list[None], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "0")
    cache.object_file()
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    assert not kernel.is_compiled("smiles")


def test_a_change_to_any_source_changes_the_key(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    sources = shutil.copytree(Path(kernel.__file__).parent, tmp_path / "kernel")
    monkeypatch.setattr(cache, "_SOURCES", sources)
    keys = [cache._fingerprint.__wrapped__(False)]
    for source in sources.rglob("*.py"):
        source.write_bytes(source.read_bytes() + b"\n")
        keys.append(cache._fingerprint.__wrapped__(False))
    assert len(set(keys)) == len(keys) > 10


def test_a_copy_loads_from_the_cache_without_numba_and_writes_nothing_beside_itself(tmp_path: Path) -> None:
    kernel.load("smiles")
    copy = shutil.copytree(Path(molbag.__file__).parent, tmp_path / "molbag", ignore=shutil.ignore_patterns("*.pyc"))
    before = set(copy.rglob("*"))
    command = [sys.executable, "-B", "-c", COUNT_CARBONS]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.startswith(f"2 False {copy}")
    assert set(copy.rglob("*")) == before


def test_a_failed_build_says_why(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "numba.py").write_text("raise ImportError('numba is broken')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("MOLBAG_CACHE_DIR", str(tmp_path))
    with pytest.raises(kernel.KernelUnavailable, match="could not be compiled: ImportError: numba is broken"):
        cache.object_file()


def test_an_rdkit_with_other_rules_turns_it_off(compilations: list[None], monkeypatch: pytest.MonkeyPatch) -> None:
    read = Chem.MolFromSmiles

    def read_with_another_model(text: str) -> Chem.Mol | None:
        if mol := read(text):
            Chem.Kekulize(mol, clearAromaticFlags=True)
            Chem.SetAromaticity(mol, Chem.AromaticityModel.AROMATICITY_MDL)
        return mol

    monkeypatch.setattr(Chem, "MolFromSmiles", read_with_another_model)
    with pytest.raises(kernel.KernelUnavailable, match=r"disagrees with RDKit \S+ on CN1C=NC2"):
        kernel.load("smiles")
    assert not cache.is_checked()


def test_each_rdkit_version_is_checked(compilations: list[None], monkeypatch: pytest.MonkeyPatch) -> None:
    kernel.load("smiles")
    assert cache.is_checked()
    monkeypatch.setattr(cache.rdBase, "rdkitVersion", "2099.03.1")
    assert not cache.is_checked()


def test_legacy_ring_finding_turns_it_off() -> None:
    Chem.SetUseLegacyRingFinding(True)
    try:
        with pytest.raises(kernel.KernelUnavailable, match="legacy ring finding"):
            kernel.load("smiles")
    finally:
        Chem.SetUseLegacyRingFinding(False)


@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="needs bounds checks")
def test_bounds_checks_are_real() -> None:
    broken = kernel.load("smiles").scanner([], False)
    broken._program["gate_count"] = layout.MAX_GATES + 1
    broken._program["gates"]["inverted"] = True
    with pytest.raises(IndexError):
        broken.scan(Spans.from_texts(["C"]))
