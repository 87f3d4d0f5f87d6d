"""Where the background gate of one user and project listens."""

import os
import sys
import zlib

from prespawn import __version__
from prespawn.state.temporary import is_private, make_private, private_folders

_PROJECT_MARKS = ("prespawn.yaml", "prespawn.yml", ".git")
# Python and its libraries read these from the process, so a hook that has other values needs another gate.
_PROCESS_VARIABLES = ("HOME", "PYTHONPATH", "TMPDIR", "XDG_CACHE_HOME")
# This marks the processes of one run, which all end with it. So a run has a gate of its own.
_RUN_MARK = "PRESPAWN_TREE_"


def project_around(start: str) -> str:
    """The folder that the gate is named after. It only groups hooks: whose policy holds is settled for each event."""
    start = os.path.realpath(start)
    folder = start
    while folder != "/":
        if any(os.path.lexists(f"{folder}/{mark}") for mark in _PROJECT_MARKS):
            return folder
        folder = os.path.dirname(folder)
    return start


def identity() -> str:
    """What a hook and its gate must have in common."""
    values = [os.environ.get(name) for name in _PROCESS_VARIABLES]
    runs = sorted(name for name in os.environ if name.startswith(_RUN_MARK))
    return ascii((__version__, __file__, sys.executable, sys.getfilesystemencoding(), values, runs))


def socket_path(project: str) -> str | None:
    """None if there is no private folder for it."""
    folder = socket_folder()
    if folder is None:
        return None
    return f"{folder}/{_short(project)}-{_short(identity())}"


def sockets_of(project: str) -> list[str]:
    """Those of all the project's gates, whichever installation started them."""
    paths: list[str] = []
    for folder in filter(is_private, _possible_folders()):
        paths += (f"{folder}/{name}" for name in os.listdir(folder) if name.startswith(f"{_short(project)}-"))
    return paths


def socket_folder() -> str | None:
    """A folder that only this user can enter. In any other, a socket could be somebody else's."""
    return make_private(_possible_folders())


def _possible_folders() -> list[str]:
    return private_folders("prespawn-gates", for_sockets=True)


def _short(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"
