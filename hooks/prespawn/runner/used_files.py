"""The files that a task names besides its inputs. The check leaves plain text alone, but notes.md decides as much."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from prespawn.core.task import Task
from prespawn.files.finder import Finder
from prespawn.files.folders import files_below
from prespawn.files.globs import Globs, is_glob
from prespawn.preflight.inputs import MAX_INPUTS, no_inputs_of
from prespawn.preflight.session import Session

_QUOTED = re.compile(r"""["'`]([^"'`\n]{1,255})["'`]""")
_WORD = re.compile(r"[\w./~+-]+")
_MOST_PLACES = 2000  # folders and globs; a description may hold a whole file listing
_MOST_NAMES = 20_000  # behind a folder or a glob in the description; prose names big trees in passing


def named_files(task: Task) -> list[str]:
    """Those that the description names one by one."""
    names = _QUOTED.findall(task.description) + [word.rstrip(".") for word in _WORD.findall(task.description)]
    names = [name for name in dict.fromkeys(names) if "." in name or "/" in name]
    paths = [os.path.normpath(folder / os.path.expanduser(name)) for folder in task.search_folders for name in names]
    if task.each:  # whatever its name is, and even if only the command has it
        paths.append(os.path.normpath(task.workdir / task.each["file"]))
    is_no_input = no_inputs_of(task)
    return [path for path in paths if os.path.isfile(path) and not is_no_input(path)]


def attached_files(session: Session) -> list[str]:
    """All that are below the attached folders. The whole project has logs and builds too, which git tells apart."""
    task, finder = session.task, Finder(session.task.search_folders)
    files = []
    for name in task.attachments:
        literal = finder.locate(name)
        for folder in filter(os.path.isdir, [literal] if literal else _matches(finder, name)):
            files += _used(session, _below(folder, MAX_INPUTS, gitignore=task.workdir.is_relative_to(folder)))
    return files


def files_by_place(session: Session, watched: Sequence[str]) -> dict[str, list[str]]:
    """By each glob in the description, and each folder of the project's that it names: the files behind it.

    The check has `watched` the folders that it found, which include those named in words, as in "the notes folder".
    """
    task, finder = session.task, Finder(session.task.search_folders, _MOST_NAMES)
    words = [word.lstrip("(\"'`").rstrip(".,;:!?)\"'`") for word in task.description.split()]
    names = [
        name for name in dict.fromkeys([*_QUOTED.findall(task.description), *words]) if re.search(r"\w/|\*\.", name)
    ]
    places: dict[str, list[str]] = {}
    for name in [*names, *filter(os.path.isdir, watched)]:
        if len(places) == _MOST_PLACES:
            break
        path = finder.locate(name)
        if path is None and is_glob(name):
            places[name] = _used(session, list(filter(os.path.isfile, _matches(finder, name))))
        elif path and os.path.isdir(path) and _is_part_of_the_project(task, Path(path)):
            places[name] = _used(session, _below(path, _MOST_NAMES, gitignore=True))
    return places


def _is_part_of_the_project(task: Task, folder: Path) -> bool:
    return not task.workdir.is_relative_to(folder) and any(map(folder.is_relative_to, task.glob_folders))


def _matches(finder: Finder, pattern: str) -> list[str]:
    try:
        return finder.glob(pattern)
    except OverflowError:
        return []


def _below(folder: str, most: int, *, gitignore: bool) -> list[str]:
    """Without what tools leave there: hidden files, and Python's caches."""
    try:
        paths = list(files_below(folder, bool, most, gitignore=gitignore))
    except OverflowError:
        return []
    return [path for path in paths if not re.search(r"/\.|/__pycache__/", path.removeprefix(folder))]


def _used(session: Session, paths: list[str]) -> list[str]:
    """Tasks that all write into a folder that they all name would otherwise rerun each other for ever."""
    is_no_input = no_inputs_of(session.task)
    ours = tuple(os.path.join(os.path.abspath(folder), "") for folder in (session.ledger.folder, session.cache_dir))
    task_files = set(map(str, session.task.sources))  # which are compared by their keys
    used = [path for path in paths if not (is_no_input(path) or path.startswith(ours) or path in task_files)]
    if any(map(Globs(session.task.outputs, session.task.search_folders).matches, paths)):
        return [path for path in used if path not in session.others_outputs]
    return used
