"""The quick look at first bytes must not let a formula through, wherever in a column it stands."""

import pytest

from molbag.formats.spreadsheet import guarded
from molbag.records.arrays import text_array


@pytest.mark.parametrize("formula", ["=A1", "+A1", "-A1", "@A1", "\tx", "\rx", " =A1", "\n=A1", "\f=A1", "'=A1"])
def test_a_lone_formula_is_guarded(formula):
    for before, after in ([], []), (["é", ""], [""]), ([None], ["x"]):
        column = text_array(["left out", *before, formula, *after])[1:]
        assert guarded(column).to_pylist() == [*before, f"'{formula}", *after]


@pytest.mark.parametrize("texts", [[], [""], [None, ""], ["a=b", "", "-1"]])
def test_other_text_stays(texts):
    assert guarded(text_array(texts)).to_pylist() == texts
