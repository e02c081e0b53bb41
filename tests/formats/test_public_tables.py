"""Tables as databases, R and editors write them."""

import csv
import io
import json
import random

import pandas as pd
import pyarrow as pa
import pytest
from formats.in_memory import molblock, molecule, read, reader_of, sd_record, write_tables
from rdkit import Chem
from support import SHARED, molbag, needs_shared, run, slow, write
from support.records import dropped_records, results

from molbag.errors import MolbagError, UsageError
from molbag.records.batch import TEXT

AMIDE, ALANINE, PYRIDINE = SMILES = ["CC(=O)Nc1ccccc1", "C[C@H](N)C(=O)O", "Clc1ccncc1"]


def table(header, *rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


@pytest.mark.parametrize(
    ("header", "wanted"),
    [
        ("Assay ChEMBL ID,Molecule Name,Molecule ChEMBL ID,Target ChEMBL ID", "Molecule ChEMBL ID"),
        ("activity_id,record_id,parent_molecule_chembl_id,molecule_chembl_id,src_id", "molecule_chembl_id"),
        ("BindingDB Reactant_set_id,BindingDB MonomerID,PubChem CID,ChEMBL ID of Ligand", "BindingDB MonomerID"),
        ("Internal ID,Vendor ID", "Internal ID"),
        ("Entry ID,PDB ID,Ligand ID", "Ligand ID"),
        ("@structureId,@chemicalID", "@chemicalID"),
        ("PUBCHEM_SID,PUBCHEM_CID", "PUBCHEM_CID"),
        ("Plate ID,Well ID,Target Name,Name", "Name"),
        ("Compound Plate ID,Catalog No", "Catalog No"),
        ("Plate ID,Well ID", "Plate ID"),
        ("compound_id,ID", "ID"),
    ],
)
def test_the_id_is_the_column_that_names_the_molecule(header, wanted):
    names = header.split(",")
    rows = [[*(f"{name}-{row}" for name in names), smiles] for row, smiles in enumerate(SMILES)]
    ids = [f"{wanted}-{row}" for row in range(3)]
    assert read("a.csv", table([*names, "SMILES"], *rows)).ids == ids
    records = [sd_record(row[-1], **dict(zip(names, row, strict=False))) for row in rows]
    assert read("a.sdf", "".join(records)).ids == ids


def test_a_column_that_tells_no_molecules_apart_is_no_id():
    rows = [[smiles, "K1", "", name] for smiles, name in zip(SMILES, "abc", strict=True)]
    assert read("a.csv", table(["smiles", "Kinase ID", "Compound ID", "name"], *rows)).ids == ["a", "b", "c"]


def test_stages_name_columns_as_the_file_does(tmp_path):
    rows = [[f"M{at}", f"{smiles}.Cl", "T1"] for at, smiles in enumerate(SMILES)]
    path = write(tmp_path / "in.csv", table(["Molecule ID", "Ligand SMILES", "Target ID"], *rows))
    ran = run(path, {"filter": '`Molecule ID` == "M1"'})
    assert ran.rows == [[f"{ALANINE}.Cl", "M1"]]
    assert ran.report["columns_taken"] == [f"{path}: SMILES in 'Ligand SMILES', id in 'Molecule ID'"]
    later = results(tmp_path, path, "standardize", "dedupe", {"select": ["Molecule ID", "Ligand SMILES"]})
    assert later == [{"Molecule ID": f"M{at}", "Ligand SMILES": smiles} for at, smiles in enumerate(SMILES)]
    assert "id in 'Molecule ID'" in molbag("count", path, "-j", "0").stderr


def test_a_blank_title_is_filled_from_the_id_tag(tmp_path):
    records = [sd_record(AMIDE, "", Code="Z0"), sd_record(ALANINE, "own", Code="Z1"), sd_record(PYRIDINE, "  ")]
    (source := tmp_path / "in.sdf").write_bytes("".join(records).replace("\n", "\r\n").encode())
    for stages in [], ["dedupe"], [{"descriptors": "mw"}], ["standardize"]:
        run(str(source), *stages, output=str(tmp_path / "out.sdf"), overwrite=True)
        titles = [mol.GetProp("_Name").strip() for mol in Chem.SDMolSupplier(str(tmp_path / "out.sdf"))]
        assert titles == ["Z0", "own", ""]


@needs_shared
def test_the_ids_of_a_real_vendor_file(tmp_path):
    found = results(tmp_path, str(SHARED / "data/libraries/mcule.sdf.gz"), {"limit": 50})
    assert all(each["id"] == each["Mcule_ID"] != "" for each in found)


@pytest.mark.parametrize(
    "header",
    [
        "Solvent SMILES,Drug",
        "solvent,Chromophore",
        "murcko_smiles,Compound",
        "reference,canonical_smiles",
        "Ligand SMILES,SMILES",
    ],
)
def test_names_that_settle_which_structures_are_meant(header):
    text = table(header.split(","), *(["CC#N", smiles] for smiles in SMILES))
    assert [smiles for smiles, _ in read("a.csv", text).pairs] == SMILES


@pytest.mark.parametrize(
    "header", ["Catalyst SMILES,Substrate", "Ligand SMILES,Compound", "smiles_1,smiles_2", "parent_smiles,metabolite"]
)
def test_names_that_do_not(header):
    with pytest.raises(UsageError, match=r"column 1 .* or column 2 .*--smiles-column"):
        reader_of("a.csv", table(header.split(","), *(["CC#N", smiles] for smiles in SMILES)))


def test_a_column_of_flags_is_not_borane():
    with pytest.raises(MolbagError, match="no column seems to hold"):
        reader_of("a.csv", "molecule_chembl_id,assay_type\nCHEMBL1,B\nCHEMBL2,F\n")


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.parquet"])
def test_a_smiles_cell_is_trimmed_and_has_no_space_inside(name):
    good = [f" {AMIDE}\xa0", f"\n{PYRIDINE}\r\n", f"{ALANINE} |&1:1|"]
    bad = ["NO DATA", "CCCC\nCCO", "CCO\tCC", "CC\xa0O", f"{ALANINE} |&1:1| name"]
    cells = pa.table({"id": list("abcdefgh"), "smiles": good + bad})
    result = read(name, write_tables(name, cells.schema, [cells]))
    assert [smiles for smiles, _ in result.pairs] == [AMIDE, PYRIDINE, good[2]]
    assert list(result.faults.values()) == ["the SMILES has white space inside it"] * len(bad)


def test_so_is_one_between_tabs_in_a_smiles_file():
    for lines in f"{AMIDE}\ta\n{PYRIDINE}\tb\nNO DATA\tc\n", f"1\t{AMIDE}\n2\t{PYRIDINE}\n3\tNO DATA\n":
        assert read("a.smi", lines).faults == {3: "the SMILES has white space inside it"}
    assert read("a.csv", "CCO\nNO DATA\n").faults == {2: "the SMILES has white space inside it"}


@pytest.mark.parametrize("name", ["a.tsv", "a.txt", "a.csv"])
@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_row_names_of_r(name, quote, separator):
    rows = [["smiles", "name", "y"], *([str(at + 1), smiles, "abc"[at], "7"] for at, smiles in enumerate(SMILES))]
    result = read(name, "".join(separator.join(quote + cell + quote for cell in row) + "\n" for row in rows))
    assert result.pairs == list(zip(SMILES, "abc", strict=True))
    assert result.columns.to_pydict() == {"column_1": ["1", "2", "3"], "y": ["7"] * 3}


def test_row_names_are_the_ids_where_nothing_else_is(tmp_path):
    assert read("a.csv", f",smiles,y\nZ1,{AMIDE},1\n").ids == ["Z1"]
    assert read("a.csv", f",smiles,y\n0,{AMIDE},1\n").ids == [""]
    path = write(tmp_path / "cars.tsv", "mpg\tcyl", "Mazda\t21\t6", "Fiat\t32.4\t4")
    assert results(tmp_path, path)[1] == {"column_1": "Fiat", "mpg": "32.4", "cyl": "4"}


@pytest.mark.parametrize("separator", ",\t;")
def test_empty_cells_may_be_left_off(separator):
    text = f"smiles,id,note\n{AMIDE},a\n{ALANINE},b,x\n{PYRIDINE}".replace(",", separator)
    result = read("a.csv", text)
    assert (result.pairs, result.column("note")) == (list(zip(SMILES, ["a", "b", ""], strict=True)), ["", "x", ""])


def test_cells_past_the_header_join_the_last_column():
    text = f"Ligand SMILES\tKi\tChain\tPDB\n{AMIDE}\t1\tMKV\t1ABC\n{ALANINE}\t2\tMKV\t1ABC\tGGS\t2XYZ\t\r\n"
    result = read("a.tsv", text + f"{PYRIDINE}\tstray\t3\tMKV\t1ABC\n")
    assert result.columns.to_pydict() == {"Ki": ["1", "2"], "Chain": ["MKV"] * 2, "PDB": ["1ABC", "1ABC\tGGS\t2XYZ"]}
    assert result.faults == {4: "the row has 5 cells where the table has 4"}


def test_rows_of_units_belong_to_the_header_but_a_record_with_no_smiles_does_not():
    header = "TAG,CID,PUBCHEM_EXT_DATASOURCE_SMILES,Potency\nRESULT_TYPE,,,FLOAT\nRESULT_ATTR_CONC,,,0.5\n,,,uM\n"
    result = read("a.csv", f"{header}1,,,2\n2,902,{ALANINE},1.5\n3,903,{AMIDE},\n")
    assert (result.ids, result.faults) == (["902", "903"], {5: "the SMILES is empty"})


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "rows", ['CCN,b,"y\nCCC,c,z\nCCCl,d,w"', 'CCN,b,"\r\nCCC,c,"', 'CCN,"b,y\nCCC,c",z', 'CCN,b,"y\nCCC,c"']
)
def test_stray_quotes_that_pair_up_are_a_reject(separator, rows):
    result = read("a.csv", f"smiles,id,name\nCCO,a,x\n{rows}\nCCBr,e,v\n".replace(",", separator))
    assert result.ids == ["a", "e"]
    assert list(result.faults) == [3]
    assert "closes only after other whole rows" in result.faults[3]


def test_so_they_are_in_a_plain_table(tmp_path):
    path = write(tmp_path / "in.csv", "n,place", '1,"Main St', 'Springfield, IL"', '2,"', '3,"')
    ran, rejects = dropped_records(tmp_path, path)
    assert (ran.records["kept"], [line for line, _ in rejects]) == (1, [4])


PIECES = [
    *"\t\n\r ,;|\"#='-",
    "CO",
    "CCO",
    "c1ccccc1",
    "smiles",
    "id",
    "7",
    "1,5",
    "x",
    "é",
    "\nCCC\tc\tz",
    "\nCCC,c,z",
]


def random_table(rng):
    def text():
        return "".join(rng.choices(PIECES, k=rng.randint(0, 4)))

    rows = rng.randint(1, 4)
    columns = {"smiles": rng.choices([*SMILES, "C", "CO", f"{ALANINE} |&1:1,3|"], k=rows)}
    for name in ["id", *(f"n{at}{text()}z" for at in range(rng.randint(0, 3)))]:
        columns[name] = [text() for _ in range(rows)]
    order = rng.sample(list(columns), len(columns)) if rng.random() < 0.5 else columns
    return pa.table({name: pa.array(columns[name], TEXT) for name in order})


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@pytest.mark.parametrize("seeds", [range(40), slow(range(40, 250))])
def test_random_tables_come_back_as_they_were_written(suffix, seeds):
    for seed in seeds:
        written = random_table(random.Random(seed))
        data = write_tables(suffix, written.schema, [written])
        separator = "," if suffix == ".csv" else "\t"
        assert len(list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=separator))) == len(written) + 1
        for name in f"a{suffix}", "-":
            result = read(name, data, splits=[])
            assert result.pairs == list(zip(*written.select(["smiles", "id"]).to_pydict().values(), strict=True)), seed
            assert result.columns.to_pydict() == written.drop_columns(["smiles", "id"]).to_pydict(), seed


def canonical(rows):
    return [Chem.CanonSmiles(row["smiles"]) for row in rows]


def saved(tmp_path, suffix, **columns):
    cells = pa.table(columns)
    (path := tmp_path / f"in{suffix}").write_bytes(write_tables(suffix, cells.schema, [cells]))
    return str(path)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet"])
@pytest.mark.parametrize("kernel", ["never", "always"])
def test_structures_from_inchi_and_molblocks(tmp_path, suffix, kernel):
    inchis = [Chem.MolToInchi(Chem.MolFromSmiles(smiles)) for smiles in SMILES]
    blocks = [molblock(AMIDE, "title"), molblock(ALANINE).strip(), molblock(PYRIDINE, v3000=True) + "$$$$\n"]
    for name, cells in ("Standard InChI", inchis), ("molfile", blocks):
        path = saved(tmp_path, suffix, name=["a", "b", "c", "d"], **{name: [*cells, cells[0][:-20]]})
        found = results(tmp_path, path, "dedupe", kernel=kernel)
        assert [Chem.MolToInchi(Chem.MolFromSmiles(each["smiles"])) for each in found] == inchis
        ran = run(path, {"search": "Cl"}, kernel=kernel)
        assert ([row[1] for row in ran.rows], ran.records["rejected"]) == (["c"], 1)


def test_a_molblock_keeps_its_coordinates(tmp_path):
    mol = Chem.MolFromMolBlock(molblock(AMIDE))
    mol.GetConformer().SetAtomPosition(0, (7, 8, 0))
    run(saved(tmp_path, ".csv", id=["a"], ctab=[Chem.MolToMolBlock(mol)]), output=str(tmp_path / "out.sdf"))
    (back,) = Chem.SDMolSupplier(str(tmp_path / "out.sdf"))
    assert (back.GetProp("_Name"), list(back.GetConformer().GetAtomPosition(0))) == ("a", [7, 8, 0])


def test_many_molblocks_in_a_pipe():
    text = table(["id", "mol"], *([at, molblock("C" * 60) + "$$$$"] for at in range(30)))
    result = read("-", text, splits=[5000])
    assert [molecule(row.structure, "molblock").GetNumAtoms() for row in result.rows] == [60] * 30


def test_a_list_of_inchis_and_what_their_layers_mean(tmp_path):
    mol = Chem.MolFromSmiles("C[C@H](N)[C@H](C)O")
    absolute, racemic = (Chem.MolToInchi(mol, options=options) for options in ("", "/SRac"))
    path = write(tmp_path / "list.txt", f"{absolute} one", f"{racemic} both", absolute.partition("/m")[0])
    ran, rejects = dropped_records(tmp_path, path)
    groups = [[str(g.GetGroupType()) for g in Chem.MolFromSmiles(row[0]).GetStereoGroups()] for row in ran.rows]
    assert (groups, [row[1] for row in ran.rows]) == ([[], ["STEREO_AND"]], ["one", "both"])
    assert rejects == [(3, "the molecule that RDKit makes of the InChI has another InChI")]


def test_smiles_are_preferred_to_the_inchi_of_the_same_molecules():
    inchi = Chem.MolToInchi(Chem.MolFromSmiles(AMIDE))
    assert read("a.csv", table(["Ligand InChI", "Ligand SMILES"], [inchi, AMIDE])).pairs == [(AMIDE, "")]
    assert read("a.csv", table(["InChI", "Drug"], [inchi, AMIDE])).pairs == [(AMIDE, "")]
    assert read("a.csv", table(["InChI", "Solvent SMILES"], [inchi, "CC#N"])).pairs == [(inchi, "")]


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pd.Index(["x", "y", "z"]), ["x", "y", "z"]),
        (pd.Index(["x", "y", "z"], name="key"), ["x", "y", "z"]),
        (pd.RangeIndex(10, 16, 2, name="number"), ["10", "12", "14"]),
        (pd.RangeIndex(3), ["", "", ""]),
    ],
)
def test_the_index_of_a_data_frame_is_its_id(index, ids):
    assert read("a.parquet", pd.DataFrame({"smiles": SMILES}, index=index).to_parquet(row_group_size=2)).ids == ids


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.csv", "name smarts\nacid C(=O)[OH]\nany halide [F,Cl]\n"),
        ("q.txt", "acid\tC(=O)[OH]\nany halide\t[F,Cl]\n"),
        ("q.smarts", "# mine\nSMARTS Name\nC(=O)[OH] acid\n[F,Cl] any halide\n"),
        ("q.tsv", "rule_id\tdescription\tSMARTS\n1\tacid\tC(=O)[OH]\n2\tany halide\t[F,Cl]\n"),
        ("q.csv", 'acid,C(=O)[OH]\nany halide,"[F,Cl]"\n'),
    ],
)
def test_files_of_queries(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    ran = run(write(tmp_path / "in.smi", *SMILES), {"count_matches": str(tmp_path / name)})
    assert ran.rows == [["acid", "1"], ["any halide", "1"]]


def test_the_commas_of_a_query_separate_nothing(tmp_path):
    molecules = write(tmp_path / "in.smi", *SMILES)
    assert run(molecules, {"count_matches": write(tmp_path / "q.txt", "[F,Cl,Br]")}).rows == [["[F,Cl,Br]", "1"]]
    with pytest.raises(UsageError, match=r"q\.csv, line 2: .*quote a query"):
        run(molecules, {"count_matches": write(tmp_path / "q.csv", "name,smarts", "halide,[F,Cl]", "acid,C(=O)O")})


def test_check_shows_a_data_file(tmp_path):
    path = write(tmp_path / "stock", "Name;Structure;price", *(f"m{at};{AMIDE};{at}" for at in range(20)))
    shown = molbag("check", path, "-j", "0").stdout
    assert "separated by semicolons, SMILES in 'Structure', id in 'Name'" in shown
    assert "smiles, id, price" in shown
    assert [line.split() for line in shown.splitlines()[-2:]] == [[AMIDE, "m3", "3"], [AMIDE, "m4", "4"]]
    job = write(tmp_path / "job.json", json.dumps({"input": path, "stages": ["count"]}))
    assert "stage    count" in molbag("check", job).stdout


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("last", ['4,,vial 5"', '4,n/a,5"', '4,CC(C)F,5",more,cells'])
def test_stray_quotes_that_end_in_a_bad_row(separator, last):
    text = f'id,smiles,note\n1,CC(C)O,"approx\n2,c1ccccc1O,ok\n{last}\n5,CCCC,ok\n'.replace(",", separator)
    result = read("a.csv", text)
    assert (result.ids, list(result.faults)) == (["5"], [2])


@pytest.mark.parametrize("other", ["Reagent", "Core SMILES"])
def test_smiles_of_other_molecules_do_not_displace_inchi_or_molblocks(other):
    for name, cell in ("InChI", Chem.MolToInchi(Chem.MolFromSmiles(AMIDE))), ("molfile", molblock(AMIDE)):
        assert f"in '{name}'" in reader_of("a.csv", table([name, other], [cell, "O=S(Cl)Cl"])).describe()
        assert f"in '{other}'" in reader_of("a.csv", table([name, other], [cell, AMIDE])).describe()


def test_a_solvent_is_not_taken_for_a_drug_that_the_first_rows_lack():
    with pytest.raises(UsageError, match="--smiles-column"):
        reader_of("a.csv", table(["Drug", "Solvent SMILES"], *[["", "CC#N"]] * 50, [AMIDE, "CC#N"]))


def test_an_id_that_molecules_share_yields_to_their_names():
    rows = [[smiles, name, supplier] for smiles, name, supplier in zip(SMILES, "abc", "XXY", strict=True)]
    names = ["smiles", "Name", "Supplier ID"]
    assert read("a.csv", table(names, *rows)).ids == ["a", "b", "c"]
    assert read("a.parquet", pd.DataFrame(rows, columns=names).to_parquet()).ids == ["a", "b", "c"]
    records = (sd_record(smiles, **{"Supplier ID": supplier, "Name": name}) for smiles, name, supplier in rows)
    assert read("a.sdf", "".join(records)).ids == ["a", "b", "c"]


def test_a_first_record_with_no_structure_is_no_row_of_units():
    result = read("a.csv", f"SMILES,Sample,IC50\n,unknown,inactive\n{AMIDE},asp,1\n")
    assert result.faults == {2: "the SMILES is empty"}


def test_row_names_where_the_last_column_is_mostly_empty():
    assert read("a.tsv", f"smiles\tname\tv\n1\t{AMIDE}\ta\t\n2\tCCO\tb\t\n3\tCCN\tc\t4\n").ids == ["a", "b", "c"]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_the_title_of_a_molblock_is_its_id(tmp_path, suffix):
    assert run(saved(tmp_path, suffix, molblock=[molblock(AMIDE, "amide")], v=[1])).rows == [[AMIDE, "amide"]]


def test_an_example_molecule_is_not_the_query(tmp_path):
    molecules = write(tmp_path / "in.smi", *SMILES)
    for header in "Name,SMILES,SMARTS pattern", "name,example,substructure", "alert_name,example,reactive_smarts":
        queries = write(tmp_path / "q.csv", header, "acid,CCCCC(=O)O,[CX3](=O)[OH]")
        assert run(molecules, {"count_matches": queries}).rows == [["acid", "1"]]
    with pytest.raises(UsageError, match="call the right one `smarts`"):
        run(molecules, {"count_matches": write(tmp_path / "q.csv", "name,one,other", "acid,CCCCC(=O)O,[CX3](=O)[OH]")})


def test_check_says_how_it_read_a_file_that_it_rejects(tmp_path):
    assert "SMILES in 'smiles'" in molbag("check", write(tmp_path / "a.csv", "smiles,id", "x,a"), status=1).stderr
