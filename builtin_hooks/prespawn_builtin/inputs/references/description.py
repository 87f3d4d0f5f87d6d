"""The files that a description names, by name, by glob or by folder."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from prespawn import Context, Finder, Finding, Reference, Task
from prespawn_builtin.inputs.references.asking import asks_for_content, only_handles
from prespawn_builtin.inputs.references.elsewhere import Elsewhere
from prespawn_builtin.inputs.references.expansion import Expansion
from prespawn_builtin.inputs.references.intent import IntentReader, is_about_patterns, is_code
from prespawn_builtin.inputs.references.mentions import (
    Mention,
    file_mentions,
    folder_mentions,
    other_mentions,
    without_urls,
)
from prespawn_builtin.inputs.references.roles import OUTPUT_ROLES, Role
from prespawn_builtin.unknown_kinds import is_plain

_SOUGHT_ROLES = (Role.READ, Role.NAMED, Role.READ_OR_MADE)  # these are looked for below the workdir
_ASKING_ROLES = (Role.READ, Role.READ_OR_MADE)
_DOUBTFUL_ROLES = (Role.READ_OR_MADE, Role.TOLD_AS_MADE)
_NAMED_FOLDERS_TRIED = 8  # for a bare name; each adds to the cost of every name that is missing

# Naming one of these says where things are, not what to read.
_SYSTEM_FOLDER = re.compile(r"/(tmp|var|var/tmp|opt|home|Users|mnt|private/tmp|(usr|etc|dev|proc|sys|s?bin|lib)(/.*)?)")
_WHOLE_FOLDER = re.compile(r"\w/\*+$")  # `scans/*`
_PLACEHOLDER = re.compile(r"\[[A-Za-z_]{3,}\]")  # `[name].pdf` is a template, and `[1-3].pdf` a glob


class _Named(NamedTuple):
    mention: Mention
    start: int
    paths: list[str]  # empty when nothing on disk fits
    is_glob: bool = False

    @property
    def name(self) -> str:
        return self.mention.name_from(self.start)

    @property
    def is_only_talk(self) -> bool:
        """Whether it names no file, and was not meant to: "accept *.tiff"."""
        return not self.paths and (is_code(self.mention) or (self.is_glob and "/" not in self.name))


class Description:
    """One task's description. Each name in it is looked up on disk, and judged by its role in its sentence."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._text = without_urls(_with_literal_names(context.task))
        self._extensions = tuple(extension for row in context.file_types for extension in row.extensions)
        self._finder = Finder(context.task.search_folders)
        self._expansion = Expansion(context)
        self._elsewhere = Elsewhere(context)
        # A task that makes a missing name block gets no benefit of the doubt on a name's role.
        self._is_strict = context.task.severity.get("reference-unresolved") == "block"
        self._is_folder = cache(os.path.isdir)
        self._folders, self._folder_globs = self._find_folders()
        self._named_folders = Finder(self._folders[:_NAMED_FOLDERS_TRIED])

    def references(self) -> Iterator[Reference | Finding]:
        files = self._files_with_roles(self._names())
        others = self._files_with_roles(self._names_of_other_types())
        for path, (named, role) in [*files.items(), *(each for each in others.items() if each[0] not in files)]:
            if path not in files:
                found = self._of_another_type(path, named, role)
            elif named.paths:
                found = self._on_disk(path, role)
            else:
                found = self._not_on_disk(path, named, role)
            if found and role in _ASKING_ROLES and asks_for_content(self._text, named.start, named.mention.end):
                found = [replace(reference, must_read=True) for reference in found]
            elif found and only_handles(self._text, named.start, named.mention.end):
                found = [replace(reference, must_read=False) for reference in found]
            yield from found
        yield from (Reference(Path(path), "folder") for path in self._files_of_folders() if path not in files)
        yield from self._expansion.notices
        yield from (Reference(Path(place), only_watched=True) for place in self._places_to_watch(files))

    def _places_to_watch(self, files: dict[str, tuple[_Named, Role]]) -> Iterator[str | Path]:
        """Where an attempt may create a file that would then look like an input. A search may find one anywhere."""
        searched = (named.is_glob or not named.paths for named, role in files.values() if role not in OUTPUT_ROLES)
        if self._folder_globs or any(searched):
            yield self._context.task.workdir
        yield from self._folders
        yield from (path for path, (named, _) in files.items() if not named.paths)

    def _on_disk(self, path: str, role: Role) -> list[Reference]:
        if role is Role.MADE:
            return []
        # An empty file is what a crashed attempt leaves of its output.
        is_doubted = role is Role.LIKELY_MADE or (role in _DOUBTFUL_ROLES and _is_empty(path))
        only_warns = role is Role.UNREAD or (is_doubted and not self._is_strict)
        return [Reference(Path(path), "folder" if only_warns else "description")]

    def _of_another_type(self, path: str, named: _Named, role: Role) -> list[Reference]:
        """Such a file is an input only if the text has it read. Most are source files that a task passes by."""
        is_asked_for = role in _ASKING_ROLES and asks_for_content(self._text, named.start, named.mention.end)
        if role is not Role.READ and not is_asked_for:
            return []
        is_to_be_filled = _is_empty(path) and not is_asked_for
        return [Reference(Path(path), "description", plain=is_to_be_filled or is_plain(Path(path), self._context))]

    def _not_on_disk(self, path: str, named: _Named, role: Role) -> list[Reference]:
        if role in (Role.MADE, Role.UNREAD) or named.name in self._expansion.too_wide:
            return []
        meant: dict[str, list[str]] = {}
        if role in _SOUGHT_ROLES:
            meant = self._glob_elsewhere(path) if named.is_glob else self._file_elsewhere(named, path)
        is_missed = role is Role.READ or self._is_strict
        references = []
        for expected, candidates in (meant or {path: []}).items():
            if role is not Role.READ and not self._is_strict:
                candidates = [each for each in candidates if not _is_empty(each)]
            if is_missed or len(candidates) == 1:
                references.append(Reference(Path(expected), "description", tuple(map(Path, candidates))))
        return references

    def _file_elsewhere(self, named: _Named, expected: str) -> dict[str, list[str]]:
        """Where the file was expected, with where it may be. Its name may begin some words before it seemed to."""
        if not self._elsewhere.files.may_hold(expected):
            return {}
        earlier = [start for start in named.mention.starts(bool) if start < named.start]
        starts = [named.start, *earlier] if "/" in named.name else [*earlier, named.start]
        for start in starts:
            path = self._finder.expected(named.mention.name_from(start))
            candidates = self._elsewhere.files.matches(path)
            if candidates:
                return {path: candidates}
        return {}

    def _glob_elsewhere(self, pattern: str) -> dict[str, list[str]]:
        """The same for each file of a glob such as /app/in/*.pdf, if just one folder may be meant and has matches."""
        folder = pattern
        while Finder.is_glob(self._context.task.display(folder)):
            folder = os.path.dirname(folder)
        if self._is_folder(folder):
            return {}
        rest = pattern.removeprefix(folder)
        places = [place for place in self._elsewhere.folders.matches(folder) if self._expansion.glob(place + rest)]
        if len(places) != 1:
            return {}
        return {folder + path.removeprefix(places[0]): [path] for path in self._expansion.glob(places[0] + rest)}

    def _files_with_roles(self, names: list[_Named]) -> dict[str, tuple[_Named, Role]]:
        """What is first said of a file holds: "create a.pdf, then check a.pdf" reads nothing."""
        files: dict[str, tuple[_Named, Role]] = {}
        outputs: set[str] = set()  # their bare names, which the text may go on to use
        for named, role in self._names_with_roles(names):
            if role in OUTPUT_ROLES:
                outputs.add(os.path.basename(named.name))
            elif named.name in outputs:
                if not named.paths:
                    continue
                role = Role.READ_OR_MADE  # "save a cleaned copy as out/a.pdf, and leave a.pdf as it is"
            for path in named.paths or [self._finder.expected(named.name)]:
                first, first_role = files.setdefault(path, (named, role))
                if first.is_glob and first_role is Role.UNREAD:  # a doubt about a glob says little of one file
                    files[path] = (named, role)
                elif first_role is Role.NAMED and role in OUTPUT_ROLES:
                    files[path] = (first, Role.READ_OR_MADE)
                elif first_role is Role.READ_OR_MADE and role is Role.MADE:
                    files[path] = (first, Role.TOLD_AS_MADE)
        return files

    def _names_with_roles(self, names: list[_Named]) -> Iterator[tuple[_Named, Role]]:
        reader = IntentReader(self._text)
        seen: set[tuple[str, Role]] = set()  # a glob that is repeated must not cost its matches again
        for named in names:
            role = reader.role_of(named.start, named.mention.end)
            if named.is_glob and role is not Role.MADE and is_about_patterns(named.mention):
                role = Role.UNREAD
            if (named.name, role) not in seen and not named.is_only_talk:
                seen.add((named.name, role))
                yield named, role

    def _names(self) -> list[_Named]:
        names: list[_Named] = []
        for mention in file_mentions(self._text, self._extensions):
            named = self._resolve(mention)
            if names and named.start < names[-1].mention.end:  # that was only the beginning of this name
                names.pop()
            if not (named.paths and self._is_folder(named.paths[0])):
                names.append(named)
        return names

    def _names_of_other_types(self) -> list[_Named]:
        """Only those that are on disk, since any two words may have a dot between them."""
        names = []
        for mention in other_mentions(self._text):
            if mention.last_word.lower().endswith(self._extensions):
                continue
            quoted = mention.quoted_from()
            named = _longest_on(self._finder, mention, quoted) or _longest_on(self._named_folders, mention, quoted)
            if named and os.path.isfile(named.paths[0]) and not named.paths[0].startswith(("/proc/", "/sys/")):
                names.append(named)
        return names

    def _resolve(self, mention: Mention) -> _Named:
        """Take the longest name that is on disk, else a glob, else a name inside a folder that the text also names."""
        quoted = mention.quoted_from()
        named = _longest_on(self._finder, mention, quoted)
        if named:
            return named
        start = mention.likeliest_start() if quoted is None else quoted
        if Finder.is_glob(_PLACEHOLDER.sub("", mention.name_from(start))):
            return self._as_glob(mention, start)
        named = _longest_on(self._named_folders, mention, quoted) if self._folders else None
        return named or _Named(mention, start, [])

    def _as_glob(self, mention: Mention, start: int) -> _Named:
        """Expand a glob, which may begin before `start` if its folder has a space in its name."""
        for earlier in mention.starts(self._finder.may_begin):
            folder, slash, _ = mention.name_from(earlier).partition("/")
            if earlier < start and folder and slash and self._finder.locate(folder):
                start = earlier
        return _Named(mention, start, self._expansion.glob(mention.name_from(start)), is_glob=True)

    def _find_folders(self) -> tuple[list[str], list[str]]:
        """The folders that are named, and the globs that stand for one."""
        paths, globs = [], []
        for mention in folder_mentions(self._text, self._extensions):
            if _WHOLE_FOLDER.search(mention.last_word):
                globs.append(mention.last_word)
                continue
            named = _longest_on(self._finder, mention)
            if named:
                paths += named.paths
        folders = [path for path in dict.fromkeys(paths) if self._is_folder(path) and not self._is_too_general(path)]
        return folders, list(dict.fromkeys(globs))

    def _is_too_general(self, folder: str) -> bool:
        """Whether this is the project, the home folder, a folder above either, or one of the system's."""
        places = (folder, self._context.task.workdir, os.path.expanduser("~"))
        real, project, home = (Path(os.path.realpath(place)) for place in places)
        if project.is_relative_to(real) or home.is_relative_to(real):
            return True
        return not real.is_relative_to(project) and _SYSTEM_FOLDER.fullmatch(folder) is not None

    def _files_of_folders(self) -> Iterator[str]:
        for pattern in self._folder_globs:
            yield from self._expansion.glob(pattern)
        for folder in self._folders:
            yield from self._expansion.below(folder)


def _with_literal_names(task: Task) -> str:
    """Under `--each`, nothing in a file's name is a glob, a second name or a word of the sentence."""
    text = task.description
    for name in task.each.values():
        text = text.replace(name, Finder.literal(name))
    return text


def _longest_on(finder: Finder, mention: Mention, latest_start: int | None = None) -> _Named | None:
    for start in mention.starts(finder.may_begin):
        if latest_start is not None and start > latest_start:
            break
        path = finder.locate(mention.name_from(start))
        if path:
            return _Named(mention, start, [path])
    return None


def _is_empty(path: str) -> bool:
    return os.path.isfile(path) and not os.path.getsize(path)
