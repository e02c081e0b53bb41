"""The index: building it, its size, and its answers beside those of FPSim2, SubstructLibrary and molbag's own scan."""

import argparse
import csv
import os
import random
import time
from contextlib import suppress
from functools import partial
from itertools import islice
from statistics import median

import numpy as np
from canonical import COUNT, WHOLE_COUNT, varied
from harness import benchmark, lines_of
from peers import molecules
from psutil import virtual_memory
from rdkit import Chem
from rdkit.Chem import rdSubstructLibrary

import molbag

PARTS = ("similarity", "molecules", "smarts", "commands")
MORGAN = {"radius": 2, "fpSize": 2048}
BUILT_BY_PEERS, SEARCHED_BY_FPSIM2, QUERIES = 20_000, 1_000_000, 100
WHOLE_FILES = 4
SELECTIVE, OXAMIDE = 0.001, "NC(=O)C(=O)N"
MOST_FRAGMENTS = 3  # in a query, since more can take RDKit hours
RARE = "O=C1C=CC(=O)N1c1ccccc1Br"
BROAD = ("C", "c1ccccc1", "C(=O)N", "[R2]", "[!#6;!#1]~[#6]~[#6]~[!#6]")


class Library:
    """Distinct molecules: those of the PubChem sample, each with each of some groups."""

    def __init__(self, context):
        self.context, self.count = context, context.scaled(2 * COUNT)
        self.path, self.folder = context.scratch / "library.smi", context.scratch / "library.molbag"
        self.slice, step = [], self.count // context.scaled(BUILT_BY_PEERS) | 1
        with self.path.open("w") as file:
            for number, text in enumerate(varied(context.data("pubchem/CID-SMILES.gz"), self.count)):
                file.write(f"{text}\t{number}\n")
                if number % step == 0:
                    self.slice.append(text)

    def opened(self):
        index = molbag.open_index(self.folder, workers=self.context.options.workers, kernel="always")
        for _ in range(3):  # so that each process has started
            index.count(OXAMIDE)
        return index


def timed(call, *arguments, **settings):
    started = time.perf_counter()
    result = call(*arguments, **settings)
    return time.perf_counter() - started, result


def some_of(items):
    return random.Random(0).sample(items, min(QUERIES, len(items)))


def size_of(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def fpsim2_build(folder, smiles):
    from FPSim2.io import create_db_file

    create_db_file(
        [[text, at] for at, text in enumerate(smiles)],
        str(folder / f"{os.getpid()}.h5"),
        "smiles",
        "Morgan",
        dict(MORGAN),
    )


def building(context, library):
    built = context.molbag("index", library.path, "-o", f"{library.folder}/")
    seconds, _ = context.in_processes(partial(fpsim2_build, context.scratch), library.slice)
    rate, peer_rate = library.count / built.seconds, len(library.slice) / seconds
    detail = f"{built.seconds:.0f} s for {library.count:,}; {rate:,.0f} a second against {peer_rate:,.0f}"
    context.figure("building over FPSim2", rate / peer_rate, at_least=50, detail=detail)
    context.figure("  memory, all processes", built.peak_bytes / 1e9, "GB", at_most=2)
    size = size_of(library.folder) / library.count
    detail = f"of which the input has {library.path.stat().st_size / library.count:.0f}"
    context.figure("  size of a molecule", size, "bytes", at_most=450, detail=detail)


def fpsim2_engine(context, library):
    """On every tenth molecule or so. Its own build would take 20 minutes, so it is handed the bits that RDKit gives."""
    import tables
    from FPSim2 import FPSim2Engine
    from FPSim2.io import create_db_file
    from FPSim2.io.backends.pytables import sort_db_file

    step, path = library.count // context.scaled(SEARCHED_BY_FPSIM2) | 1, str(context.scratch / "peer.h5")
    with library.path.open() as file:
        (some := context.scratch / "some.smi").write_text("".join(islice(file, 0, None, step)))
    result = molbag.read(some).then("fingerprint").run().to_arrow()
    stored = np.frombuffer(bytes.fromhex("".join(result["fingerprint"].to_pylist())), np.uint8).reshape(len(result), -1)
    words = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little"))[stored].view(">u8")
    rows = np.column_stack([result["id"].cast("uint64"), words, np.bitwise_count(words).sum(axis=1, dtype=np.uint64)])
    create_db_file([], path, "smiles", "Morgan", dict(MORGAN), sort_by_popcnt=False)
    with tables.open_file(path, "a") as database:
        database.root.fps.append(rows.astype("<u8").view(database.root.fps.dtype).ravel())
        database.root.fps.cols.popcnt.reindex()
    sort_db_file(path)
    return FPSim2Engine(path), step, len(rows)


def similarity(context, library):
    """The queries are molecules of the library, so each has hits."""
    (engine, step, count), queries, workers = (
        fpsim2_engine(context, library),
        some_of(library.slice),
        context.options.workers,
    )
    kinds = {
        "Tanimoto of 0.7": ({"threshold": 0.7}, partial(engine.similarity, threshold=0.7), 8),
        "top 10": ({"top": 10}, partial(engine.top_k, k=10, threshold=0), 4),
    }
    with library.opened() as index:
        for name, (settings, peer, at_least) in kinds.items():
            ours = [timed(index.similar, query, **settings) for query in queries]
            tries = [[timed(peer, query, n_workers=cores) for query in queries] for cores in sorted({1, workers})]
            seconds = median(each for each, _ in ours)
            peer_seconds = min(median(each for each, _ in theirs) for theirs in tries) * library.count / count
            detail = f"{1000 * seconds:.1f} ms against {1000 * peer_seconds:.0f}"
            context.figure(f"{name} over FPSim2", peer_seconds / seconds, at_least=at_least, detail=detail)
            if "threshold" in settings:
                ids = ({int(id) for id in result.to_arrow()["id"].to_pylist()} for _, result in ours)
                in_slice = [{id for id in own if id % step == 0} for own in ids]
                context.require_same(name, in_slice, [set(found["mol_id"].tolist()) for _, found in tries[0]])


def substruct_library(smiles):
    """As RDKit's documentation advises for a large set, with pattern fingerprints as the screen."""
    texts, patterns = rdSubstructLibrary.CachedTrustedSmilesMolHolder(), rdSubstructLibrary.PatternHolder()
    for mol in molecules(smiles):
        texts.AddSmiles(Chem.MolToSmiles(mol))
        patterns.AddFingerprint(patterns.MakeFingerprint(mol))
    return rdSubstructLibrary.SubstructLibrary(texts, patterns)


def users_queries(context):
    texts = [line.decode().split()[0] for line in lines_of(context.data("smarts/bindingdb-substructure.smarts"))]
    return some_of([text for text in texts if text.count(".") < MOST_FRAGMENTS and any(molecules([text]))])


def molecule_queries(context, library):
    queries = users_queries(context)
    with library.path.open() as file:
        some = [line.split()[0] for line in islice(file, 0, None, library.count // context.scaled(100_000) | 1)]
    peer, settings = substruct_library(some), {"useChirality": True, "numThreads": context.options.workers}
    theirs = [timed(peer.CountMatches, Chem.MolFromSmiles(query), **settings) for query in queries]
    with library.opened() as index:
        seconds = median(timed(index.count, query, language="smiles")[0] for query in queries)
    peer_seconds = median(each for each, _ in theirs) * library.count / len(peer)
    detail = f"{1000 * seconds:.1f} ms against {1000 * peer_seconds:,.0f}"
    context.figure(
        "counting BindingDB's queries over SubstructLibrary", peer_seconds / seconds, at_least=20, detail=detail
    )
    molbag.from_smiles(some).run(small := context.scratch / "small.molbag")
    with molbag.open_index(small) as index:
        counts = [index.count(query, language="smiles") for query in queries]
    context.require_same("BindingDB's queries", counts, [count for _, count in theirs])


def smarts_queries(context, library):
    """Of Ehrlich and Rarey's benchmark and ChEMBL's alerts. Only the queries around the median are timed as scans."""
    texts = [line.decode().split()[0] for line in lines_of(context.data("smarts/ehrlich-rarey.smarts"))]
    with context.data("smarts/alert_collection.csv").open() as file:
        texts += [row["smarts"] for row in csv.DictReader(file)]
    found = []
    with library.opened() as index:
        for text in (text for text in some_of(texts) if text.count(".") < MOST_FRAGMENTS):
            with suppress(molbag.UsageError):
                found.append((*timed(index.count, text), text))
    selective = sorted(each for each in found if each[1] < SELECTIVE * library.count)
    ratios = []
    for seconds, count, text in selective[len(selective) // 2 - 2 :][:5]:
        scan = context.molbag("search", text, library.path, "--count")
        context.require_same(text, count, int(scan.printed))
        ratios.append(scan.seconds / seconds)
    times = 1000 * np.percentile([seconds for seconds, *_ in selective], [50, 90])
    detail = f"{len(selective)} queries; median {times[0]:.1f} ms, and nine in ten within {times[1]:.0f}"
    context.figure("selective SMARTS over the scan", median(ratios), at_least=50, detail=detail)


def commands(context, library):
    ratios = {}
    for text in BROAD:
        inputs = (library.folder, library.path)
        runs = [[context.molbag("search", text, each, "--count") for each in inputs] for _ in range(3)]
        context.require_same(text, *(each.printed for each in runs[0]))
        ratios[text] = median(scan.seconds / ours.seconds for ours, scan in runs)
    detail = ", ".join(f"{ratio:.2f}" for ratio in ratios.values())
    context.figure("the worst of some broad queries over the scan", min(ratios.values()), at_least=1, detail=detail)
    with library.path.open() as file:
        (small := context.scratch / "small.smi").write_text("".join(islice(file, 1000)))
    for name, command in {"search": ("search", RARE), "similar": ("similar", library.slice[-1])}.items():
        runs = [[context.molbag(*command, each).seconds for each in (library.folder, small)] for _ in range(7)]
        seconds, least = map(median, zip(*runs, strict=True))
        detail = f"{seconds:.2f} s against {least:.2f}"
        context.figure(
            f"a selective `{name}` over a job of 1,000 lines",
            seconds / least,
            at_most=1.3 if name == "search" else None,
            detail=detail,
        )
        forget(library.folder)
        context.figure("  with a cold cache", context.molbag(*command, library.folder).seconds, "s")


def forget(folder):
    """Drop its files from the system's cache."""
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def build_whole(context, folder):
    """Of a few files in turn, so that the disk need not hold all the work at once. Gives some of the molecules."""
    count, path = context.scaled(WHOLE_COUNT), context.scratch / "part.smi"
    lines = (f"{text}\t{at}\n" for at, text in enumerate(varied(context.data("pubchem/CID-SMILES.gz"), count)))
    runs, hits, some = [], 0, []
    for number in range(WHOLE_FILES):
        with (part := path.with_stem(f"part-{number}")).open("w") as file:
            file.writelines(islice(lines, -(-count // WHOLE_FILES)))
        with part.open() as file:
            some += [line.split()[0] for line in islice(file, 0, None, count // (4 * QUERIES) | 1)]
        runs.append(context.molbag("index", part, "-o", f"{folder}/", "--append"))
        hits += int(context.molbag("search", OXAMIDE, part, "--count").printed)
        part.unlink()
    context.require_same(OXAMIDE, int(context.molbag("search", OXAMIDE, folder, "--count").printed), hits)
    context.figure(f"building an index of {count:,}", sum(run.seconds for run in runs) / 60, "min")
    context.figure("  memory, all processes", max(run.peak_bytes for run in runs) / 1e9, "GB", at_most=2)
    context.figure("  size", size_of(folder) / 1e9, "GB", detail=f"beside {virtual_memory().total / 1e9:.0f} of memory")
    return some


def whole_dump(context):
    some = some_of(build_whole(context, folder := context.scratch / "whole.molbag"))
    for name, command in {"search": ("search", RARE), "similar": ("similar", some[0])}.items():
        forget(folder)
        cold, warm = (context.molbag(*command, folder).seconds for _ in range(2))
        context.figure(f"a selective `{name}`", warm, "s", detail=f"{cold:.1f} s with a cold cache")
    forget(folder)
    with molbag.open_index(folder, workers=context.options.workers, kernel="always") as index:
        kinds = {
            "Tanimoto of 0.7": (partial(index.similar, threshold=0.7), some),
            "top 10": (partial(index.similar, top=10), some),
            "counting BindingDB's queries": (partial(index.count, language="smiles"), users_queries(context)),
        }
        for name, (ask, queries) in kinds.items():
            first, again = np.median([[timed(ask, query)[0] for _ in range(2)] for query in queries[:50]], axis=0)
            context.figure(f"{name}, asked again", 1000 * again, "ms", detail=f"{1000 * first:.0f} ms the first time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--whole", action="store_true", help="only build and search an index of 124 million")
    with benchmark(__doc__, parser, PARTS) as bench:
        if bench.options.whole:
            whole_dump(bench)
        else:
            building(bench, distinct := Library(bench))
            for part, measure in zip(PARTS, (similarity, molecule_queries, smarts_queries, commands), strict=True):
                if bench.wants(part):
                    measure(bench, distinct)
