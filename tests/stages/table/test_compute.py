import pytest
from pydantic import ValidationError
from rdkit.Chem import Descriptors
from support import nci_lines, rdkit_molecules, run, write
from support.records import write_json

from molbag.errors import UsageError
from molbag.stages.table.compute import Compute

RECORDS = [{"a": a, "b": b, "s": s} for a in range(-4, 5) for b, s in [(2, "Yy"), (-3.25, "x"), (7, "zXz")]]


def computed(path, *formulas, **settings):
    return run(path, {"compute": list(formulas)}, {"select": "x"}, **settings)


@pytest.mark.parametrize("expression", ["a * 2 + 1", "-a / b", "a // 2 + a % 3", "abs(b) ** 2", "len(s) - a", "0.5"])
def test_numbers_are_pythons_for_typed_and_for_text_columns(tmp_path, expression):
    table = write(tmp_path / "in.csv", "a,b,s", *(",".join(map(str, each.values())) for each in RECORDS))
    for path in table, write_json(tmp_path / "in.jsonl", RECORDS):
        rows = computed(path, f"{expression} as x").rows
        assert [float(value) for (value,) in rows] == [eval(expression, {}, each) for each in RECORDS]


def test_conditions_texts_and_copies(tmp_path):
    source = write_json(tmp_path / "in.jsonl", RECORDS)
    ran = run(source, {"compute": "a in [1, 2] as `is, small`, lower(s) as t, 'p, q' as u, t as v"})
    assert [row[3:] for row in map(list, ran.rows)] == [
        [str(each["a"] in (1, 2)).lower(), each["s"].lower(), "p, q", each["s"].lower()] for each in RECORDS
    ]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_bytes_do_not_depend_on_which_splits_hold_only_integers(tmp_path, suffix):
    source = write_json(tmp_path / "in.jsonl", [*({"a": n} for n in range(200)), {"a": 0.5}, {}, {"a": "7"}])
    outputs = [tmp_path / f"{size}.{suffix}" for size in (300, 100_000)]
    for output in outputs:
        computed(source, "a + 1 as x", split_size=int(output.stem), output=str(output))
    assert outputs[0].read_bytes() == outputs[1].read_bytes()


@pytest.mark.parametrize("suffix", ["smi", "sdf"])
def test_descriptors_are_rdkits_and_a_formula_can_use_an_earlier_one(tmp_path, suffix):
    lines, source = nci_lines()[:50], tmp_path / f"copy.{suffix}"
    run(write(tmp_path / "in.smi", *lines), output=str(source))
    ran = run(source, {"compute": ["hbd + hba as polar", "polar / heavy_atoms as share"]}, {"select": "polar, share"})
    molecules = [mol for _, mol in rdkit_molecules(lines)]
    polar = [Descriptors.NumHDonors(mol) + Descriptors.NumHAcceptors(mol) for mol in molecules]
    assert [(row[0], float(row[1])) for row in ran.rows] == [
        (str(count), count / mol.GetNumHeavyAtoms()) for count, mol in zip(polar, molecules, strict=True)
    ]


def test_a_later_filter_reads_a_column_that_has_taken_a_descriptors_name(tmp_path):
    source = write(tmp_path / "in.smi", "CCO a", "CCCCCCCCCCO b")
    ran = run(source, {"compute": "100 / heavy_atoms as mw"}, {"filter": "mw < 20"}, {"select": "id"})
    assert [row[0] for row in ran.rows] == ["b"]


@pytest.mark.parametrize(("expression", "values"), [("1 / a", ["0.5", ""]), ("1 / a > 0", ["true", ""])])
def test_an_empty_cell_gives_an_empty_one_and_other_faults_reject_the_record(tmp_path, expression, values):
    source = write(tmp_path / "in.csv", "n,a", "1,2", "2,", "3,0", "4,much")
    ran = run(source, {"compute": f"{expression} as x"})
    assert ([row[2] for row in ran.rows], ran.records["rejected"]) == (values, 2)


def test_a_bound_is_rejected_as_a_number_and_settles_a_condition(tmp_path):
    source = write(tmp_path / "in.csv", "n,a", "1,20", "2,<5")
    numbers = computed(source, "a * 2 as x")
    assert (numbers.rows, numbers.records["rejected"]) == ([["40"]], 1)
    assert computed(source, "a * 2 < 11 as x").rows == [["false"], ["true"]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("a + 1", "must end in `as NAME`"),
        ("a as x, b as x", "two columns would be called `x`"),
        ("None as x", "None is no value"),
        ("open('f') as x", "not allowed"),
    ],
)
def test_bad_formulas_are_refused(columns, message):
    with pytest.raises(ValidationError, match=message):
        Compute.model_validate(columns)


@pytest.mark.parametrize(("formula", "message"), [("wm as x", "names the column `wm`"), ("'C' as smiles", "in place")])
def test_columns_that_cannot_be_are_refused_before_the_run(tmp_path, formula, message):
    with pytest.raises(UsageError, match=message):
        run(write(tmp_path / "in.smi", "CCO"), {"compute": formula})
