"""Why the kernel leaves a record to RDKit. Compiled functions return one of these, or DECIDED."""

_phrases = [""]


def _reason(phrase: str) -> int:
    _phrases.append(phrase)
    return len(_phrases) - 1


DECIDED = 0
SYNTAX = _reason("invalid or rare SMILES syntax")
EXTENSION = _reason("CXSMILES extension")
MOLFILE = _reason("not a plain molblock")
GEOMETRY = _reason("depends on coordinates")
TOO_LARGE = _reason("too many atoms or rings")
HYDROGENS = _reason("unusual hydrogen atom")
VALENCE = _reason("invalid or unusual valence")
METAL = _reason("ambiguous bond to a metal")
KEKULE = _reason("no Kekulé structure found")
KEKULE_CHOICE = _reason("depends on the Kekulé structure")
AROMATICITY = _reason("unusual aromatic system")
QUERY = _reason("stereo or rare query feature")
BUDGET = _reason("match too long")
ISOTOPE = _reason("unusual isotope")
STEREO = _reason("unusual stereo")
SYMMETRY = _reason("very symmetric rings")
UNWRITTEN = _reason("no plain SMILES")
PARENT = _reason("rare change to a parent")

DEFERRAL_REASONS = tuple(_phrases)
