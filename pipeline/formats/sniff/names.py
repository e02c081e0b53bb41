"""What the name of a column says about it."""

import re
from functools import lru_cache

_MOLECULE = "compounds?|cpd|cmpd|mol|molecules?"
_FORM = (
    "canonical|can|isomeric|iso|absolute|connectivity|standard(?:i[sz]ed)?|std|rdkit|openeye|pubchem|cx"
    f"|string|code|[23]d|structures?|{_MOLECULE}"
)
_NOTATION = "smiles?|smi|inchi|mol ?(?:file|block)|ctab"
_PLAIN_STRUCTURE = re.compile(f"(?:(?:{_FORM}|ligand|parent) ?)*(?:{_NOTATION})(?: (?:{_FORM}))*")
_FORM_WORD = re.compile(f"(?:{_FORM}|{_NOTATION}|file|block)+")
_ROLE = f"{_MOLECULE}|ligand|drug|monomer|substance|chemical"
_BYSTANDER = re.compile(r"solvent|scaffold|murcko|counter ?ion")

# From the surest to the least sure.
_ID_NAMES = (
    re.compile(rf"(?:.+ )?(?:{_ROLE}) ?(?:\w+ )?(?:id|cid|identifier)|.*\bid of (?:{_ROLE})"),
    re.compile(r"(?:.+ )?(?:id|cid|identifier|idnumber|id (?:number|no))|(?:zinc|chembl)id"),
    re.compile(
        r"(?:cat|catalog|catalogue|compound|product|reg|registry) ?(?:no|nr|number|code)|code|(?:.+ )?sid|id .+"
    ),
    re.compile(rf"(?:(?:.+ )?(?:{_ROLE}|product|pref|preferred|common|generic) ?)?(?:name|title)"),
    re.compile(r"compound|molecule|label"),
)
_OTHER_THING = re.compile(
    r"\b(?:plate|well|rack|box|target|protein|uniprot|gene|chain|cell|organism|tax|taxon|assay|activity|experiment"
    r"|project|document|doc|article|patent|pubmed|reference|source|src|record|entry|pdb|set|cluster"
    r"|study|run|screen|library|series|scaffold|solvent|reaction|user|publication|container|platewell)\b"
    rf"(?! (?:{_ROLE}) id$)|\bparent\b"
)
WEAKEST_ID = len(_ID_NAMES)


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """`Compound_ID`, `compoundId` and `#compound id` all give `compound id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=I[Dd]\b)", " ", name))).casefold()


def names_structure(name: str) -> bool:
    """Whether the name can mean nothing else, as `Canonical SMILES` and `molfile` cannot."""
    return bool(_PLAIN_STRUCTURE.fullmatch(words(name)))


def names_smarts(name: str) -> bool:
    return bool(re.fullmatch(r"(\w+ )?smarts( (pattern|query|string))?", words(name)))


def names_molecule(name: str) -> bool:
    """Such a column may hold structures, or names."""
    return bool(re.fullmatch(f"{_ROLE}|structures?", words(name)))


def hints_at_structure(name: str) -> bool:
    return names_structure(name) or names_molecule(name) or bool(re.search(r"smiles|\binchi\b", words(name)))


def subject(name: str) -> str:
    """What the structures are of: `ligand` for `Ligand InChI`, and nothing for `Canonical SMILES`."""
    return " ".join(word for word in words(name).split() if not _FORM_WORD.fullmatch(word))


def names_bystander(name: str) -> bool:
    """Structures that stand beside a table's molecules."""
    return bool(_BYSTANDER.search(words(name)))


def id_rank(name: str) -> int | None:
    """The lower, the surer that the column names the molecule. None if it is no id at all."""
    rank = next((rank for rank, pattern in enumerate(_ID_NAMES) if pattern.fullmatch(words(name))), None)
    return WEAKEST_ID if rank is not None and _OTHER_THING.search(words(name)) else rank
