import gzip

import pytest
from formats.in_memory import convert, read, reader_of

from molbag.chem.sniff import looks_like_smiles
from molbag.errors import UsageError

PAIRS = [("CC(=O)O", "a1"), ("c1ccncc1", "a2"), ("ClC=CCl", "a3")]


def lines(template, pairs=PAIRS):
    return "".join(template.format(smiles=smiles, id=name) for smiles, name in pairs)


PLAIN = lines("{smiles} {id}\n")
SPELLINGS = {
    "space": PLAIN,
    "tab": lines("{smiles}\t{id}\n"),
    "no last newline": PLAIN[:-1],
    "crlf": lines("{smiles} {id}\r\n"),
    "cr": lines("{smiles} {id}\r"),
    "mixed line ends": "CC(=O)O a1\rc1ccncc1 a2\r\nClC=CCl a3\n",
    "bom": "\ufeff" + PLAIN,
    "padded": lines("  {smiles}   {id} \t\n"),
    "indented by tabs": lines("\t{smiles}\t{id}\n"),
    "trailing tabs": lines("{smiles}\t{id}\t\t\n"),
    "blank lines": "\n \n" + lines("{smiles} {id}\n\n"),
    "comments": "# SMILES of our set\n" + lines("{smiles} {id}\n#CC note\n"),
    "header": "smiles zinc_id\n" + PLAIN,
    "header with a long name": "SMILES Compound Name\n" + PLAIN,
    "commented header": "#SMILES\tName\n" + lines("{smiles}\t{id}\n"),
    "title and header": "Exported SMILES, March\n\nCanonical_SMILES ID\n" + PLAIN,
    "joined files": lines("\ufeffSmiles name\n{smiles} {id}\n"),
    "id first, tab": lines("{id}\t{smiles}\n"),
    "id first, space": lines("{id} {smiles}\n"),
    "id first, header": "cid smiles\n" + lines("{id} {smiles}\n"),
    "id first, joined files": lines("cid\tsmiles\r\n{id}\t{smiles}\r\n"),
    "commas": lines("{smiles},{id}\n"),
}


@pytest.mark.parametrize("name", ["set.smi", "set.txt", "-"])
@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_of_one_file(name, text):
    result = read(name, text)
    assert (result.pairs, result.faults) == (PAIRS, {})


def test_pubchem_has_no_suffix_and_its_id_first():
    data = gzip.compress(b"1\tC1=CC=CC=C1\n22\tCO\n333\tCC(=O)[O-].[K+]\n")
    assert read("CID-SMILES.gz", data).ids == ["1", "22", "333"]
    assert reader_of("CID-SMILES.gz", data).describe() == "SMILES, id first, no header, gzip"


def test_the_id_is_the_rest_of_the_line():
    names = ["acetic acid", "2,3-diol, lot 4", 'salt "B" #7', "NA", "0099", ""]
    assert read("a.smi", "".join(f"CC(C)O {name}\n" for name in names)).ids == names


@pytest.mark.parametrize("template", ["{smiles} {id}\n", "{smiles}\t{id}\n", "{id} {smiles}\n", "{id}\t{smiles}\n"])
def test_cxsmiles_belongs_to_the_structure(template):
    pairs = [("C[C@H](N)O |&1:1|", "lot 1"), ("CCN", "p"), ("*C* |$R 1;;R2$|", "q"), ("C[CH]O |^1:1|", "r")]
    assert read("a.smi", lines(template, pairs)).pairs == pairs


def test_bars_after_a_tab_are_an_extension_only_if_they_look_like_one():
    pairs = read("a.smi", "C[C@H](N)O\t|&1:1|\ta\nCCO\t|odd|\n").pairs
    assert pairs == [("C[C@H](N)O\t|&1:1|", "a"), ("CCO", "|odd|")]


@pytest.mark.parametrize("name", ["a.smi", "-"])
@pytest.mark.parametrize(
    "first",
    ["C1CCO x1", "not_a_smiles bad", "invalid", "C(C name", "CCO molecule", "CO smiles", "oops 17", "bad_smiles b1"],
)
def test_a_bad_first_line_is_a_record(name, first):
    result = read(name, f"{first}\n{PLAIN}")
    assert [row.line for row in result.rows] == [1, 2, 3, 4]
    assert result.rows[0].text == first


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_ids_that_read_as_smiles_fool_nobody(separator):
    pairs = [("[C-]#[O+]", "CO"), ("[N]=O", "NO"), ("CC#N", "CN")]
    assert read("a.smi", lines("{smiles}" + separator + "{id}\n", pairs)).pairs == pairs
    assert read("a.smi", lines("{id}" + separator + "{smiles}\n", pairs)).pairs == pairs


def test_a_missing_smiles_is_a_fault_and_not_its_id():
    assert read("a.smi", lines("{smiles}\t{id}\n") + "\tCO\n").faults == {4: "the SMILES is empty"}
    assert read("a.smi", lines("{id}\t{smiles}\n") + "CO\t\n").faults == {4: "the SMILES is empty"}


def test_lines_count_what_is_not_a_record():
    result = read("a.smi", "smiles id\n\nCCO a\n# note\nsmiles id\r\nCCN b\rCCS c")
    assert [row.line for row in result.rows] == [3, 6, 7]


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_a_header_with_more_columns_makes_a_table(separator):
    result = read("a.smi", "SMILES Name logP \nCCO a -0.1\nCCN b 0.2\n".replace(" ", separator))
    assert (result.ids, result.column("logP")) == (["a", "b"], ["-0.1", "0.2"])


def test_columns_by_number():
    assert read("a.smi", "CC(C)O OC(C)C\n").pairs == [("CC(C)O", "OC(C)C")]
    assert read("a.smi", "CC(C)O OC(C)C\n", smiles_column="2").pairs == [("OC(C)C", "CC(C)O")]
    assert read("a.smi", "CC(C)O 1.5 a\nCCN 2.5 b\n", id_column="3").ids == ["a", "b"]
    with pytest.raises(UsageError, match="--smiles-column mol is not one of its columns"):
        reader_of("a.smi", PLAIN, smiles_column="mol")


def test_a_file_of_bad_smiles_is_still_read():
    assert read("a.smi", "C1CC a\nC(C b\n").ids == ["a", "b"]


def test_written_as_smiles_tab_id():
    assert convert("a.smi", "id smiles\n7 CCO |$;;a$|\n", "b.smi") == b"CCO |$;;a$|\t7\n"
    assert convert("a.csv", 'smiles,id\nCCO,"a\tb\r\nc"\nCCN,\n', "b.smi") == b"CCO\ta b c\nCCN\t\n"


@pytest.mark.parametrize("text", ["C", "c1cccc1", "[Na+].[Cl-]", "C[CH]O |^1:1|", "C" * 100_000, "N->[Cu]"], ids=len)
def test_what_looks_like_a_smiles(text):
    assert looks_like_smiles(text)


@pytest.mark.parametrize("text", ["", "12", "CCO ethanol", "C00031", "CHEMBL25", "smiles", "C(C", "[é]", "InChI=1S/C"])
def test_what_does_not(text, capfd):
    assert not looks_like_smiles(text)
    assert capfd.readouterr().err == ""
