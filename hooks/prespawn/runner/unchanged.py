"""Whether a task is done, and nothing that could change its result has changed since."""

import os
import re
from collections.abc import Iterable, Sequence
from hashlib import sha256

from prespawn.core.codec import to_json
from prespawn.core.errors import UsageError
from prespawn.core.files import InputFile
from prespawn.core.records import Attempt, Record, record_of
from prespawn.core.task import Task
from prespawn.preflight.inputs import gather_inputs, no_inputs_of
from prespawn.preflight.launch import AgentCommand
from prespawn.preflight.routing import as_meant, candidates_of
from prespawn.preflight.session import Session
from prespawn.state.ledger import Snapshot

# Raising a budget for the tasks that failed must not repeat those that finished within the old one.
_BUDGETS = ("timeout", "idle_timeout", "max_rounds", "loop_guard", "retry", "recover", "check_seconds", "check_memory")
# The command that is run is taken in place of `agent`.
_NO_PART_OF_THE_RESULT = (*_BUDGETS, "agent", "sources", "origins", "skipped_keys", "scan")

_QUOTED = re.compile(r"""["'`]([^"'`\n]{1,255})["'`]""")
_WORD = re.compile(r"[\w./~+-]+")
_WORDS_TRIED = 2000  # a description may hold a whole file listing


def snapshot_of(session: Session, command: AgentCommand, inputs: Sequence[InputFile]) -> Snapshot:
    """As things are before the agent starts."""
    files = _hashes(session, _named_in_description(session.task))
    files |= {session.locate(file.path): file.sha256 for file in inputs if file.sha256 and not file.container}
    return Snapshot(_settings(session, command), files)


def keep_snapshot(session: Session, attempt: Attempt, before: Snapshot) -> None:
    """Record it as the run has left things, so that a task's own edits are no reason to run it again."""
    inputs = {session.locate(file.path) for file in attempt.inputs if file.kind or file.origin == "attachment"}
    files = _hashes(session, map(str, session.plugins.own_files()))
    files |= before.files
    written = []
    for path, now in _hashes(session, [*before.files, *_named_in_description(session.task)]).items():
        is_untouched = path in before.files and now == before.files[path]
        if is_untouched or path in session.others_outputs:
            continue
        if path in inputs:
            files[path] = now
            continue
        files.pop(path, None)
        if os.path.exists(path):
            written.append(path)
    try:
        session.ledger.note_snapshot(session.task.id, attempt, Snapshot(before.settings, files, tuple(written)))
    except UsageError as error:
        session.say(f"--skip-done will not know that this task is done: {error}")


def record_if_unchanged(session: Session, command: AgentCommand) -> Record | None:
    """No model is asked for, so a task stays done while its server is down."""
    ledger, task = session.ledger, session.task.id
    last_check = ledger.last_check(task)
    attempts = [attempt for _, attempt in reversed(ledger.history(task))]
    if last_check is None or not attempts or attempts[-1].status != "done":
        return None
    snapshot = ledger.snapshot(task, attempts[-1])
    if snapshot is None or snapshot.settings != _settings(session, command):
        return None
    if _has_lost_outputs(session, attempts[-1], snapshot) or _has_other_inputs(session, snapshot):
        return None
    ledger.note_still_done(task)
    return record_of(last_check[0], attempts, "done")


def _settings(session: Session, command: AgentCommand) -> str:
    """Keys that have their defaults are left out, so that a release with a new key changes nothing."""
    task = session.task
    defaults = Task(id="", root=task.root, workdir=task.root)
    keys = {
        name: getattr(task, name)
        for name in task.__struct_fields__
        if name not in _NO_PART_OF_THE_RESULT and getattr(task, name) != getattr(defaults, name)
    }
    if task.convert is False:  # it was once the default, and a task that is done without copies needs none
        del keys["convert"]
    # The client's own flags, settings and variables may choose the model, or say what an alias means.
    models = [as_meant(session, candidate).name for candidate in candidates_of(session)]
    scripts = _hashes(session, map(str, sorted(task.root.glob(".prespawn/hooks/*"))))
    settings = (keys, task.workdir, command.words, command.adapter.name, models, scripts)
    return sha256(to_json(settings).encode()).hexdigest()


def _named_in_description(task: Task) -> list[str]:
    """Files of any type. The check looks only for documents and images, but notes.md decides the result as much."""
    names = _QUOTED.findall(task.description) + [word.rstrip(".") for word in _WORD.findall(task.description)]
    names = [name for name in dict.fromkeys(names) if "." in name or "/" in name][:_WORDS_TRIED]
    paths = [os.path.normpath(folder / os.path.expanduser(name)) for folder in task.search_folders for name in names]
    if task.each:  # whatever its name is, and even if only the command has it
        paths.append(os.path.normpath(task.workdir / task.each["file"]))
    is_no_input = no_inputs_of(task)
    return [path for path in paths if os.path.isfile(path) and not is_no_input(path)]


def _hashes(session: Session, paths: Iterable[str]) -> dict[str, str | None]:
    return {path: session.inspector.identify(path).contents.sha256 for path in paths}


def _has_other_inputs(session: Session, snapshot: Snapshot) -> bool:
    if _hashes(session, snapshot.files) != snapshot.files:
        return True
    inputs = [session.locate(file.path) for file in gather_inputs(session).files if file.sha256]
    return not {*snapshot.files, *snapshot.written}.issuperset([*inputs, *_named_in_description(session.task)])


def _has_lost_outputs(session: Session, attempt: Attempt, snapshot: Snapshot) -> bool:
    """An output that someone has edited is not lost, and running the task again would overwrite the edit."""
    for output in attempt.outputs:
        path = session.task.workdir / output.path
        if not os.path.exists(path) or (output.bytes and not os.path.getsize(path)):
            return True
    return not all(map(os.path.lexists, (*attempt.created, *snapshot.written)))
