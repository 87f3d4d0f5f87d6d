"""The files that a description names, by name, by glob or by folder."""

import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from prespawn import Context, Finding, Reference
from prespawn_builtin.inputs.references.disk import Disk, is_glob
from prespawn_builtin.inputs.references.intent import Intent, intent_of, is_about_patterns, is_code
from prespawn_builtin.inputs.references.mentions import Mention, file_mentions, folder_mentions, without_urls

# Prose names big trees in passing, and the verdict should not wait for them. Declare such a tree under `attachments`.
MAX_FILES = 20_000
MAX_ENTRIES = 200_000
_NAMED_FOLDERS_TRIED = 8

# Naming one of these says where things are, not what to read.
_SYSTEM_FOLDER = re.compile(r"/(tmp|var|var/tmp|opt|home|Users|mnt|private/tmp|(usr|etc|dev|proc|sys|s?bin|lib)(/.*)?)")


class _Named(NamedTuple):
    start: int
    mention: Mention
    paths: list[str]  # empty when nothing on disk fits
    is_glob: bool = False


class Description:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._text = without_urls(context.task.description)
        self._disk = Disk(context.task.search_folders, MAX_ENTRIES)
        self._glob = cache(self._bounded_glob)
        self._folders: dict[str, None] = {}
        self._notices: list[Finding] = []
        self._files_left = MAX_FILES

    def references(self) -> Iterator[Reference | Finding]:
        loose = self._find_folders()
        outputs: set[Path] = set()
        yield from self._files(outputs)
        for path in loose:
            yield Reference(Path(path), "folder")
        for folder in self._folders:
            yield from (Reference(Path(path), "folder") for path in self._below(folder) if Path(path) not in outputs)
        yield from self._notices

    def _files(self, outputs: set[Path]) -> Iterator[Reference]:
        """What is first said of a file holds: "create a.pdf, then check a.pdf" reads nothing."""
        previous: tuple[int, Intent] = (0, "input")
        seen: set[tuple[str, Intent]] = set()
        for start, mention, paths, by_glob in self._named():
            intent = intent_of(mention, start, previous)
            previous = (mention.end, intent)
            if by_glob and intent == "input" and is_about_patterns(mention):
                intent = "unsure"
            name = self._text[start : mention.end]
            if (name, intent) in seen or (not paths and (is_code(mention) or (by_glob and "/" not in name))):
                continue
            seen.add((name, intent))
            for path in map(Path, paths) if paths else [self._disk.expected(name)]:
                if intent == "output" or (intent == "unsure" and not paths):
                    outputs.add(path)
                elif path not in outputs:
                    yield Reference(path, "description" if intent == "input" else "folder")

    def _named(self) -> list[_Named]:
        extensions = [extension for row in self._context.file_types for extension in row.extensions]
        named: list[_Named] = []
        for mention in file_mentions(self._text, extensions):
            found = self._resolve(mention)
            if named and found.start < named[-1].mention.end:  # that was only the beginning of this name
                named.pop()
            if not (found.paths and os.path.isdir(found.paths[0])):
                named.append(found)
        return named

    def _resolve(self, mention: Mention) -> _Named:
        """The longest name on disk, else a glob, else a name inside a folder that the text also names."""
        quoted = mention.quoted_from()
        readings = [(start, name) for start, name in mention.readings() if quoted is None or start <= quoted]
        for start, name in readings:
            if path := self._disk.locate(name):
                return _Named(start, mention, [path])
        start = mention.likeliest_start() if quoted is None else quoted
        if _is_meant_as_glob(self._text[start : mention.end]):
            start = next((at for at, name in readings if at < start and self._begins_with_folder(name)), start)
            return _Named(start, mention, self._glob(self._text[start : mention.end]), is_glob=True)
        if self._folders:
            folders = tuple(islice(self._folders, _NAMED_FOLDERS_TRIED))
            for at, name in readings:
                if path := self._disk.locate(name, folders):
                    return _Named(at, mention, [path])
        return _Named(start, mention, [])

    def _begins_with_folder(self, name: str) -> bool:
        first, slash, _ = name.partition("/")
        return bool(first and slash and self._disk.locate(first))

    def _find_folders(self) -> list[str]:
        """Note the folders that are named, and give the files of globs that stand for one, such as `scans/*`."""
        loose: dict[str, list[str]] = {}
        for mention in folder_mentions(self._text):
            if re.search(r"\w/\*+$", word := mention.last_word):
                loose[word] = self._glob(word)
                continue
            path = next(filter(None, (self._disk.locate(name) for _, name in mention.readings())), None)
            if path and path not in self._folders and os.path.isdir(path) and not self._is_too_general(path):
                self._folders[path] = None
        return [path for paths in loose.values() for path in paths]

    def _is_too_general(self, folder: str) -> bool:
        """The project, the home folder, whatever holds either of them, and the system's folders."""
        inside = os.path.join(os.path.realpath(folder), "")
        places = (os.path.realpath(self._context.task.workdir), os.path.realpath(os.path.expanduser("~")))
        if any(f"{place}/".startswith(inside) for place in places):
            return True
        return not inside.startswith(places[0]) and _SYSTEM_FOLDER.fullmatch(folder) is not None

    def _bounded_glob(self, pattern: str) -> list[str]:
        try:
            paths = self._disk.glob(pattern)
        except OverflowError:
            self._left_out(pattern, "is too wide to search, so its files were not checked")
            return []
        return self._share(pattern, [path for path in paths if self._context.file_type(path) and os.path.isfile(path)])

    def _below(self, folder: str) -> list[str]:
        name = self._context.task.display(folder)
        try:
            return self._share(name, list(map(str, self._context.files_below(Path(folder), MAX_ENTRIES))))
        except OverflowError:
            self._left_out(name, "is too large to search, so its files were not checked")
            return []

    def _share(self, name: str, paths: list[str]) -> list[str]:
        kept = paths[: self._files_left]
        self._files_left -= len(kept)
        if len(kept) < len(paths):
            self._left_out(name, f"brings in {len(paths):,} files, of which only {len(kept):,} were checked")
        return kept

    def _left_out(self, name: str, message: str) -> None:
        fix = "list it under attachments to have every file checked"
        self._notices.append(Finding("reference-unresolved", message, fix, path=name))


def _is_meant_as_glob(name: str) -> bool:
    """`[name].pdf` is a template, and `[1-3].pdf` a glob."""
    return is_glob(re.sub(r"\[[A-Za-z_]{3,}\]", "", name))
