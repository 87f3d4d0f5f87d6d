"""Telling a file by its content, and whether it can be read at all."""

import hashlib
import os
import stat
import time
from typing import NamedTuple

from prespawn.core.findings import Finding
from prespawn.state.cache import Cache

MAX_FILE_BYTES = 2 * 1024**3  # forty times what any provider takes

# Two writes within one tick of the file system's clock leave the same times, and the coarsest tick is two seconds.
_SETTLED_NS = 2_100_000_000

_BLOCK_BYTES = 256 * 1024
_NOT_REGULAR = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}


class Contents(NamedTuple):
    stamp: str = ""
    size: int | None = None
    sha256: str | None = None
    fault: Finding | None = None


def stamp_of(path: str) -> str:
    """A string that changes with the file, even at the same size and mtime: no program can set the ctime back."""
    try:
        return _stamp(os.stat(path))
    except (OSError, ValueError):
        return ""


def identify(path: str, cache: Cache, most_hashed: int = MAX_FILE_BYTES) -> Contents:
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()  # a folder arrives here when it could not be listed, and this raises the reason
        fault = _fault_of(status)
        if fault:
            size = status.st_size if stat.S_ISREG(status.st_mode) else None
            return Contents(_stamp(status), size, fault=fault)
        sha256 = _sha256(path, status, cache) if status.st_size <= most_hashed else None
        return Contents(_stamp(status), status.st_size, sha256)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        if os.path.islink(path):
            return Contents(fault=Finding("file-missing", "is a link to a file that does not exist", "ls -l {path}"))
        return Contents(fault=Finding("file-missing", "does not exist", "put the file there, or correct its name"))
    except OSError as error:
        fix = "chmod u+rX {path}" if isinstance(error, PermissionError) else "replace it with a regular file"
        return Contents(fault=Finding("file-unreadable", f"cannot be read: {error.strerror}", fix))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _fault_of(status: os.stat_result) -> Finding | None:
    if not stat.S_ISREG(status.st_mode):
        what = _NOT_REGULAR.get(stat.S_IFMT(status.st_mode), "a device")
        return Finding("file-unreadable", f"is {what}, not a regular file", "save its content to a file, and name that")
    if status.st_size == 0:
        return Finding("file-empty", "is empty (0 bytes)", "download or export it again")
    if status.st_size > MAX_FILE_BYTES:
        message = f"has {status.st_size:,} bytes, past the 2 GiB that prespawn checks"
        return Finding("file-too-large", message, "split it, or list it under ignore_inputs")
    return None


def _sha256(path: str, status: os.stat_result, cache: Cache) -> str:
    key = f"sha256:{os.geteuid()}:{_stamp(status)}"
    settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
    known = cache.get(key) if settled else None
    if known:
        return known.decode()
    digest = hashlib.sha256()
    # Without blocking, and no further than its size, in case it has become a pipe or is still growing.
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
        left = status.st_size
        while left:
            block = file.read(min(left, _BLOCK_BYTES))
            if not block:
                break
            digest.update(block)
            left -= len(block)
    if settled:
        cache.put(key, digest.hexdigest().encode())
    return digest.hexdigest()


def head_of(path: str, size: int) -> bytes:
    """The first bytes. Empty for a file that cannot be opened, and for a FIFO or a device, which could block."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(size)
    except OSError:
        pass
    return b""
