"""The one walk below a folder, which can leave out what git would."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from enum import Flag, auto
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from prespawn.files.tracked import tracked_in
from prespawn.state.places import repository_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    _Rules = tuple[tuple[str, GitIgnoreSpec], ...]  # each with the folder that it speaks from, the deepest first

Entries = list[os.DirEntry[str]]


class Skip(Flag):
    """What a walk leaves out."""

    HIDDEN_FOLDERS = auto()
    IGNORED_BY_GIT = auto()
    VIRTUAL_ENVIRONMENTS = auto()
    NOT_THE_PROJECTS = IGNORED_BY_GIT | VIRTUAL_ENVIRONMENTS


def patterns(lines: Iterable[str]) -> GitIgnoreSpec:
    """Globs as `.gitignore` has them. One that git would find invalid matches nothing, as it does there."""
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            return GitIgnoreSpec.from_lines([line]) is not None
        except Exception:  # pathspec's own errors, and those of the regular expressions that it builds
            return False

    return GitIgnoreSpec.from_lines(filter(is_valid, lines))


def is_companion(name: str) -> bool:
    """macOS's metadata and Office's lock files take the name of the document beside them, and are no documents."""
    return name.startswith(("._", "~$"))


def walk(top: str, skip: Skip, max_entries: int | None = None) -> Iterator[tuple[str, Entries | None]]:
    """Each folder with its entries, in order of name, or with None if it cannot be listed.

    It enters no link, `.git` or `node_modules`. Raises OverflowError on meeting more than `max_entries` names.
    """
    follows_git = Skip.IGNORED_BY_GIT in skip
    pending: list[tuple[str, _Rules]] = [(top, _rules_from_above(top) if follows_git else ())]
    tracked = cache(tracked_in)
    met = 0
    while pending:
        folder, rules = pending.pop()
        try:
            entries = list_folder(folder, max_entries and max_entries + 1)
        except OSError:
            yield folder, None
            continue
        met += len(entries)
        if max_entries is not None and met > max_entries:
            raise OverflowError(f"{top} holds more than {max_entries:,} names")
        names = {entry.name for entry in entries}
        if Skip.VIRTUAL_ENVIRONMENTS in skip and "pyvenv.cfg" in names and folder != top:
            continue
        if follows_git and ".gitignore" in names:
            rules = _with_rules_of(folder, rules)
        if rules:
            entries = _not_ignored(folder, entries, rules, tracked)
        yield folder, entries
        pending += [(entry.path, rules) for entry in reversed(entries) if _is_entered(entry, skip)]


def list_folder(folder: str, max_entries: int | None = None) -> Entries:
    with os.scandir(folder) as listing:
        return sorted(islice(listing, max_entries), key=lambda entry: entry.name)


def files_below(
    top: str, wanted: Callable[[str], bool], max_entries: int | None = None, *, gitignore: bool = True
) -> Iterator[str]:
    """The files whose names are `wanted`, in order. A folder that cannot be listed is yielded itself."""
    for folder, entries in walk(top, Skip.NOT_THE_PROJECTS if gitignore else Skip.VIRTUAL_ENVIRONMENTS, max_entries):
        if entries is None:
            yield folder
            continue
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False) and wanted(entry.name) and not is_companion(entry.name):
                yield entry.path


def _is_entered(entry: os.DirEntry[str], skip: Skip) -> bool:
    if not entry.is_dir(follow_symlinks=False) or entry.name in (".git", "node_modules"):
        return False
    return not (entry.name.startswith(".") and Skip.HIDDEN_FOLDERS in skip)


def _not_ignored(folder: str, entries: Entries, rules: _Rules, tracked: Callable[[str], set[str]]) -> Entries:
    """git ignores nothing that it tracks."""
    ignored = {entry.path for entry in entries if _is_ignored(_as_git_names_it(entry), rules)}
    repository = _repository_of(folder) if ignored else None
    if repository:
        ignored = {path for path in ignored if path not in tracked(repository)}
    return [entry for entry in entries if entry.path not in ignored]


def _repository_of(folder: str) -> str | None:
    top = repository_of(Path(folder))
    return str(top) if top else None


def _as_git_names_it(entry: os.DirEntry[str]) -> str:
    return f"{entry.path}/" if entry.is_dir(follow_symlinks=False) else entry.path


def _rules_from_above(top: str) -> _Rules:
    """The repository's rules hold below `top`, unless they ignore `top` itself: then the user means to look inside."""
    ancestors, folder, repository = [], top, _repository_of(top)
    while repository and folder != repository:
        folder = os.path.dirname(folder)
        ancestors.append(folder)
    rules: _Rules = ()
    for folder in reversed(ancestors):
        rules = _with_rules_of(folder, rules)
    return () if _is_ignored(f"{top}/", rules) else rules


def _with_rules_of(folder: str, rules: _Rules) -> _Rules:
    path = os.path.join(folder, ".gitignore")
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return rules
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return ((os.path.join(folder, ""), patterns(file.read().splitlines())), *rules)


def _is_ignored(path: str, rules: _Rules) -> bool:
    for base, spec in rules:
        verdict = spec.check_file(path.removeprefix(base)).include
        if verdict is not None:
            return verdict
    return False
