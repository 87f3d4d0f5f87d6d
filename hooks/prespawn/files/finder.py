"""Look up names and globs as people write them. Each folder is listed once, so a guess costs no system call."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote

from prespawn.files.folders import Entries, Skip, list_folder, walk
from prespawn.files.globs import alternatives, as_typed, as_written, is_glob, literal, name_matches

_MAX_ENTRIES = 2_000_000
_ENCODED = re.compile(r"[\\%~$:]")


class Finder:
    """Finds what a name or a glob stands for. A relative one is tried in each of `folders`, in order.

    Its globs may look at `max_entries` names in all. With `gitignore`, `**` leaves out what git ignores, and not
    hidden folders. It remembers what it has listed, so make a new one to see changes.
    """

    def __init__(
        self, folders: Sequence[Path | str], max_entries: int = _MAX_ENTRIES, *, gitignore: bool = False
    ) -> None:
        self._folders = [str(folder) for folder in folders]
        self._entries_left = max_entries
        self._skip = Skip.NOT_THE_PROJECTS if gitignore else Skip.HIDDEN_FOLDERS
        self._listings: dict[str, _FolderListing] = {}
        # A long text makes the same guesses many times over.
        self.locate = cache(self._locate)
        self.may_begin = cache(self._may_begin)

    is_glob = staticmethod(is_glob)
    literal = staticmethod(literal)

    def _locate(self, name: str) -> str | None:
        """The path of what `name` names, if that exists."""
        for spelling in _spellings(name):
            for folder in self._starts(spelling):
                path = self._follow(folder, spelling.split("/"))
                if path:
                    return path
        return None

    def _may_begin(self, letters: str) -> bool:
        """Whether a path can begin with these letters. Most guesses end here."""
        is_prefix = letters in ("/", "\\", ".", "~", "$", "%", "file")
        return is_prefix or any(self._listing(folder).has_beginning(as_written(letters)) for folder in self._folders)

    def glob(self, pattern: str) -> list[str]:
        """The files and folders that match, from the first of `folders` that has any.

        Raises OverflowError once too many names were looked at.
        """
        for spelling in _spellings(pattern):
            for folder in self._starts(spelling):
                matches = [path for each in alternatives(spelling) for path in self._match(folder, each)]
                if matches:
                    return list(dict.fromkeys(matches))
        return []

    def expected(self, name: str) -> str:
        """Where a file that is not on disk was meant to be."""
        plain = name.replace("\\ ", " ") if "\\ " in name else _spellings(name)[-1]
        return os.path.join(self._folders[0], as_written(plain).replace("\0", "\ufffd"))

    def _starts(self, name: str) -> list[str]:
        return ["/"] if name.startswith("/") else self._folders

    def _follow(self, path: str, steps: list[str]) -> str | None:
        for step in steps:
            if step == "..":
                path = os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path)
            elif step not in ("", "."):
                name = self._listing(path).find(as_written(step))
                if name is None:
                    return None
                path = os.path.join(path, name)
        return path

    def _match(self, start: str, pattern: str) -> list[str]:
        steps = pattern.split("/")
        if steps[-1] == "**":
            steps.append("*")
        paths = [start]
        for step in steps:
            paths = list(dict.fromkeys(child for path in paths for child in self._children(path, step)))
        if steps[-2:] == ["**", "*"]:  # the files of these folders are among the matches already
            return [path for path in paths if not os.path.isdir(path)]
        return paths

    def _children(self, folder: str, step: str) -> Iterator[str]:
        if step == "**":
            yield from self._folders_below(folder)
            return
        exact = self._follow(folder, [step])
        if exact:  # a real name may hold brackets
            yield exact
        elif is_glob(step):
            hidden = () if step.startswith((".", "~")) else (".", "~$")  # "~$" begins an Office lock file
            names = self._listing(folder).names
            self._spend(len(names))
            for name in names:
                if not name.startswith(hidden) and name_matches(name, step):
                    yield os.path.join(folder, name)

    def _folders_below(self, top: str) -> Iterator[str]:
        for folder, entries in walk(top, self._skip):
            if entries is not None:  # the steps that follow then see only what the walk let through
                self._spend(len(entries))
                self._listings[folder] = _FolderListing(folder, entries)
            yield folder

    def _listing(self, folder: str) -> "_FolderListing":
        if folder not in self._listings:
            self._listings[folder] = _read_listing(folder)
        return self._listings[folder]

    def _spend(self, names: int) -> None:
        if self._entries_left < 0:
            raise OverflowError("it has too many names to look at")
        self._entries_left -= names + 1


class _FolderListing:
    def __init__(self, folder: str, entries: Entries, *, is_secret: bool = False) -> None:
        self._folder = folder
        self._is_secret = is_secret  # it cannot be listed, but may still be entered
        self.names = dict.fromkeys(entry.name for entry in entries)

    def find(self, name: str) -> str | None:
        """The exact name, else the only one that differs from it in nothing that shows."""
        if name in self.names or (self._is_secret and os.path.lexists(os.path.join(self._folder, name))):
            return name
        return self._by_typed_name.get(as_typed(name))

    def has_beginning(self, letters: str) -> bool:
        names, letters = self._decomposed_names, _decomposed(letters)
        at = bisect_left(names, letters)
        return self._is_secret or (at < len(names) and names[at].startswith(letters))

    @cached_property
    def _decomposed_names(self) -> list[str]:
        return sorted(map(_decomposed, self.names))

    @cached_property
    def _by_typed_name(self) -> dict[str, str | None]:
        index: dict[str, str | None] = {}
        for name in self.names:
            typed = as_typed(name)
            index[typed] = None if typed in index else name
        return index


def _read_listing(folder: str) -> _FolderListing:
    try:
        return _FolderListing(folder, list_folder(folder))
    except OSError as error:
        return _FolderListing(folder, [], is_secret=isinstance(error, PermissionError))


def _spellings(name: str) -> list[str]:
    """What `name` may stand for: itself, then its reading as a URL, a shell word, JSON and a Windows path."""
    if not _ENCODED.search(name):
        return [name]
    local = re.sub(r"^file:(//(localhost)?)?(?=/)|^file://|^\$\{?PWD\}?/", "", name)
    local = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=[/\\])", lambda _: os.path.expanduser("~"), local)
    unescaped = re.sub(r"\\([^\w\\]|_)", r"\1", local)
    from_json = re.sub(r"(?i)\\u(?!d[89a-f])([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), unescaped)
    return list(dict.fromkeys([name, local, unquote(local), unescaped, from_json, re.sub(r"\\+", "/", local)]))


def _decomposed(name: str) -> str:
    """With its accents apart, a name begins with its first letters whether or not their accents are among them."""
    return unicodedata.normalize("NFD", as_typed(name))
