"""tree-sitter-bash: steering it round its faults, and keeping it within bounds."""

import functools
import re
from itertools import takewhile

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from prespawn_builtin.policy.shell.limits import Deadline

_CHUNK = 512

# The grammar cuts `$d/$f.pdf` in two, and fails on `a=$b$c` and `s/a$/b/`. So it is shown parameters as plain letters.
_PARAMETER = rb"""\$\{[^\s{}()'"`\\]*+\}|\$(?![({'"])"""
_HEREDOC = rb"""(?<!<)<<-?[ \t]*(?:(['"])([^'"\n]+)\1|(\\?)([A-Za-z_]\w*))"""


@functools.cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def syntax_tree(command: str, deadline: Deadline) -> tuple[Node, bytes]:
    """The tree, and the source that its offsets refer to."""
    source = command.replace("\0", "").encode(errors="surrogateescape")
    root = _parse(source, deadline)
    # The grammar fails on much that may follow `<<EOF` on its line: `2>&1 | head`, `; ls`, another here-document.
    if root.has_error and b"<<" in source:
        rewritten = _with_here_strings(source)
        second = _parse(rewritten, deadline)
        if not second.has_error:
            return second, rewritten
    return root, source


def _parse(source: bytes, deadline: Deadline) -> Node:
    masked = re.sub(_PARAMETER, lambda found: b"_" * len(found[0]), source)

    def read(offset: int, _point: object) -> bytes:
        return b"" if deadline.has_passed() else masked[offset : offset + _CHUNK]

    # A parser holds state, so threads cannot share one.
    tree = Parser(_language()).parse(read)
    deadline.check()
    return tree.root_node


def _with_here_strings(source: bytes) -> bytes:
    """`source`, with each here-document moved up into its command as a quoted word."""
    lines = iter(source.split(b"\n"))

    def here_string(found: re.Match[bytes]) -> bytes:
        end = found[2] or found[4]
        own_lines = takewhile(lambda line: line.lstrip(b"\t") != end, lines)
        body = b"\n".join(own_lines)
        if found[1] or found[3]:
            return b"<<< '%s'" % body.replace(b"'", b"'\\''")
        return b'<<< "%s"' % body.replace(b'"', b'\\"')

    return b"\n".join([re.sub(_HEREDOC, here_string, line) for line in lines])
