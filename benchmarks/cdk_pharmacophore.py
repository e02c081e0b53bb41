"""CDK's pharmacophore search as a peer. Needs Debian's `libcdk-java` and a JDK."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

_JARS = Path("/usr/share/java")
_MODULES = "atomtype core ctab data interfaces io ioformats isomorphism pcore silent smarts smiles standard"
_LIBRARIES = [*(f"cdk-{module}" for module in _MODULES.split()), "beam-core", "guava", "jaxen", "vecmath", "xom"]

Distances = Sequence[tuple[str, str, float, float]]


def is_installed() -> bool:
    return (_JARS / "cdk-pcore.jar").exists() and shutil.which("javac") is not None


def build(folder: Path) -> list[str]:
    """Compile the driver. Returns its command, which takes a query file and SD files."""
    class_path = ":".join([str(folder), *(str(_JARS / f"{library}.jar") for library in _LIBRARIES)])
    source = Path(__file__).with_name("CdkPharmacophore.java")
    subprocess.run(["javac", "-cp", class_path, "-d", folder, source], check=True)
    return ["java", "-cp", class_path, source.stem]


def as_xml(groups: Mapping[str, str], queries: Mapping[str, Distances]) -> str:
    lines = [f'<group id="{name}">{escape(smarts)}</group>' for name, smarts in groups.items()]
    for name, distances in queries.items():
        constraints = (
            f'<distanceConstraint lower="{lower}" upper="{upper}" units="A">'
            f'<groupRef id="{first}"/><groupRef id="{second}"/></distanceConstraint>'
            for first, second, lower, upper in distances
        )
        lines += [f'<pharmacophore name="{name}">', *constraints, "</pharmacophore>"]
    return "\n".join(['<pharmacophoreContainer version="1.0">', *lines, "</pharmacophoreContainer>\n"])
