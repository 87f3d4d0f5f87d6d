"""A tool call as the loop guard sees it, and how the guard speaks of it."""

from collections.abc import Mapping
from typing import NamedTuple

from prespawn.conversation.tools import DeclaredTools, Effect, command_of, declaration_of, folder_of, role_of
from prespawn.core.events import Stop, ToolCall, Warn
from prespawn.core.secrets import mask_secrets
from prespawn.core.text import printable
from prespawn.loop_guard.effects import effects_of, polls, script_of, searches, waits

_LONGEST_SUBJECT = 80


class Action(NamedTuple):
    tool: str
    script: str | None  # what a shell tool runs
    folder: str | None  # where it is told to run that
    identity: int  # the same for two calls that do the same thing, however the model described them
    effect: Effect  # the tool's own, by its name or the task's `tools`

    @property
    def effects(self) -> set[Effect]:
        if self.script is None:
            return {self.effect}
        return effects_of(self.script)

    @property
    def waits(self) -> bool:
        return self.effect == "wait" or (self.script is not None and waits(self.script))

    @property
    def polls(self) -> bool:
        return self.script is not None and polls(self.script)

    @property
    def is_search(self) -> bool:
        return self.effect == "look" if self.script is None else searches(self.script)

    @property
    def subject(self) -> str:
        """How a message names the call."""
        return f"`{excerpt(self.script or self.tool, _LONGEST_SUBJECT)}`"


def action_of(tool: str, given: object, tools: DeclaredTools) -> Action:
    """`given` is the call's arguments, or a ToolCall, whose adapter knows better than a guess what the call does."""
    call = given if isinstance(given, ToolCall) else None
    arguments = call.input if call else given
    declared = declaration_of(tool, tools)
    effect = role_of(tool, arguments, declared).effect
    command = command_of(tool, arguments, declared)
    files: tuple[str, ...] = ()
    if call and declared is None:
        command = command if call.command is None else call.command
        files = (*call.reads, *call.writes)
        if call.reads and not call.writes and effect == "change":
            effect = "look"
    if command is None:
        return Action(tool, None, None, hash((tool, _frozen(arguments), files)), effect)
    script = script_of(command)
    folder = folder_of(arguments) or (call.cwd if call else None)
    return Action(tool, script, folder, hash(script), effect)


def verdict(story: str, *, stop: bool) -> Warn | Stop:
    if stop:
        return Stop("agent-loop", f"{story}: manual intervention needed")
    return Warn(f"{story}. Repeating it will not help: try another approach, or stop and say what blocks you.")


def excerpt(text: str, length: int) -> str:
    """The start of `text`, on one line. It is masked first: a key that is cut or escaped would not be recognised."""
    masked = mask_secrets(text)
    return printable(masked if len(masked) <= length else f"{masked[:length]}...")


def _frozen(arguments: object) -> object:
    if isinstance(arguments, Mapping):
        return frozenset((key, str(value)) for key, value in arguments.items())
    return str(arguments)
