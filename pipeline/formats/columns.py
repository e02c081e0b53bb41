"""Find the columns that hold the SMILES and the id, and name the others."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ..errors import MolbagError, UsageError
from .base import ReadOptions

Cells = Sequence[Sequence[str]]
"""A few values of each column."""

_SMILES_NAME = re.compile(
    r"((canonical|can|isomeric|iso|absolute|connectivity|standard(i[sz]ed)?|std|parent|rdkit|openeye|pubchem|ligand"
    r"|compound|mol|molecule|cx) ?)*(smiles?|smi)( (string|code))?"
)
_STRUCTURE_NAME = re.compile(r"structures?|mol(ecules?)?|compounds?")
_OTHER_STRUCTURES = ("scaffold", "word")  # columns of molbag's own results
# From the surest to the least sure.
_ID_NAMES = (
    re.compile(r"(.+ )?(id|cid|identifier|idnumber|id (number|no))|(mol|molecule|compound|cpd|cmpd|zinc|chembl)id"),
    re.compile(r"(cat|catalog|catalogue|compound|product|reg|registry) ?(no|nr|number|code)|code|sid|id .+"),
    re.compile(r"((compound|molecule|mol|chemical|product|drug) ?)?(name|title)"),
    re.compile(r"compound|molecule|label"),
)
# Also element symbols, flags and codes such as NO, CO and Y/N.
_DOUBTFUL_SMILES = re.compile(r"[A-Za-z]{1,3}")


def words(name: str) -> str:
    """`Compound_ID`, `compoundId` and `#compound id` all give `compound id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=I[Dd]\b)", " ", name))).casefold()


@lru_cache(maxsize=4096)
def is_smiles(text: str) -> bool:
    from ..chem.sniff import looks_like_smiles

    return looks_like_smiles(text)


def is_certain_smiles(text: str) -> bool:
    return not _DOUBTFUL_SMILES.fullmatch(text) and is_smiles(text)


def names_smiles(name: str) -> bool:
    return bool(_SMILES_NAME.fullmatch(words(name)))


def names_structure(name: str) -> bool:
    return names_smiles(name) or bool(_STRUCTURE_NAME.fullmatch(words(name)))


def names_id(name: str) -> bool:
    return any(pattern.fullmatch(words(name)) for pattern in _ID_NAMES)


def smiles_by_content(cells: Cells) -> list[int]:
    """The columns that could hold the structures, from left to right."""
    counts = [sum(map(is_smiles, column)) for column in cells]
    ranked = sorted((at for at, count in enumerate(counts) if count), key=lambda at: -counts[at])
    mostly = [at for at in ranked if 2 * counts[at] >= sum(map(bool, cells[at]))]
    certain = [at for at in ranked if any(map(is_certain_smiles, cells[at]))]
    doubtful = [at for at in mostly if 2 * counts[at] > sum(map(bool, cells[at]))]
    return _among(mostly, certain) or doubtful or certain[:1]


def _among(places: list[int], others: list[int]) -> list[int]:
    return sorted(set(places) & set(others))


def holds_molecules(names: Sequence[str], cells: Cells, options: ReadOptions) -> bool:
    """For a job that can do without them, it takes a name or clear cases: `CN` and `NO` may be countries."""
    if options.insists_on_molecules() or any(map(names_smiles, names)):
        return True
    unclaimed = (pair for pair in zip(names, cells, strict=True) if pair[0] not in (*options.named, *_OTHER_STRUCTURES))
    return any(_is_of_smiles(name, list(filter(None, column))) for name, column in unclaimed)


def _is_of_smiles(name: str, values: list[str]) -> bool:
    is_named = names_structure(name) or "smiles" in name.casefold()
    if is_smiles(name) and 2 * sum(map(is_smiles, values)) > len(values):
        return True
    return 0 < len(values) <= 5 * sum(map(is_smiles if is_named else is_certain_smiles, values))


def choose_columns(
    file: str, names: Sequence[str], cells: Cells, options: ReadOptions, *, headed: bool = True
) -> tuple[int, int | None]:
    """The positions of the SMILES column and of the id column, if there is one."""
    id_at = None if options.id_column is None else find_column(file, names, options.id_column, "--id-column")
    if options.smiles_column is not None:
        smiles_at = find_column(file, names, options.smiles_column, "--smiles-column")
    else:
        candidates = _smiles_candidates(names, cells) if headed else smiles_by_content(cells)
        others = [at for at in candidates if at != id_at]
        smiles_at = _only(file, names, others or candidates, "the SMILES", "--smiles-column")
    if id_at is None and not headed:
        id_at = next(
            (at for at, column in enumerate(cells) if at != smiles_at and (any(column) or len(cells) == 2)), None
        )
    elif id_at is None and (candidates := _id_candidates(names, smiles_at)):
        id_at = _only(file, names, candidates, "the id", "--id-column")
    return smiles_at, id_at


def find_column(file: str, names: Sequence[str], wanted: str, flag: str) -> int:
    """By its name, in any letter case, or by its number from 1."""
    if found := _called(names, wanted):
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise UsageError(f"{file}: {flag} {wanted} is not one of its columns, which are {listed(names)}")


def _called(names: Sequence[str], wanted: str) -> list[int]:
    exact = [at for at, name in enumerate(names) if name == wanted]
    return exact or [at for at, name in enumerate(names) if name.strip().casefold() == wanted.strip().casefold()]


def _smiles_candidates(names: Sequence[str], cells: Cells) -> list[int]:
    if plain := _called(names, "smiles"):
        return plain
    likely = smiles_by_content(cells)
    named = [at for at, name in enumerate(names) if "smiles" in name.casefold() or names_smiles(name)]
    # A column of flags or symbols is no SMILES column just because some of them read as one.
    unnamed = [
        at for at in likely if any(map(is_certain_smiles, cells[at])) or all(map(is_smiles, filter(None, cells[at])))
    ]
    return _among(named, likely) or [at for at in named if names_smiles(names[at])] or unnamed or named


def _id_candidates(names: Sequence[str], smiles_at: int) -> list[int]:
    tiers = [_called(names, "id")[:1]]
    tiers += [[at for at, name in enumerate(names) if pattern.fullmatch(words(name))] for pattern in _ID_NAMES]
    return next(filter(None, ([at for at in tier if at != smiles_at] for tier in tiers)), [])


def _only(file: str, names: Sequence[str], candidates: list[int], role: str, flag: str) -> int:
    if not candidates:
        raise MolbagError(
            f"{file}: no column seems to hold {role}; if one does, name it with {flag}. The columns are {listed(names)}"
        )
    if len(candidates) > 1:
        choices = " or ".join(f"{names[at]!r} (column {at + 1})" for at in sorted(candidates)[:10])
        raise UsageError(f"{file}: {role} could be in {choices}; choose one with {flag}")
    return candidates[0]


def listed(names: Sequence[str], most: int = 50) -> str:
    return ", ".join(repr(name[:80]) for name in names[:most]) + ", ..." * (len(names) > most) or "none"


def distinct_names(names: Iterable[str], reserved: Sequence[str] = ("smiles", "id")) -> list[str]:
    """Number the names that repeat, or that clash with `smiles` and `id`: `id_2`, `id_3`."""
    names = list(names)
    taken = {*reserved, *names}
    if len(taken) == len(names) + len(reserved):
        return names
    last_number = dict.fromkeys(reserved, 1)
    for at, name in enumerate(names):
        if name in last_number:
            while names[at] in taken:
                last_number[name] += 1
                names[at] = f"{name}_{last_number[name]}"
            taken.add(names[at])
        last_number.setdefault(name, 1)
    return names


def other_columns(names: Sequence[str], smiles_at: int, id_at: int | None) -> tuple[tuple[int, str], ...]:
    """The position of each remaining column, and the name that it gets."""
    places = [at for at in range(len(names)) if at not in (smiles_at, id_at)]
    return tuple(zip(places, distinct_names(names[at] or f"column_{at + 1}" for at in places), strict=True))
