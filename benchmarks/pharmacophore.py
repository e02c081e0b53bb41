"""Pharmacophore search against CDK's: whole commands, on the same files and cores."""

from __future__ import annotations

from pathlib import Path

import cdk_pharmacophore as cdk
from harness import Bench, benchmark, sd_records_of, time_command
from peers import cdk_program
from rdkit import Chem, rdBase

RECORDS = 200_000
GROUPS = {
    "Ring": "c1ccccc1|a1aaaa1",
    "Amine": "[NX3;H2,H1;!$(NC=O)]",
    "Donor": "[#7,#8;!H0]",
    "Acceptor": "[OX1,nX2]",
    "Halogen": "[F,Cl,Br,I]",
    "Hydroxyl": "[OX2H]",
}
QUERIES: dict[str, cdk.Distances] = {
    "triangle": [("Ring", "Donor", 5.0, 7.0), ("Ring", "Acceptor", 3.0, 4.5), ("Donor", "Acceptor", 6.0, 8.0)],
    "pair": [("Ring", "Amine", 5.0, 7.0)],
    "chain": [("Halogen", "Ring", 3.0, 3.4), ("Ring", "Acceptor", 4.0, 5.0), ("Acceptor", "Donor", 2.0, 3.0)],
    "phenol": [("Ring", "Hydroxyl", 2.7, 2.9)],
}


def hits_in(path: Path) -> list[list[str]]:
    with rdBase.BlockLogs():
        records = Chem.SDMolSupplier(path, sanitize=False) if path.stat().st_size else []
        return [[mol.GetProp(name) for name in ("_Name", "pharmacophore", "matches")] for mol in records]


def compare(context: Bench, peer: list[str], files: list[Path], records: int, names: list[str]) -> None:
    query, output = context.scratch / "query.xml", context.scratch / "hits.sdf"
    query.write_text(cdk.as_xml(GROUPS, {name: QUERIES[name] for name in names}))
    theirs = time_command([*peer, query, *files])
    expected = [line.split("\t") for line in theirs.printed.splitlines()]
    written = context.molbag("pharmacophore", query, *files, "-o", output)
    label = f"pharmacophore, {len(names)} {'query' if len(names) == 1 else 'queries'}"
    context.require_same(label, hits_in(output), expected)
    rates = f"{records / written.seconds:,.0f} records/s against {records / theirs.seconds:,.0f}"
    detail = f"{rates}; {len(expected):,} hits; {written.report['kernel']['deferred']:,} deferred"
    context.figure(f"{label}, to an SD file, against CDK", theirs.seconds / written.seconds, at_least=3, detail=detail)
    if len(names) == 1:
        printed = context.molbag("pharmacophore", query, *files)
        context.require_same(label, [line.split("\t")[1:4] for line in printed.printed.splitlines()], expected)
        context.figure(f"{label}, printed with SMILES, against CDK", theirs.seconds / printed.seconds)


def main() -> None:
    with benchmark(__doc__) as context:
        peer = cdk_program("CdkPharmacophore", context.scratch)
        samples = [record for path in sorted(context.data("3d").iterdir()) for record in sd_records_of(path)]
        samples = [b"%d\n%s" % (number, record.partition(b"\n")[2]) for number, record in enumerate(samples)]
        workers = context.options.workers
        share = context.scaled(RECORDS // workers)
        files = [context.repeated(f"{number}.sdf", samples, share) for number in range(workers)]  # a CDK thread each
        (query := context.scratch / "query.xml").write_text(cdk.as_xml(GROUPS, QUERIES))
        warm_up = context.repeated("warm-up.sdf", samples, 10)
        context.molbag("pharmacophore", query, warm_up, "--kernel", "always")  # compiles it, once on a machine
        compare(context, peer, files, share * workers, ["triangle"])
        compare(context, peer, files, share * workers, list(QUERIES))


if __name__ == "__main__":
    main()
