"""Values that look like no secret, and that a message is of little use without."""

from __future__ import annotations

import os
import re

_WORD = r"(?>[a-z]?[A-Z]{,6}[a-z]{,15}(?:[A-Z]{1,2}[a-z]{2,15}){,3}[A-Z]{,4})(?:\d{1,2}(?:\.\d)?)?"
_NAME = re.compile(rf"{_WORD}(?:[-_ ()%]++{_WORD}){{,8}}")  # `pIC50`, `MolWt`, `IC50 (nM)`
_FILE_NAME = re.compile(r"[\w./~-]+\.[a-z][a-z0-9]{,6}")
_NUMBER = re.compile(r"-?\d{,10}(\.\d+){,3}(e-?\d+)?|\d{4}-\d\d-\d\d")
_ATOM = r"(?:\[[^\s\"'\[\]]*+|Cl|Br|[BCNOPSFIAbcnopsa*])"
_STRUCTURE = re.compile(rf"\(?{_ATOM}(?:{_ATOM}|[-=#:~@!,;&$/\\().%>\d\]]|(?<=\))[^\s\[]*\])*+|InChI=.*")
_ID = re.compile(r"[A-Za-z]+[-_:]?[\d-]+|[A-Z\d_:-]{,19}|[A-Z]{14}-[A-Z]{10}-[A-Z]")  # `CHEMBL25`, an InChIKey
_MARKER = re.compile(r"<\S+>")  # `<|endoftext|>`
_HARMLESS = (_NAME, _FILE_NAME, _NUMBER, _STRUCTURE, _MARKER)


def is_harmless(value: str) -> bool:
    """A path, a column's name, a number, a SMILES or a SMARTS."""
    return any(kind.fullmatch(value) for kind in _HARMLESS) or is_path(value)


def may_be_data(value: str) -> bool:
    """Whether a record of the input could well hold it."""
    return any(kind.fullmatch(value) for kind in (*_HARMLESS, _ID))


def is_path(value: str) -> bool:
    """It exists, or its folder does. `Path` would raise for a long name."""
    return os.path.exists(value) or os.path.isdir(value.rpartition("/")[0])  # noqa: PTH110, PTH112
