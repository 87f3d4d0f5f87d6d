"""Telling whether a run is alive: it holds a lock, and the kernel frees that however the run dies."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from prespawn.state.forks import keep_from_forks
from prespawn.state.places import LEDGER_FILE

_SECONDS_TO_LOCK = 60  # a new file is unlocked for a moment, and must not be swept up then


def create_locked(state: Path, folder: str, name: str) -> tuple[Path, int]:
    """A new private file below `state`, and the descriptor that holds its lock."""
    path = state / folder / name
    for level in (state, path.parent):
        level.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    keep_from_forks(descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return path, descriptor


def is_locked(path: str | Path) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


@contextmanager
def shown_as_running(state: Path, task: str) -> Iterator[None]:
    """For a whole run, so that nobody starts the task again while it waits between two attempts."""
    path, descriptor = create_locked(state, "running", f"{_mark(task)}.{os.urandom(6).hex()}")
    owner = os.getpid()
    try:
        yield
    finally:
        if os.getpid() == owner:  # else a forked child is leaving, and the run goes on
            with suppress(OSError):
                path.unlink()
        os.close(descriptor)


@contextmanager
def claimed(state: Path, task: str) -> Iterator[bool]:
    """Whether this process alone has the task. Each task is one byte of an empty file, so nothing is left to remove."""
    descriptor = os.open(state / f"{LEDGER_FILE}.claims", os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(_mark(task)[:15], 16))
        except (BlockingIOError, PermissionError):
            yield False
        else:
            yield True
    finally:
        os.close(descriptor)


def running_tasks(state: Path) -> Callable[[str], bool]:
    """A test of whether a task is running now. What killed runs left behind is removed."""
    marks = set()
    for path in state.glob("running/*"):
        with suppress(OSError):
            if is_locked(path):
                marks.add(path.stem)
            elif path.stat().st_mtime < time.time() - _SECONDS_TO_LOCK:
                path.unlink()
    return lambda task: _mark(task) in marks


def _mark(task: str) -> str:
    return sha256(task.encode()).hexdigest()[:32]
