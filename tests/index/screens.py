"""Compares the rows that an index lets through with the hits that RDKit finds, with no kernel."""

from unittest.mock import patch

import numpy as np
from kernel.differential import Outcome, RDKitSearch, read
from rdkit import Chem

from molbag.index import queries, screening
from molbag.index.reader import Index
from molbag.index.records import records_of
from molbag.index.shard import Reading, Selection, Shard
from molbag.storage.listing import find_files

_THOROUGH = {"_FEW_ROWS": -1, "_SAVED": 1e12, "_MOST_FRAGMENTS": 10_000, "_WORTH_GOING_ON": 2}


def shards_of(folder):
    (manifest,) = find_files(str(folder), {}, bool, [])
    return list(map(Shard, Index.of(manifest).shards))


def molecules_in(shard):
    blocks = map(records_of, shard.blocks(Selection(range(shard.rows + 1)), Reading(True, is_accounted=False)))
    return [read(records.structures[row], records.notation) for records in blocks for row in range(len(records))]


def _ruled_out(shard, query):
    is_ruled_out = np.ones(shard.rows, bool)
    is_ruled_out[queries.Substructures([query]).prepared(False).rows(shard, False)] = False
    return is_ruled_out


def compare_candidates(shard, molecules, parsed, language="smarts"):
    """Every column that could rule out a row is read. The rows that are ruled out count as decided."""
    parsed = list(parsed)
    with patch.multiple(screening, **_THOROUGH), patch.object(queries, "_WORTH_PICKING", 1):
        ruled_out = np.column_stack([_ruled_out(shard, query) for query in parsed])
    search, missed = RDKitSearch([query.text for query in parsed], language), []
    for mol, own in zip(molecules, ruled_out, strict=True):
        hits = np.flatnonzero(search.answers(mol, own.tolist()))
        missed += [f"{parsed[number].text} in {Chem.MolToSmiles(mol)}" for number in hits]
    return Outcome(ruled_out.size, int(ruled_out.sum()), differences=missed)
