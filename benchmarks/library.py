"""Preparing a library: the whole job against a plain RDKit script, a filter on weight and size, and de-duplication."""

from __future__ import annotations

import argparse
import gzip
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from harness import Bench, benchmark, lines_of
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors
from rdkit.Chem.FilterCatalog import FilterCatalog, FilterCatalogParams

from molbag.chem.molecules import convert, record_key
from molbag.errors import RecordError

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from chem.odd_chemistry import KNOWN_TO_THE_KERNEL, is_pipeline_parent, odd_smiles, pipeline_parent

with rdBase.BlockLogs():
    from chembl_structure_pipeline import get_parent_mol, standardize_mol

PREPARATION = [
    "standardize",
    {"descriptors": ["mw", "clogp", "tpsa", "inchikey"]},
    {"filter": "mw <= 500 and tpsa < 140"},
    {"rules": "lipinski"},
    {"alerts": "pains"},
    "dedupe",
]
PAINS = FilterCatalog(FilterCatalogParams.FilterCatalogs.PAINS)
PEER_SHARE = 6
"""The plain script needs minutes for the whole library, so it gets the first sixth unless told otherwise."""


def plain_preparation(
    lines: list[bytes], with_inchikey: bool = True
) -> list[tuple[str, tuple[str, float, float, float, str]]]:
    """Each survivor's canonical SMILES and its row, duplicates still among them."""
    survivors = []
    for line in lines:
        smiles, name = line.decode().rsplit(maxsplit=1)
        mol, _ = get_parent_mol(standardize_mol(Chem.MolFromSmiles(smiles)))
        Chem.SanitizeMol(mol)
        mw, clogp, tpsa = Descriptors.MolWt(mol), Descriptors.MolLogP(mol), Descriptors.TPSA(mol)
        row = name, mw, clogp, tpsa, Chem.MolToInchiKey(mol) if with_inchikey else ""
        violations = (mw > 500) + (clogp > 5) + (Descriptors.NHOHCount(mol) > 5) + (Descriptors.NOCount(mol) > 10)
        if mw <= 500 and tpsa < 140 and violations <= 1 and not PAINS.HasMatch(mol):
            survivors.append((Chem.MolToSmiles(mol), row))
    return survivors


def prepare(context: Bench) -> None:
    library = lines_of(context.data("libraries/chembl.smi.gz"))
    lines = library[: context.scaled(len(library))]
    shared = lines if context.options.whole_peer else lines[: max(1, len(lines) // PEER_SHARE)]
    source, output, job = (context.scratch / name for name in ("chembl.smi.gz", "library.parquet", "prepare.yaml"))
    source.write_bytes(gzip.compress(b"".join(lines)))
    job.write_text(json.dumps({"input": str(source), "stages": PREPARATION, "output": str(output)}))
    ours = context.molbag("run", job)
    seconds, shares = context.in_processes(plain_preparation, shared)
    firsts: dict[str, tuple[str, float, float, float, str]] = {}
    for key, row in (survivor for share in shares for survivor in share):
        firsts.setdefault(key, row)
    names = {line.split()[-1].decode() for line in shared}
    kept = [(row["id"], row["inchikey"]) for row in pq.read_table(output).to_pylist() if row["id"] in names]
    context.require_same("survivors", kept, [(row[0], row[-1]) for row in firsts.values()])
    rate, peer_rate = len(lines) / ours.seconds, len(shared) / seconds
    detail = f"{rate:,.0f} against {peer_rate:,.0f} a second; survivors compared among {len(shared):,} molecules"
    context.figure("preparing ChEMBL, against the plain script", rate / peer_rate, at_least=3, detail=detail)


def plain_filter(lines: list[bytes]) -> list[bool]:
    molecules = (Chem.MolFromSmiles(line.split()[1]) for line in lines)
    return [bool(mol) and Descriptors.MolWt(mol) < 350 and mol.GetNumHeavyAtoms() > 10 for mol in molecules]


def filter_pubchem(context: Bench) -> None:
    sample, count = lines_of(context.data("pubchem/CID-SMILES.gz")), context.scaled(10_000_000)
    source, output = context.repeated("CID-SMILES", sample, count), context.scratch / "small.smi"
    context.molbag(
        "filter", "mw < 350", context.data("pubchem/CID-SMILES.gz"), "--count", "--kernel=always"
    )  # compiles it
    ours = context.molbag("filter", "mw < 350 and heavy_atoms > 10", source, "-o", output)
    seconds, shares = context.in_processes(plain_filter, sample)
    passes = [passed for share in shares for passed in share]
    expected = [line.split()[0] for line, passed in zip(sample[:count], passes, strict=False) if passed]
    with output.open("rb") as kept:
        context.require_same("first hits", [next(kept).split()[1] for _ in expected], expected)
    rounds, rest = divmod(count, len(sample))
    context.require_same("number of hits", ours.report["records"]["kept"], rounds * sum(passes) + sum(passes[:rest]))
    rate, peer_rate = count / ours.seconds, len(sample) / seconds
    detail = f"{rate:,.0f} against {peer_rate:,.0f} a second"
    context.figure("filter on mw and heavy_atoms, against RDKit", rate / peer_rate, at_least=30, detail=detail)
    source.unlink()


def dedupe_many_keys(context: Bench) -> None:
    distinct = context.scaled(20_000_000)
    repeats = range(0, distinct, 20)
    source = context.scratch / "keys.csv"
    with source.open("w") as file:
        file.write("key,copy\n")
        for copy, numbers in enumerate([range(distinct), repeats]):
            file.writelines(f"{number * 0x9E3779B97F4A7C15F39CC:027X},{copy}\n" for number in numbers)
    output = context.scratch / "distinct.parquet"
    ours = context.molbag("dedupe", "--key", "key", source, "--format", "csv", "-o", output)
    copies = pq.read_table(output, columns=["copy"])["copy"].value_counts().to_pylist()
    context.require_same("records kept", copies, [{"values": "0", "counts": distinct}])
    detail = f"{distinct:,} keys in {ours.seconds:.1f} s"
    context.figure("peak memory of dedupe", ours.peak_bytes / 1e9, "GB", at_most=2, detail=detail)


def plain_inchikeys(smiles: list[str]) -> list[str]:
    return [Chem.MolToInchiKey(Chem.MolFromSmiles(text)) for text in smiles]


def inchikeys(context: Bench) -> None:
    header, *lines = lines_of(context.data("libraries/chembl_30_chemreps_10k.txt.gz"))
    lines = lines[: context.scaled(len(lines))]
    source = context.repeated("chemreps.txt", lines, len(lines), header)
    ours = [row.split("\t")[-1] for row in context.molbag("descriptors", "inchikey", source).printed.splitlines()]
    _, smiles, _, chembls = zip(*(line.decode().rstrip("\r\n").split("\t") for line in lines), strict=True)
    rdkits = [key for share in context.in_processes(plain_inchikeys, smiles)[1] for key in share]
    agree = [our == chembl for our, rdkit, chembl in zip(ours, rdkits, chembls, strict=True) if rdkit == chembl]
    detail = f"RDKit's agree for {len(agree):,} of {len(lines):,}"
    context.figure(
        "InChIKeys that are ChEMBL's, where RDKit's are", 100 * sum(agree) / len(agree), "%", 100, None, detail
    )


def _sample_smiles(context: Bench, odd: list[str]) -> Iterator[tuple[str, list[str]]]:
    patterns = ("pubchem/CID-SMILES.gz", "pubchem/*.smi.gz", "libraries/*", "ring-systems/*")
    for path in sorted(path for pattern in patterns for path in context.data("").glob(pattern)):
        if ".sdf" not in path.name:
            smiles = [row.split("\t")[0] for row in context.molbag("convert", path).printed.splitlines()]
            yield path.name, smiles[: context.scaled(len(smiles))]
    yield "generated odd chemistry", odd


def _wrong_parents(rows: list[dict[str, str]]) -> list[str]:
    return [row["input_smiles"] for row in rows if not is_pipeline_parent(row["smiles"], row["input_smiles"])]


def _wrong_measures(rows: list[dict[str, str]]) -> list[str]:
    pairs = ((row, Chem.MolFromSmiles(row["smiles"])) for row in rows)
    return [
        row["smiles"] for row, mol in pairs if any(row[name] != of(mol) for name, of in KNOWN_TO_THE_KERNEL.items())
    ]


def _wrong_pains(rows: list[dict[str, str]]) -> list[str]:
    def alerts(smiles: str) -> str:
        return "; ".join(f"pains: {entry.GetDescription()}" for entry in PAINS.GetMatches(Chem.MolFromSmiles(smiles)))

    return [row["smiles"] for row in rows if row["why"] != alerts(row["smiles"])]


COMPARISONS = {
    "parents": (["standardize"], _wrong_parents),
    "measures": (["descriptors", ",".join(KNOWN_TO_THE_KERNEL)], _wrong_measures),
    "pains": (["alerts", "pains", "--annotate", "why"], _wrong_pains),
}


def compare(context: Bench) -> None:
    """Every shortcut against the slow way, molecule by molecule."""
    source, output, rejects = (context.scratch / name for name in ("sample.smi", "sample.parquet", "rejects.jsonl"))
    for name, smiles in _sample_smiles(context, odd_smiles(context.scaled(30_000), seed=1)):
        source.write_text("".join(f"{text}\t{number}\n" for number, text in enumerate(smiles)))
        for subject in context.options.compare:
            command, find_wrong = COMPARISONS[subject]
            context.molbag(*command, source, "--kernel", "always", "-o", output, "--rejects", rejects)
            rows = pq.read_table(output).to_pylist()
            wrong = [text for share in context.in_processes(find_wrong, rows)[1] for text in share]
            lost = [smiles[int(json.loads(line)["id"])] for line in lines_of(rejects)]
            wrong += [text for text in lost if subject != "parents" or pipeline_parent(text)]
            context.require_same(f"{subject} of {name}", wrong, [])
            context.figure(f"{subject} compared in {name}", len(smiles), "", detail=f"{len(wrong)} differ")


def checked_writing(context: Bench) -> None:
    """CPU time to read a molecule and write it, with molbag's check and by RDKit alone."""
    smiles = [line.split()[1] for line in lines_of(context.data("pubchem/CID-SMILES.gz"))]
    smiles = smiles[:: max(1, round(1 / context.options.scale))]
    molblocks = b"".join(lines_of(context.data("pubchem/compounds.sdf.gz"))).split(b"$$$$\n")[:-1]
    for name, texts, read, ours, rdkits in [
        (
            "SMILES to SD",
            smiles,
            Chem.MolFromSmiles,
            partial(convert, notation="smiles", wanted="molblock"),
            Chem.MolToMolBlock,
        ),
        (
            "SD to SMILES",
            molblocks,
            Chem.MolFromMolBlock,
            partial(convert, notation="molblock", wanted="smiles"),
            Chem.MolToSmiles,
        ),
        ("the key of dedupe", smiles, Chem.MolFromSmiles, partial(record_key, notation="smiles"), Chem.MolToSmiles),
    ]:
        checked, plain = _microseconds(texts, read, ours), _microseconds(texts, read, partial(_unchecked, rdkits))
        context.figure(f"{name}, time against RDKit's", checked / plain, detail=f"{checked:.0f} against {plain:.0f} µs")


def _unchecked(write: Callable[[Chem.Mol], str], mol: Chem.Mol, _: bytes) -> str:
    return write(mol)


def _microseconds(
    texts: list[bytes], read: Callable[[bytes], Chem.Mol], write: Callable[[Chem.Mol, bytes], str]
) -> float:
    started = time.process_time()
    for text in texts:
        if mol := read(text):
            with suppress(RecordError):
                write(mol, text)
    return (time.process_time() - started) / len(texts) * 1e6


PARTS = {
    "prepare": prepare,
    "filter": filter_pubchem,
    "dedupe": dedupe_many_keys,
    "inchikeys": inchikeys,
    "writing": checked_writing,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--whole-peer", action="store_true", help="run the plain script on the whole library")
    parser.add_argument("--compare", nargs="+", choices=COMPARISONS, help="in place of timing; takes minutes for each")
    with benchmark(__doc__, parser) as context, rdBase.BlockLogs():
        for part in [compare] if context.options.compare else [PARTS[name] for name in context.options.only]:
            part(context)
