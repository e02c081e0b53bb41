"""The kernel finds the pharmacophore matches that RDKit and NumPy do, or defers the record."""

from random import Random

import pytest
from kernel import generators
from kernel.corpus import parse_queries
from kernel.differential import Outcome, ask, assert_same, read
from rdkit import Chem
from stages.pharmacophore.oracle import (
    GROUPS,
    brute_force,
    distance,
    molblock,
    random_query,
    real_records,
    scattered_records,
    write_sd,
)
from support import needs_shared, run

from molbag import kernel
from molbag.chem.molecules import quietly
from molbag.chem.pharmacophore.groups import READY_MADE
from molbag.chem.pharmacophore.model import Hit, Match, PharmacophoreQuery
from molbag.chem.pharmacophore.search import find_hits
from molbag.kernel.pharmacophore.operation import Pharmacophores
from molbag.records.batch import Spans
from molbag.stages.pharmacophore.settings import Definitions


def spelled_out(pharmacophore: dict) -> dict:
    groups = {point: "|".join(READY_MADE.get(group, [group])) for point, group in pharmacophore["groups"].items()}
    return {"angles": [], **pharmacophore, "groups": groups}


def as_brute_force_has_it(match: Match, query: PharmacophoreQuery) -> tuple[list[str], list[str]]:
    atoms = (",".join(str(atom + 1) for atom in feature) for feature in match.features)
    ends = ("-".join(query.ids[point] for point in constraint.points) for constraint in query.constraints)
    values = {f"{between}={value / 100:.2f}" for between, value in zip(ends, match.values, strict=True)}
    return sorted(map("=".join, zip(query.ids, atoms, strict=True))), sorted(values)


def agrees(hit: Hit | None, query: PharmacophoreQuery, expected: list, every_match: bool) -> bool:
    if hit is None:
        return not expected
    found = sorted(as_brute_force_has_it(match, query) for match in hit.matches)
    return hit.match_count == len(expected) and (found == expected if every_match else found[0] in expected)


def compare(pharmacophores: list[dict], records: list[str], every_match: bool = True, most: int = 200) -> Outcome:
    """With brute force on RDKit's matches, whose hits are counted, wherever there are at `most` so many placements.

    The kernel must also agree with the package's search without it, on the order of matches and on what is rejected.
    """
    queries = Definitions.model_validate({"pharmacophores": pharmacophores}).queries()
    molblocks = Spans.from_texts(records)
    found = ask(Pharmacophores(queries, every_match), molblocks, "molblock")
    deferrals, hits = found.deferrals, found.result
    outcome = Outcome()
    for row, record in enumerate(records):
        if read(record, "molblock") is None:  # rejected before any search
            continue
        outcome.valid += 1
        if deferrals[row]:
            continue
        outcome.decided += 1
        found = {hit.query: hit for hit in hits.get(row, [])}
        for number, query in enumerate(queries):
            if (expected := brute_force(record, spelled_out(pharmacophores[number]), most)) is not None:
                outcome.hits += bool(expected)
                if not agrees(found.get(number), query, expected, every_match):
                    outcome.differences.append(f"brute force differs on {pharmacophores[number]}: {record}")
        if hits.get(row, []) != quietly(lambda row=row: find_hits(molblocks[row], queries, every_match)):
            outcome.differences.append(f"the search without the kernel differs: {record}")
    return outcome


def odd_records(random: Random, count: int) -> list[str]:
    """Odd chemistry on a grid, where many values tie, and real molecules with mistakes in their records."""
    odd = [generators.odd_molblock(random) for _ in range(count)]
    return odd + [generators.mangle_molblock(random.choice(scattered_records(40)), random) for _ in range(count)]


def census(smarts: str) -> dict:
    """A query whose matches show each feature of the group."""
    return {"groups": {"A": smarts, "B": "[!#1;D1]"}, "distances": [distance("A", "B", 0, 99)]}


@pytest.mark.parametrize("every_match", [False, True])
def test_random_queries(every_match: bool) -> None:
    random = Random(every_match)
    records = scattered_records(40)
    records = records + [Chem.MolToV3KMolBlock(Chem.MolFromMolBlock(each, removeHs=False)) for each in records]
    outcome = compare([random_query(random, "", [*GROUPS, *READY_MADE]) for _ in range(50)], records, every_match)
    assert_same(outcome, 0.8)
    assert outcome.hits > 100


def test_odd_records_and_random_groups() -> None:
    random = Random(2)
    records, total = odd_records(random, 150), Outcome()
    for query in parse_queries(generators.random_smarts(random) for _ in range(12)):
        total.add(compare([census(query.text), random_query(random, "")], records, every_match=False))
    assert_same(total, 0.2)
    assert total.hits > 100


@needs_shared
@pytest.mark.parametrize("per", ["conformer", "molecule", "match"])
def test_same_bytes_on_real_files(per: str, tmp_path) -> None:
    random = Random(per)
    queries = [random_query(random, "", [*GROUPS[:10], *READY_MADE]) for _ in range(4)]
    path = write_sd(tmp_path / "in.sdf", random.sample(real_records(), 200))
    stage = {"pharmacophore": {"query": {"pharmacophores": queries}, "per": per}}
    always, never = (run(path, stage, kernel=mode) for mode in ("always", "never"))
    assert (always.printed, always.records) == (never.printed, never.records)
    assert always.report["kernel"]["decided"] > 190
    assert always.records["kept"] > 20


@pytest.mark.parametrize(
    ("smiles", "group", "end", "reason"),
    [
        ("NCO", "N", (2.5, 0, 1), ""),
        ("NCO", "N", (2.505, 0, 1), ""),
        ("NCO", "N", (99999, 0, 1), "depends on coordinates"),
        ("NCO", "N[C@H2]", (2.5, 0, 1), "stereo or rare query feature"),
    ],
)
def test_what_is_deferred(smiles: str, group: str, end: tuple, reason: str) -> None:
    query = Definitions.model_validate({"groups": {"A": group, "O": "O"}, "distances": distance("A", "O", 0, 9)})
    record = molblock(smiles, [(0, 0, 1), (1, 1, 1), end])
    deferrals = ask(Pharmacophores(query.queries(), False), [record], "molblock").deferrals
    assert kernel.DEFERRAL_REASONS[deferrals[0]] == reason


def test_a_value_on_a_rounding_edge_is_deferred() -> None:
    query = Definitions.model_validate({"groups": {"N": "N", "O": "O"}, "distances": distance("N", "O", 0, 9)})
    record = molblock("NCO", [(0, 0, 1), (1, 1, 1), (2.5, 0, 1)]).replace("    2.5000", "2.50499999")
    assert ask(Pharmacophores(query.queries(), False), [record], "molblock").undecided.all()


def test_more_matches_than_one_call_holds() -> None:
    chain = molblock("C" * 40, [(atom, atom % 2, 1) for atom in range(40)])
    outcome = compare(
        [{"groups": {"A": "C", "B": "C"}, "distances": [distance("A", "B", 0, 99)]}], [chain] * 40, most=1600
    )
    assert (outcome.differences, outcome.hits) == ([], 40)
