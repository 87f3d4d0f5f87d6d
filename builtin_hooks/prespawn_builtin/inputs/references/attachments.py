"""Declared inputs: files, folders and globs."""

import os
from collections.abc import Iterator
from pathlib import Path

from prespawn import Context, Finder, Finding, Reference
from prespawn_builtin.unknown_kinds import is_awkward


def declared(context: Context) -> Iterator[Reference | Finding]:
    finder = Finder(context.task.search_folders)
    for name in context.task.attachments:
        try:
            paths = _expand(name, finder, context)
        except OverflowError:
            yield Finding("file-unreadable", "is a glob too wide to expand", "make it narrower", path=name)
        else:
            yield from (Reference(path, "attachment") for path in paths)
            place = finder.locate(name) or context.task.workdir  # a glob may match a new file anywhere
            if os.path.isdir(place):
                yield Reference(Path(place), only_watched=True)


def _expand(name: str, finder: Finder, context: Context) -> list[Path]:
    """A name that matches nothing gives the path that is missing."""
    literal = finder.locate(name)
    found = [literal] if literal else finder.glob(name)
    if not found:
        return [Path(finder.expected(name))]
    files: list[Path] = []
    for path in map(Path, found):
        files += _inputs_below(path, context) if os.path.isdir(path) else [path]
    return files


def _inputs_below(folder: Path, context: Context) -> list[Path]:
    """Its files of a known type, and any other that a model could not simply read. git's rules are not the task's."""
    extensions = tuple(extension for file_type in context.file_types for extension in file_type.extensions)

    def is_input(path: Path) -> bool:
        if path.name.lower().endswith(extensions) or os.path.isdir(path):  # a folder that cannot be listed
            return not path.is_symlink() or not os.path.isdir(path)
        is_hidden = any(step.startswith(".") for step in path.relative_to(folder).parts)
        return not is_hidden and is_awkward(path, context)

    return list(filter(is_input, context.files_below(folder, everything=True)))
