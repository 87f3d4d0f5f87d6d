"""What an agent did, call by call, read back from the output that was kept."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import Literal

from msgspec import Struct

from prespawn.core.codec import to_json
from prespawn.core.events import Event, Refused, ToolCall, ToolResult
from prespawn.core.records import Attempt
from prespawn.core.secrets import as_evidence
from prespawn.diagnosis.calls import subject_of
from prespawn.diagnosis.stream import StreamReader
from prespawn.plugins.agent import Agent

_CHUNK = 1024**2
_LENGTH = 200  # of a subject or a reason
_CUT = b"\n[prespawn left out "


class Step(Struct):
    tool: str
    subject: str  # the command, the files, or else the arguments
    outcome: Literal["ok", "failed", "denied", "refused", "interrupted", "unknown"] = "unknown"
    reason: str | None = None
    actor: str | None = None  # the sub-agent, if one made the call


class Steps(Struct):
    steps: list[Step]
    gap: str | None = None  # why some or all may be missing


def steps_of(attempt: Attempt, adapters: Collection[type[Agent]]) -> Steps:
    log = _Log(attempt)
    reader = StreamReader(adapters, lambda adapter: adapter(), log.note)
    gap = None
    try:
        with open(attempt.raw_stream or "", "rb") as file:
            for chunk in iter(partial(file.read, _CHUNK), b""):
                reader.feed(chunk)
                if _CUT in chunk:
                    gap = "its output was long, and the middle was not kept"
    except OSError:
        return Steps([], "its output is no longer kept" if attempt.raw_stream else "no output of it was kept")
    reader.finish_line()
    if not (log.steps or (reader.agent and reader.agent.streams_calls)):
        gap = "its output does not show tool calls; a client's stream of JSON events does"
    return Steps(log.steps, gap)


class _Log:
    """Pairs each call with its result."""

    def __init__(self, attempt: Attempt) -> None:
        self.steps: list[Step] = []
        self._latest: dict[object, Step] = {}
        self._denials = {as_evidence(denial.reason)[:80] for denial in attempt.denials if denial.enforced}

    def note(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case ToolCall():
                    self._add(event)
                case ToolResult():
                    self._end(self._step_of(event.call), event)
                case Refused():
                    step = self._step_of(event.call)
                    if step.outcome != "denied":  # clients list the gate's denials among their own
                        step.outcome, step.reason = "refused", step.reason or _short(event.reason) or None

    def _add(self, call: ToolCall) -> Step:
        step = Step(call.tool, _short(subject_of(call) or to_json(call.input)), actor=call.actor)
        self.steps.append(step)
        self._latest[call.id] = self._latest[call.tool, subject_of(call)] = step
        return step

    def _step_of(self, call: ToolCall) -> Step:
        """A client's closing list of refusals gives no ids."""
        return self._latest.get(call.id or (call.tool, subject_of(call))) or self._add(call)

    def _end(self, step: Step, result: ToolResult) -> None:
        output = as_evidence(result.output)
        if any(reason in output for reason in self._denials):
            step.outcome = "denied"
        elif result.interrupted:
            step.outcome = "interrupted"
        elif step.outcome != "refused":
            step.outcome = "failed" if result.failed else "ok"
        if step.outcome != "ok":
            step.reason = _short(output) or step.reason


def _short(text: str) -> str:
    return as_evidence(text, length=_LENGTH)
