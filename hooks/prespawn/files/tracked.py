"""The files that git tracks, read from its index. Running git would run commands that a repository can configure."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_STAT_BYTES = 40  # at the start of each entry, before its hash and its flags
_HAS_MORE_FLAGS = 0x4000


def tracked_in(repository: str) -> set[str]:
    """The absolute paths of the files, and of the folders that hold them. None are known if the index is unreadable."""
    try:
        names = list(_names_in(_git_folder(Path(repository))))
    except (OSError, ValueError, IndexError):
        return set()
    paths = set()
    for name in names:
        path = os.path.join(repository, os.fsdecode(name))
        while len(path) > len(repository) and path not in paths:
            paths.add(path)
            path = os.path.dirname(path)
    return paths


def _git_folder(repository: Path) -> Path:
    """In a linked work tree or a submodule, `.git` is a file that names it."""
    git = repository / ".git"
    return repository / os.fsdecode(git.read_bytes().removeprefix(b"gitdir:").strip()) if git.is_file() else git


def _names_in(git: Path) -> Iterator[bytes]:
    common = git / _text_of(git / "commondir").strip()
    is_sha256 = re.search(r"(?im)^\s*objectformat\s*=\s*sha256", _text_of(common / "config"))
    for index in filter(Path.is_file, (git / "index", *git.glob("sharedindex.*"))):
        yield from _entries_of(index.read_bytes(), 32 if is_sha256 else 20)


def _text_of(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""


def _entries_of(index: bytes, hash_bytes: int) -> Iterator[bytes]:
    """As gitformat-index(5) describes versions 2 to 4."""
    version, count = int.from_bytes(index[4:8]), int.from_bytes(index[8:12])
    at, name = 12, b""
    for _ in range(count):
        flags = at + _STAT_BYTES + hash_bytes
        start = flags + (4 if int.from_bytes(index[flags : flags + 2]) & _HAS_MORE_FLAGS else 2)
        kept = 0
        if version == 4:  # a name begins with the one before it, less a number of bytes
            dropped = index[start] & 0x7F
            while index[start] & 0x80:
                start += 1
                dropped = (dropped + 1) << 7 | index[start] & 0x7F
            start, kept = start + 1, len(name) - dropped
        end = index.index(b"\0", start)
        name = name[:kept] + index[start:end]
        at = end + 1 if version == 4 else at + (end - at) // 8 * 8 + 8
        yield name
