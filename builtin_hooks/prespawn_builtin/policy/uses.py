"""Which files of interest a tool call would use, and under which rule each use falls."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from prespawn import Context, ToolCall
from prespawn_builtin.binary import is_binary
from prespawn_builtin.policy import shell
from prespawn_builtin.policy.arguments import paths_in
from prespawn_builtin.policy.shell.flow import Effects

_KINDS = ("read", "write", "shell")
_MOST_SNIFFED = 200  # files of one command that are opened to see what they are; one glob can hold thousands


class Use(Struct, frozen=True):
    rule: str  # a kind, or a glob on tool names
    path: str  # absolute
    # Only rules apply to a peek, which shows what is wrong with a file, and to a copy, which may have fixed it.
    unchecked: bool = False
    guessed: bool = False  # the command did not parse, and mentions the file
    printed: bool = False  # a shell command prints its bytes as they are, or encoded


def uses_of(call: ToolCall, context: Context) -> tuple[list[Use], str | None]:
    """The uses, and why there may be more of them."""
    task = context.task
    cwd = os.path.join(task.workdir, call.cwd or "")
    rules = [rule for rule, extensions in task.forbidden.items() if extensions]
    by_name = [rule for rule in rules if rule not in _KINDS and fnmatchcase(call.tool.lower(), rule.lower())]
    uses = [Use("read", path) for path in _located(call.reads, cwd)]
    uses += [Use("write", path) for path in _located(call.writes, cwd)]
    if by_name:
        named = [*call.reads, *call.writes]
        if call.command is None:
            named += paths_in(call.input, cwd)
        uses += [Use(rule, path) for rule in by_name for path in _located(named, cwd)]
    naming = [*by_name, "shell"] if "shell" in rules else by_name
    if call.command is None or not (naming or shell.may_touch_files(call.command, writing="write" in rules)):
        return uses, None
    more, doubt = _uses_in(_encodable(call.command), cwd, naming, context)
    return uses + more, doubt


def _encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which no file's name does."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode(errors="replace").decode()
    return text


def _located(names: Iterable[str], cwd: str) -> list[str]:
    # A path ends at a NUL for any tool that takes it at all.
    whole = (_encodable(name).partition("\0")[0] for name in names)
    return [os.path.join(cwd, os.path.expanduser(name) if name.startswith("~/") else name) for name in whole]


def _uses_in(command: str, cwd: str, naming: list[str], context: Context) -> tuple[list[Use], str | None]:
    """The uses in a shell command. `naming` are the rules that forbid a command even to name a file."""
    watched = _WatchedExtensions(context)
    effects = shell.analyse(command, cwd, watched.extension)
    uses = list(_reads_in(command, effects, watched, context))
    uses += [Use("write", path) for path in effects.writes]
    uses += [Use(rule, path) for rule in naming for path in effects.names if watched.extension(path)]
    mentioned = filter(watched.extension, effects.guessed)
    uses += [Use(rule, path, guessed=True) for path in mentioned for rule in ("read", "write", *naming)]
    uses.sort(key=lambda use: (use.guessed, use.path, use.unchecked, use.rule, use.printed))
    return uses, effects.doubt


def _reads_in(command: str, effects: Effects, watched: "_WatchedExtensions", context: Context) -> Iterator[Use]:
    @cache
    def is_named(extension: str) -> bool:
        """A name or a glob must come before the dot: in `grep '\\.pdf' *` the extension is only a pattern."""
        return re.search(rf"""(?i)[^\s\\'"]{re.escape(extension)}""", command) is not None

    for number, source in enumerate(effects.reads):
        may_sniff = number < _MOST_SNIFFED
        printed = source.view in ("bytes", "hex") and not source.sifted
        extension = watched.extension(source.path)
        if not extension and may_sniff:
            extension = watched.extension(context.true_name(source.path))
        if not extension:
            if printed and may_sniff and is_binary(context.head_of(source.path)):
                yield Use("read", source.path, printed=True)
            continue
        # `grep TODO *` and `diff a b` print nothing of a binary file. `grep total x.pdf` is an attempt to read it.
        is_incidental = source.view == "text" or (source.view == "matches" and not is_named(extension))
        if not (is_incidental and has_binary_form(source.path, context)):
            yield Use("read", source.path, unchecked=source.view in ("peek", "copy"), printed=printed)


class _WatchedExtensions:
    """Tells the few files that a rule or a check could be about from the many that a glob can hold."""

    def __init__(self, context: Context) -> None:
        forbidden = (extension for extensions in context.task.forbidden.values() for extension in extensions)
        checked = (extension for file_type in context.file_types for extension in file_type.extensions)
        self._extensions = (*sorted(forbidden, key=len, reverse=True), *checked)

    def extension(self, path: str) -> str | None:
        names = (os.path.realpath(path), path) if os.path.islink(path) else (path,)
        for name in map(str.lower, names):
            if name.endswith(self._extensions):
                return next(filter(name.endswith, self._extensions))
        return None


def has_binary_form(path: str, context: Context) -> bool:
    """A PDF or an image counts even if its first bytes are plain."""
    file_type = context.file_type(context.true_name(path))
    if file_type and (file_type.modality or file_type.opaque):
        return True
    return is_binary(context.head_of(path))
