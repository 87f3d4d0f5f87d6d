"""tree-sitter-bash: loading it cheaply, steering it round its faults, and keeping it within bounds."""

import functools
import re
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

from tree_sitter import Language, Node, Parser

from prespawn_builtin.policy.shell.limits import Deadline

_CHUNK = 512

# Valid bash that the grammar gets wrong. It fails on `<<EOF 2>&1 | head`, but not on `2>&1 <<EOF | head`.
_HEREDOC_THEN_REDIRECT = rb"""(?<!<)(<<-? ?['"]?\w+['"]?)((?: +[\d&]?>[>&]? ?[^\s|;&<]++)++)(?= *\|)"""
# It cuts `$d/$f.pdf` in two, and fails on `a=$b$c` and `s/a$/b/`. So parameters are shown to it as plain letters.
_PARAMETER = rb"""\$\{[^\s{}()'"`\\]*+\}|\$(?![({'"])"""


@functools.cache
def _language() -> Language:
    # The package's __init__ imports importlib.resources, for highlighting queries. That takes longer than all the rest
    # of a decision, so the compiled grammar is loaded alone where it can be found.
    package = find_spec("tree_sitter_bash")
    binding = package and PathFinder.find_spec("tree_sitter_bash._binding", package.submodule_search_locations)
    if binding and binding.loader:
        module = module_from_spec(binding)
        binding.loader.exec_module(module)
        return Language(module.language())
    import tree_sitter_bash

    return Language(tree_sitter_bash.language())


def syntax_tree(command: str, deadline: Deadline) -> tuple[Node, bytes]:
    """The tree, and the source that its offsets refer to."""
    source = command.replace("\0", "").encode(errors="surrogateescape")
    if b"<<" in source:
        source = re.sub(_HEREDOC_THEN_REDIRECT, rb"\2 \1", source)
    masked = re.sub(_PARAMETER, lambda found: b"_" * len(found[0]), source) if b"$" in source else source

    def read(offset: int, _point: object) -> bytes:
        return b"" if deadline.has_passed() else masked[offset : offset + _CHUNK]

    # A parser holds state, so threads cannot share one.
    tree = Parser(_language()).parse(read)
    deadline.check()
    return tree.root_node, source
