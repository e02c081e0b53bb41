"""`standardize` against the ChEMBL Structure Pipeline."""

import gzip
import random
from operator import eq

import numpy as np
import pytest
from chem.odd_chemistry import canonical, is_pipeline_parent, odd_smiles, respelled
from rdkit import Chem
from rdkit.Chem import AllChem
from support import SHARED, molbag, nci_lines, needs_shared, run, write

METFORMIN = "CN(C)C(=N)NC(N)=N"
PAMOIC_ACID = "OC(=O)c1cc2ccccc2c(Cc2c(O)c(C(O)=O)cc3ccccc23)c1O"


def standardized(folder, smiles, options=None, **settings):
    """The parent of each, or None for a reject."""
    path = write(folder / "in.smi", *(f"{text}\tm{number}" for number, text in enumerate(smiles)))
    parents = {name: parent for parent, name, _ in run(path, {"standardize": options}, **settings).rows}
    return [parents.get(f"m{number}") for number in range(len(smiles))]


def disagreements(smiles, parents):
    return [pair for pair in zip(parents, smiles, strict=True) if not is_pipeline_parent(*pair)]


@pytest.mark.parametrize(
    ("given", "parent"),
    [
        (f"{METFORMIN}.{PAMOIC_ACID}", METFORMIN),
        ("CC(C)Cc1ccc(cc1)C(C)C(=O)[O-].[Na+].O", "CC(C)Cc1ccc(cc1)C(C)C(=O)O"),
        ("[NH3+]CCc1ccccc1", "NCCc1ccccc1"),
        ("CC(=O)[O-].[Na+]", "CC(=O)[O-].[Na+]"),
        ("N[Pt](N)(Cl)Cl.O", "N[Pt](N)(Cl)Cl"),
        ("[2H][C@H](C)Nc1ccccc1", "CCNc1ccccc1"),
        ("C[C@H]([NH3+])c1ccccc1.[Cl-] |&1:1|", "C[C@H](N)c1ccccc1 |&1:1|"),
        ("CS(=O)[C@H](C)N |o1:3|", "C[S+]([O-])[C@H](C)N |o1:3|"),
        ("C[C@H](N)CC.C[C@H](O)CCCC.Cl |&1:1,6|", "C[C@H](N)CC.C[C@H](O)CCCC |&1:1,6|"),
    ],
)
def test_known_parents(folder, given, parent):
    assert list(map(respelled, standardized(folder, [given]))) == [respelled(parent)]


def test_an_atropisomer_keeps_its_twist(folder):
    biaryl = "Cc1cccc(F)c1-c1c(C)cccc1Cl"
    one, other = standardized(folder, [f"{biaryl}.Cl |wU:7.6|", f"{biaryl}.Cl |wD:7.6|"])
    assert one != other
    assert "." not in one.split()[0] + other.split()[0]


def test_an_unchanged_molecule_keeps_its_spelling_and_the_original_is_a_column(folder):
    path = write(folder / "in.smi", "C1=CC=CC=C1O phenol", "[Na+].[Cl-] salt", "NC1=CC=CC=C1.Cl anilinium")
    assert run(path, "standardize").rows == [
        ["C1=CC=CC=C1O", "phenol", "C1=CC=CC=C1O"],
        ["[Na+].[Cl-]", "salt", "[Na+].[Cl-]"],
        ["Nc1ccccc1", "anilinium", "NC1=CC=CC=C1.Cl"],
    ]


@pytest.mark.parametrize(
    ("option", "given", "by_default", "with_option"),
    [
        ("keep_isotopes", "[13CH3]Nc1ccccc1.Cl", "CNc1ccccc1", "[13CH3]Nc1ccccc1"),
        ("largest_fragment", f"{METFORMIN}.CCCCS.{PAMOIC_ACID}", f"{METFORMIN}.CCCCS", METFORMIN),
        ("largest_fragment", "CC(=O)[O-].[Na+]", "CC(=O)[O-].[Na+]", "CC(=O)O"),
        ("tautomers", "C[C@H](N)c1cccc(O)n1", "C[C@H](N)c1cccc(O)n1", "C[C@H](N)c1cccc(=O)[nH]1"),
    ],
)
def test_options(folder, option, given, by_default, with_option):
    assert respelled(*standardized(folder, [given])) == respelled(by_default)
    assert respelled(*standardized(folder, [given], {option: True})) == respelled(with_option)


def test_tautomers_leave_an_amino_acid_its_centre(folder):
    assert standardized(folder, ["C[C@H](N)C(=O)O"], {"tautomers": True}) == ["C[C@H](N)C(=O)O"]


@pytest.mark.slow
def test_odd_chemistry_gets_the_pipelines_parent_with_any_kernel_and_split(folder):
    smiles = odd_smiles(500, seed=7) + [line.split("\t")[0] for line in nci_lines()[::30]]
    parents = standardized(folder, smiles, kernel="always", split_size="4KB")
    assert disagreements(smiles, parents) == []
    assert 250 < sum(map(eq, smiles, parents)) < 550
    assert standardized(folder, smiles, kernel="never") == parents


@needs_shared
@pytest.mark.parametrize("name", ["libraries/hiv.smi.gz", "libraries/zinc-np-50k.smi.gz"])
def test_real_molecules_get_the_pipelines_parent(folder, name):
    lines = gzip.decompress((SHARED / "data" / name).read_bytes()).decode().splitlines()[1:]
    smiles = [line.split()[0] for line in random.Random(3).sample(lines, 250)]
    assert disagreements(smiles, standardized(folder, smiles, kernel="always")) == []


@pytest.mark.parametrize("kernel", ["always", "never"])
def test_later_stages_see_the_parent(folder, kernel):
    path = write(folder / "in.smi", "NCc1ccccc1.Cl salt", "NCc1ccccc1Cl chloro", "CCO neither")
    stages = {"search": "Cl"}, "standardize", {"search": "Cl"}, {"descriptors": "formula"}
    assert run(path, *stages, kernel=kernel).rows == [["NCc1ccccc1Cl", "chloro", "NCc1ccccc1Cl", "C7H8ClN"]]


def _sd_record(smiles, name, in_3d):
    mol = Chem.MolFromSmiles(smiles)
    if in_3d:
        mol = Chem.AddHs(mol)
        AllChem.EmbedMolecule(mol, randomSeed=1)
    else:
        AllChem.Compute2DCoords(mol, bondLength=0.8)  # not what RDKit would draw anew
    mol.SetProp("_Name", name)
    return f"{Chem.MolToMolBlock(mol)}>  <lot>\n007\n\n$$$$"


def _places(mol):
    return {tuple(place) for place in np.round(mol.GetConformer().GetPositions(), 4).tolist()}


@pytest.mark.parametrize("in_3d", [False, True])
def test_sd_records_keep_their_coordinates_stereo_titles_and_tags(folder, in_3d):
    parents = {
        "C[C@H]([NH3+])/C=C/C#N.[Cl-]": "C[C@H](N)/C=C/C#N",
        "C[C@H](O)CS(=O)(=O)C": "C[C@H](O)CS(=O)(=O)C",
        "C[C@@H](F)C(O)=NC |&1:1|": "C[C@@H](F)C(=O)NC |&1:1|",
    }
    path = write(folder / "in.sdf", *(_sd_record(smiles, f"m{n}", in_3d) for n, smiles in enumerate(parents)))
    run(path, "standardize", output="out.sdf", kernel="always", split_size=500)
    before, after = (list(Chem.SDMolSupplier(name)) for name in (path, "out.sdf"))
    assert list(map(canonical, after)) == list(map(respelled, parents.values()))
    for old, new in zip(before, after, strict=True):
        assert _places(new) <= _places(old)
        assert new.GetConformer().Is3D() == in_3d
        assert (new.GetProp("_Name"), new.GetProp("lot")) == (old.GetProp("_Name"), "007")
        assert new.GetProp("input_smiles") == canonical(old)
    run(path, "standardize", output="again.sdf", kernel="never")
    assert (folder / "again.sdf").read_bytes() == (folder / "out.sdf").read_bytes()


def test_the_pipeline_logs_nothing(folder):
    done = molbag("standardize", write(folder / "in.smi", "CS(C)=O.Cl dmso"), "-j", "1")
    assert [line for line in done.stderr.splitlines() if not line.startswith("read 1, kept 1")] == []
