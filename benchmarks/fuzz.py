"""Fuzz one of the kernel's parsers against RDKit, with bounds checks on.

    python benchmarks/fuzz.py smiles --minutes 15 [--data DATA]
    python benchmarks/fuzz.py molblock --minutes 15 [--data DATA]

Records are real molecules and random odd chemistry, respelt and then mangled. Each is compared atom by atom, and some
are matched against random SMARTS. A difference, an index out of bounds or a hang fails the run.
"""

import argparse
import faulthandler
import os
import sys
import time
from pathlib import Path
from random import Random

from molbag import kernel
from molbag.records.batch import Notation

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from kernel import corpus, generators
from kernel.differential import Outcome, compare_hits, compare_molecules, read_valid

ROUND = 200
LONGEST_SEED = 150  # characters of SMILES: short records give more trials a minute
HANG_SECONDS = 300


def make_records(seeds: dict[Notation, list[str]], notation: Notation, random: Random) -> list[str]:
    makers = (generators.odd_smiles, generators.odd_bracket_atom, lambda random: random.choice(seeds["smiles"]))
    smiles = [make(random) for make in makers for _ in range(ROUND)]
    records = list(generators.respellings(read_valid(smiles, "smiles"), notation, random))
    if notation == "smiles":
        records += smiles
    else:
        records += random.choices(seeds["molblock"], k=ROUND)
        records += [generators.odd_molblock(random) for _ in range(ROUND)]
    mangle = generators.mangle_smiles if notation == "smiles" else generators.mangle_molblock
    return records + [mangle(record, random) for record in records * 3]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("notation", choices=["smiles", "molblock"])
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--data", type=Path, default=corpus.NCI, help="a folder of molecules to start from")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    kernel.load()
    seeds: dict[Notation, list[str]] = {"smiles": [], "molblock": []}
    for path in {*corpus.molecule_files(arguments.data), *corpus.molecule_files(corpus.NCI)}:
        seeds[corpus.notation_of(path)] += corpus.read_records(path)
    seeds = {
        "smiles": sorted(s for s in seeds["smiles"] if len(s) <= LONGEST_SEED),
        "molblock": sorted(seeds["molblock"]),
    }

    random, tried, molecules, hits = Random(arguments.seed), 0, Outcome(), Outcome()
    deadline = time.monotonic() + 60 * arguments.minutes
    while time.monotonic() < deadline:
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        records = make_records(seeds, arguments.notation, random)
        queries = list(corpus.parse_queries(generators.random_smarts(random) for _ in range(60)))
        compared = compare_molecules(records, arguments.notation)
        matched = compare_hits(queries, random.sample(records, 2 * ROUND), arguments.notation)
        for difference in compared.differences + matched.differences:
            print(difference, flush=True)
        tried += len(records)
        molecules.add(compared)
        hits.add(matched)
    differences = len(molecules.differences) + len(hits.differences)
    print(f"{tried:,} records, of which {molecules.valid:,} valid and {molecules.decided:,} decided")
    print(f"{hits.decided:,} decided pairs of a record and a query; {differences} differences")
    return 1 if differences or not (molecules.decided and hits.decided) else 0


if __name__ == "__main__":
    sys.exit(main())
