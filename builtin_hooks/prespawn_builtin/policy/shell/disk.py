"""Globs and folder walks, within one allowance for the whole command."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from prespawn_builtin.policy.shell.limits import MAX_ENTRIES


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text or ("[" in text and "]" in text)


class Disk:
    def __init__(self) -> None:
        self.entries_left = MAX_ENTRIES
        self.unfinished: set[str] = set()  # patterns that were cut short, and could match any extension

    def glob(self, pattern: str, cwd: str) -> list[str]:
        """The matches, as the shell would spell them. `**` recurses, as in zsh and under `globstar`."""
        found = ["/" if pattern.startswith("/") else ""]
        *folders, last = pattern.lstrip("/").split("/")
        for part in folders:
            found = [f"{path}/" if path else "" for base in found for path in self._step(base, part, cwd)]
        paths = (path for base in found for path in self._step(base, "*" if last == "**" else last, cwd))
        return sorted(path for path in paths if os.path.lexists(os.path.join(cwd, path)))

    def _step(self, base: str, part: str, cwd: str) -> Iterator[str]:
        if part == "**":
            yield base.removesuffix("/")
            below = self.walk(base, cwd, lambda path, _depth: not os.path.basename(path).startswith("."))
            yield from (path for path, is_folder in below if is_folder and "/." not in f"/{path[len(base) :]}")
        elif not is_pattern(part):
            yield base + part
        else:
            for entry in self._list(os.path.join(cwd, base)):
                if fnmatchcase(entry.name, part) and (part.startswith(".") or not entry.name.startswith(".")):
                    yield base + entry.name

    def walk(self, root: str, cwd: str, enter: Callable[[str, int], bool]) -> Iterator[tuple[str, bool]]:
        """Each path below `root`, and whether it is a folder. `enter` is given a folder and its depth."""
        pending = [(root, 1)]
        while pending:
            folder, depth = pending.pop()
            for entry in self._list(os.path.join(cwd, folder)):
                path, is_folder = os.path.join(folder, entry.name), entry.is_dir(follow_symlinks=False)
                yield path, is_folder
                if is_folder and enter(path, depth):
                    pending.append((path, depth + 1))

    def leftover(self, pattern: str, cwd: str) -> bool:
        """Whether `pattern` may have more matches than were found. Call it after the search."""
        if self.entries_left > 0:
            return False
        if is_pattern(os.path.basename(pattern).rpartition(".")[2]):
            self.unfinished.add(os.path.join(cwd, pattern))
        return True

    def _list(self, folder: str) -> Iterator[os.DirEntry[str]]:
        if self.entries_left <= 0:
            return
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self.entries_left -= 1
                    if self.entries_left <= 0:
                        return
                    yield entry
        except (OSError, ValueError):
            return  # the shell finds nothing there either
