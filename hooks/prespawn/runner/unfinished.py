"""What an attempt is told of the unfinished work of those before it, so that no side effect happens twice."""

import json
from collections.abc import Iterable
from itertools import takewhile

from msgspec.structs import replace

from prespawn.core.records import Attempt
from prespawn.core.task import Task
from prespawn.diagnosis.calls import MOST_CHANGES
from prespawn.preflight.launch import AgentCommand
from prespawn.task.load import decode_prompt

_GO_ON = (
    "Go on with the task from where it stands. What you have done so far still holds, so do not repeat it. If a call"
    " has no result, check whether it took effect before you make it again."
)
_STARTED_BEFORE = (
    "An earlier attempt at this task did not finish, and may already have done part of the work. Check what is done"
    " before each step that must not happen twice, such as a payment, a message or a commit. Write all of the task's"
    " output files again, even those that are there."
)


def prompt_to_resume(failed: Attempt) -> str:
    if failed.failure_class == "verify-failed":
        return f"Your work did not pass its check: {json.dumps(failed.evidence)}. Improve it. {_GO_ON}"
    return f"This session was interrupted by a passing fault. {_GO_ON}"


def note_on(earlier: Iterable[Attempt]) -> str:
    """For a new conversation. `earlier` has the latest first. It is empty if they are known to have changed nothing."""
    unfinished = list(takewhile(lambda attempt: attempt.status != "done", earlier))
    if all(attempt.changes == () for attempt in unfinished):
        return ""
    calls = list(dict.fromkeys(call for attempt in reversed(unfinished) for call in attempt.changes or ()))
    if not calls:
        return _STARTED_BEFORE
    return (
        f"{_STARTED_BEFORE} These were its last calls that may have had an effect: {json.dumps(calls[-MOST_CHANGES:])}"
    )


def with_note(task: Task, command: AgentCommand, note: str) -> tuple[Task, AgentCommand]:
    """An unknown agent may never look at the addendum, so its prompt has the note too."""
    if not note or not command.adapter.fallback or command.holds("{addendum}"):
        return task, command
    if command.stdin and decode_prompt(command.stdin).strip() == task.description.strip():
        command = command._replace(stdin=command.stdin + f"\n\n{note}".encode())
    return replace(task, description=f"{task.description}\n\n{note}"), command
