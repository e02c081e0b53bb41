"""Conjugation beside a dative bond, where an atom has a fourth connection that takes none of its electrons."""

from itertools import product

from kernel.differential import assert_same, compare_hits

from molbag.chem.query import Query


def test_hybridisation_beside_a_dative_donor() -> None:
    starts = ["O", "N", "[O-]", "CS", "[CH2-]", "C=C", "FN(C)", "[Pt][NH2]", "[Pt][NH]", "[Li][OH]"]
    middles = ["C=", "N=", "C(N)=", "C#", "C", "[CH]([Li])=", "[C]([Pt])(C)=", "C(=O)", "C(=[CH2][Li])"]
    ends = ["[CH2][Li]", "[CH2][Pt]", "[NH][Pt]", "[N](C)[Fe]", "[C](O)(N)[Pd]", "[CH][Cu]", "[O][Zn]", "[NH2][Pt]"]
    texts = ["".join(parts) for parts in product(starts, middles, ends)]
    outcome = compare_hits([Query.parse(f"[#{z};^{n}]") for z in (6, 7, 8, 16) for n in (1, 2, 3)], texts, "smiles")
    assert_same(outcome, 0.5)
    assert outcome.hits > 500
