import bz2
import csv
import io

import pytest
from formats.in_memory import read, reader_of

from molbag.errors import MolbagError, UsageError

PAIRS = [("CC(=O)O", "a1"), ("c1ccncc1", "a2"), ("ClC=CCl", "a3")]
BODY = "a1,CC(=O)O,7\na2,c1ccncc1,8\na3,ClC=CCl,9\n"
PLAIN = "id,smiles,shelf\n" + BODY
SPELLINGS = {
    "plain": PLAIN,
    "spreadsheet": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in PLAIN.split()),
    "quoted and padded": "".join(' "' + line.replace(",", '" ,  "') + '"\n' for line in PLAIN.split()),
    "padded": PLAIN.replace(",", " , "),
    "letter case": "ID,Smiles,shelf\n" + BODY,
    "vendor's names": "Catalog ID,Canonical SMILES,shelf\n" + BODY,
    "unknown names": "id,Struktur,shelf\n" + BODY,
    "title": "Stock list, SMILES and shelves\nMarch\n\n" + PLAIN,
    "padded title": "SMILES,,\n,,\n" + PLAIN,
    "comments": "# id and smiles, by shelf\n" + PLAIN + "# end\n",
    "empty rows": PLAIN.replace("\n", '\n,,\n\n , ,\n"","",""\n'),
    "empty columns": PLAIN.replace("\n", ",,\n"),
    "commas after rows": "id,smiles,shelf\n" + BODY.replace("\n", ",\n"),
    "joined files": "".join(f"\ufeffid,smiles,shelf\n{line}\n" for line in BODY.split()),
}


@pytest.mark.parametrize("name", ["stock.csv", "-"])
@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_of_one_table(name, text):
    result = read(name, text)
    assert (result.pairs, result.faults) == (PAIRS, {})
    assert result.columns.to_pydict() == {"shelf": ["7", "8", "9"]}


def test_no_header():
    result = read("a.csv", BODY)
    assert (result.pairs, result.column("column_3")) == (PAIRS, ["7", "8", "9"])
    assert read("a.csv", BODY, id_column="3").ids == ["7", "8", "9"]


@pytest.mark.parametrize("first", ["a0,C1CC,6", "a0,not_a_smiles,6", "a0,,6", "a0,unknown,6"])
def test_a_bad_first_row_is_no_header(first):
    assert [row.id for row in read("a.csv", f"{first}\n{BODY}").rows] == ["a0", "a1", "a2", "a3"]


def test_cells_stay_text():
    values = ["007", "NA", "2E10", "null", "1.50", "True", "#12", ""]
    result = read("a.csv", "id,smiles,plate\n" + "".join(f"{value},CCO,{value}\n" for value in values))
    assert result.ids == result.column("plate") == values


def test_a_database_dump_named_txt():
    text = "chembl_id\tcanonical_smiles\tstandard_inchi\nCHEMBL1\tCCO\tInChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3\n"
    result = read("chemreps.txt", text)
    assert result.pairs == [("CCO", "CHEMBL1")]
    assert result.column("standard_inchi") == ["InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3"]


def test_a_vendor_table_of_cxsmiles_in_two_bzip2_members():
    head, tail = b"smiles\tidnumber\tlead-like\tType\nC[C@H](N)O |&1:1|\tZ1\t\tS\nCC", b"N\tZ2\tTrue\tS\n"
    result = read("real.cxsmiles.bz2", bz2.compress(head) + bz2.compress(tail))
    assert result.pairs == [("C[C@H](N)O |&1:1|", "Z1"), ("CCN", "Z2")]
    assert result.columns.to_pydict() == {"lead-like": ["", "True"], "Type": ["S", "S"]}


@pytest.mark.parametrize("separator", ",\t;")
def test_quoted_cells_are_what_the_csv_module_wrote(separator):
    notes = ["see\nb9,CCCP,row\nend", 'a "soft", white solid', '"', "\r\n", '""\n"', "x;y\tz", ""]
    text = io.StringIO()
    rows = [["id", "smiles", "note"], *([f"a{at}", "CCO", note] for at, note in enumerate(notes))]
    csv.writer(text, delimiter=separator).writerows(rows)
    result = read("a.csv", text.getvalue(), splits=range(1, 40, 3))
    assert result.column("note") == notes
    assert [row.line for row in result.rows] == [2, 5, 6, 7, 9, 11, 12]


def test_stray_quotes_are_text():
    result = read("a.csv", 'smiles,note\nCCO,5" pipe\nCCN,"A" grade\nCCS,"x\ny"\nCCF,2""\n')
    assert result.column("note") == ['5" pipe', '"A" grade', "x\ny", '2""']


@pytest.mark.parametrize("later", ["c", '"c"'])
def test_an_unclosed_quote_costs_one_row(later):
    result = read("a.csv", f'smiles,id\nCCO,"a\nCCN,b\nCCS,{later}\n')
    assert (result.ids, result.faults) == (["b", "c"], {2: "a cell's opening quote is never closed"})


def test_rows_that_do_not_fit_are_faults():
    result = read("a.csv", PLAIN + "a4,,\n2,3-diol,CCO,1\na6,,1\na7,CC")
    assert result.pairs == PAIRS
    assert result.faults == {
        5: "the SMILES is empty",
        6: "the row has 4 cells where the table has 3",
        7: "the SMILES is empty",
        8: "the last row has 2 cells of 3 and no line end, so the file may be cut short",
    }
    assert [row.id for row in result.rows[3:]] == ["a4", "2", "a6", "a7"]


def test_a_smiles_file_has_its_structure_first_whatever_follows_the_id():
    assert read("a.smi", "CC(C)N\ta\tCC(C)N.Cl\nCC(C)O\tb\tCC(C)O.O\n").pairs == [("CC(C)N", "a"), ("CC(C)O", "b")]


def test_a_spreadsheet_error_is_no_comment():
    assert read("a.csv", "smiles,id\nCCO,a\n#N/A,b\n# note, here\n").ids == ["a", "b"]


def test_columns_that_clash_are_renamed():
    text = "mol,key,smiles,id,x,x,x_2,\nCCO,k,CCN,i,1,2,3,4\n"
    result = read("a.csv", text, smiles_column="MOL", id_column="Key")
    assert result.pairs == [("CCO", "k")]
    assert result.columns.to_pylist() == [
        {"smiles_2": "CCN", "id_2": "i", "x": "1", "x_3": "2", "x_2": "3", "column_8": "4"}
    ]


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("isomeric_smiles,canonical_smiles\nC[C@H](N)O,CC(N)O\n", "--smiles-column"),
        ("educt,product\nCC(C)O,CC(C)=O\n", "--smiles-column"),
        ("CC(C)O,CC(C)=O\n", "--smiles-column"),
    ],
)
def test_an_ambiguity_names_the_flag(text, flag):
    with pytest.raises(UsageError, match=f"a.csv: .* could be in .* or .*{flag}"):
        reader_of("a.csv", text)


@pytest.mark.parametrize(
    "text",
    [
        "input_smiles,smiles,name,id\nCCN,CC(C)O,x,a\n",
        "smiles_length,isomeric_smiles,name,compound_id\n6,CC(C)O,x,a\n",
        "No,Ions,SMILES,c1ccccc1,id\n1,2,CC(C)O,yes,a\n",
        "flag,Formel,name\nN,CC(C)O,a\n",
    ],
)
def test_what_is_no_ambiguity(text):
    assert read("a.csv", text).pairs == [("CC(C)O", "a")]


def test_a_column_that_is_not_there():
    with pytest.raises(UsageError, match="--id-column lot is not one of its columns, which are 'id', 'smiles', 'sh"):
        reader_of("a.csv", PLAIN, id_column="lot")


def test_a_table_without_molecules():
    with pytest.raises(MolbagError, match=r"no column seems to hold the SMILES.*'name', 'age', 'sex'"):
        reader_of("a.csv", "name,age,sex\nAnn,30,F\nTom,40,M\n")


@pytest.mark.parametrize("text", ["smiles\n", "smiles,id", "id\tsmiles\tx\n", "", "\r\n\r\n", ",,\n", "\ufeff"])
def test_a_table_without_rows(text):
    assert read("a.csv", text).rows == []
