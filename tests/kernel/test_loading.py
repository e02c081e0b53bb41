"""The compile cache and the check against the installed RDKit."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from kernel.differential import ask
from rdkit import Chem
from support import molbag as command
from support import write

import molbag
from molbag import kernel
from molbag.kernel import layout
from molbag.kernel.operations import ElementCounts
from molbag.kernel.structs import allocate
from molbag.kernel.toolchain import cache
from molbag.records.batch import Spans

COUNT_CARBONS = """
import sys
from molbag.records.batch import Spans
from molbag import kernel
from molbag.kernel.operations import ElementCounts
scan = kernel.load().scanner("smiles", [counts := ElementCounts()]).scan(Spans.from_texts(["CCO"]))
carbons = scan.findings(counts).result[6]
print(carbons, "numba" in sys.modules, kernel.__file__)
"""


@pytest.fixture
def compilations(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[list[None]]:
    """An empty cache, and a compiler that takes no time and counts its runs."""
    object_file, runs = cache.Build().object_file(), list[None]()

    def compile_quickly(portable: bool) -> bytes:
        runs.append(None)
        time.sleep(0.1)
        return object_file

    monkeypatch.setenv("MOLBAG_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_compile", compile_quickly)
    kernel._checked_kernel.cache_clear()
    yield runs
    kernel._checked_kernel.cache_clear()


def test_it_compiles_once(compilations: list[None]) -> None:
    assert not kernel.is_compiled()
    kernel.load()
    kernel._checked_kernel.cache_clear()
    assert kernel.is_compiled()
    kernel.load()
    assert len(compilations) == 1


def test_those_who_start_together_compile_once(compilations: list[None]) -> None:
    with ThreadPoolExecutor(4) as pool:
        results = {future.result() for future in [pool.submit(cache.Build().object_file) for _ in range(4)]}
    assert (len(compilations), len(results)) == (1, 1)


def test_a_damaged_file_is_replaced(compilations: list[None], tmp_path: Path) -> None:
    cache.Build().object_file()
    (stored,) = tmp_path.glob("cache/*.o")
    stored.write_bytes(stored.read_bytes()[:-100])
    kernel.load()
    assert (len(compilations), kernel.is_compiled()) == (2, True)


def test_it_runs_without_a_cache_folder(compilations: list[None], tmp_path: Path) -> None:
    (tmp_path / "cache").write_text("a file is in the way")
    assert ask(ElementCounts(), ["CCO"]).result[6] == 2
    assert not kernel.is_compiled()


def test_bounds_checks_need_their_own_build(compilations: list[None], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "0")
    cache.Build().object_file()
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    assert not kernel.is_compiled()


def test_a_change_to_any_source_changes_the_key(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    sources = shutil.copytree(Path(kernel.__file__).parent, tmp_path / "kernel")
    monkeypatch.setattr(cache, "_SOURCES", sources)
    keys = [cache._key.__wrapped__(False, False, "")]
    for source in sources.rglob("*.py"):
        source.write_bytes(source.read_bytes() + b"\n")
        keys.append(cache._key.__wrapped__(False, False, ""))
    assert len(set(keys)) == len(keys) > 10


def test_a_copy_loads_from_the_cache_without_numba_and_writes_nothing_beside_itself(tmp_path: Path) -> None:
    kernel.load()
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
        cache.Build().object_file()


def test_an_rdkit_with_other_rules_turns_it_off(compilations: list[None], monkeypatch: pytest.MonkeyPatch) -> None:
    read = Chem.MolFromSmiles

    def read_with_another_model(text: str) -> Chem.Mol | None:
        if mol := read(text):
            Chem.Kekulize(mol, clearAromaticFlags=True)
            Chem.SetAromaticity(mol, Chem.AromaticityModel.AROMATICITY_MDL)
        return mol

    monkeypatch.setattr(Chem, "MolFromSmiles", read_with_another_model)
    with pytest.raises(kernel.KernelUnavailable, match=r"disagrees with RDKit \S+ on CN1C=NC2"):
        kernel.load()
    assert cache.Build().noted_check() is None


def test_each_rdkit_version_is_checked(compilations: list[None], monkeypatch: pytest.MonkeyPatch) -> None:
    kernel.load()
    assert cache.Build().noted_check() == []
    monkeypatch.setattr(cache.rdBase, "rdkitVersion", "2099.03.1")
    assert cache.Build().noted_check() is None


def test_legacy_ring_finding_turns_it_off() -> None:
    Chem.SetUseLegacyRingFinding(True)
    try:
        with pytest.raises(kernel.KernelUnavailable, match="legacy ring finding"):
            kernel.load()
    finally:
        Chem.SetUseLegacyRingFinding(False)


@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="needs bounds checks")
def test_bounds_checks_are_real() -> None:
    broken = kernel.load().scanner("smiles", [ElementCounts()])
    broken._call["operation_count"] = layout.MAX_OPERATIONS + 1
    broken._call[0]["operations"][1:] = broken._call[0]["operations"][0]
    broken._call[0]["operations"]["kind"] = layout.CHECK_LIMITS
    broken._call[0]["operations"]["state"] = (limits := allocate(layout.CompiledLimits)).ctypes.data
    with pytest.raises(IndexError):
        broken.scan(Spans.from_texts(["C"]))
    assert not limits["count"]


def test_a_portable_kernel_serves_a_machine_that_has_none_of_its_own(compilations: list[None]) -> None:
    stored = kernel.compile_ahead(portable=True)
    assert stored.exists()
    assert stored != cache.Build().object_file_path
    assert kernel.load_if_ready() is not None
    assert len(compilations) == 1


def test_compiling_ahead_needs_a_cache_folder(compilations: list[None], tmp_path: Path) -> None:
    (tmp_path / "cache").write_text("a file is in the way")
    with pytest.raises(kernel.KernelUnavailable, match="cannot be written"):
        kernel.compile_ahead(portable=False)


def test_the_command_says_where_the_kernel_is() -> None:
    assert command("compile").stdout == f"The kernel is in {cache.Build().object_file_path}\n"


def test_a_job_does_not_wait_for_the_compiler(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """The compiler here waits for a sign, and then copies the kernel that there is already."""
    (folder / "kernel.o").write_bytes(cache.Build().object_file())
    write(
        "slow/numba.py",
        "import os, shutil, sys, time",
        f"while not os.path.exists({str(folder / 'go')!r}): time.sleep(0.01)",
        f"shutil.copy({str(folder / 'kernel.o')!r}, sys.argv[1]); os._exit(0)",
    )
    write("a.smi", *["c1ccccc1" * 5] * 30_000)
    monkeypatch.setenv("MOLBAG_CACHE_DIR", str(folder / "cache"))
    job = ["filter", "qed > 0", "a.smi", "--limit", 2, "--report", "report.json", "--overwrite"]
    environment = {**os.environ, "PYTHONPATH": str(folder / "slow")}
    try:
        first = command(*job, env=environment)
    finally:
        write("go", "")
    assert "RDKit does the work meanwhile" in first.stderr
    report = json.loads(Path("report.json").read_text())
    assert report["kernel"]["deferrals"] == {"kernel still compiling": report["records"]["read"]}
    with cache.Build().open_lock() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the compiler has outlived the job, and holds this until it is done
    assert command(*job, env=environment).stdout == first.stdout
    assert json.loads(Path("report.json").read_text())["kernel"]["decided"] > 0
