"""The package's structure, beyond the layers that `lint-imports` checks."""

import ast
import graphlib

from support import CHECKOUT

PACKAGE = CHECKOUT / "pipeline"


def imported_by(source):
    """The files that it imports anywhere, also inside functions and for annotations alone."""
    for node in ast.walk(ast.parse(source.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = source.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                places = (module / alias.name, module)
                files = (file for place in places for file in (place.with_suffix(".py"), place / "__init__.py"))
                yield next(file for file in files if file.is_file())


def test_no_files_import_each_other_in_a_circle():
    imports = {source: set(imported_by(source)) for source in PACKAGE.rglob("*.py")}
    assert sum(map(len, imports.values())) > 1000
    graphlib.TopologicalSorter(imports).prepare()
