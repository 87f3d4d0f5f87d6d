"""Reads a file of any size from its end, in bounded memory."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

BLOCK_BYTES = 256 * 1024
_KEPT_OF_A_LINE = 16 * 1024  # at each end: its start tells what a line is, and an error may be its last words

_UNINDENTED_LINE = re.compile(rb"\n[^ \t}\]]")


def blocks_from_end(path: Path) -> Iterator[bytes]:
    """Runs of whole lines, the last run first. A very long line loses its middle. A missing file has none."""
    try:
        with path.open("rb", buffering=0) as file:
            end = file.seek(0, os.SEEK_END)
            held = b""
            while end:
                start = file.seek(max(end - BLOCK_BYTES, 0))
                data = file.read(end - start) + held
                cut = _first_break(data) if start else 0
                held, end = _abridged(data[:cut]), start
                if cut < len(data):
                    yield data[cut:]
    except OSError:
        return


def _first_break(data: bytes) -> int:
    """Where the first whole line starts, or better, one that does not continue an error from the block before."""
    if unindented := _UNINDENTED_LINE.search(data, 0, _KEPT_OF_A_LINE):
        return unindented.start() + 1
    return data.find(b"\n") + 1 or len(data)


def _abridged(line: bytes) -> bytes:
    if len(line) <= 2 * _KEPT_OF_A_LINE:
        return line
    return line[:_KEPT_OF_A_LINE] + b" " + line[-_KEPT_OF_A_LINE:]
