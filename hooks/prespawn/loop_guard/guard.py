"""Noticing an agent that is stuck: it keeps running into one failure, or its calls bring nothing new."""

from collections.abc import Hashable, Mapping
from typing import Any

import msgspec

from prespawn.core.errors import UsageError
from prespawn.core.events import Stop, Warn
from prespawn.core.task import ToolSettings
from prespawn.loop_guard.actions import action_of
from prespawn.loop_guard.repeats import Repeats
from prespawn.loop_guard.streaks import Streaks

_REMEMBERED_ACTORS = 128  # the one not heard from for longest is forgotten first


class _Actor(msgspec.Struct):
    """The main agent, or one sub-agent."""

    repeats: Repeats
    just_waited: bool = False  # in its last call
    expects_change: bool = False  # it has waited since its last failure


class LoopGuard:
    """Give it every tool result of one conversation, and it says when the agent is stuck. Not thread-safe.

    A failure counts towards `threshold` when the same call has failed alike, and nothing has been changed since.
    Different calls may fail alike twice more, and with changes in between the limit is three times as high.
    A threshold of 0 turns the whole guard off.

    A call counts towards `repeats` when it has the same arguments and output as an earlier one, and any other call
    starts the count again. 0 turns this rule off.

    `tools` says what your own tools do, like the task's key: `{"job_state": {"waits": True}}`.
    """

    def __init__(self, threshold: int = 3, *, repeats: int = 10, tools: Mapping[str, Any] | None = None) -> None:
        for name, limit in (("threshold", threshold), ("repeats", repeats)):
            if limit < 0:
                raise UsageError(f"a loop guard's {name} must be 0 (off) or more, not {limit}")
        self.threshold = threshold
        self.repeats = repeats
        self._tools = {name: _tool_settings(name, given) for name, given in (tools or {}).items()}
        self._streaks = Streaks(threshold)
        self._actors: dict[Hashable, _Actor] = {}

    def record(
        self,
        tool: str,
        input: object = None,
        output: object = None,
        *,
        failed: bool,
        interrupted: bool = False,
        actor: Hashable = None,
        batch: Hashable = None,
        signature: str | None = None,
    ) -> Warn | Stop | None:
        """Take one tool result. Answer with a Warn for the model as a limit comes near, and a Stop from the limit on.

        `input` is the call's arguments or a ToolCall, and `output` its text, bytes or exception. A call with no
        `output` given is never a repeat. A call that the user `interrupted` is not counted. Each `actor` (a sub-agent,
        say) is counted apart, and equal calls of one `batch` (those made in one turn) count once. Give a `signature`
        when you know better than the output what makes two failures the same.
        """
        if interrupted or not self.threshold:
            return None
        action = action_of(tool, input, self._tools)
        caller = self._recall(actor)
        waits = action.waits

        on_repeats = None
        if output is None or not self.repeats:
            caller.repeats.reset()
        else:
            on_repeats = caller.repeats.count(action, output, batch, waiting=waits or caller.just_waited)
        caller.just_waited = waits

        on_failure = None
        if not failed:
            caller.expects_change |= waits
            self._streaks.succeeded(action, actor)
        elif signature is None and (waits or action.polls or caller.expects_change):
            caller.expects_change = False  # polling: it is the world that is expected to change
        else:
            on_failure = self._streaks.failed(action, _as_text(output), actor, batch, signature)

        if isinstance(on_repeats, Stop) and not isinstance(on_failure, Stop):
            return on_repeats
        return on_failure or on_repeats

    def _recall(self, actor: Hashable) -> _Actor:
        caller = self._actors.pop(actor, None) or _Actor(Repeats(self.repeats))
        self._actors[actor] = caller
        if len(self._actors) > _REMEMBERED_ACTORS:
            del self._actors[next(iter(self._actors))]
        return caller


def _tool_settings(name: str, given: object) -> ToolSettings:
    if isinstance(given, Mapping):
        lone_names = {key: [given[key]] for key in ("reads", "writes") if isinstance(given.get(key), str)}
        given = {**given, **lone_names}
    try:
        return msgspec.convert(given, ToolSettings)
    except msgspec.ValidationError as error:
        raise UsageError(f"tools.{name} takes reads, writes, command and waits: {error}") from None


def _as_text(output: object) -> str:
    if isinstance(output, bytes):
        return output.decode(errors="replace")
    if isinstance(output, BaseException):
        return f"{type(output).__name__}: {output}"
    if isinstance(output, Mapping):
        output = list(output.values())
    if isinstance(output, list | tuple):
        return "\n".join(map(_as_text, output))
    return "" if output is None else str(output)
