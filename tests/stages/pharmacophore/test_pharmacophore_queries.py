"""Query files: what they mean, and what is said of their mistakes."""

import pytest
from support import SHARED, needs_shared, write

from molbag.chem.pharmacophore.groups import READY_MADE
from molbag.chem.pharmacophore.model import Constraint, PharmacophoreQuery
from molbag.errors import UsageError
from molbag.job.loading import load_job
from molbag.stages.pharmacophore.search import Pharmacophore

XML = """\
<pharmacophoreContainer version="1.0">
  <group id="NO"> c1ccccc1 | a1aaaa1 </group>
  <group id="Amine">[Si]</group>
  <group id="Unused">not SMARTS</group>
  <pharmacophore name="007" description="demo">
    <group id="Amine">[N&amp;X3]</group>
    <distanceConstraint lower="0.5" upper="0.7" units="nm">
      <groupRef id="NO"/>
      <groupRef id="Amine"/>
    </distanceConstraint>
    <angleConstraint lower="60" units="degrees">
      <groupRef id="NO"/><groupRef id="Amine"/><groupRef id="donor"/>
    </angleConstraint>
  </pharmacophore>
</pharmacophoreContainer>
"""
YAML = """\
groups:
  NO: c1ccccc1 | a1aaaa1
  Amine: "[Si]"
pharmacophores:
  - name: 007
    groups:
      Amine: "[N&X3]"
    distances:
      - between: [NO, Amine]
        lower: 5.0
        upper: 7
    angles:
      - {between: [NO, Amine, donor], lower: 60}
"""
MEANING = PharmacophoreQuery(
    "007",
    ("NO", "Amine", "donor"),
    (("c1ccccc1", "a1aaaa1"), ("[N&X3]",), READY_MADE["donor"]),
    (Constraint((0, 1), 500, 700), Constraint((0, 1, 2), 6000, 6000)),
)


def stage_for(tmp_path, text, encoding="utf-8"):
    (tmp_path / "query").write_text(text, encoding)
    return Pharmacophore(query=str(tmp_path / "query"))


def inline(tmp_path, text):
    lines = ["input: in.sdf", "stages:", "- pharmacophore:", "    query:", *(" " * 6 + n for n in text.splitlines())]
    return load_job(write(tmp_path / "job.yaml", *lines)).stages[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [XML, '<?xml version="1.0" encoding="ISO-8859-1"?>\r\n' + XML, YAML], ids=len)
def test_both_notations_mean_the_same(text, encoding, tmp_path):
    assert stage_for(tmp_path, text, encoding).queries == (MEANING,)


def test_inline_query(tmp_path):
    assert inline(tmp_path, YAML).queries == (MEANING,)
    with pytest.raises(UsageError, match=r"job.yaml, line 17: unknown group `doner`; did you mean `donor`"):
        inline(tmp_path, YAML.replace("donor", "doner"))
    with pytest.raises(UsageError, match=r"job.yaml, line 15: unknown key `uper`"):
        inline(tmp_path, YAML.replace("upper", "uper"))


@pytest.mark.parametrize(
    ("text", "old", "new", "complaint"),
    [
        (XML, 'lower="0.5"', 'lower="0.8"', "line 7: `lower` .* is above `upper`"),
        (XML, 'lower="0.5"', "", "line 7: `lower` is missing"),
        (XML, '"0.5"', '"0,5"', "line 7: `lower` must be a number"),
        (XML, '"0.5"', '"NaN"', "line 7: `lower` should be a finite number"),
        (XML, "upper=", "uper=", "line 7: .* no attribute `uper`"),
        (XML, '"nm"', '"degrees"', "line 7: unknown unit `degrees`"),
        (XML, '"60"', '"200"', "line 11: no angle can"),
        (XML, "angleConstraint", "dihedralConstraint", "line 11: <dihedralConstraint> does not belong"),
        (XML, '"donor"', '"NO"', "line 11: `NO` is named twice"),
        (XML, '<groupRef id="donor"/>', "", "line 11: .* takes 3 groups, not 2"),
        (XML, '<groupRef id="Amine"/>\n', '<groupRef id="Amin"/>\n', "line 9: unknown group `Amin`"),
        (XML, "&amp;", "&", "line 6: invalid XML.*&amp;"),
        (XML, "[N&amp;X3]", "[N", "line 6: the group `Amine`: .* valid SMARTS"),
        (XML, "[N&amp;X3]", "N C", "line 6: .* has a space"),
        (XML, "a1aaaa1", "", "line 2: .* is empty"),
        (XML, "Unused", "Amine", "line 4: .* defined twice"),
        (XML, "</pharmacophoreContainer>", "", "line 16: invalid XML"),
        (XML, "</pharmacophore>", "</pharmacophore><pharmacophore/>", "line 14: the query is empty"),
        (XML, XML, "<pharmacophoreContainer/>", "line 1: the query is empty"),
        (XML, XML, '<!DOCTYPE a [<!ENTITY n "[N]">]>' + XML.replace("[Si]", "&n;"), "line 1: XML entities"),
        (YAML, '"[N&X3]"', "[N,O]", "line 7: `Amine` must be text.*quotes"),
        (YAML, "upper", "uper", "line 11: unknown key `uper`; did you mean `upper`"),
        (YAML, "upper: 7", "upper: 4", "line 10: `lower` .* is above"),
        (YAML, "groups:\n  NO", "name: x\ngroups:\n  NO", "line 1: beside `pharmacophores`"),
        (YAML, YAML, "CCO ethanol", "not a pharmacophore query"),
        (YAML, YAML, "", "is empty"),
    ],
    ids=lambda value: value[:24],
)
def test_mistakes_name_the_line(text, old, new, complaint, tmp_path):
    with pytest.raises(UsageError, match=complaint):
        stage_for(tmp_path, text.replace(old, new)).check()


def test_warns_of_a_kekule_ring(tmp_path):
    (warning,) = stage_for(tmp_path, YAML.replace("c1ccccc1", "C1=CC=CC=C1")).check()
    assert "write c1ccccc1" in warning


def test_a_changed_file_changes_the_fingerprint(tmp_path):
    assert stage_for(tmp_path, YAML).resume_key() != stage_for(tmp_path, YAML.replace("5.0", "5.1")).resume_key()


@needs_shared
def test_cdks_own_files():
    def names(file):
        return [query.name for query in Pharmacophore(query=str(SHARED / "data" / "pharmacophore" / file)).queries]

    assert list(map(names, ["pcore.xml", "pcoreangle.xml", "d1.xml"])) == [
        ["Imaginary", "query 2"],
        ["query 1"],
        ["D1"],
    ]
    with pytest.raises(UsageError, match="line 32: unknown group `CarbAcid`"):
        names("invalid1.xml")
