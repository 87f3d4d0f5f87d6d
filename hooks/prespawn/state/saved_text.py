"""Reading a small text file as people's editors save it."""

import json
import os
import re
import stat
from pathlib import Path
from typing import BinaryIO

from prespawn.core.errors import UsageError


def read_saved_text(path: Path, name: str, *, limit: int) -> str:
    """The text, in whatever Unicode encoding, with LF line ends. Errors call the file `name`."""
    data = _read(path, name, limit)
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        if encoding == "utf-8" and re.search(rb"[\0-\x08]", data):
            raise UsageError(f"{name}: this is not a text file; `prespawn scan` is what checks documents") from None
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name}:{line}: this is not valid {encoding.upper()}; save the file as UTF-8") from None


def open_without_waiting(path: Path) -> BinaryIO:
    """A FIFO that nobody writes to is then empty, rather than a hang."""

    def opener(name: str, flags: int) -> int:
        descriptor = os.open(name, flags | os.O_NONBLOCK)
        os.set_blocking(descriptor, True)
        return descriptor

    return open(path, "rb", opener=opener)


def _read(path: Path, name: str, limit: int) -> bytes:
    try:
        with open_without_waiting(path) as file:
            regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"{name}: cannot be read: {error.strerror}") from None
    if not (data or regular):
        raise UsageError(f"{name}: not a regular file, and nothing came through it")
    if len(data) > limit:
        raise UsageError(f"{name}: larger than the limit of {limit // 1024**2} MiB")
    return data
