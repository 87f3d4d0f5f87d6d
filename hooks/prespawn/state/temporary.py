"""Where temporary folders go. The installed hook needs this for every tool call, so it imports next to nothing."""

import os
import stat

_LONGEST_BASE = 50  # a socket's whole path must fit in about 104 bytes


def temporary_bases(*, for_sockets: bool) -> list[str]:
    """The folders to try, in order. Beside a socket there may be a script, which must be allowed to run."""
    names = ("XDG_RUNTIME_DIR", "TMPDIR") if for_sockets else ("TMPDIR",)
    bases = dict.fromkeys([*(os.environ.get(name, "") for name in names), "/tmp", "/var/tmp"])
    usable = [base for base in bases if os.path.isabs(base) and os.access(base, os.W_OK)]
    if not for_sockets:
        return usable
    short = [base for base in usable if len(os.fsencode(base)) <= _LONGEST_BASE]
    return [base for base in short if not os.statvfs(base).f_flag & getattr(os, "ST_NOEXEC", 0)]


def private_folders(name: str, *, for_sockets: bool) -> list[str]:
    """Where this user's folder of this name may be."""
    return [os.path.join(base, f"{name}-{os.getuid()}") for base in temporary_bases(for_sockets=for_sockets)]


def make_private(folders: list[str]) -> str | None:
    """The first of these that only this user can enter. It is made if need be."""
    for folder in folders:
        try:
            os.mkdir(folder, 0o700)
        except FileExistsError:
            pass
        except OSError:
            continue
        if is_private(folder):
            return folder
    return None


def is_private(folder: str) -> bool:
    try:
        own = os.lstat(folder)
        parent = os.stat(os.path.dirname(folder))
    except OSError:
        return False
    if parent.st_mode & stat.S_IWOTH and not parent.st_mode & stat.S_ISVTX:  # anybody could swap it for another
        return False
    return stat.S_ISDIR(own.st_mode) and own.st_uid == os.getuid() and not own.st_mode & 0o077
