"""Which tasks must not run at the same time.

A run's outputs are the listed files that changed while it ran. So two tasks whose lists may name one file take turns,
or each would take the other's work for its own.
"""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from prespawn.core.task import Task
from prespawn.files.globs import as_written, is_glob

_WILD = re.compile(r"[*?[\]{}]")


class _Reach(NamedTuple):
    """The files that an entry of `outputs` may stand for. It errs towards too many."""

    folder: str  # absolute, with a slash at its end
    is_deep: bool  # they may also be in the folders below
    start: str = ""  # what their names begin with
    end: str = ""  # and what they end with

    def overlaps(self, other: "_Reach") -> bool:
        return (
            (self._covers(other.folder) or other._covers(self.folder))
            and (self.start.startswith(other.start) or other.start.startswith(self.start))
            and (self.end.endswith(other.end) or other.end.endswith(self.end))
        )

    def _covers(self, folder: str) -> bool:
        return folder.startswith(self.folder) if self.is_deep else folder == self.folder


class Claim:
    """What a task needs to have to itself while it runs."""

    def __init__(self, task: Task) -> None:
        self._id = task.id
        self._reaches = [_reach(task, name) for name in task.outputs if not name.startswith("!")]

    def clashes_with(self, other: "Claim") -> bool:
        if self._id == other._id:  # they have one record in the ledger
            return True
        return any(ours.overlaps(theirs) for ours in self._reaches for theirs in other._reaches)


def named_outputs(tasks: Iterable[Task]) -> frozenset[str]:
    """The absolute paths of the outputs that are listed without a wildcard."""
    return frozenset(_path(task, name) for task in tasks for name in task.outputs if not is_glob(name))


def _reach(task: Task, name: str) -> _Reach:
    path = _path(task, name)
    folder, last = os.path.split(path.lower())  # many disks ignore case
    if not is_glob(name):
        if "." not in last or os.path.isdir(path):  # it may be a folder
            return _Reach(f"{path.lower()}/", is_deep=True)
        return _Reach(os.path.join(folder, ""), is_deep=False, start=last, end=last)
    fixed_folder = _WILD.split(os.path.join(folder, ""))[0].rpartition("/")[0]
    is_deep = "/" not in name or "**" in name or fixed_folder != folder
    pieces = _WILD.split(last)
    return _Reach(f"{fixed_folder}/", is_deep, pieces[0], pieces[-1])


def _path(task: Task, name: str) -> str:
    return os.path.normpath(task.workdir / as_written(os.path.expanduser(name.replace("\\", "/"))))
