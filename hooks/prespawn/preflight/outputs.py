"""Which files on disk are a task's `outputs`."""

import os
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from prespawn.core.task import Task
from prespawn.files.contents import stamp_of
from prespawn.files.finder import Finder
from prespawn.files.folders import files_below
from prespawn.files.globs import Globs, as_written, is_glob

MAX_NAMES = 200_000  # looked at for one entry; a larger tree would hold up every check of the task


class Output(NamedTuple):
    """An entry of `outputs`, and the files that it stands for now."""

    name: str
    kind: Literal["file", "folder", "wildcard"]
    paths: list[str] | None  # absolute; None when there are too many to list


def find_outputs(task: Task) -> Iterator[Output]:
    for name in dict.fromkeys(task.outputs):
        if not name.startswith("!"):
            yield _find(task, name)._replace(name=as_written(name))


def stamps_of_outputs(task: Task) -> dict[str, str]:
    """How the outputs are now, by path. A file whose stamp is new or different afterwards has been written."""
    return {path: stamp_of(path) for output in find_outputs(task) for path in output.paths or ()}


def _find(task: Task, name: str) -> Output:
    finders = [Finder([folder], MAX_NAMES) for folder in task.search_folders]
    # The name is tried as it stands first, since a real one may hold brackets: app/[id]/page.tsx.
    named = [path for path in (finder.locate(name) for finder in finders) if path]
    if any(map(os.path.isdir, named)):
        return Output(name, "folder", _files_in(task, named))
    if named or not is_glob(name):
        return Output(name, "file", named)
    pattern = name if "/" in name.replace("\\", "/").rstrip("/") else f"**/{name}"
    return Output(name, "wildcard", _files_in(task, (path for finder in finders for path in finder.glob(pattern))))


def _files_in(task: Task, places: Iterable[str]) -> list[str] | None:
    files: list[str] = []
    try:
        for place in places:
            if os.path.isdir(place):
                files += files_below(place, _is_work, MAX_NAMES, gitignore=False)
            else:
                files.append(place)
    except OverflowError:
        return None
    listed = Globs(task.outputs, task.search_folders) if any(name.startswith("!") for name in task.outputs) else None
    return [path for path in dict.fromkeys(files) if listed is None or listed.matches(path)]


def _is_work(name: str) -> bool:
    """Python writes its byte code beside the source as soon as the agent runs that."""
    return not name.endswith(".pyc")
