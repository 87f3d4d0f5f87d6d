"""The ledger: every task's last check, every attempt, and which models have refused images."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from prespawn.core.codec import from_json, to_json
from prespawn.core.errors import UsageError
from prespawn.core.model import Candidate
from prespawn.core.records import Attempt, Record, Report, Status, record_of
from prespawn.core.secrets import mask_secrets, masked
from prespawn.core.task import Task
from prespawn.core.text import printable, suggestion
from prespawn.state.database import connect, transaction, use_write_ahead_log
from prespawn.state.locks import is_locked, running_tasks
from prespawn.state.places import LEDGER_FILE, make_state_folder

VERSION = 1
_PATIENCE = 60  # seconds
_PAGE = 200  # tasks that are in memory at once while all are listed

_SCHEMA = (
    "CREATE TABLE tasks (id TEXT PRIMARY KEY, status TEXT NOT NULL, report TEXT NOT NULL, setup TEXT NOT NULL)",
    """CREATE TABLE attempts (task TEXT NOT NULL, number INTEGER NOT NULL, status TEXT NOT NULL,
       fingerprint TEXT NOT NULL, attempt TEXT NOT NULL, PRIMARY KEY (task, number))""",
    "CREATE INDEX running ON attempts (status) WHERE status = 'running'",
    """CREATE TABLE lessons (model TEXT NOT NULL, candidate TEXT NOT NULL, evidence TEXT NOT NULL,
       PRIMARY KEY (model, candidate))""",
    f"PRAGMA user_version = {VERSION}",
)

# It is added when it is first needed, and a release that does not know it reads the rest.
_NOT_STARTED = "CREATE TABLE IF NOT EXISTS not_started (path BLOB PRIMARY KEY, modified INTEGER, name TEXT, error TEXT)"

_Read = Callable[..., Sequence[Any]]  # from a query and its values to the rows

# Runs of one task may overlap, and end in any order.
_FOLLOW_THE_LAST_ATTEMPT = """UPDATE tasks
    SET status = (SELECT status FROM attempts WHERE task = tasks.id ORDER BY number DESC LIMIT 1) WHERE id = ?"""


class Watched(Struct, frozen=True):
    """Where a new file would be taken for an input, and the files that were there at the check. Paths are absolute."""

    places: tuple[str, ...] = ()
    present: tuple[str, ...] = ()


class CheckedTask(Struct, frozen=True):
    """What a check leaves for a later `classify --id`."""

    task: Task
    candidate: Candidate
    fingerprint: str  # of all that the provider would be sent
    stamps: dict[str, str] = {}  # by absolute path: how the files that the run may write were before it
    watched: Watched = Watched()
    in_prompt: tuple[str, ...] = ()  # the inputs that may go out with the prompt, so that no call need read them


class Snapshot(Struct, frozen=True):
    """What the result of a run's last attempt rests on."""

    files: dict[str, str | None]  # the hash of each file that it took, by absolute path
    written: tuple[str, ...] = ()  # files that its description names, and that it wrote
    written_in: tuple[str, ...] = ()  # folders and globs, as its description names them, in which it wrote
    keys: dict[str, str] = {}  # a hash of each setting, by name
    settings: str = ""  # one hash of them all, which 0.1 kept in place of `keys`
    model: int = 0  # the position of its model among the task's
    failures: int = 0  # how many attempts in a row, up to this one, have failed alike with nothing changed


class _WithSnapshot(Struct, frozen=True):
    """An attempt's JSON has this one key more than an Attempt has."""

    basis: Snapshot | None = None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Ledger:
    """Nothing is created until something is written. Any fault is a UsageError that names the file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / LEDGER_FILE
        self._lock = threading.Lock()

    def note_check(self, report: Report, checked: CheckedTask) -> None:
        # Prompts and environments may hold secrets, and no later step needs them.
        task = masked(replace(checked.task, description="", candidates=(), agent=()))
        report = replace(report, addendum="")
        kept = to_json(replace(checked, task=task, candidate=checked.candidate.without_secrets()))
        with self._writing() as database:
            row = (report.task, report.status, to_json(report), kept)
            database.execute("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?)", row)

    def note_attempt(self, task: str, attempt: Attempt, fingerprint: str) -> Attempt:
        """Add an attempt, or update the one with its number. Returns it with its number."""
        with self._writing() as database:
            if not attempt.number:
                (last,) = database.execute("SELECT max(number) FROM attempts WHERE task = ?", (task,)).fetchone()
                attempt = replace(attempt, number=(last or 0) + 1)
            row = (task, attempt.number, attempt.status, fingerprint, to_json(attempt))
            database.execute("INSERT OR REPLACE INTO attempts VALUES (?, ?, ?, ?, ?)", row)
            database.execute(_FOLLOW_THE_LAST_ATTEMPT, (task,))
        return attempt

    def note_stamps(self, task: str, stamps: dict[str, str]) -> None:
        """Put these in place of those of the last check."""
        with self._writing() as database:
            for (setup,) in database.execute("SELECT setup FROM tasks WHERE id = ?", (task,)).fetchall():
                kept = to_json(replace(from_json(setup, CheckedTask), stamps=stamps))
                database.execute("UPDATE tasks SET setup = ? WHERE id = ?", (kept, task))

    def note_waiting(self, task: str) -> None:
        """The run is between two attempts. If it ends there, it was interrupted."""
        with self._writing() as database:
            database.execute("UPDATE tasks SET status = 'running' WHERE id = ?", (task,))

    def note_snapshot(self, task: str, attempt: Attempt, snapshot: Snapshot) -> None:
        kept = json.loads(to_json(attempt)) | {"basis": snapshot}
        with self._writing() as database:
            row = (to_json(kept), task, attempt.number)
            database.execute("UPDATE attempts SET attempt = ? WHERE task = ? AND number = ?", row)

    def note_last_attempt_stands(self, task: str) -> None:
        """A check since the last attempt has left another status."""
        with self._writing() as database:
            database.execute(_FOLLOW_THE_LAST_ATTEMPT, (task,))

    def note_not_started(self, errors: Mapping[str, str], loaded: Iterable[str] = ()) -> None:
        """Why a batch could make no task, or no record, of these files. What was noted of the `loaded` is dropped."""
        errors = {file: error for file, error in errors.items() if os.path.lexists(file)}
        if not (errors or self.not_started()):
            return
        with self._writing() as database:
            database.execute(_NOT_STARTED)
            database.executemany("DELETE FROM not_started WHERE path = ?", [(_as_key(file),) for file in loaded])
            for file, error in errors.items():
                row = (_as_key(file), _modified(file), printable(file), printable(mask_secrets(error)))
                database.execute("INSERT OR REPLACE INTO not_started VALUES (?, ?, ?, ?)", row)

    def not_started(self) -> dict[str, str]:
        """The errors by the names of their files. One holds until its file is changed, removed or loaded."""
        if not self._read("SELECT 1 FROM sqlite_master WHERE name = 'not_started'"):
            return {}
        rows = self._read("SELECT * FROM not_started ORDER BY name")
        return {name: error for path, modified, name, error in rows if modified and modified == _modified(path)}

    def snapshot(self, task: str, attempt: Attempt) -> Snapshot | None:
        rows = self._read("SELECT attempt FROM attempts WHERE task = ? AND number = ?", task, attempt.number)
        return from_json(rows[0][0], _WithSnapshot).basis if rows else None

    def last_check(self, task: str) -> tuple[Report, CheckedTask] | None:
        rows = self._read("SELECT report, setup FROM tasks WHERE id = ?", task)
        return (from_json(rows[0][0], Report), from_json(rows[0][1], CheckedTask)) if rows else None

    def history(self, task: str) -> list[tuple[str, Attempt]]:
        """Each attempt with its fingerprint, the latest first."""
        rows = self._read("SELECT fingerprint, attempt FROM attempts WHERE task = ? ORDER BY number DESC", task)
        return [(fingerprint, from_json(attempt, Attempt)) for fingerprint, attempt in rows]

    def task_ids(self) -> list[str]:
        return [task for (task,) in self._read("SELECT id FROM tasks ORDER BY id")]

    def forget_tasks(self, tasks: Sequence[str]) -> None:
        """Their attempts stay, and are theirs again if they are ever checked again."""
        with self._writing() as database:
            database.executemany("DELETE FROM tasks WHERE id = ?", [(task,) for task in tasks])

    def discard(self, task: str) -> None:
        """Leave no trace of a provisional id."""
        with self._writing() as database:
            database.execute("DELETE FROM tasks WHERE id = ?", (task,))
            database.execute("DELETE FROM attempts WHERE task = ?", (task,))

    def record(self, task: str) -> Record:
        records = self.records(task)
        if not records:
            raise UsageError(f'no task "{task}" is in {self.path}{suggestion(task, self.task_ids())}')
        return records[0]

    def records(self, task: str | None = None) -> list[Record]:
        """All tasks, or the one named."""
        if task is None:
            return list(self.each_record())
        self._notice_dead_wrappers()
        with self._reading() as read:
            return self._records_where(read, "id = ?", task)

    def each_record(self) -> Iterator[Record]:
        """In order of id, and a page at a time: a slow reader holds no lock, and a large ledger takes little memory."""
        self._notice_dead_wrappers()
        with Ledger(self.folder)._reading() as read:  # a connection of its own, so that this ledger stays free
            page = self._records_where(read, "id >= ?", "")
            while page:
                yield from page
                page = self._records_where(read, "id > ?", page[-1].task)

    def _records_where(self, read: _Read, condition: str, task: str) -> list[Record]:
        was_running = running_tasks(self.folder)
        tasks = read(f"SELECT id, status, report FROM tasks WHERE {condition} ORDER BY id LIMIT {_PAGE}", task)
        if not tasks:
            return []
        attempts: dict[str, list[Attempt]] = {}
        query = """SELECT task, attempt FROM tasks JOIN attempts ON task = id
            WHERE id BETWEEN ? AND ? ORDER BY id, number"""
        for name, attempt in read(query, tasks[0][0], tasks[-1][0]):
            attempts.setdefault(name, []).append(from_json(attempt, Attempt))
        is_running = running_tasks(self.folder)  # again, since runs begin and end while this reads

        def status_of(name: str, stored: Status) -> Status:
            if is_running(name) or (stored == "running" and was_running(name)):
                return "running"
            return "interrupted" if stored == "running" else stored

        return [
            record_of(from_json(report, Report), attempts.get(name, ()), status_of(name, stored))
            for name, stored, report in tasks
        ]

    def note_image_refusal(self, candidate: Candidate, evidence: str) -> None:
        """Remember that this model, at this address, refused images as such."""
        place = Candidate(
            name=candidate.name, endpoint=candidate.endpoint, base_url=candidate.base_url
        ).without_secrets()
        with self._writing() as database:
            row = (_key(candidate.name), to_json(place), evidence)
            database.execute("INSERT OR REPLACE INTO lessons VALUES (?, ?, ?)", row)

    def image_refusals(self, name: str) -> list[tuple[Candidate, str]]:
        rows = self._read("SELECT candidate, evidence FROM lessons WHERE model = ?", _key(name))
        return [(from_json(candidate, Candidate), evidence) for candidate, evidence in rows]

    def forget_image_refusals(self, name: str) -> int:
        if not self.image_refusals(name):
            return 0
        with self._writing() as database:
            return database.execute("DELETE FROM lessons WHERE model = ?", (_key(name),)).rowcount

    def _notice_dead_wrappers(self) -> None:
        """A wrapper locks its attempt's stream until the end is recorded, and the kernel frees the lock on death."""
        for task, text in self._read("SELECT task, attempt FROM attempts WHERE status = 'running'"):
            attempt = from_json(text, Attempt)
            if not is_locked(attempt.raw_stream or ""):
                evidence = "prespawn was killed, or could not record the end"
                self._mark_interrupted(task, replace(attempt, status="interrupted", evidence=evidence))

    def _mark_interrupted(self, task: str, attempt: Attempt) -> None:
        with self._writing() as database:
            database.execute(
                "UPDATE attempts SET status = ?, attempt = ? WHERE task = ? AND number = ? AND status = 'running'",
                (attempt.status, to_json(attempt), task, attempt.number),
            )

    def _read(self, query: str, *values: object) -> Sequence[Any]:
        with self._reading() as read:
            return read(query, *values)

    @contextmanager
    def _reading(self) -> Iterator[_Read]:
        """A ledger that nothing has been written to has no rows."""
        is_there = True
        with suppress(PermissionError):  # connecting says so more clearly
            is_there = self.path.exists()
        if not is_there:
            yield lambda *_: []
            return
        with self._connected() as database:
            has_tables = self._version(database)
            yield lambda query, *values: database.execute(query, values).fetchall() if has_tables else []

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with suppress(OSError):  # connecting says what is wrong
            make_state_folder(self.folder)
        with self._connected() as database:
            self._version(database)  # before the journal mode is touched
            use_write_ahead_log(database, patience=_PATIENCE)
            with transaction(database):
                if not self._version(database):
                    for statement in _SCHEMA:
                        database.execute(statement)
                yield database

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, closing(connect(self.path, patience=_PATIENCE)) as database:
                yield database
        except (sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise UsageError(f"cannot use the ledger {self.path}: {cause}; --state-dir chooses another") from error

    def _version(self, database: sqlite3.Connection) -> int:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise UsageError(
                f"the ledger {self.path} was written by a newer prespawn (format {version}; this one reads {VERSION})"
                " and was left untouched; upgrade prespawn, or choose another --state-dir"
            )
        return version


def _as_key(file: str) -> bytes:
    return os.fsencode(os.path.abspath(file))


def _modified(path: str | bytes) -> int | None:
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return None


def _key(name: str | None) -> str:
    return (name or "").lower().encode(errors="backslashreplace").decode()
