"""Declared inputs: files, folders and globs."""

import os
from collections.abc import Iterator
from pathlib import Path

from prespawn import Context, Finding, Reference
from prespawn_builtin.inputs.references.disk import Disk, is_glob

_MAX_ENTRIES = 2_000_000


def declared(context: Context) -> Iterator[Reference | Finding]:
    disk = Disk(context.task.search_folders, _MAX_ENTRIES)
    for name in context.task.attachments:
        try:
            paths = _expand(name, disk, context)
        except OverflowError:
            yield Finding("file-unreadable", "is a glob too wide to expand", "make it narrower", path=name)
        else:
            yield from (Reference(path, "attachment") for path in paths)


def _expand(name: str, disk: Disk, context: Context) -> list[Path]:
    """A name that matches nothing gives the path that is missing."""
    if literal := disk.locate(name):
        found = [literal]
    else:
        found = disk.glob(name) if is_glob(name) else []
        if "**" in name and not name.endswith("/"):  # it has been through the folders already
            found = [path for path in found if not os.path.isdir(path)]
    if not found:
        return [Path(disk.expected(name))]
    files: list[Path] = []
    for path in map(Path, found):
        files += context.files_below(path) if os.path.isdir(path) else [path]
    return files
