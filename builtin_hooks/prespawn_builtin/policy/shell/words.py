"""Word expansion: braces, `~`, parameters, substitutions, splitting, globs and quotes.

What only the running shell knows stays as it was typed, so `"$DIR"/x.pdf` is still a PDF.
"""

import glob
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec import Struct

from prespawn_builtin.policy.shell.disk import is_pattern
from prespawn_builtin.policy.shell.flow import ReadFile, Stream, Value, joined
from prespawn_builtin.policy.shell.state import Shell
from prespawn_builtin.policy.shell.tree import DIGITS, Script, Word

_SPECIAL = frozenset("'\"\\`$\0{~*?[")
_PIECE = r"""(?sx) \\. | `(?:\\.|[^`\\])*+` | \0\d+\0 | \$\{(?:[^{}]|\{[^{}]*+\})*+\} | \$(?:[A-Za-z_]\w*|[\d@*'"])
    | \$\((?:[^()]|\([^()]*+\))*+\) | [^'"\\`$\0]+ | ."""
_BRACES = r"""(?sx) '[^']*+' | "(?:\\.|[^"\\])*+" | \\. | \$\{[^{}]*+\} | \{([^{}]*+)\}"""
_PARAMETER = r"(?s)(\w+|[@*])(?:\[([^]]*)\])?(:?[-=?+]|%%?|\#\#?|//?|:|,,|$)(.*)"
_UNKNOWN = "$(...)"
_LONGEST_PATH = 4096
_LONGEST_RANGE = 100  # the first numbers of `{1..9999}` stand for the rest
_FIRST_PIPE = 63  # the descriptor that bash gives to a process substitution
_ESCAPES = {"n": "\n", "t": "\t", "0": "\n"}

# Runs a script, or the text of one, in the given shell.
Runner = Callable[[Script | str, Shell], None]


class _Piece(NamedTuple):
    """One stretch of a word, such as a quoted string or a parameter."""

    values: list[Value]
    quoted: bool
    expanded: bool = False  # it is the result of an expansion, so it is split at blanks unless it is quoted

    @classmethod
    def literal(cls, text: str) -> "_Piece":
        return cls([Value(text)], quoted=True)


class _Field(Struct):
    """A word being built. `pattern` is its text with the quoted wildcards escaped."""

    text: list[str] = []
    pattern: list[str] = []
    carries: set[ReadFile] = set()
    wild: bool = False

    def add(self, text: str, quoted: bool) -> None:
        self.text.append(text)
        self.pattern.append(glob.escape(text) if quoted else text)
        self.wild = self.wild or (not quoted and is_pattern(text))

    def value(self) -> Value:
        return Value("".join(self.text), frozenset(self.carries))


class Expander:
    def __init__(self, shell: Shell, run: Runner) -> None:
        self.shell = shell
        self.run = run
        self.feeds: list[tuple[Script | str, Stream]] = []  # `>(...)`, to be run after the command

    def fields(self, word: Word) -> list[Value]:
        """The arguments that `word` becomes."""
        if _SPECIAL.isdisjoint(word.text):
            self.shell.analysis.spend()
            return [Value(word.text)]
        fields = (field for text in self._braces(word.text) for field in self._split(text, word, split=True))
        return [value for field in fields for value in self._glob(field)]

    def single(self, word: Word) -> Value:
        """`word` where it is neither split nor globbed, as in an assignment."""
        if word.quoting == "literal":
            self.shell.analysis.spend(len(word.text))
            return Value(word.text)
        return joined(field.value() for field in self._split(word.text, word, split=False))

    def pattern(self, word: Word) -> str:
        return " ".join("".join(field.pattern) for field in self._split(word.text, word, split=False))

    def _braces(self, text: str) -> Iterator[str]:
        pending = [text]
        while pending:
            text = pending.pop()
            self.shell.analysis.spend(len(text))
            for found in re.finditer(_BRACES, text):
                choices = _choices(found[1] or "")
                if choices:
                    self.shell.analysis.spend(len(text) * len(choices))
                    pending += [text[: found.start()] + choice + text[found.end() :] for choice in reversed(choices)]
                    break
            else:
                yield text

    def _glob(self, field: _Field) -> list[Value]:
        value = field.value()
        if not field.wild or len(value.text) > _LONGEST_PATH:
            return [value]
        disk, cwd = self.shell.analysis.disk, self.shell.cwd
        matches = [Value(path) for path in disk.glob("".join(field.pattern), cwd)]
        if disk.leftover(value.text, cwd) or not matches:
            matches.append(value)
        return matches

    def _split(self, text: str, word: Word, split: bool) -> list[_Field]:
        fields = [_Field()]
        for values, quoted, expanded in self._pieces(text, word):
            for index, value in enumerate(values):
                self.shell.analysis.spend(len(value.text) + 10 * len(value.carries))
                parts = re.split(r"\s+", value.text) if split and expanded and not quoted else [value.text]
                for position, part in enumerate(parts):
                    if index or position:
                        fields.append(_Field())
                    if part or quoted or value.carries:
                        fields[-1].add(part, quoted)
                        fields[-1].carries |= value.carries
        return [field for field in fields if field.text]

    def _pieces(self, text: str, word: Word) -> Iterator[_Piece]:
        in_heredoc = quoted = word.quoting == "heredoc"
        at = 0
        if not quoted and text.partition("/")[0] == "~":
            yield _Piece(self.shell.variables["HOME"], quoted=True)
            at = 1
        scanner = re.compile(_PIECE)
        while found := scanner.match(text, at):
            piece, at = found[0], found.end()
            if piece in ("'", "$'") and not quoted:
                literal, at = _single_quoted(text, at, escapes=piece == "$'")
                yield _Piece.literal(literal)
            elif piece in ('"', '$"') and not in_heredoc:
                if quoted and piece == '$"':
                    yield _Piece.literal("$")
                elif text.startswith('"', at) and not quoted:
                    yield _Piece.literal("")
                quoted = not quoted
            elif piece[0] == "\\":
                kept = quoted and piece[1:] not in ("$", "`", "\\", '"', "\n")
                yield _Piece.literal(piece if kept else piece[1:].strip("\n"))
            elif len(piece) > 1 and piece.startswith(("`", "\0", "$(")):
                yield _Piece(self._substitute(piece, word), quoted, expanded=True)
            elif len(piece) > 1 and piece[0] == "$":
                values = self._parameter(piece, word)
                if values is None:
                    yield _Piece.literal(piece.replace("\0", ""))
                else:
                    yield _Piece(values, quoted, expanded=True)
            else:
                yield _Piece([Value(piece)], quoted)

    def _substitute(self, piece: str, word: Word) -> list[Value]:
        body: Script | str
        if piece.startswith("$(("):  # arithmetic
            return [Value(_UNKNOWN)]
        if piece[0] == "\0":
            substitution = word.substitutions[int(piece[1:-1])]
            opener, body = substitution.opener, substitution.body
        elif piece[0] == "`":
            opener, body = "$(", re.sub(r"\\([`$\\])", r"\1", piece[1:-1])
        else:  # the grammar misses one that opens an indented line of a here-document
            opener, body = "$(", piece[2:-1]
        output = Stream()
        if opener == ">(":
            self.feeds.append((body, output))
        else:
            self.run(body, self.shell.fork(stdout=output))
        if opener == "$(":
            return [Value(output.text().rstrip("\n") or _UNKNOWN, frozenset(output.sources))]
        pipes = self.shell.analysis.pipes
        path = f"/dev/fd/{len(pipes) + _FIRST_PIPE}"
        pipes[path] = output
        return [Value(path)]

    def _parameter(self, piece: str, word: Word) -> list[Value] | None:
        """The values of `$name` or `${name...}`; None when they are unknown."""
        found = re.match(_PARAMETER, piece[2:-1] if piece[1] == "{" else piece[1:])
        if not found:
            return None
        name, index, operator, operand = found.groups()
        values = self._lookup(name, index)
        if operator.lstrip(":") in ("-", "=") and not (values and values[0].text):
            return [self.single(Word(operand, word.substitutions))]
        if values and operator == ",,":
            return [Value(value.text.lower(), value.carries) for value in values]
        if values and operator == ":":  # a substring
            return [Value(_UNKNOWN, values[0].carries)]
        if values is None or not operator.startswith(("%", "#", "/")):
            return values
        pattern, replacement = operand, ""
        if operator[0] == "/":
            pattern, _, replacement = operand.partition("/")
        pattern = self.pattern(Word(pattern, word.substitutions))
        replacement = self.single(Word(replacement, word.substitutions)).text
        self.shell.analysis.spend(sum(len(value.text) for value in values) * (10 + len(replacement)))
        return [Value(_edit(value.text, operator, pattern, replacement), value.carries) for value in values]

    def _lookup(self, name: str, index: str | None) -> list[Value] | None:
        if name == "PWD":
            return [Value(self.shell.cwd)]
        if name in ("@", "*"):
            name, index = "@", "@"
        elif name in DIGITS and name != "0":
            name, index = "@", str(int(name) - 1)
        values = self.shell.variables.get(name)
        if values is None:
            return None
        if index is not None and index not in DIGITS:  # it could be any of them
            return values
        position = int(index or 0)
        return values[position : position + 1]


def _single_quoted(text: str, at: int, escapes: bool) -> tuple[str, int]:
    """The text up to the closing quote, and the index after it."""
    found = re.compile(r"(?s)(?:\\.|[^'\\])*+" if escapes else "[^']*").match(text, at)
    literal = found[0] if found else ""
    end = at + len(literal) + 1
    if escapes:
        literal = unescape(literal)
    return literal, end


def unescape(text: str) -> str:
    """The escapes of `$'...'` and printf that turn up in and between file names. NUL separates like a newline."""

    def character(found: re.Match[str]) -> str:
        code = found[1]
        if code.startswith("x"):
            return chr(int(code[1:], 16)).replace("\0", "\n")
        return _ESCAPES.get(code, code)

    return re.sub(r"\\(x[0-9a-fA-F]{2}|[nt0'\"\\])", character, text)


def _choices(inside: str) -> list[str]:
    """What `{inside}` expands to; nothing when it is just text."""
    if "," in inside:
        return inside.split(",")
    found = re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})", inside)
    if not found:
        return []
    low, high = sorted(map(int, found.groups()))
    width = len(found[1]) if found[1].startswith("0") else 0
    return [str(number).zfill(width) for number in range(low, high + 1)[:_LONGEST_RANGE]]


def _edit(text: str, operator: str, pattern: str, replacement: str) -> str:
    """`${name%pattern}` and its kin."""
    if len(text) > _LONGEST_PATH:
        return text
    if operator[0] == "/":
        if is_pattern(pattern):
            return os.path.splitext(text)[0] + _UNKNOWN
        return text.replace(pattern.lstrip("%#"), replacement, -1 if operator == "//" else 1)
    cuts = range(len(text) + 1)
    if operator in ("##", "%"):  # the longest prefix and the shortest suffix are both found from the right
        cuts = cuts[::-1]
    for cut in cuts:
        prefix, suffix = text[:cut], text[cut:]
        if operator[0] == "#" and fnmatchcase(prefix, pattern):
            return suffix
        if operator[0] == "%" and fnmatchcase(suffix, pattern):
            return prefix
    return text
