"""How a task stands: its last attempt, and what has changed since that could change the result."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.failures import Failure
from prespawn.core.files import InputFile
from prespawn.core.records import Attempt
from prespawn.preflight.created import tasks_own
from prespawn.preflight.inputs import gather_inputs, no_inputs_of
from prespawn.preflight.session import Session
from prespawn.runner.settings import matches_single_hash, rests_on, settings_of
from prespawn.runner.used_files import attached_files, files_by_place, named_files
from prespawn.state.ledger import Snapshot, Watched


class Standing:
    """Make it before the task is checked, since a check replaces the ledger's last."""

    def __init__(self, session: Session) -> None:
        self._session, self._task = session, session.task
        last_check = session.ledger.last_check(self._task.id)
        self.report = last_check[0] if last_check else None
        self._checked = last_check[1] if last_check else None
        history = session.ledger.history(self._task.id) if self.report else ()  # a forgotten task starts afresh
        self.attempts = [attempt for _, attempt in reversed(history)]
        self.last = self.attempts[-1] if self.attempts else None
        self._attached_before: set[str] = set()
        self._watched = self._checked.watched.places if self._checked else ()

    @cached_property
    def change(self) -> str | None:
        """The first change that is found, in words. For a task that failed, any setting counts."""
        if self.last is None or self._snapshot is None:
            return "its last attempt was recorded without its command"
        return next(self._changes(self.last, self._snapshot), None)

    @cached_property
    def failures(self) -> int:
        """How often in a row it has failed alike, with nothing changed and nothing to do about it but look."""
        if self.last and _is_for_review(self.last) and self._snapshot and not self.change:
            return self._snapshot.failures
        return 0

    def confirm(self) -> None:
        """The last attempt stands, whatever status a check has left since. What 0.1 kept of it is completed."""
        if self.report and self.last and self._snapshot and not self._snapshot.keys and not self.change:
            exact = replace(self._snapshot, keys=settings_of(self._session), model=len(self.report.passed_over))
            self._note(self.last, self._with_folders(exact, self.last.started_at))
        self._session.ledger.note_last_attempt_stands(self._task.id)

    def snapshot_now(self, inputs: Sequence[InputFile], watched: Watched) -> Snapshot:
        """As things are before the agent starts."""
        session = self._session
        self._attached_before, self._watched = set(attached_files(session)), watched.places
        files = self._hashes(named_files(self._task))
        files |= {session.locate(file.path): file.sha256 for file in inputs if file.sha256 and not file.container}
        return Snapshot(keys=settings_of(session), files=files, failures=self.failures)

    def keep(self, before: Snapshot, made: Sequence[Attempt], position: int, calls: Sequence[str]) -> None:
        """Record it as the run has left things, so that a task's own edits are no reason to run it again."""
        session, last = self._session, made[-1]
        if last.status != "done" and not _is_for_review(last):
            return
        files, written = self._after_edits(before, last)
        files = self._hashes(map(str, session.plugins.own_files())) | files
        alike = len(list(takewhile(lambda each: each.failure_class == last.failure_class, reversed(made))))
        if alike == len(made) and self.last and self.last.failure_class == last.failure_class:
            alike += before.failures
        failures = alike if last.failure_class else 0
        after = replace(before, files=files, written=written, model=position, failures=failures)
        after = self._with_folders(after, made[0].started_at)
        late = self._arrivals(made, calls)
        self._note(last, replace(after, files={path: sha for path, sha in after.files.items() if path not in late}))

    def _arrivals(self, made: Sequence[Attempt], calls: Sequence[str]) -> set[str]:
        """What someone else has put in an attached folder during the run, perhaps too late for the agent.

        Only documents, and files of a type that the folders held, are suspected: an agent leaves notes and logs.
        """
        session, before = self._session, self._attached_before
        types = {os.path.splitext(path)[1] for path in before}
        new = set(attached_files(session)).difference(before, *(attempt.created for attempt in made))
        alike = [path for path in new if session.file_type(path) or os.path.splitext(path)[1] in types]
        return set(alike).difference(tasks_own(session, alike, calls))

    def _note(self, attempt: Attempt, snapshot: Snapshot) -> None:
        try:
            self._session.ledger.note_snapshot(self._task.id, attempt, snapshot)
        except UsageError as error:
            self._session.say(f"--skip-done will not know how this task stands: {error}")

    def _with_folders(self, snapshot: Snapshot, started_at: str | None) -> Snapshot:
        """A place that the description names is one for results if something was written there since the start."""
        places, began = files_by_place(self._session, self._watched), _seconds(started_at)
        written_in = tuple(name for name, paths in places.items() if any(_is_newer(path, began) for path in paths))
        paths = {path for name in places.keys() - written_in for path in places[name]}
        paths = paths.union(attached_files(self._session)).difference(snapshot.files, snapshot.written)
        return replace(snapshot, files=snapshot.files | self._hashes(sorted(paths)), written_in=written_in)

    def _after_edits(self, before: Snapshot, last: Attempt) -> tuple[dict[str, str | None], tuple[str, ...]]:
        """The files with their hashes, and those that the description names and the run has written."""
        session = self._session
        inputs = {session.locate(file.path) for file in last.inputs if file.kind or file.origin == "attachment"}
        files, written = dict(before.files), []
        for path, now in self._hashes([*before.files, *named_files(self._task)]).items():
            is_untouched = path in before.files and now == before.files[path]
            if is_untouched or path in session.others_outputs:
                continue
            if path in inputs:
                files[path] = now
                continue
            files.pop(path, None)
            if os.path.exists(path):
                written.append(path)
        return files, tuple(written)

    @cached_property
    def _snapshot(self) -> Snapshot | None:
        return self._session.ledger.snapshot(self._task.id, self.last) if self.last else None

    def _changes(self, last: Attempt, snapshot: Snapshot) -> Iterator[str]:
        yield from self._changed_settings(last, snapshot)
        if last.status == "done":
            yield from self._lost_outputs(last, snapshot)
        yield from self._changed_files(snapshot)
        yield from self._new_files(last, snapshot)

    def _changed_settings(self, last: Attempt, snapshot: Snapshot) -> Iterator[str]:
        session = self._session
        if not snapshot.keys:
            if not (self._checked and matches_single_hash(session, snapshot.settings, self._checked.task)):
                yield "the task, its command or its model has changed"
            return
        now = settings_of(session)
        for name in now | snapshot.keys:
            is_changed = now.get(name) != snapshot.keys.get(name)
            if is_changed and (last.status != "done" or rests_on(session, last, snapshot.model, name)):
                yield f"{'model' if name.startswith('model.') else name} has changed"

    def _lost_outputs(self, last: Attempt, snapshot: Snapshot) -> Iterator[str]:
        """An output that someone has edited is not lost, and running the task again would overwrite the edit."""
        for output in last.outputs:
            path = self._task.workdir / output.path
            if not os.path.exists(path):
                yield f"{output.path} is gone"
            elif output.bytes and not os.path.getsize(path):
                yield f"{output.path} is empty"
        for made in (*last.created, *snapshot.written):
            if not os.path.lexists(made):
                yield f"{self._task.display(made)} is gone"

    def _changed_files(self, snapshot: Snapshot) -> Iterator[str]:
        is_no_input = no_inputs_of(self._task)
        for path, then in snapshot.files.items():
            if self._hash(path) != then and not is_no_input(path):
                yield f"{self._task.display(path)} {'has changed' if os.path.lexists(path) else 'is gone'}"

    def _new_files(self, last: Attempt, snapshot: Snapshot) -> Iterator[str]:
        """0.1 kept fewer files, so there only a file's own time tells whether it is new."""
        session = self._session
        places = files_by_place(session, self._watched) if snapshot.keys else {}
        paths = [session.locate(file.path) for file in gather_inputs(session).files if file.sha256]
        paths += [*named_files(self._task), *attached_files(session)]
        paths += [path for name in places if name not in snapshot.written_in for path in places[name]]
        known = {*snapshot.files, *snapshot.written}
        for path in paths:
            if path not in known and (snapshot.keys or _is_newer(path, _seconds(last.ended_at))):
                yield f"{self._task.display(path)} is new"

    def _hashes(self, paths: Iterable[str]) -> dict[str, str | None]:
        return {path: self._hash(path) for path in paths}

    def _hash(self, path: str) -> str | None:
        return self._session.inspector.identify(path).contents.sha256


def _is_for_review(attempt: Attempt) -> bool:
    """An outage or an empty account is put down for review too when it lasts, but it ends with no change here."""
    return attempt.next_action == "review" and Failure(attempt.failure_class or "").next_action == "review"


def _seconds(time: str | None) -> float:
    return datetime.fromisoformat(time).timestamp() if time else 0


def _is_newer(path: str, seconds: float) -> bool:
    """By its ctime, which no program can set back."""
    with suppress(OSError):
        return os.stat(path).st_ctime >= seconds
    return False
