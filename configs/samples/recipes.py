"""Functions for amides.yaml and r-groups.yaml."""

from functools import cache

from rdkit import Chem
from rdkit.Chem import rdChemReactions, rdRGroupDecomposition

read_reaction, read_smiles = cache(rdChemReactions.ReactionFromSmarts), cache(Chem.MolFromSmiles)


def products(record, reaction, partners):
    """The record is the first reactant. Each partner is a SMILES and a name."""
    for partner in map(read_smiles, partners):
        made = read_reaction(reaction).RunReactants((record.mol, partner))
        for number, smiles in enumerate(sorted({Chem.MolToSmiles(product) for (product,) in made}), 1):
            yield {"smiles": smiles, "id": f"{record['id'] or record['smiles']}+{partner.GetProp('_Name')}.{number}"}


def r_groups(record, core):
    """Number every place of the core that may vary, so that a column means the same place in each molecule."""
    rows, _ = rdRGroupDecomposition.RGroupDecompose([read_smiles(core)], [record.mol], asSmiles=True)
    return {**record, **(rows[0] if rows else {})}
