"""An import stands inside a function only to keep a heavy library off a quick path."""

import ast
from functools import cache

from tests.project import REPOSITORY

HEAVY = {
    *(
        "PIL",
        "anydoc",
        "lxml",
        "magic",
        "msoffcrypto",
        "olefile",
        "pillow_heif",
        "pikepdf",
        "pypdf",
        "pypdfium2",
        "xlrd",
    ),
    *("isal", "oxmsg", "zipfile"),
    *("pathspec", "platformdirs", "psutil", "rich", "tree_sitter", "yaml"),
    *(
        "ctypes",
        "difflib",
        "subprocess",
        "xml",
        "email",
        "http",
        "multiprocessing",
        "ssl",
        "urllib.request",
        "zoneinfo",
    ),
}
# Our own parsers, grammars and tables, which each take as long to import as a library does.
HEAVY |= {"prespawn.cli.front_page", "prespawn.plugins.calling"}
HEAVY |= {
    f"prespawn_builtin.{name}" for name in ("failures.runs", "inputs.inspection", "inputs.sidecars", "policy.decisions")
}
HEAVY |= {"prespawn_builtin.inputs.references.description", "prespawn_builtin.inputs.references.attachments"}
HEAVY |= {
    "prespawn_builtin.agents.kit.structure",
    "prespawn_builtin.models.catalog",
    "prespawn_builtin.models.families",
}
# These start anew for each tool call or each spawn, so to them every library is heavy.
QUICK_STARTS = {
    "prespawn.cli.main",
    "prespawn.cli.background",
    "prespawn.gate.resident.client",
    "prespawn.process.keeper",
}

SOURCES = {
    ".".join(path.relative_to(REPOSITORY / top).with_suffix("").parts).removesuffix(".__init__"): path
    for top in ("hooks", "builtin_hooks")
    for path in (REPOSITORY / top).rglob("*.py")
}


def modules_of(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return []


@cache
def is_heavy(module):
    if module in HEAVY or module not in SOURCES:
        return module in HEAVY or module.partition(".")[0] in HEAVY
    imported = {name for node in ast.parse(SOURCES[module].read_text()).body for name in modules_of(node)}
    return any(is_heavy(name) for name in imported if not f"{module}.".startswith(f"{name}."))


def light_imports_in_functions(path):
    functions = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.FunctionDef)]
    imports = {node for function in functions for node in ast.walk(function) if modules_of(node)}
    return [node for node in imports if not any(map(is_heavy, modules_of(node)))]


def test_only_heavy_libraries_are_imported_inside_functions():
    paths = [path for module, path in SOURCES.items() if module not in QUICK_STARTS]
    assert [f"{path.name}:{node.lineno}" for path in paths for node in light_imports_in_functions(path)] == []
