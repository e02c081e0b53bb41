import gzip
import io

import pytest
from formats.in_memory import convert, molblock, molecule, read, reader_of, sd_record
from rdkit import Chem

from molbag.errors import UsageError

FIRST, MIDDLE, LAST = sd_record("CCO", "a", lot="1"), sd_record("CC=O", "b", lot="2"), sd_record("CCN", "c", lot="3")
WHOLE = FIRST + MIDDLE + LAST
V3000 = molblock("CC=O", "b", v3000=True) + "> <lot>\n2\n\n$$$$\n"


def molecules(result):
    mols = [(molecule(row.structure, "molblock"), row.id) for row in result.good]
    return [(Chem.MolToSmiles(mol), name) for mol, name in mols if mol is not None]


SPELLINGS = {
    "plain": WHOLE,
    "crlf": WHOLE.replace("\n", "\r\n"),
    "cr": WHOLE.replace("\n", "\r"),
    "bom": "\ufeff" + FIRST + "\ufeff" + MIDDLE + LAST,
    "v3000 among v2000": FIRST + V3000.replace("M  V30 1 C ", "M  V30 1 C -\nM  V30 ") + LAST,
    "doubled delimiter": FIRST + "$$$$\n" + MIDDLE + LAST + "\n\n",
    "spaces after the delimiter": WHOLE.replace("$$$$", "$$$$  "),
    "blank lines between records": "\n" + WHOLE.replace("$$$$\n", "$$$$\n\n\n"),
    "no blank line before the delimiter": WHOLE.replace("\n\n$$$$", "\n$$$$"),
    "spaces for the blank line": WHOLE.replace("\n\n$$$$", "\n  \n$$$$"),
    "blank line before M  END": WHOLE.replace("M  END", "\nM  END"),
    "blank line before M  END, crlf": WHOLE.replace("M  END", "\nM  END").replace("\n", "\r\n"),
    "no last newline": WHOLE[:-1],
    "no last delimiter": WHOLE[:-7],
    "no delimiter at all": WHOLE.replace("$$$$\n", ""),
    "neither delimiter nor blank line": WHOLE.replace("\n$$$$\n", "", 1),
    "numbered tags": WHOLE.replace("> <lot>", ">  25  <lot>  (MD-1) "),
}


@pytest.mark.parametrize("name", ["set.sdf", "-"])
@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_of_one_file(name, text):
    result = read(name, text, splits=[64])
    assert molecules(result) == [("CCO", "a"), ("CC=O", "b"), ("CCN", "c")]
    assert result.columns.to_pydict() == {"lot": ["1", "2", "3"]}


BROKEN = {
    "no M  END": MIDDLE.replace("M  END\n", ""),
    "a fourth header line": "remark\n" + MIDDLE,
    "cut short": MIDDLE[:120] + "\n$$$$\n",
    "bad valence": MIDDLE.replace("  2  3  2", "  2  3  3"),
    "undeclared sgroup": V3000.replace("M  V30 END CTAB", "M  V30 BEGIN SGROUP\nM  V30 END SGROUP\nM  V30 END CTAB"),
    "junk": "junk\n$$$$\n",
}


@pytest.mark.parametrize("broken", BROKEN.values(), ids=BROKEN)
def test_a_broken_record_costs_only_itself(broken):
    result = read("a.sdf", FIRST + broken + LAST)
    assert molecules(result) == [("CCO", "a"), ("CCN", "c")]
    assert [row.line for row in result.rows] == [1, FIRST.count("\n") + 1, (FIRST + broken).count("\n") + 1]


def test_a_file_cut_in_its_last_record():
    result = read("a.sdf", FIRST + MIDDLE[:120])
    assert (len(result.rows), molecules(result)) == (2, [("CCO", "a")])


def test_blank_titles_and_no_atoms():
    text = "\n\n\n" + sd_record("CCO").split("\n", 3)[3] + sd_record("", "empty") + sd_record("CCN")
    assert molecules(read("a.sdf", text)) == [("CCO", ""), ("", "empty"), ("CCN", "")]


@pytest.mark.parametrize(
    "value",
    ["000417", " padded ", "", "1\n5\n255", ">250", "run\n> 40 uM", "a\n\nb", "a\n> <x>\nb", "$$$$ each", "up to $$$$"],
)
def test_values_are_as_written(value):
    result = read("a.sdf", sd_record("CCO", "a", note=value, after="x") + LAST)
    assert result.columns.to_pylist()[0] == {"note": value, "after": "x", "lot": None}


def test_a_molblock_in_a_tag_is_no_record():
    value = molblock("CCS", "parent").rstrip()
    assert read("a.sdf", sd_record("CCO", "a", parent=value)).column("parent") == [value]


def test_tags_differ_between_records():
    text = sd_record("C", "a") + sd_record("N", "b", y="1", x="2") + sd_record("O", "c", x="3", late="4")
    assert read("a.sdf", text).columns.to_pydict() == {
        "y": [None, "1", None],
        "x": [None, "2", "3"],
        "late": [None, None, "4"],
    }


def test_odd_tag_names():
    names = ["<>", "<id>", "<smiles>", "<x>", "<x>", "<IC50 >1>", "<cut", "DT12"]
    text = molblock("C") + "".join(f"> {name}\nv\n\n" for name in names) + "$$$$\n"
    expected = ["unnamed", "id_2", "smiles_2", "x", "x_2", "IC50 >1", "cut", "DT12"]
    assert read("a.sdf", text).columns.column_names == expected


def test_the_id_from_a_tag():
    assert read("a.sdf", sd_record("C", "untagged") + WHOLE, id_column="LOT").ids == ["", "1", "2", "3"]
    with pytest.raises(UsageError, match=r"--id-column shelf is not a tag.*'lot'"):
        reader_of("a.sdf", WHOLE, id_column="shelf")


def test_drawn_hydrogens_reach_the_engine():
    text = Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles("CO"))) + "> <PUBCHEM_SMILES>\nCO\n\n"
    assert read("Compound_1_2.sdf.gz", gzip.compress(f"{text}$$$$\n".encode())).rows[0].structure == text.encode()


@pytest.mark.parametrize("kind", ["crlf", "spaces after the delimiter", "blank line before M  END", "numbered tags"])
def test_written_as_it_came(kind):
    data = SPELLINGS[kind].replace("RDKit", "RDKït").encode("cp1252")
    assert convert("a.sdf", data, "b.sdf") == data


@pytest.mark.parametrize("kind", ["no last newline", "no last delimiter", "no delimiter at all"])
def test_missing_delimiters_are_written(kind):
    assert convert("a.sdf", SPELLINGS[kind], "b.sdf").replace(b"\n\n$", b"\n$") == WHOLE.encode().replace(
        b"\n\n$", b"\n$"
    )


def rdkit_reads(data):
    mols = Chem.ForwardSDMolSupplier(io.BytesIO(data))
    return [(mol.GetProp("_Name"), {name: mol.GetProp(name) for name in mol.GetPropNames()}) for mol in mols]


@pytest.mark.parametrize("kind", ["plain", "crlf", "no blank line before the delimiter", "no last delimiter"])
def test_added_columns_become_tags(kind):
    written = convert("a.sdf", SPELLINGS[kind], "b.sdf", added={"mw": [46.5, None, 45.25]})
    assert rdkit_reads(written) == [
        ("a", {"lot": "1", "mw": "46.5"}),
        ("b", {"lot": "2"}),
        ("c", {"lot": "3", "mw": "45.25"}),
    ]


@pytest.mark.parametrize("name", ["x", "y", "z"])
def test_an_added_column_replaces_its_tag(name):
    written = convert("a.sdf", sd_record("C", "a", x="1", y="2", z="3"), "b.sdf", added={name: ["new"]})
    expected = {"x": "1", "y": "2", "z": "3", name: "new"}
    assert rdkit_reads(written) == [("a", expected)]
    assert read("b.sdf", written).columns.to_pylist() == [expected]


@pytest.mark.parametrize("value", ["$$$$", "a\n$$$$\nb", "a\n\n> <evil>\nb", "M  END", "\r$$$$\r", FIRST])
def test_a_value_cannot_break_out(value):
    cell = f'"{value}"'
    written = convert("a.csv", f'smiles,id,"no\nte",last\nCCO,{cell},{cell},x\nCCN,b,,y\n', "b.sdf")
    result = read("b.sdf", written)
    assert [smiles for smiles, _ in molecules(result)] == ["CCO", "CCN"]
    assert result.columns.column_names == ["no te", "last"]
    assert result.column("no te")[0].split() == value.split()
    assert [(list(tags), tags["last"]) for _, tags in rdkit_reads(written)] == [
        (["no te", "last"], last) for last in "xy"
    ]


@pytest.mark.parametrize("header", ["> 25 (MD-1) DT14", ">  (MD 1)  25  DT14 FROM ARCHIVES", "> DT14 25"])
def test_a_header_with_a_field_number_and_no_name(header):
    text = molblock("C") + f"> <first>\n1\n\n{header}\n2\n\n$$$$\n"
    assert read("a.sdf", text).columns.to_pylist() == [{"first": "1", "DT14": "2"}]
