"""Where texts and copies are kept.

They are made into a store that all tasks share and no agent may read. From there a task gets its own in a folder that
its agent may read, so that no agent finds what was made for another.
"""

import fcntl
import os
import re
import shutil
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from prespawn.core.errors import UsageError
from prespawn.state.locks import is_locked
from prespawn.state.temporary import is_private, make_private, private_folders

_LOCK = "in-use"
_FULL_DISK_BYTES = 1024**2  # with less than this free, the next long document would not fit
_OUR_NAME = re.compile(r"(.*-)?[0-9a-f]{12,16}[-.].*")
_OUR_PATH = re.compile(r"derived/[0-9a-f]{32}|sidecars/[0-9a-f]{12}/" + _OUR_NAME.pattern)


class DerivedFolders:
    """They are in the cache folder, unless they are `private` or that cannot be written. `owner` names the task.

    Open copies of locked files are private, since CI saves the cache folder. A `lasting` private folder is shared by
    every command that uses this cache, and stays until `prune`. Any other belongs to one run, and ends with it.

    A `chosen` folder is the user's or the client's own, and takes the place of the one that the agent may read.
    """

    def __init__(
        self, cache_dir: Path, owner: str, *, private: bool, lasting: bool, chosen: Path | None = None
    ) -> None:
        self._cache_dir, self._private = cache_dir, private
        self.chosen = _prepared(chosen) if chosen else None
        self._owner = sha256(os.fsencode(owner)).hexdigest()[:12]
        self._own = _private_folder(cache_dir, os.urandom(6).hex()) if private and not lasting else None
        self._lock = (self._own / _LOCK).open("wb") if self._own else None
        if self._lock:
            fcntl.flock(self._lock, fcntl.LOCK_EX)

    @cached_property
    def root(self) -> Path:
        if self._own:
            return self._own
        if self._private or not _has_room(self._cache_dir):
            return _private_folder(self._cache_dir, "checked")
        return self._cache_dir

    @property
    def store(self) -> Path:
        return self._made(self.root / "derived")

    @property
    def readable(self) -> Path:
        """The folder that the agent is allowed to read."""
        return self.chosen or self._made(self.root / "sidecars" / self._owner)

    def let_prune_find(self, folder: Path) -> None:
        """For a chosen folder that holds nothing of the user's own."""
        name = sha256(os.fsencode(folder)).hexdigest()[:12]
        with suppress(OSError):
            (self._made(self.root / "sidecars") / name).symlink_to(folder)

    def holds(self, path: str) -> bool:
        """Whether this is a text, a copy or a member that was made for the agent."""
        folder, name = os.path.split(os.path.realpath(path))
        return _OUR_NAME.fullmatch(name) is not None and folder == os.path.realpath(self.readable)

    def close(self) -> None:
        if self._own and self._lock:
            shutil.rmtree(self._own, ignore_errors=True)
            self._lock.close()

    def _made(self, folder: Path) -> Path:
        """Each time, since the cache may be deleted at any moment. If this fails, writing there says why."""
        with suppress(OSError):
            for level in (self.root, folder.parent, folder) if not folder.is_dir() else ():
                level.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder


def _prepared(folder: Path) -> Path:
    """A folder that is made here is kept out of git."""
    try:
        if not folder.is_dir():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise UsageError(f"the folder for texts and copies, {folder}, cannot be made: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise UsageError(f"the folder for texts and copies, {folder}, cannot be written")
    return folder


def prune_derived(cache_dir: Path, *, before: float) -> list[int]:
    """Remove what was last used `before` then, and every private folder that no run is using. Returns the sizes."""
    removed = _prune(cache_dir, before)
    for parent in filter(is_private, _private_parents(cache_dir)):
        for folder in Path(parent).iterdir():
            if not is_locked(folder / _LOCK):
                removed += _prune(folder, float("inf"))
                shutil.rmtree(folder, ignore_errors=True)
    return removed


def _prune(root: Path, before: float) -> list[int]:
    """The folder may hold the user's own files too. What was in the store is not counted a second time."""
    removed = []
    for path in (*root.glob("derived/*"), *root.glob("sidecars/*/*")):
        with suppress(OSError):
            status = path.stat()
            if status.st_mtime <= before and _OUR_PATH.fullmatch(str(path.relative_to(root))):
                path.unlink()
                if path.parent.name != "derived":
                    removed.append(status.st_size)
    for folder in root.glob("sidecars/" + "[0-9a-f]" * 12):
        with suppress(OSError):
            if folder.stat().st_mtime <= before:
                folder.rmdir()
    return removed


def _private_parents(cache_dir: Path) -> list[str]:
    cache = sha256(os.fsencode(cache_dir)).hexdigest()[:8]
    return private_folders(f"prespawn-private-{cache}", for_sockets=False)


def _private_folder(cache_dir: Path, name: str) -> Path:
    parent = make_private(_private_parents(cache_dir))
    folder = make_private([f"{parent}/{name}"]) if parent else None
    if folder is None:
        raise UsageError("there is no temporary folder that this user has alone, for texts and copies; set TMPDIR")
    return Path(folder)


def _has_room(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        disk = os.statvfs(folder)
    except OSError:
        return False
    tells_its_size = disk.f_blocks > 0  # some network file systems do not
    is_full = tells_its_size and disk.f_bavail * disk.f_frsize < _FULL_DISK_BYTES
    return os.access(folder, os.W_OK) and not is_full
