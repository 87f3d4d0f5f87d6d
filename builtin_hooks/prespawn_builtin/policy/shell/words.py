"""Word expansion: braces, `~`, parameters, substitutions, splitting, globs and quotes.

What only the running shell knows stays as it was typed, so `"$DIR"/x.pdf` is still a PDF.
"""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from prespawn_builtin.policy.shell.disk import is_pattern
from prespawn_builtin.policy.shell.flow import Source, Stream, Value, joined
from prespawn_builtin.policy.shell.state import Shell
from prespawn_builtin.policy.shell.tree import DIGITS, Script, Word

_SPECIAL = frozenset("'\"\\`$\0{~*?[")
_PIECE = r"""(?sx) \\. | `(?:\\.|[^`\\])*+` | \0\d+\0 | \$\{(?:[^{}]|\{[^{}]*+\})*+\} | \$(?:[A-Za-z_]\w*|[\d@*'"])
    | \$\((?:[^()]|\([^()]*+\))*+\) | [^'"\\`$\0]+ | ."""
_BRACES = r"""(?sx) '[^']*+' | "(?:\\.|[^"\\])*+" | \\. | \$\{[^{}]*+\} | \{([^{}]*+)\}"""
_PARAMETER = r"(?s)(\w+|[@*])(?:\[([^]]*)\])?(:?[-=?+]|%%?|\#\#?|//?|:|,,|$)(.*)"
_UNKNOWN = "$(...)"
_LONGEST_PATH = 4096
_LONGEST_RANGE = 100  # of `{1..9999}`, the first stand for the rest

# Runs a script, or the text of one, in the given shell.
Runner = Callable[[Script | str, Shell], None]


class _Field(Struct):
    """A word being built. `pattern` is its text with the quoted wildcards escaped."""

    text: list[str] = []
    pattern: list[str] = []
    carries: set[Source] = set()
    wild: bool = False

    def add(self, text: str, quoted: bool) -> None:
        self.text.append(text)
        self.pattern.append("".join(f"[{c}]" if c in "*?[" else c for c in text) if quoted else text)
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
            for found in re.finditer(_BRACES, text) if "{" in text else ():
                if choices := _choices(found[1] or ""):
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
        return [*matches, value] if disk.leftover(value.text, cwd) or not matches else matches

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

    def _pieces(self, text: str, word: Word) -> Iterator[tuple[list[Value], bool, bool]]:
        """Each stretch of a word: its values, whether it is quoted, and whether it is the result of an expansion."""
        in_heredoc = quoted = word.quoting == "heredoc"
        at = 0
        if not quoted and text.partition("/")[0] == "~":
            yield self.shell.variables["HOME"], True, False
            at = 1
        scanner = re.compile(_PIECE)
        while found := scanner.match(text, at):
            piece, at = found[0], found.end()
            if piece in ("'", "$'") and not quoted:
                literal, at = _single_quoted(text, at, escapes=piece == "$'")
                yield [Value(literal)], True, False
            elif piece in ('"', '$"') and not in_heredoc:
                if quoted and piece == '$"':
                    yield [Value("$")], True, False
                elif text.startswith('"', at) and not quoted:
                    yield [Value("")], True, False
                quoted = not quoted
            elif piece[0] == "\\":
                kept = quoted and piece[1:] not in ("$", "`", "\\", '"', "\n")
                yield [Value(piece if kept else piece[1:].strip("\n"))], True, False
            elif len(piece) > 1 and piece.startswith(("`", "\0", "$(")):
                yield self._substitute(piece, word), quoted, True
            elif len(piece) > 1 and piece[0] == "$":
                values = self._parameter(piece, word)
                yield ([Value(piece.replace("\0", ""))], True, False) if values is None else (values, quoted, True)
            else:
                yield [Value(piece)], quoted, False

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
        pipes[path := f"/dev/fd/{len(pipes) + 63}"] = output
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
        pattern, _, replacement = operand.partition("/") if operator[0] == "/" else (operand, "", "")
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
        # An index that is not a small number could be any of them.
        return values[int(index or 0) :][:1] if index is None or index in DIGITS else values


def _single_quoted(text: str, at: int, escapes: bool) -> tuple[str, int]:
    """The text up to the closing quote, and the index after it."""
    found = re.compile(r"(?s)(?:\\.|[^'\\])*+" if escapes else "[^']*").match(text, at)
    literal = found[0] if found else ""
    return unescape(literal) if escapes else literal, at + len(literal) + 1


def unescape(text: str) -> str:
    """The escapes of `$'...'` and printf that turn up in and between file names. NUL separates like a newline."""

    def character(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code[1:], 16) or 10) if len(code) > 1 else {"n": "\n", "t": "\t", "0": "\n"}.get(code, code)

    return re.sub(r"\\(x[0-9a-fA-F]{2}|[nt0'\"\\])", character, text)


def _choices(inside: str) -> list[str]:
    """What `{inside}` expands to; nothing when it is just text."""
    if "," in inside:
        return inside.split(",")
    if found := re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})", inside):
        low, high = sorted(map(int, found.groups()))
        width = len(found[1]) if found[1].startswith("0") else 0
        return [str(number).zfill(width) for number in range(low, high + 1)[:_LONGEST_RANGE]]
    return []


def _edit(text: str, operator: str, pattern: str, replacement: str) -> str:
    """`${name%pattern}` and its kin."""
    if len(text) > _LONGEST_PATH:
        return text
    if operator[0] == "/":
        if is_pattern(pattern):
            return os.path.splitext(text)[0] + _UNKNOWN
        return text.replace(pattern.lstrip("%#"), replacement, -1 if operator == "//" else 1)
    cuts = range(len(text) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        removed, kept = (text[:cut], text[cut:]) if operator[0] == "#" else (text[cut:], text[:cut])
        if fnmatchcase(removed, pattern):
            return kept
    return text
