"""pyproject.toml declares the libraries that the source imports, and no others."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.project import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_modules():
    """Without those of the integrations, which have an extra each."""
    modules = set()
    for path in (*REPOSITORY.glob("hooks/**/*.py"), *REPOSITORY.glob("builtin_hooks/**/*.py")):
        if "integrations" in path.relative_to(REPOSITORY).parts:
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules if not module.startswith("prespawn")}


def test_every_dependency_is_imported_and_every_import_is_declared():
    distributions = packages_distributions()
    imported = {name_of(distributions[module][0]) for module in imported_modules() - sys.stdlib_module_names}
    everywhere = [requirement for requirement in PROJECT["dependencies"] if ";" not in requirement]
    assert imported == set(map(name_of, everywhere))
