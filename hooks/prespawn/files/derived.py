"""Texts and copies of files: made once for each content and target, and put where the agent may read them."""

import marshal
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from hashlib import scrypt, sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from prespawn.core.codec import to_json
from prespawn.core.errors import UsageError
from prespawn.core.files import Extract, Sidecar
from prespawn.core.findings import Finding
from prespawn.core.presentation import Conversion, Converted, Target
from prespawn.core.task import Task
from prespawn.core.text import printable
from prespawn.files.contents import Contents, stamp_of
from prespawn.files.derived_folders import DerivedFolders
from prespawn.files.hand_over import hand_over, prefix_for
from prespawn.files.inspection import WorkerHook
from prespawn.files.shared_work import SharedWork
from prespawn.plugins.calling import Answers, Plugins
from prespawn.state.atomic import write_atomically

# A Finding says why making it failed. None stands for a file that no plugin reads.
Made = Converted | Finding | None

_COPY_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,60}")
_CHANGED = Finding("check-crashed", "it changed while it was being read", "check again once it has been written")
_TOO_LATE = Finding(
    "check-timeout",
    "its text was still being extracted when the agent ended",
    "list it under `attachments`, so that its text is ready before the agent starts",
    severity="warn",
)


class Wanted(NamedTuple):
    """What is to be made of one file."""

    contents: Contents
    target: Target | None = None  # None asks for its text alone
    password: str | None = None


class _Stored(msgspec.Struct, frozen=True):
    """Where a plugin's answer is in the store, or why there is none."""

    name: str = ""
    failure: Finding | None = None


class Derived:
    def __init__(self, task: Task, plugins: Plugins, folders: DerivedFolders) -> None:
        self.folders = folders
        self._task = task
        self._own_names: dict[str, str] = {}  # by the path of a member or a copy: what its text is to call it
        self._extractor = WorkerHook(task, plugins, "prespawn_make_sidecar", (Extract, Finding), jobs=None)
        self._converter = WorkerHook(task, plugins, "prespawn_convert_file", (Conversion, Finding), jobs=None)
        self._converter_versions = cache(
            lambda target: plugins.ask("prespawn_converter_version", str, target=target).values
        )
        self._caps = {"seconds": task.check_seconds, "memory": task.check_memory}
        self._made: dict[str, Made] = {}  # by key, so that a hang or a crash is paid for once
        self._lock = threading.Lock()
        self._under_way: dict[str, threading.Thread] = {}  # by key
        self._promised: dict[str, threading.Thread] = {}  # by path: the agent was told to wait for these
        self._late_failures: list[Finding] = []

    def make_all(self, files: Mapping[str, Wanted]) -> dict[str, Made]:
        keys = {path: self._key(path, wanted) for path, wanted in files.items()}
        missing = {key: (path, files[path]) for path, key in keys.items() if not self._is_at_hand(key)}
        try:
            for _ in range(2):  # what is damaged in the store is removed, and then made again
                missing = self._make(missing) if missing else {}
        except (OSError, UsageError) as error:
            return dict.fromkeys(files, _unwritable(error))
        return {path: self._made.get(key) for path, key in keys.items()}

    def texts(self, files: Mapping[str, Contents], patience: float | None) -> dict[str, Sidecar | Finding | None]:
        """A failure is a warning, since the file itself is sound.

        After `patience` seconds for one text, answer with where it will be, and finish it in the background.
        """
        if patience is not None:
            return {path: self._text_in_time(path, contents, patience) for path, contents in files.items()}
        made = self.make_all({path: Wanted(contents) for path, contents in files.items()})
        return {path: _as_text(result) for path, result in made.items()}

    def take_late_failures(self) -> list[Finding]:
        """The extractions that began while an agent ran, and have failed or outlasted it. Each is given once."""
        with self._lock:
            failures, self._late_failures = self._late_failures, []
            promised, self._promised = self._promised, {}
        failed = {failure.path for failure in failures}
        late = [path for path, thread in promised.items() if thread.is_alive() and path not in failed]
        return failures + [replace(_TOO_LATE, path=path) for path in late]

    def _key(self, path: str, wanted: Wanted) -> str:
        """It holds the file's name, which a text's header shows, and the caps, which may cut a text short."""
        hook = self._converter if wanted.target else self._extractor
        parts: list[object] = [hook.key(path, wanted.contents), os.path.basename(path), wanted.target, self._caps]
        if wanted.target:
            parts.append(self._converter_versions(wanted.target))
        if wanted.password is not None:  # so that a wrong one finds no open copy; the hash is slow against guessing
            parts.append(scrypt(os.fsencode(wanted.password), salt=to_json(parts).encode(), n=4096, r=8, p=1))
        return sha256(to_json(parts).encode()).hexdigest()[:32]

    def _is_at_hand(self, key: str) -> bool:
        made = self._made.get(key)
        if not isinstance(made, Converted):
            return key in self._made
        members = [member.path for member in made.sidecar.members] if made.sidecar else []
        return all(map(os.path.exists, [*made.paths, *members]))

    # The store

    def _make(self, files: Mapping[str, tuple[str, Wanted]]) -> dict[str, tuple[str, Wanted]]:
        """Returns those that the store turned out not to have whole."""
        store = self.folders.store
        work = SharedWork(
            self.folders.root,
            _Stored,
            look_up=lambda key: _Stored(key) if (store / key).exists() else None,
            work=partial(self._ask_plugins, files),
            patience=self._extractor.longest_wait,
        )
        lost = {}
        for key, stored in work.outcomes(files).items():
            try:
                conversion = None if stored.failure else _load(store / stored.name)
            except (OSError, ValueError, EOFError, TypeError):
                (store / stored.name).unlink(missing_ok=True)
                lost[key] = files[key]
                continue
            self._made[key] = self._hand_over(conversion, files[key][0], key) if conversion else stored.failure
        return lost

    def _hand_over(self, conversion: Conversion, path: str, key: str) -> Converted | Finding:
        name = self._own_names.get(path, os.path.basename(path))
        if conversion.text and path in self._own_names:
            text = conversion.text.text.replace(os.path.basename(path), printable(name), 1)
            conversion = replace(conversion, text=replace(conversion.text, text=text))
        try:
            converted = hand_over(conversion, self._prefix(path, key), self._task)
        except OSError as error:
            return _unwritable(error)
        self._own_names |= dict.fromkeys(converted.shown, name)
        if converted.sidecar:
            self._own_names |= {member.path: member.name for member in converted.sidecar.members}
        return converted

    def _ask_plugins(
        self, files: Mapping[str, tuple[str, Wanted]], keys: Iterable[str]
    ) -> Iterator[tuple[str, _Stored]]:
        """Files with the same target and password share their workers. `keys` is consumed as those come free."""
        key_of = {path: key for key, (path, _) in files.items()}
        batches: dict[tuple[Target | None, str | None], list[str]] = defaultdict(list)

        def for_their_text() -> Iterator[str]:
            for path, wanted in map(files.__getitem__, keys):
                if wanted.target is None:
                    yield path
                else:
                    batches[wanted.target, wanted.password].append(path)

        def answers() -> Iterator[tuple[str, Answers[Any] | Finding]]:
            yield from self._extractor.ask(for_their_text(), **self._caps)
            for (target, password), paths in batches.items():
                yield from self._converter.ask(paths, target=target, password=password, **self._caps)

        for path, answer in answers():
            yield key_of[path], self._store(key_of[path], path, files[key_of[path]][1], _first(answer))

    def _store(self, key: str, path: str, wanted: Wanted, answer: Conversion | Finding | None) -> _Stored:
        if isinstance(answer, Finding):
            return _Stored(failure=_without_password(answer, wanted.password))
        if stamp_of(path) != wanted.contents.stamp:
            return _Stored(failure=_CHANGED)
        fault = _fault_in(answer, wanted.target) if answer and wanted.target else None
        if fault:
            return _Stored(failure=Finding("check-crashed", f"a plugin gave {fault}", "fix or remove that plugin"))
        name = os.urandom(16).hex() if answer and answer.provisional else key  # no later look finds a provisional one
        data = marshal.dumps(msgspec.to_builtins(answer, builtin_types=(bytes,)))
        try:
            write_atomically(self.folders.store / name, data, mode=0o600, durable=False)
        except OSError as error:
            return _Stored(failure=_unwritable(error))
        return _Stored(name)

    def _prefix(self, path: str, key: str) -> str:
        return prefix_for(self.folders.readable, path, key)

    # Texts for an agent that is waiting

    def _text_in_time(self, path: str, contents: Contents, patience: float) -> Sidecar | Finding | None:
        key = self._key(path, Wanted(contents))
        if self._is_at_hand(key):
            return _as_text(self._made[key])
        with self._lock:
            thread = self._under_way.get(key)
            if thread is None or not thread.is_alive():
                thread = threading.Thread(target=self._make_late, args=(path, contents, key), daemon=True)
                self._under_way[key] = thread
                thread.start()
        thread.join(patience)
        if not thread.is_alive():
            return _as_text(self._made.get(key))
        with self._lock:
            self._promised[path] = thread
        return Sidecar(f"{self._prefix(path, key)}.txt", pending=True)

    def _make_late(self, path: str, contents: Contents, key: str) -> None:
        """The agent may have been told where the text will be, so a failure is explained in that place."""
        text = self.texts({path: contents}, None)[path]
        if isinstance(text, Sidecar):
            return
        cause = "no plugin reads its format"
        if text:
            with self._lock:
                self._late_failures.append(replace(text, path=path))
            cause = f"{text.message} ({text.code})"
        notice = printable(f"There is no text of {os.path.basename(path)}: {cause}.")
        advice = "Use a program that understands the format and prints what you need, or report this."
        with suppress(OSError, UsageError):
            write_atomically(Path(f"{self._prefix(path, key)}.txt"), f"{notice}\n{advice}\n".encode(), mode=0o600)


def _first(answers: Answers[Conversion | Extract | Finding] | Finding) -> Conversion | Finding | None:
    if isinstance(answers, Finding):
        return answers
    found = next(iter([*answers.faults, *answers.values]), None)  # another plugin's answer must not hide a crash
    return Conversion(summary="", text=found) if isinstance(found, Extract) else found


def _load(path: Path) -> Conversion | None:
    os.utime(path)  # in use again, so not for `prune`
    conversion: Conversion | None = msgspec.convert(marshal.loads(path.read_bytes()), Conversion | None)
    return conversion


def _as_text(made: Made) -> Sidecar | Finding | None:
    if isinstance(made, Finding):
        return replace(made, message=f"its text could not be extracted: {made.message}", severity="warn")
    return made.sidecar if made else None


def _unwritable(error: OSError | UsageError) -> Finding:
    cause = str(error)
    if isinstance(error, OSError):
        cause = f"it cannot be written to {os.path.dirname(error.filename or '') or 'the cache'}: {error.strerror}"
    return Finding("check-crashed", cause, "free some space, or choose another --cache-dir")


def _without_password(failure: Finding, password: str | None) -> Finding:
    """A plugin's crash may quote its arguments."""
    if password and failure.code == "check-crashed":
        return replace(failure, message=failure.message.replace(password, "***"))
    return failure


def _fault_in(conversion: Conversion, target: Target) -> str | None:
    names = [copy.name for copy in conversion.copies]
    if not names and not conversion.text:
        return "neither a copy nor a text"
    if len(names) > target.most_copies:
        return f"{len(names):,} copies, past the cap of {target.most_copies}"
    if len(set(names)) < len(names) or not all(map(_COPY_NAME.fullmatch, names)):
        return "copies whose names are not distinct, or hold more than letters, digits, dots and dashes"
    return None
