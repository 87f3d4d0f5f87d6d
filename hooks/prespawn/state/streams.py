"""Keeping an agent's raw output: private, and bounded in each file and in all."""

import fcntl
import os
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

# A long stream keeps its beginning, which says what ran, and its end, which says what went wrong.
HEAD_BYTES = 16 * 1024**2
TAIL_BYTES = 16 * 1024**2
FOLDER_BYTES = 2 * 1024**3
FOLDER_FILES = 10_000


class KeptStream:
    """A file that stays locked while it is open, which is how others tell that its run is alive."""

    def __init__(self, state: Path, suffix: str) -> None:
        folder = state / "streams"
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        self.path = folder / f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(6).hex()}{suffix}"
        self.fault: OSError | None = None
        self.size = 0
        self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        self._tail: deque[bytes] = deque()
        self._tail_size = self._dropped = 0

    def add(self, chunk: bytes) -> None:
        if self.size < HEAD_BYTES:
            self._write(chunk)
        else:
            self._tail.append(chunk)
            self._tail_size += len(chunk)
            while self._tail_size - len(self._tail[0]) >= TAIL_BYTES:
                oldest = len(self._tail.popleft())
                self._tail_size -= oldest
                self._dropped += oldest
        self.size += len(chunk)

    def complete(self) -> None:
        """Write the end. The lock is held until `close`."""
        if self._dropped:
            # The line that was cut would pass for plain text, though it may be a tool's output inside an event.
            rest = b"".join(self._tail)
            self._tail = deque([b"\n[prespawn left out %d bytes here]\n" % self._dropped, rest[rest.find(b"\n") + 1 :]])
        while self._tail:
            self._write(self._tail.popleft())

    def close(self) -> None:
        os.close(self._descriptor)

    def _write(self, chunk: bytes) -> None:
        """A full disk costs the copy, not the run."""
        try:
            while chunk and not self.fault:
                chunk = chunk[os.write(self._descriptor, chunk) :]
        except OSError as error:
            self.fault = error


def is_being_written(path: str | Path) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def prune_streams(state: Path, *, before: float = 0) -> list[int]:
    """Remove streams last written `before` then, and the oldest of what is past the bounds. Returns their sizes."""
    streams = []
    with suppress(OSError):
        for entry in os.scandir(state / "streams"):
            with suppress(OSError):
                streams.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    removed, total = [], 0
    for count, (written, size, path) in enumerate(sorted(streams, reverse=True), start=1):
        total += size
        if (written <= before or total > FOLDER_BYTES or count > FOLDER_FILES) and not is_being_written(path):
            with suppress(OSError):
                os.unlink(path)
                removed.append(size)
    return removed
