"""Writing a file so that nobody ever sees half of it."""

import os
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, *pieces: bytes, mode: int = 0o666, durable: bool = True) -> None:
    """Replace `path`, or the file that it links to, in one step. An existing file keeps its owner and permissions.

    Without `durable`, which takes time, a power cut may leave the file empty.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            with suppress(FileNotFoundError):
                copy_access(target, draft)
            file.writelines(pieces)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def copy_access(source: Path, target: Path) -> None:
    status = source.stat()
    with suppress(OSError):  # only root may give a file away
        os.chown(target, status.st_uid, status.st_gid)
    os.chmod(target, status.st_mode & 0o7777)
