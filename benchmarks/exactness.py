"""Compare the kernel with RDKit on every molecule and every query in a data folder. Any difference is a failure.

    python benchmarks/exactness.py DATA                                       # in full
    python benchmarks/exactness.py DATA --records 300 --queries 200 --targets 500   # a seeded slice

Molecules are the SMILES, CSV and SD files under DATA, each also respelt and mistyped. Their descriptors and
fingerprints are compared as written, respelt, as molblocks and with odd atoms put in, and so are their
canonical SMILES, keys, scaffolds and parents. Queries are the files in DATA/smarts and RDKit's PAINS patterns.
An index must rule out no molecule that RDKit matches with one of those, or with a random SMARTS.
"""

import argparse
import gzip
import multiprocessing
import pickle
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, product
from pathlib import Path
from random import Random
from typing import TypeVar

from rdkit import Chem, rdBase

import molbag
from molbag.chem.query import Query
from molbag.records.batch import Notation

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from index.screens import compare_candidates, molecules_in, shards_of
from kernel import corpus, generators, skeletons
from kernel.columns import CHECKS, compare_columns, rdkit_values
from kernel.differential import Outcome, compare_hits, compare_molecules, read_valid
from kernel.mixtures import mixture
from kernel.written import OF_STEREO, compare_written, with_random_stereo, with_stray_marks

Item = TypeVar("Item")

CHUNK = 2000  # live RDKit molecules are large
MOLBLOCK_SHARE = 0.05  # of SMILES records, also respelt as molblocks, whose coordinates are slow to make
VARIED_SHARE = 0.1  # of the molecules, also with isotopes, charges, radicals and metals put in
ORDERS = 5  # of the atoms, in which each molecule is spelt for its canonical SMILES
FEW = 0.1  # of the molecules, also with marks put on at random
_MAY_CHANGE = re.compile(r"[.+]|\[\d|-]|S\(=O\)")
PARTS = ("molecules", "columns", "smiles", "generated", "queries", "index")
MANY_FRAGMENTS = 4  # on an ordinary molecule RDKit can take minutes over such a query, so it gets the smallest ones
LONGEST_FOR_MANY_FRAGMENTS = 16


def some(items: Sequence[Item], limit: int | None, random: Random) -> list[Item]:
    return list(items) if limit is None or limit >= len(items) else random.sample(items, limit)


def check_file(path: Path, limit: int | None, random: Random) -> Iterator[tuple[str, Outcome]]:
    notation, records = corpus.notation_of(path), some(corpus.read_records(path), limit, random)
    as_written, respelt, mistyped = Outcome(), Outcome(), Outcome()
    mistype = generators.mistype if notation == "smiles" else generators.mangle_molblock
    for start in range(0, len(records), CHUNK):
        texts = records[start : start + CHUNK]
        as_written.add(compare_molecules(texts, notation))
        mistyped.add(compare_molecules([mistype(text, random) for text in texts], notation))
        mols = read_valid(texts, notation)
        respelt.add(compare_molecules(list(generators.respellings(mols, "smiles", random)), "smiles"))
        drawn = [mol for mol in mols if notation == "molblock" or random.random() < MOLBLOCK_SHARE]
        respelt.add(compare_molecules(list(generators.respellings(drawn, "molblock", random)), "molblock"))
    yield from ((path.name, as_written), ("    respelt", respelt), ("    mistyped", mistyped))


def in_every_form(texts: list[str], notation: Notation, random: Random) -> list[tuple]:
    """Each form's name, its records, their notation and RDKit's values."""
    mols = read_valid(texts, notation)
    forms = [
        ("as written", texts, notation),
        ("respelt", list(generators.respellings(mols, "smiles", random)), "smiles"),
        ("as molblocks", list(generators.respellings(mols, "molblock", random)), "molblock"),
    ]
    varied = [generators.varied(mol, random) for mol in mols if random.random() < VARIED_SHARE]
    forms.append(("varied", list(generators.respellings(varied, "smiles", random)), "smiles"))
    return [(*form, rdkit_values(*form[1:])) for form in forms]


def kept_in(store: Path | None, make: Callable[[], Item]) -> Item:
    if store and store.exists():
        return pickle.loads(gzip.decompress(store.read_bytes()))
    made = make()
    if store:
        store.with_suffix(".partial").write_bytes(gzip.compress(pickle.dumps(made), compresslevel=1))
        store.with_suffix(".partial").replace(store)
    return made


def check_columns(path: Path, limit: int | None, seed: int, kept: Path | None) -> Iterator[tuple[str, Outcome]]:
    notation, records = corpus.notation_of(path), some(corpus.read_records(path), limit, Random(seed))
    outcomes = defaultdict(Outcome)
    for start in range(0, len(records), CHUNK):
        store = kept and kept / f"{path.name}-{limit}-{seed}-{rdBase.rdkitVersion}-{len(CHECKS)}-{start}.gz"
        make = partial(in_every_form, records[start : start + CHUNK], notation, Random(seed + start))
        for form, texts, own_notation, expected in kept_in(store, make):
            outcomes[form].add(compare_columns(texts, own_notation, expected=expected))
    yield from ((f"{path.name}, columns, {form}"[-50:], outcome) for form, outcome in outcomes.items())


def _in_orders(mols: list[Chem.Mol], random: Random, kekule: bool) -> list[str]:
    seeds = (random.randrange(1, 1 << 30) for _ in mols)
    spelt = (
        Chem.MolToRandomSmilesVect(mol, 1, seed, kekuleSmiles=kekule) for mol, seed in zip(mols, seeds, strict=True)
    )
    return list(chain(*spelt))


def smiles_of_chunk(chunk: tuple[list[str], Notation, int]) -> dict[str, Outcome]:
    """RDKit's strings are asked for in every form, and the slower answers without the kernel in some."""
    texts, notation, random = *chunk[:2], Random(chunk[2])
    mols, strings = read_valid(texts, notation), partial(compare_written, only_rdkit=True)
    flat, lifted = skeletons.flat_and_lifted(mols, random)
    respelt = list(generators.respellings(mols, "smiles", random))
    few = random.sample(mols, round(FEW * len(mols)))
    with rdBase.BlockLogs():
        embedded = [
            block for mol in few[::10] if mol.GetNumAtoms() <= 40 and (block := skeletons.in_space(mol, random))
        ]
        return {
            "as written": compare_written(texts, notation, OF_STEREO),
            "scaffolds": strings(texts, notation, ["scaffold", "generic"]),
            "in random orders": strings(_in_orders(mols * (ORDERS - 1), random, False), "smiles", ["smiles"]),
            "respelt": strings(respelt, "smiles", ["smiles", "scaffold", "generic"]),
            "keys, respelt": compare_written(respelt, "smiles", ["key"]),
            "in Kekulé form": strings(_in_orders(mols, random, True), "smiles", ["smiles"]),
            "as 2D molblocks": strings(flat, "molblock", ["smiles"]),
            "as 3D molblocks": strings(lifted + embedded, "molblock", ["smiles"]),
            "with random stereo": compare_written(list(with_random_stereo(few, random)), "smiles", OF_STEREO),
            "drawn with random stereo": compare_written(
                list(skeletons.drawings(few, random, 0)), "molblock", OF_STEREO
            ),
            "parents": compare_written(
                [text for text in texts if _MAY_CHANGE.search(text) and random.random() < 2 * FEW], notation, ["parent"]
            ),
        }


def generated_chunk(seed: int) -> dict[str, Outcome]:
    random = Random(seed)
    mols = [skeletons.skeleton(random) for _ in range(CHUNK)]
    texts = list(with_random_stereo(mols * 2, random))
    return {
        "as SMILES": compare_written(
            [*texts, *(with_stray_marks(text, random) for text in texts[::4])], "smiles", OF_STEREO
        ),
        "as molblocks": compare_written(list(skeletons.drawings(mols, random)), "molblock", OF_STEREO),
        "parents": compare_written(
            [mixture(random) for _ in range(CHUNK // 10)], "smiles", ["parent", "labelled parent"]
        ),
    }


def in_processes(
    name: str, check: Callable[[Item], dict[str, Outcome]], chunks: Sequence[Item], workers: int
) -> Iterator[tuple[str, Outcome]]:
    totals = defaultdict(Outcome)
    with multiprocessing.get_context("fork").Pool(workers) as pool:
        for outcomes in pool.imap_unordered(check, chunks):
            for form, outcome in outcomes.items():
                totals[form].add(outcome)
    yield from ((f"{name}, {form}", outcome) for form, outcome in totals.items())


def check_smiles(paths: list[Path], limit: int | None, random: Random, workers: int) -> Iterator[tuple[str, Outcome]]:
    files = [(some(corpus.read_records(path), limit, random), corpus.notation_of(path)) for path in paths]
    chunks = [
        (records[start : start + CHUNK], notation, random.randrange(1 << 30))
        for records, notation in files
        for start in range(0, len(records), CHUNK)
    ]
    yield from in_processes("SMILES and stereo", smiles_of_chunk, chunks, workers)


def targets_in(folder: Path, targets: int, random: Random) -> tuple[list[str], list[str]]:
    """Some of all sizes, and the smallest."""
    files = [path for path in corpus.molecule_files(folder) if corpus.notation_of(path) == "smiles"]
    pool = sorted({text for path in files for text in corpus.read_records(path)})
    varied = some(pool, targets, random) + [generators.odd_smiles(random) for _ in range(targets // 20)]
    smallest = [text for text in pool if len(text) <= LONGEST_FOR_MANY_FRAGMENTS][: len(varied)]
    return varied, smallest


def check_index(
    folder: Path, limit: int | None, targets: int, only: str, random: Random
) -> Iterator[tuple[str, Outcome]]:
    """What it decides is that a query cannot match."""
    with tempfile.TemporaryDirectory() as scratch:
        indexes = [f"{scratch}/{name}.molbag" for name in ("varied", "smallest")]
        for smiles, index in zip(targets_in(folder, targets, random), indexes, strict=True):
            molbag.from_smiles(smiles).run(index)
        libraries = [(shard, molecules_in(shard)) for index in indexes for shard in shards_of(index)]
    lists = {path.name: corpus.read_smarts(path) for path in [*sorted((folder / "smarts").iterdir()), corpus.PAINS]}
    lists["random SMARTS"] = [generators.random_smarts(random) for _ in range(2000)]
    for name, language in product((name for name in lists if only in name), ("smarts", "smiles")):
        queries, outcome = list(corpus.parse_queries(some(lists[name], limit, random), language)), Outcome()
        for is_scattered, library in enumerate(libraries):
            if group := [query for query in queries if has_many_fragments(query) == is_scattered]:
                outcome.add(compare_candidates(*library, group, language))
        yield f"index, {name[:22]}, {len(queries)} as {language}", outcome


def has_many_fragments(query: Query) -> bool:
    return len(Chem.GetMolFrags(query.pattern)) >= MANY_FRAGMENTS


def check_queries(
    folder: Path, limit: int | None, targets: int, only: str, random: Random
) -> Iterator[tuple[str, Outcome]]:
    varied, smallest = targets_in(folder, targets, random)
    for path in [*sorted((folder / "smarts").iterdir()), corpus.PAINS]:
        if only not in path.name:
            continue
        texts = some(corpus.read_smarts(path), limit, random)
        queries = list(corpus.parse_queries(texts))
        outcome = Outcome()
        for is_scattered, molecules in ((False, varied), (True, smallest)):
            group = [query for query in queries if has_many_fragments(query) == is_scattered]
            outcome.add(compare_hits(group, molecules, "smiles") if group else Outcome())
        yield f"{path.name}, {len(queries)} queries", outcome
        connected = [text for text in texts if "." not in text]
        if molecules_as_queries := some(list(corpus.parse_queries(connected, "smiles")), 200, random):
            yield (
                f"    {len(molecules_as_queries)} read as SMILES",
                compare_hits(molecules_as_queries, varied, "smiles", language="smiles"),
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--records", type=int, help="at most this many from each file of molecules")
    parser.add_argument("--queries", type=int, help="at most this many from each file of queries")
    parser.add_argument("--targets", type=int, default=20_000, help="real molecules that each query is matched against")
    parser.add_argument("--only", default="", help="only the files that have this in their name, and nothing generated")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="a folder of your own in which to keep RDKit's columns")
    parser.add_argument("--generated", type=int, default=60_000, help="how many molecules with hard stereo to make")
    parser.add_argument("--workers", type=int, default=2, help="for the parts `smiles` and `generated`")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random, started, differences, decided = Random(arguments.seed), time.monotonic(), 0, 0
    if not (files := corpus.molecule_files(arguments.data)):
        parser.error(f"no molecules under {arguments.data}")
    files = [path for path in files if arguments.only in path.name]
    seeds = [random.randrange(1 << 30) for _ in range(0, 0 if arguments.only else arguments.generated, CHUNK)]
    parts = {
        "molecules": [check_file(path, arguments.records, random) for path in files],
        "columns": [check_columns(path, arguments.records, arguments.seed, arguments.keep) for path in files],
        "smiles": [check_smiles(files, arguments.records, random, arguments.workers)],
        "generated": [in_processes("generated", generated_chunk, seeds, arguments.workers)],
        "queries": [check_queries(arguments.data, arguments.queries, arguments.targets, arguments.only, random)],
        "index": [check_index(arguments.data, arguments.queries, arguments.targets, arguments.only, random)],
    }
    checks = [check for part in arguments.parts for check in parts[part]]
    print(f"{'RDKit ' + rdBase.rdkitVersion:50}{'valid':>13}{'decided':>10}{'differences':>13}")
    for check in checks:
        for name, outcome in check:
            print(f"{name:50}{outcome.valid:13,}{outcome.share_decided:10.3%}{len(outcome.differences):13}", flush=True)
            for difference in sorted(outcome.differences, key=len)[:10]:
                print("   ", difference)
            differences += len(outcome.differences)
            decided += outcome.decided
    print(f"{differences} differences among {decided:,} answers in {time.monotonic() - started:.0f} s")
    return 1 if differences or not decided else 0


if __name__ == "__main__":
    sys.exit(main())
