"""Keeping an agent's raw output: private, and bounded in each file and in all."""

import os
import re
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from prespawn.core.secrets import mask_stream
from prespawn.core.text import WholeLines
from prespawn.state.locks import create_locked, is_locked

# A long stream keeps its beginning, which says what ran, and its end, which says what went wrong.
HEAD_BYTES = 16 * 1024**2
TAIL_BYTES = 16 * 1024**2
FOLDER_BYTES = 2 * 1024**3
FOLDER_FILES = 10_000


_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{12}\.(out|err)")


class KeptStream:
    """A copy without `secrets` or keys. Its file stays locked while it is open, which shows that its run is alive."""

    def __init__(self, state: Path, suffix: str, secrets: Sequence[str] = ()) -> None:
        name = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(6).hex()}{suffix}"
        self.path, self._descriptor = create_locked(state, "streams", name)
        self.fault: OSError | None = None
        self._secrets, self._lines = secrets, WholeLines()
        self._tail: deque[bytes] = deque()
        self._size = self._tail_size = self._dropped = 0

    def add(self, chunk: bytes) -> None:
        if self._size < HEAD_BYTES:
            self._size += len(chunk)
            self._write(self._lines.add(chunk))
            return
        self._tail.append(chunk)
        self._tail_size += len(chunk)
        while self._tail_size - len(self._tail[0]) >= TAIL_BYTES:
            oldest = len(self._tail.popleft())
            self._tail_size -= oldest
            self._dropped += oldest

    def complete(self) -> None:
        """Write the end. The lock is held until `close`."""
        tail = b"".join(self._tail)
        if self._dropped:
            # The line that was cut would pass for plain text, though it may be a tool's output inside an event.
            tail = b"\n[prespawn left out %d bytes here]\n%s" % (self._dropped, tail.partition(b"\n")[2])
        self._write(self._lines.unfinished + tail)
        self._lines, self._tail = WholeLines(), deque()
        self._tail_size = self._dropped = 0

    def tail(self, size: int) -> str:
        """The last bytes that were kept."""
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - size))
            return file.read().decode(errors="ignore").strip()
        return ""

    def close(self) -> None:
        os.close(self._descriptor)

    def _write(self, data: bytes) -> None:
        """A full disk costs the copy, not the run."""
        rest = memoryview(mask_stream(data, self._secrets))
        try:
            while rest and not self.fault:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError as error:
            self.fault = error


def prune_streams(state: Path, *, before: float = 0) -> list[int]:
    """Remove streams last written `before` then, and the oldest of what is past the bounds. Returns their sizes."""
    streams = []
    with suppress(OSError):
        for entry in os.scandir(state / "streams"):
            with suppress(OSError):
                if _NAME.fullmatch(entry.name):  # the folder may hold the user's own files too
                    streams.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    removed, total = [], 0
    for count, (written, size, path) in enumerate(sorted(streams, reverse=True), start=1):
        total += size
        if (written <= before or total > FOLDER_BYTES or count > FOLDER_FILES) and not is_locked(path):
            with suppress(OSError):
                os.unlink(path)
                removed.append(size)
    return removed
