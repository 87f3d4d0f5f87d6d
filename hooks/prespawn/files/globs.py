"""The one dialect of globs: `*`, `?`, `[1-3]`, `{a,b}` and `**`. Case is ignored in the extension alone.

`Globs` tests a path against patterns. `finder.Finder` lists the paths that a pattern names.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from prespawn.core.errors import UsageError
from prespawn.files.folders import patterns

MAX_ALTERNATIVES = 256

_GLOB = re.compile(r"[*?]|\[[^][]+\]|\{[^{},]*,[^{}]*\}")
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
# What editors and macOS put in a name, and what people type for it.
_TYPED_AS = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014", "''\"\"----", "\u200b\u200e\u200f\ufeff")

# A character of a literal name is moved this far up, into a plane for private use, where nothing is syntax.
_LITERAL = 0xF0000


def literal(name: str) -> str:
    """`name` in a form that stands only for itself, in a glob and in a sentence. `as_written` turns it back."""
    return re.sub(r"(?a)[^\w./\-\U00010000-\U0010ffff]", lambda found: chr(_LITERAL + ord(found[0])), name)


def as_written(name: str, escape: Callable[[str], str] = str) -> str:
    """`name` with each character that `literal` has moved put back, through `escape`."""
    if name.isascii():
        return name
    return re.sub(r"[\U000f0000-\U000fffff]", lambda found: escape(chr(ord(found[0]) - _LITERAL)), name)


def is_glob(name: str) -> bool:
    return _GLOB.search(name) is not None


def alternatives(pattern: str) -> list[str]:
    """`*.{pdf,png}` is two patterns. Raises OverflowError if there are too many."""
    done, pending = [], [pattern]
    while pending:
        each = pending.pop()
        braces = _BRACES.search(each)
        if braces is None:
            done.append(each)
        else:
            before, after = each[: braces.start()], each[braces.end() :]
            pending += [before + word + after for word in reversed(braces[1].split(","))]
        if len(done) + len(pending) > MAX_ALTERNATIVES:
            raise OverflowError(f"its braces stand for more than {MAX_ALTERNATIVES} patterns")
    return done


def as_typed(name: str) -> str:
    """NFKC joins accents, and makes a plain space of the narrow one in a screenshot's name."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name).translate(_TYPED_AS)
    return " ".join(name.split())


def name_matches(name: str, pattern: str) -> bool:
    """Whether one name, with no folder, matches one step of a glob."""
    pattern = as_written(pattern.replace("[^", "[!"), lambda each: f"[{each}]" if each in "*?[" else each)
    return fnmatchcase(name, pattern) or fnmatchcase(_normalised(name), _normalised(pattern))


def _normalised(path: str) -> str:
    """As it is typed, and with its extension in lower case, since a camera's .JPG is as much a .jpg."""
    typed = as_typed(path)
    stem, dot, extension = typed.rpartition(".")
    if not dot or "/" in extension:
        return typed
    return f"{stem}.{extension.lower()}"


class Globs:
    """Files, folders and globs that pick among paths, as `ignore_inputs` and `--exclude` do. No disk is read.

    They speak from each of `folders`, and a folder stands for all that is below it. As in `.gitignore`, a wildcard with
    no slash matches at any depth, and `!` takes back an earlier match. A plain name means that one file or folder,
    unless `names_at_any_depth` is set.
    """

    def __init__(self, globs: Iterable[str], folders: Sequence[Path], *, names_at_any_depth: bool = False) -> None:
        self._folders, self._names_at_any_depth = folders, names_at_any_depth
        lines = []
        for glob in globs:
            mark = "!" if glob.startswith("!") else ""
            lines += [mark + line for name in _readings(glob.removeprefix(mark)) for line in self._lines_for(name)]
        # A pattern such as `*.[P]DF` matches only as it is written.
        self._patterns = patterns(form for line in lines for form in {line, _normalised(line)}) if lines else None

    def matches(self, path: str) -> bool:
        """`path` is absolute, and need not exist."""
        if self._patterns is None:
            return False
        verdicts = [self._patterns.check_file(form) for form in self._forms(path)]
        latest = max(verdicts, key=lambda verdict: -1 if verdict.index is None else verdict.index)
        return bool(latest.include)

    def _lines_for(self, name: str) -> list[str]:
        if self._names_at_any_depth:
            for folder in self._folders:
                name = name.removeprefix(os.path.join(folder, ""))
            return [as_written(name.removeprefix("./"), _backslashed)]
        name = name.replace("\\", "/").removeprefix("./")
        # Each name is tried as it stands too, since a real one may hold brackets.
        paths = [_backslashed(os.path.normpath(folder / as_written(name))) for folder in self._folders]
        return [*paths, as_written(name, _backslashed)] if is_glob(name) else paths

    def _forms(self, path: str) -> set[str]:
        """A plain name at any depth must not match a folder above the project, so then the whole path is no form."""
        if self._names_at_any_depth:
            forms = [path.removeprefix(os.path.join(folder, "")) for folder in self._folders]
        else:
            forms = [path, *(os.path.relpath(path, folder) for folder in self._folders)]
        return {*forms, *map(_normalised, forms)}


def _backslashed(text: str) -> str:
    return re.sub(r"[][*?\\ !#]", r"\\\g<0>", text)


def _readings(glob: str) -> list[str]:
    """Braces may also be part of a real name."""
    glob = os.path.expanduser(glob)
    try:
        return list(dict.fromkeys([glob, *alternatives(glob)]))
    except OverflowError as error:
        raise UsageError(f"{glob}: {error}") from None
