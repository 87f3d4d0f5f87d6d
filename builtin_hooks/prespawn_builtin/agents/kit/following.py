"""Reading a transcript while its client writes it, for what the hooks leave out."""

import os
from collections.abc import Iterator

import msgspec

from prespawn_builtin.agents.kit.fields import Json, object_at


class Follower:
    def __init__(self, path: str) -> None:
        self.path = path
        self._offset = os.path.getsize(path) if os.path.isfile(path) else 0  # skips a resumed session's old rows

    def new_rows(self, marker: bytes = b"") -> Iterator[Json]:
        for line in self.new_lines(marker):
            try:
                yield object_at(msgspec.json.decode(line))
            except (ValueError, RecursionError):
                continue

    def new_lines(self, marker: bytes) -> Iterator[bytes]:
        """The lines that have been finished since the last time, and that hold `marker`."""
        if not os.path.isfile(self.path):
            return
        with open(self.path, "rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                if marker in line:
                    yield line
