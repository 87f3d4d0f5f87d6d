"""Files that a task's own attempts created. They are its outputs from then on, whatever its description says."""

import os
import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from prespawn.files.folders import files_below
from prespawn.files.globs import Globs, as_typed
from prespawn.preflight.outputs import MAX_NAMES
from prespawn.preflight.session import Session
from prespawn.state.ledger import Watched

MAX_FILES = 20_000  # below one folder; the ledger keeps their paths with every check


def watch(session: Session, places: Iterable[str]) -> Watched:
    """Note which files are at these places now. A folder that is too large is left out."""
    watched: list[str] = []
    present: list[str] = []
    for place in dict.fromkeys(places):
        files = _files_at(session, place)
        if files is not None and len(files) <= MAX_FILES:
            watched.append(place)
            present += files
    return Watched(tuple(watched), tuple(present))


def created_since(session: Session, before: Watched, calls: Iterable[str]) -> tuple[str, ...]:
    """The new files that the task, its command or one of the agent's `calls` names. Any other is someone else's."""
    return tasks_own(session, _new_files(session, before), [*before.places, *calls])


def tasks_own(session: Session, new: Sequence[str], words: Iterable[str]) -> tuple[str, ...]:
    """Those of the `new` files that the task, its command or the other `words` name."""
    if not new:
        return ()
    task = session.task
    command = session.command.words if session.command else ()
    said = as_typed("\n".join([task.description, *command, *words]))  # a ledger keeps no description
    said, outputs = said.replace("\\ ", " ").casefold(), Globs(task.outputs, task.search_folders)
    return tuple(path for path in new if outputs.matches(path) or _is_named_in(said, path))


def _is_named_in(text: str, path: str) -> bool:
    """As a whole: "data.pdf" does not name a.pdf."""
    name = as_typed(os.path.basename(path)).casefold()
    return name in text and re.search(rf"(?<![a-z0-9_-]){re.escape(name)}", text) is not None


def _new_files(session: Session, before: Watched) -> list[str]:
    """Without those that another task of the same batch is to write."""
    now = {path for place in before.places for path in _files_at(session, place) or ()}
    return sorted(now.difference(before.present, session.others_outputs))


def created_by_attempts(session: Session) -> set[str]:
    """The absolute paths of the files that this task's recorded attempts created."""
    _note_what_a_killed_run_left(session)
    return {path for _, attempt in session.ledger.history(session.task.id) for path in attempt.created}


def _note_what_a_killed_run_left(session: Session) -> None:
    """A killed run has no recorded end, so a new file may have come later. Only an empty one is put down to it."""
    ledger, task = session.ledger, session.task.id
    last_check = ledger.last_check(task)
    if last_check is None or not last_check[1].watched.places:
        return
    [record] = ledger.records(task)
    if record.status == "interrupted" and record.attempts and record.attempts[-1].ended_at is None:
        checked = last_check[1]
        new = _new_files(session, checked.watched)
        empty = tuple(path for path in new if os.path.isfile(path) and not os.path.getsize(path))
        ledger.note_attempt(task, replace(record.attempts[-1], created=empty), checked.fingerprint)


def _files_at(session: Session, place: str) -> list[str] | None:
    if not os.path.isdir(place):
        return [place] if os.path.lexists(place) else []
    extensions = session.plugins.extensions
    try:
        return list(files_below(place, lambda name: name.lower().endswith(extensions), MAX_NAMES, gitignore=False))
    except OverflowError:
        return None
