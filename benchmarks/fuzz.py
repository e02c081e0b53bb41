"""Fuzz one of the kernel's parsers against RDKit, with bounds checks on.

    python benchmarks/fuzz.py smiles --minutes 15 [--data DATA]
    python benchmarks/fuzz.py molblock --minutes 15 [--data DATA]
    python benchmarks/fuzz.py v3000 --minutes 15 [--data DATA]

Records are real molecules and random odd chemistry, respelt and then mangled. Each is compared atom by atom. Some are
matched against random SMARTS, and some have their descriptors, fingerprints, texts and stereo compared. A difference,
an index out of bounds or a hang fails the run.
"""

import argparse
import faulthandler
import os
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from random import Random

from rdkit import Chem, rdBase

from molbag import kernel
from molbag.records.batch import Notation

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from kernel import corpus, generators, skeletons, test_v3000
from kernel.columns import compare_columns
from kernel.differential import Outcome, compare_hits, compare_molecules, read, read_valid
from kernel.written import CHECKS, compare_written, with_random_stereo

Seeds = dict[Notation, list[str]]

ROUND = 200
FOR_COLUMNS = 150  # valid records of a round, as RDKit takes milliseconds over each
LONGEST_SEED = 150  # characters of SMILES: short records give more trials a minute
HANG_SECONDS = 300


def some_smiles(seeds: Seeds, random: Random) -> list[str]:
    makers = (generators.odd_smiles, generators.odd_bracket_atom, lambda random: random.choice(seeds["smiles"]))
    return [make(random) for make in makers for _ in range(ROUND)]


def some_skeletons(random: Random) -> list[Chem.Mol]:
    return [skeletons.skeleton(random) for _ in range(ROUND)]


def smiles_records(seeds: Seeds, random: Random) -> list[str]:
    smiles = some_smiles(seeds, random)
    marked = with_random_stereo(some_skeletons(random), random)
    return [*generators.respellings(read_valid(smiles, "smiles"), "smiles", random), *smiles, *marked]


def v2000_records(seeds: Seeds, random: Random) -> list[str]:
    return [
        *generators.respellings(read_valid(some_smiles(seeds, random), "smiles"), "molblock", random),
        *random.choices(seeds["molblock"], k=ROUND),
        *(generators.odd_molblock(random) for _ in range(ROUND)),
        *skeletons.drawings(some_skeletons(random), random),
    ]


def v3000_records(seeds: Seeds, random: Random) -> list[str]:
    """Read with no clean-up, so that they keep their hydrogen atoms and their faults."""
    with rdBase.BlockLogs():
        drawn = [Chem.MolFromMolBlock(block, sanitize=False, removeHs=False) for block in v2000_records(seeds, random)]
    records = []
    for mol in filter(None, drawn):
        with suppress(RuntimeError):  # RDKit reads atomic numbers that it cannot write
            records.append(test_v3000.as_v3000(mol))
    return records


# The notation, what makes a round's records, and what mangles one.
SPELLINGS = {
    "smiles": ("smiles", smiles_records, generators.mangle_smiles),
    "molblock": ("molblock", v2000_records, generators.mangle_molblock),
    "v3000": ("molblock", v3000_records, test_v3000.mangle),
}


def read_seeds(folder: Path) -> Seeds:
    seeds: Seeds = {"smiles": [], "molblock": []}
    for path in {*corpus.molecule_files(folder), *corpus.molecule_files(corpus.NCI)}:
        seeds[corpus.notation_of(path)] += corpus.read_records(path)
    return {
        "smiles": sorted(s for s in seeds["smiles"] if len(s) <= LONGEST_SEED),
        "molblock": sorted(seeds["molblock"]),
    }


def compare(records: list[str], notation: Notation, random: Random) -> dict[str, Outcome]:
    """By what is counted."""
    queries = list(corpus.parse_queries(generators.random_smarts(random) for _ in range(60)))
    queries += corpus.parse_queries(skeletons.stereo_queries(some_skeletons(random)[:30], "smarts", random))
    sample = random.sample(records, 2 * ROUND)
    valid = [record for record in sample if read(record, notation)]
    return {
        "records": compare_molecules(records, notation),
        "pairs of a record and a query": compare_hits(queries, sample, notation),
        "pairs of a record and a column": compare_columns(valid[:FOR_COLUMNS], notation),
        "texts and stereo": compare_written(valid, notation, list(CHECKS)),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("notation", choices=SPELLINGS)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--data", type=Path, default=corpus.NCI, help="a folder of molecules to start from")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    kernel.load()
    seeds, (notation, make, mangle) = read_seeds(arguments.data), SPELLINGS[arguments.notation]

    random, tried, totals = Random(arguments.seed), 0, defaultdict[str, Outcome](Outcome)
    deadline = time.monotonic() + 60 * arguments.minutes
    while time.monotonic() < deadline:
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        records = make(seeds, random)
        records += [mangle(record, random) for record in records * 3]
        tried += len(records)
        for name, outcome in compare(records, notation, random).items():
            totals[name].add(outcome)
            for difference in outcome.differences:
                print(difference, flush=True)
    print(f"{tried:,} records were tried")
    for name, total in totals.items():
        print(f"{name}: {total.valid:,} valid, {total.decided:,} decided, {len(total.differences)} differences")
    return 0 if totals and all(total.decided and not total.differences for total in totals.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
