"""From one hook event to its reply, in the same steps under `run` and for an installed hook."""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from prespawn.core.errors import UsageError
from prespawn.core.events import Decision, Event, ToolCall, ToolResult
from prespawn.gate.gate import Gate
from prespawn.gate.limits import MAX_EVENT_BYTES
from prespawn.plugins.agent import Agent, Json


class HookHandler:
    """A subclass says what is remembered of the events. Adapters are used only under the lock of the gate's watch."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate

    def reply(self, agent: Agent, data: bytes) -> str:
        """The text for the hook's stdout. An event that cannot be understood raises UsageError, which denies."""
        with self.gate.watch.lock:
            payload, events = _read_event(agent, data)
            events = self.take(agent, events)
            result = agent.result_to_screen(payload)
        decision = Decision.of_all(self.decide(event) for event in events if isinstance(event, ToolCall))
        replacement = self.gate.review(*result) if result else None
        is_about_a_tool = bool(result) or any(isinstance(event, ToolCall | ToolResult) for event in events)
        self.before_reply(agent, payload, decision, is_about_a_tool=is_about_a_tool)
        with self.gate.watch.lock:
            if replacement:
                reply = agent.answer_result(payload, replacement)
            else:
                reply = agent.answer_hook(payload, decision.reason if decision.denied else None)
        return json.dumps(reply) if reply else ""

    def take(self, agent: Agent, events: Sequence[Event]) -> Sequence[Event]:
        """Remember the events, and return them as they are to be decided on."""
        return events

    def decide(self, call: ToolCall) -> Decision:
        return self.gate.admit(call)

    def before_reply(self, agent: Agent, payload: Json, decision: Decision, *, is_about_a_tool: bool) -> None:
        """The last chance to give the adapter something to say."""


def _read_event(agent: Agent, data: bytes) -> tuple[Json, Sequence[Event]]:
    if len(data) > MAX_EVENT_BYTES:
        raise UsageError(f"the hook event is past the limit of {MAX_EVENT_BYTES // 1024**2} MiB")
    try:
        payload = json.loads(data.decode("utf-8-sig", "surrogateescape"))
        if not isinstance(payload, dict):
            raise ValueError("it is not a JSON object")
        return payload, [as_reported_by(agent, event) for event in agent.read_hook(payload)]
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{refusal_of_event(agent.name)}: {error}") from None


def as_reported_by(agent: Agent | None, event: Event) -> Event:
    """An adapter need only give the output of a failure."""
    if isinstance(event, ToolResult) and not event.output and not (agent and agent.reports_outputs):
        return replace(event, output_unknown=True)
    return event


def refusal_of_event(agent_name: str) -> str:
    """`doctor` knows a working hook of any release by these words."""
    return f"the hook event on stdin is not one of {agent_name}'s"
