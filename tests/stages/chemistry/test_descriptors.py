"""Computed columns against RDKit's own functions."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chem.odd_chemistry import KNOWN_TO_THE_KERNEL, odd_smiles
from rdkit import Chem, rdBase
from rdkit.Chem import QED, Descriptors
from rdkit.Chem.Scaffolds import MurckoScaffold
from support import json_lines, nci_lines, rdkit_molecules, run, write

from molbag.chem import descriptors

SHORT_NAMES = {
    **KNOWN_TO_THE_KERNEL,
    "clogp": Descriptors.MolLogP,
    "hbd": Descriptors.NumHDonors,
    "hba": Descriptors.NumHAcceptors,
    "tpsa": Descriptors.TPSA,
    "rotatable_bonds": Descriptors.NumRotatableBonds,
    "qed": QED.qed,
    "inchi": Chem.MolToInchi,
    "inchikey": Chem.MolToInchiKey,
    "canonical_smiles": Chem.MolToSmiles,
    "scaffold": lambda mol: MurckoScaffold.MurckoScaffoldSmiles(mol=mol),
}


def computed(path, names, **settings):
    run(path, {"descriptors": list(names)}, output="out.parquet", overwrite=True, **settings)
    return pq.read_table("out.parquet").select(list(names))


def by_rdkit(functions, molecules):
    with rdBase.BlockLogs():
        return {name: [function(mol) for mol in molecules] for name, function in functions.items()}


def test_short_names(folder):
    lines = nci_lines()[::40]
    table = computed(write(folder / "in.smi", *lines), SHORT_NAMES, split_size="1KB")
    assert table.to_pydict() == by_rdkit(SHORT_NAMES, [mol for _, mol in rdkit_molecules(lines)])
    assert [table[name].type for name in ("mw", "rings")] == [pa.float64(), pa.int64()]


def test_every_descriptor_of_rdkit_by_its_own_name(folder):
    lines = [*nci_lines()[::400], "[Na+].[Cl-]\tsalt", "C\tmethane"]
    functions = dict(Descriptors.descList)
    ours = computed(write(folder / "in.smi", *lines), functions).to_pydict()
    for name, values in by_rdkit(functions, [mol for _, mol in rdkit_molecules(lines)]).items():
        assert np.array_equal(ours[name], values, equal_nan=True), name


CORNERS = (
    "[H][H] [2H]O[2H] [H+] [99C] [238U] [BH4-] [Fe+3] [O-2] Cl [ReH9-2] C12C3C4C1C5C2C3C45 C1CC2CCC1CC2 CN(C)(C)[Pt]Cl"
)


@pytest.mark.parametrize("notation", ["smi", "sdf"])
def test_the_kernels_descriptors_equal_rdkits_to_the_last_bit(folder, notation):
    lines = [f"{text}\tx" for text in (*odd_smiles(1000, seed=11), *CORNERS.split(), "C" * 300)] + nci_lines()[::4]
    molecules = [mol for _, mol in rdkit_molecules(lines)]
    if notation == "sdf":
        lines = [f"{Chem.MolToMolBlock(Chem.AddHs(mol) if n % 2 else mol)}$$$$" for n, mol in enumerate(molecules[::6])]
        molecules = list(filter(None, map(Chem.MolFromMolBlock, lines)))
    table = computed(write(folder / f"in.{notation}", *lines), KNOWN_TO_THE_KERNEL, kernel="always", report="run.json")
    assert json.loads(Path("run.json").read_text())["kernel"]["decided"] > 0.7 * len(molecules)
    assert table.to_pydict() == by_rdkit(KNOWN_TO_THE_KERNEL, molecules)


@pytest.mark.usefixtures("in_process")
def test_a_molecule_that_rdkit_fails_on_is_rejected_and_its_neighbours_keep_their_values(folder, monkeypatch):
    monkeypatch.setattr(QED, "qed", lambda mol: math.log(mol.GetNumHeavyAtoms()))
    path = write(folder / "in.smi", "CC ethane", "[H][H] hydrogen", "CCC propane")
    ran = run(path, {"descriptors": "heavy_atoms,qed"}, kernel="always", rejects="rejects.jsonl")
    assert [row[1:3] for row in ran.rows] == [["ethane", "2"], ["propane", "3"]]
    assert [(reject["id"], reject["stage"]) for reject in json_lines("rejects.jsonl")] == [("hydrogen", "descriptors")]


@pytest.mark.parametrize(("given", "meant"), [("logp", "clogp"), ("fractioncsp3", "FractionCSP3"), ("MW", "mw")])
def test_a_mistaken_name_gets_the_nearest(given, meant):
    with pytest.raises(ValueError, match=f"did you mean `{meant}`"):
        run("in.smi", {"descriptors": given})


def _replace_rdkits_weight(monkeypatch, function):
    monkeypatch.setitem(descriptors._COMMON, "mw", replace(descriptors._COMMON["mw"], function=function))
    monkeypatch.setitem(descriptors._COMMON, "MolWt", descriptors._COMMON["mw"])


@pytest.mark.usefixtures("in_process")
def test_rdkit_weighs_only_what_the_kernel_defers(folder, monkeypatch):
    weighed = []
    _replace_rdkits_weight(monkeypatch, lambda mol: weighed.append(Chem.MolToSmiles(mol)) or Descriptors.MolWt(mol))
    computed(write(folder / "in.smi", "CCCCN amine", "[300CH3]CCC heavy"), ["mw"], kernel="always")
    assert "CCC[300CH3]" in weighed
    assert "CCCCN" not in weighed


def test_all_is_rdkits_whole_list(tmp_path):
    lines = [*nci_lines()[:20], "[Na+].[Cl-] salt", "C[Se]C selenide", "[HH] hydrogen"]
    run(write(tmp_path / "in.smi", *lines), {"descriptors": "formula,all"}, output=str(tmp_path / "out.parquet"))
    table = pq.read_table(tmp_path / "out.parquet")
    with rdBase.BlockLogs():
        wanted = [Descriptors.CalcMolDescriptors(mol) for _, mol in rdkit_molecules(lines)]
    assert table.column_names == ["smiles", "id", "formula", *wanted[0]]
    for name in wanted[0]:
        np.testing.assert_array_equal(np.array(table[name].to_pylist(), float), [row[name] for row in wanted], name)
