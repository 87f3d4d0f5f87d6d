"""A prompt that comes on stdin, to be checked and then replayed to the agent."""

import os
import select
import stat

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.model import Candidate
from prespawn.core.task import Task
from prespawn.preflight.launch import AgentCommand
from prespawn.state.host import Host
from prespawn.task.load import MAX_DESCRIPTION, decode_prompt, read_prompt

# A caller may leave a pipe open and never write to it. Claude Code gives up on one after 3 seconds.
_SECONDS_FOR_FIRST_BYTE = 10


def with_piped_prompt(task: Task, command: AgentCommand, host: Host, own_part: str | None) -> tuple[Task, AgentCommand]:
    """Where the agent will read its prompt from stdin: the task with that prompt, and a command that replays it.

    An orchestrator may paste other tasks' text into a prompt. If the prompt holds `own_part`, only that is checked.
    """
    if command.holds("{prompt}") or not command.adapter().reads_prompt_from_stdin(command.launch(task, Candidate())):
        return task, command
    data = _read_own_stdin(host) if command.stdin is None else command.stdin
    if data is None:
        return task, command
    prompt = decode_prompt(data)
    if len(prompt) > MAX_DESCRIPTION:
        raise UsageError(f"the prompt on stdin is past the limit of {MAX_DESCRIPTION:,} characters")
    if not (own_part and own_part.strip() and own_part in prompt):
        task = replace(task, description=_joined(task.description, prompt))
    return task, command._replace(stdin=data)


def _joined(description: str, prompt: str) -> str:
    """The files that a task's own description names stay its inputs, whatever is piped in."""
    if not prompt.strip():
        return description
    if description.strip() in prompt:
        return prompt
    return f"{description}\n\n{prompt}"


def _read_own_stdin(host: Host) -> bytes | None:
    """None for a terminal or another device, and for a pipe that stays silent."""
    try:
        mode = os.fstat(0).st_mode
    except OSError:  # it is closed
        return None
    if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or stat.S_ISREG(mode)):
        return None
    readable, _, _ = select.select([0], [], [], _SECONDS_FOR_FIRST_BYTE)
    if not readable:
        host.say(
            f"warning: no prompt came on stdin within {_SECONDS_FOR_FIRST_BYTE} seconds, so a later one is not "
            "checked; `--prompt -` waits for it"
        )
        return None
    with open(0, "rb", closefd=False) as stdin:
        return read_prompt(stdin)
