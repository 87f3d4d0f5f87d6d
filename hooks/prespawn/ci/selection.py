"""Which files a scan looks at."""

import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from prespawn.core.errors import UsageError
from prespawn.core.files import FileType
from prespawn.files.finder import Finder
from prespawn.files.folders import Skip, is_companion, walk
from prespawn.files.globs import Globs, is_glob

_IF_EXPECTED = "pass --allow-empty if that is expected"


class Selection(NamedTuple):
    """Absolute paths, sorted, each once."""

    files: list[str]
    skipped: list[str]  # excluded, not included, a zip or a mail that was not asked for, or a companion like ._a.pdf
    unknown: list[str]  # found in a folder or by a glob, with no known extension


class Selector:
    def __init__(
        self, folder: Path, file_types: Sequence[FileType], *, include: Globs | None, excludes: Sequence[Globs]
    ) -> None:
        self._folder = folder
        self._extensions = tuple(each for row in file_types if not row.is_container for each in row.extensions)
        self._containers = tuple(each for row in file_types if row.is_container for each in row.extensions)
        self._include = include
        self._excludes = excludes

    def select(self, names: Sequence[str], *, allow_empty: bool) -> Selection:
        """A file that is named outright is taken whatever its extension or `.gitignore` say."""
        found: set[str] = set()
        named: set[str] = set()
        for name in names:
            path = os.path.normpath(self._folder / name)
            if not _exists(path, name):
                found.update(self._matching(name, allow_empty))
            elif os.path.isdir(path):
                found.update(_below(path))
            else:
                named.add(path)
        selection = Selection([], [], [])
        for path in sorted(found | named):
            if path not in named and not self._is_of_interest(path):
                is_known = path.lower().endswith(self._containers)
                (selection.skipped if is_known else selection.unknown).append(path)
            elif self._is_skipped(path):
                selection.skipped.append(path)
            else:
                selection.files.append(path)
        if not selection.files and not allow_empty:
            cause = " that are not excluded" if selection.skipped else ""
            raise UsageError(f"found no files to scan{cause}; {_IF_EXPECTED}")
        return selection

    def _is_of_interest(self, path: str) -> bool:
        """A folder is here only if it could not be listed, and its inspection says why."""
        if path.lower().endswith(self._extensions):
            return True
        return (self._include is not None and self._include.matches(path)) or _is_real_folder(path)

    def _is_skipped(self, path: str) -> bool:
        if is_companion(os.path.basename(path)) or any(globs.matches(path) for globs in self._excludes):
            return True
        return self._include is not None and not self._include.matches(path)

    def _matching(self, pattern: str, allow_empty: bool) -> list[str]:
        try:
            matches = Finder([self._folder], gitignore=True).glob(pattern)
        except OverflowError as error:
            raise UsageError(f"{pattern}: {error}; make it narrower") from None
        files: list[str] = []
        for match in matches:
            files += _below(match) if os.path.isdir(match) else [match]
        if not allow_empty and not any(map(self._is_of_interest, files)):
            raise UsageError(f"{pattern}: found no files that match; {_IF_EXPECTED}")
        return files


def check_shard(shard: tuple[int, int]) -> None:
    index, count = shard
    if not 1 <= index <= count:
        raise UsageError(f"there is no shard {index}/{count}: they count from 1/N to N/N")


def in_shard(name: str, shard: tuple[int, int]) -> bool:
    """By a hash of the reported name, so that a file's shard depends on no other file and on no machine."""
    index, count = shard
    return zlib.crc32(os.fsencode(name)) % count == index - 1


def _exists(path: str, name: str) -> bool:
    """Only a glob need not."""
    try:
        os.lstat(path if name else "")
    except (OSError, ValueError) as error:
        if is_glob(name):
            return False
        cause = error.strerror if isinstance(error, PermissionError) else "no such file or folder"
        raise UsageError(f"{name}: {cause}") from None
    return True


def _below(top: str) -> Iterator[str]:
    for folder, entries in walk(top, Skip.NOT_THE_PROJECTS):
        if entries is None:
            yield folder
        else:
            yield from (entry.path for entry in entries if not entry.is_dir(follow_symlinks=False))


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
