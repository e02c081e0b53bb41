"""The software that a result depends on."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path


@cache
def versions() -> dict[str, str]:
    import pyarrow

    from ..chem.molecules import RDKIT_VERSION

    return {"molbag": _molbag_build(), "rdkit": RDKIT_VERSION, "pyarrow": pyarrow.__version__}


def _molbag_build() -> str:
    """Two installs from git can differ under one version number, so the source is part of it."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return f"{metadata.version('molbag')}+{digest.hexdigest()[:8]}"
