"""A task's settings as they are compared between runs, and which of them a result rests on."""

import os
from collections.abc import Iterator
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import asdict, replace

from prespawn.core.codec import to_json
from prespawn.core.files import InputFile
from prespawn.core.model import Candidate
from prespawn.core.records import Attempt
from prespawn.core.secrets import mask_secrets, secrets_in
from prespawn.core.task import Task
from prespawn.files.globs import Globs
from prespawn.preflight.routing import as_meant, candidates_of
from prespawn.preflight.session import Session

# Raising a budget for the tasks that failed must not repeat those that finished within the old one.
_BUDGETS = ("timeout", "idle_timeout", "max_rounds", "max_cost_usd", "loop_guard", "retry", "recover")
_CAPS_ON_CHECKS = ("check_seconds", "check_memory")
# The command that is run is taken in place of `agent`.
_NO_SETTINGS = ("agent", "sources", "origins", "skipped_keys", "scan")
_FOR_FILES_IN_TROUBLE = ("convert", "limits", "references")


def settings_of(session: Session) -> dict[str, str]:
    """A short hash for each, by a name such as "verify.test_command"."""
    task, command = session.task, session.command
    assert command
    values = dict(_flattened(task))
    for name in [name for name in values if name.partition(".")[0] in (*_NO_SETTINGS, "candidates", "forbidden")]:
        del values[name]
    values["forbid_tool_on_extension"] = _rules(task)
    values["agent"] = (command.adapter.name, list(map(mask_secrets, command.words)))
    values |= {f".prespawn/hooks/{os.path.basename(path)}": digest for path, digest in _scripts(session).items()}
    for position, candidate in enumerate(candidates_of(session)):
        # The client's own flags, settings and variables may choose the model, or say what an alias means.
        values[f"model.{position}"] = (_without_keys(candidate), as_meant(session, candidate).name)
    return {name: _digest(value)[:12] for name, value in values.items()}


def rests_on(session: Session, attempt: Attempt, position: int, setting: str) -> bool:
    """Whether an attempt that is done, with the model at this position, could have gone otherwise."""
    key, _, part = setting.partition(".")
    if key == "model":
        return int(part) <= position
    if key == "complexity":
        return any(candidate.serves for candidate in session.task.candidates)
    if key == "severity":
        return any(finding.code == part for finding in attempt.findings)
    if key == "password_env":
        glob = Globs([part], session.task.glob_folders)
        files = [file for file in _in_trouble(attempt) if glob.matches(session.locate(file.path))]
        return any(file.container or _is_locked(session, file) for file in files)
    if key in _FOR_FILES_IN_TROUBLE:
        return bool(_in_trouble(attempt))
    # What `ignore_inputs` changes shows in the files.
    return key not in (*_BUDGETS, *_CAPS_ON_CHECKS, "ignore_inputs", "when_no_model", "folder")


def matches_single_hash(session: Session, stored: str, checked: Task) -> bool:
    """Whether the one hash that 0.1 kept is of these settings. `checked` is the task as the ledger has it."""
    task, command = session.task, session.command
    assert command
    if _rules(task) == _rules(checked):  # the presets have grown since
        task = replace(task, forbidden=checked.forbidden)
    left_out = (*_BUDGETS, *_CAPS_ON_CHECKS, *_NO_SETTINGS)
    defaults_then = {"convert": False, "enforce": "best-effort"}
    keys = {
        name: value
        for name, value in _unusual(task).items()
        if name not in left_out and value != defaults_then.get(name)
    }
    models = [as_meant(session, candidate).name for candidate in task.candidates or (Candidate(),)]
    return stored == _digest((keys, task.workdir, command.words, command.adapter.name, models, _scripts(session)))


def _unusual(task: Task) -> dict[str, object]:
    """Fields that have their defaults are left out, so that a release with a new key changes nothing."""
    defaults = asdict(Task(id="", root=task.root, workdir=task.root))
    return {name: value for name, value in asdict(task).items() if value != defaults[name]}


def _flattened(task: Task) -> Iterator[tuple[str, object]]:
    yield "workdir", task.workdir
    for name, value in _unusual(task).items():
        if isinstance(value, Struct):
            defaults = asdict(type(value)())
            value = {part: each for part, each in asdict(value).items() if each != defaults[part]}
        if isinstance(value, dict):
            yield from ((f"{name}.{part}", each) for part, each in value.items())
        else:
            yield name, value


def _rules(task: Task) -> list[str]:
    """A preset counts by its name and not by its list, since an upgrade may add to that."""
    rules = set()
    for tool, extensions in task.forbidden.items():
        for extension in extensions:
            origin = task.origins.get(f"forbidden.{tool}.{extension}", "")
            rules.add(origin.partition(":")[0] if origin.startswith("preset ") else f"{tool} {extension}")
    lifted = (name.split(".", 2) for name in task.origins if name.startswith("forbidden."))
    rules |= {f"not {tool} {ending}" for _, tool, ending in lifted if ending not in task.forbidden.get(tool, ())}
    return sorted(rules)


def _without_keys(candidate: Candidate) -> Candidate:
    """A key that is replaced for the tasks that failed must not repeat the others."""
    secrets = secrets_in(candidate.env)
    env = {name: value for name, value in sorted(candidate.env.items()) if value not in secrets}
    return replace(candidate.without_secrets(), env=env, api_key_env=None)


def _scripts(session: Session) -> dict[str, str | None]:
    paths = map(str, sorted(session.task.root.glob(".prespawn/hooks/*")))
    return {path: session.inspector.identify(path).contents.sha256 for path in paths}


def _in_trouble(attempt: Attempt) -> list[InputFile]:
    """The inputs that did not simply go to the model as they are."""
    with_findings = {finding.path for finding in attempt.findings}
    return [file for file in attempt.inputs if file.copies or file.path in with_findings]


def _is_locked(session: Session, file: InputFile) -> bool:
    return any(session.code_of(fault).about == "password" for fault in session.inspected(file.path).inspection.faults)


def _digest(value: object) -> str:
    return sha256(to_json(value).encode()).hexdigest()
