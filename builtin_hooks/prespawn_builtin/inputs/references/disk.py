"""Look up names as people write them. Each folder is listed once, so a guess costs no system call."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote

# What editors and macOS put in a name, and what people type for it.
_TYPED_AS = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014", "''\"\"----", "\u200b\u200e\u200f\ufeff")
_MAX_ALTERNATIVES = 256
_GLOB = re.compile(r"[*?]|\[[^][]+\]|\{[^{},]*,[^{}]*\}")
_ENCODED = re.compile(r"[\\%~$:]")


def is_glob(name: str) -> bool:
    return _GLOB.search(name) is not None


def _spellings(name: str) -> list[str]:
    """What `name` may stand for: itself, then its reading as a URL, a shell word, JSON and a Windows path."""
    if not _ENCODED.search(name):
        return [name]
    local = re.sub(r"^file:(//(localhost)?)?(?=/)|^file://|^\$\{?PWD\}?/", "", name)
    local = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=[/\\])", lambda _: os.path.expanduser("~"), local)
    unescaped = re.sub(r"\\([^\w\\]|_)", r"\1", local)
    from_json = re.sub(r"(?i)\\u(?!d[89a-f])([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), unescaped)
    return list(dict.fromkeys([name, local, unquote(local), unescaped, from_json, re.sub(r"\\+", "/", local)]))


def _folded(name: str) -> str:
    """NFKC joins accents, and makes a plain space of the narrow one in a screenshot's name."""
    return " ".join((name if name.isascii() else unicodedata.normalize("NFKC", name).translate(_TYPED_AS)).split())


def _decomposed(name: str) -> str:
    """With its accents apart, a name begins with its first letters whether or not their accents are among them."""
    return unicodedata.normalize("NFD", _folded(name))


class _Listing:
    def __init__(self, folder: str) -> None:
        self._folder, self._is_secret = folder, False
        self.entries: dict[str, os.DirEntry[str]] = {}
        try:
            with os.scandir(folder) as entries:
                self.entries = {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.name)}
        except PermissionError:
            self._is_secret = True  # it may still be entered
        except OSError:
            pass

    def find(self, name: str) -> str | None:
        """The exact name, else the only one that differs from it in nothing that shows."""
        if name in self.entries or (self._is_secret and os.path.lexists(os.path.join(self._folder, name))):
            return name
        return self._by_folded_name.get(_folded(name))

    def has_beginning(self, letters: str) -> bool:
        names, letters = self._decomposed_names, _decomposed(letters)
        at = bisect_left(names, letters)
        return self._is_secret or (at < len(names) and names[at].startswith(letters))

    @cached_property
    def _decomposed_names(self) -> list[str]:
        return sorted(map(_decomposed, self.entries))

    @cached_property
    def _by_folded_name(self) -> dict[str, str | None]:
        index: dict[str, str | None] = {}
        for name in self.entries:
            folded = _folded(name)
            index[folded] = None if folded in index else name
        return index


class Disk:
    """Relative names are tried in each of `folders`. Globs may look at `max_entries` names in all."""

    def __init__(self, folders: Sequence[Path | str], max_entries: int = 0) -> None:
        self._folders = [str(folder) for folder in folders]
        self._entries_left = max_entries
        self._listing = cache(_Listing)
        # A long text makes the same guesses many times over.
        self.locate = cache(self._locate)
        self.may_begin = cache(self._may_begin)

    def _locate(self, name: str) -> str | None:
        """The path of what `name` names."""
        for spelling in _spellings(name):
            for folder in self._starts(spelling):
                if path := self._follow(folder, spelling.split("/")):
                    return path
        return None

    def _may_begin(self, letters: str) -> bool:
        """Whether a path can begin with these letters. Most guesses end here."""
        is_prefix = letters in ("/", "\\", ".", "~", "$", "%", "file")
        return is_prefix or any(self._listing(folder).has_beginning(letters) for folder in self._folders)

    def glob(self, pattern: str) -> list[str]:
        """The matches from the first folder that has any. Raises OverflowError once too many names were looked at."""
        for spelling in _spellings(pattern):
            for folder in self._starts(spelling):
                matches = [path for each in _alternatives(spelling) for path in self._match(folder, _steps(each))]
                if matches:
                    return list(dict.fromkeys(matches))
        return []

    def expected(self, name: str) -> str:
        """Where a file that is not on disk was meant to be."""
        plain = name.replace("\\ ", " ") if "\\ " in name else _spellings(name)[-1]
        return os.path.join(self._folders[0], plain.replace("\0", "\ufffd"))

    def _starts(self, name: str) -> list[str]:
        return ["/"] if name.startswith("/") else self._folders

    def _follow(self, path: str, steps: list[str]) -> str | None:
        for step in steps:
            if step == "..":
                path = os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path)
            elif step not in ("", "."):
                if not (name := self._listing(path).find(step)):
                    return None
                path = os.path.join(path, name)
        return path

    def _match(self, start: str, steps: list[str]) -> list[str]:
        paths = [start]
        for step in steps:
            found = (child for path in paths for child in self._children(path, step))
            paths = list(dict.fromkeys(found))
        return paths

    def _children(self, folder: str, step: str) -> Iterator[str]:
        if step == "**":
            yield from self._folders_below(folder)
        elif literal := self._follow(folder, [step]):  # a real name may hold brackets
            yield literal
        elif is_glob(step):
            # Case is ignored in the extension alone, since a camera's .JPG is as much a .jpg.
            wanted = _with_plain_extension(step)
            hidden = () if step.startswith((".", "~")) else (".", "~$")  # "~$" begins an Office lock file
            for entry in self._entries(folder):
                if not entry.name.startswith(hidden) and fnmatchcase(_with_plain_extension(entry.name), wanted):
                    yield entry.path

    def _folders_below(self, top: str) -> Iterator[str]:
        pending = [top]
        while pending:
            yield (folder := pending.pop())
            pending += reversed([entry.path for entry in self._entries(folder) if _is_entered(entry)])

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        if self._entries_left < 0:
            raise OverflowError
        entries = list(self._listing(folder).entries.values())
        self._entries_left -= len(entries) + 1
        return entries


def _is_entered(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False) and not entry.name.startswith(".") and entry.name != "node_modules"


def _with_plain_extension(name: str) -> str:
    stem, dot, extension = _folded(name).rpartition(".")
    return stem + dot + (extension.lower() if dot else extension)


def _steps(pattern: str) -> list[str]:
    steps = pattern.split("/")
    return [*steps, "*"] if steps[-1] == "**" else steps


def _alternatives(pattern: str) -> list[str]:
    """`*.{pdf,png}` is two patterns."""
    done, pending = [], [pattern]
    while pending:
        braces = re.search(r"\{([^{},]*,[^{}]*)\}", each := pending.pop())
        if braces is None:
            done.append(each)
        else:
            pending += [each[: braces.start()] + word + each[braces.end() :] for word in braces[1].split(",")[::-1]]
        if len(done) + len(pending) > _MAX_ALTERNATIVES:
            raise OverflowError
    return done
