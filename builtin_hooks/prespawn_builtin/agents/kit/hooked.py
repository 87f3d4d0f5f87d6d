"""Claude Code's hook protocol, which the other clients have copied with small changes."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar

from prespawn import Agent, Answered, Event, Launch, Replacement, Replied, Started, ToolCall, ToolResult, describe_call
from prespawn_builtin.agents.kit.fields import Json, object_at, text
from prespawn_builtin.agents.kit.outputs import output_of
from prespawn_builtin.agents.kit.settings import BEFORE_TOOL_EVENTS, merged
from prespawn_builtin.agents.kit.turns import Turns

_PROMPTS = ("UserPromptSubmit", "BeforeAgent")


class HookedAgent(Agent):
    """Reads and answers the events that all clients share. A subclass adds its own in `read_event`."""

    reports_outputs = True
    before_tool: ClassVar[str] = "PreToolUse"
    warning_events: ClassVar[tuple[str, ...]] = ("PostToolUse", "PostToolUseFailure")  # their replies reach the model
    result_event: ClassVar[str | None] = None  # the event whose reply can replace a tool's result
    # Whether the adapter calls `turns.end` itself. If not, each call is a turn of its own, unless it names a `turn`.
    ends_turns: ClassVar[bool] = False

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self.turns = Turns()
        self.gated = False  # a hook event has arrived
        self.addendum_in_prompt = False  # the main agent gets it without the help of a hook
        self.session_id: str | None = None
        self.transcript_path: Path | None = None
        self._started: Started | None = None
        self._sub_agent_models: dict[str, str] = {}  # by actor

    def event_name(self, payload: Json) -> str:
        return text(payload.get("hook_event_name"))

    def read_hook(self, payload: Json) -> Iterable[Event]:
        event = self.event_name(payload)
        if not event:
            raise ValueError("the event has no hook_event_name")
        if event in BEFORE_TOOL_EVENTS and event != self.before_tool:
            raise ValueError(f"{event} is another agent's event: {self.name} sends {self.before_tool}")
        self.gated = True
        actor, model = actor_of(payload), text(payload.get("model"))
        if actor and model:
            self._sub_agent_models[actor] = model
        if not actor:
            self.reported_model = model or self.reported_model
            self.session_id = text(payload.get("session_id")) or self.session_id
            path = text(payload.get("transcript_path"))
            if path:
                self.transcript_path = Path(path)
        return list(self.read_event(event, payload))

    def sub_agent_model(self, launch: Launch, actor: str) -> str | None:
        return self._sub_agent_models.get(actor)

    def read_event(self, event: str, payload: Json) -> Iterator[Event]:
        if payload.get("stop_hook_active") is True:  # a hook of the user's did not let the reply before be the last
            yield Replied(actor_of(payload))
        if event == "SessionStart":
            yield from self.start(self.session_id, payload.get("cwd"))
        elif event == self.before_tool:
            actor, turn = actor_of(payload), text(payload.get("turn"))
            if not (turn or self.ends_turns):
                self.turns.end("hooks", actor)
            call = self.hook_call(payload, self.turns.join("hooks", actor, turn))
            yield from self.turns.new_rounds()
            yield call
        elif event == "Stop" and text(payload.get("last_assistant_message")) and not actor_of(payload):
            yield answered(payload["last_assistant_message"])
        elif event in ("PostToolUse", "PostToolUseFailure"):
            yield ToolResult(
                call=self.hook_call(payload),
                output=text(payload.get("error")) or self.output_in(payload),
                output_unknown=payload.get("tool_response") is None and event == "PostToolUse",
                failed=event == "PostToolUseFailure",
                interrupted=bool(payload.get("is_interrupt") or object_at(payload, "tool_response").get("interrupted")),
            )

    def output_in(self, payload: Json) -> str:
        """What the loop guard compares of a call's result."""
        return output_of(payload.get("tool_response"))

    def hook_call(self, payload: Json, batch: str | None = None) -> ToolCall:
        tool, arguments = text(payload.get("tool_name")), payload.get("tool_input")
        if not tool:
            raise ValueError("the event has no tool_name")
        if not isinstance(arguments, dict):
            raise ValueError(f"the tool_input of {tool} is not an object")
        actor = actor_of(payload)
        return describe_call(
            tool,
            arguments,
            cwd=text(payload.get("cwd")) or None,
            id=text(payload.get("tool_use_id")) or None,
            actor=actor,
            batch=batch or self.turns.current("hooks", actor),
        )

    def start(self, session_id: object, cwd: object = None) -> Iterator[Started]:
        self.session_id = text(session_id) or self.session_id
        started = Started(session_id=self.session_id, cwd=text(cwd) or None)
        if self._started is None or (started.cwd and not self._started.cwd):  # a stream may leave the folder out
            self._started = started
            yield started

    def answer_hook(self, payload: Json, denial: str | None) -> Json | None:
        event = self.event_name(payload)
        if denial is not None:
            return self.refusal(event, "\n\n".join([denial, *self._take_warnings()]))
        passages = [self.addendum_for(payload)]
        if event in self.warning_events or event in _PROMPTS:
            passages += self._take_warnings()
        context = "\n\n".join(filter(None, passages))
        if not context:
            return None
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}

    def typed_prompt(self, payload: Json) -> str | None:
        return text(payload.get("prompt")) if self.event_name(payload) in _PROMPTS else None

    def refusal(self, event: str, reason: str) -> Json:
        if event != self.before_tool:
            return {"decision": "block", "reason": reason}
        decision = {"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": decision}

    def result_to_screen(self, payload: Json) -> tuple[ToolCall, object] | None:
        if self.event_name(payload) != self.result_event:
            return None
        return self.hook_call({**payload, "tool_input": object_at(payload, "tool_input")}), self.result_in(payload)

    def result_in(self, payload: Json) -> object:
        """The part of the event that the model would get."""
        return payload.get("tool_response")

    def answer_result(self, payload: Json, replacement: Replacement) -> Json | None:
        return merged(self.answer_hook(payload, None) or {}, self.replacing(payload, replacement))

    def replacing(self, payload: Json, replacement: Replacement) -> Json:
        """The reply that replaces a result. After a plugin's crash it is a string, whatever the result's shape."""
        return {"hookSpecificOutput": {"hookEventName": self.result_event, "updatedToolOutput": replacement.output}}

    def _take_warnings(self) -> list[str]:
        taken = self.warnings.copy()
        self.warnings.clear()
        return taken

    def addendum_for(self, payload: Json) -> str:
        """The addendum, if the reply to this event is to carry it."""
        event = self.event_name(payload)
        if event == "SubagentStart":
            return self.addendum
        if event == "SessionStart" and self.addendum and self.lacks_addendum(resumed=payload.get("source") == "resume"):
            return self.addendum
        return ""

    def lacks_addendum(self, *, resumed: bool) -> bool:
        """Whether the main agent must be told at the start of a session. A resumed one may have been told before."""
        return not self.addendum_in_prompt and not (resumed and self.transcript_has_addendum())

    def transcript_has_addendum(self) -> bool:
        return self.transcript_has(self.addendum)

    def transcript_has(self, passage: str) -> bool:
        if self.transcript_path is None:
            return False
        written = json.dumps(passage.strip(), ensure_ascii=False)[1:-1].encode(errors="replace")
        try:
            with self.transcript_path.open("rb") as rows:
                return any(written in row for row in rows)
        except (OSError, ValueError):
            return False


def actor_of(event: Json) -> str | None:
    return text(event.get("agent_id")) or None


def answered(said: str) -> Answered:
    """Gemini CLI and Qwen Code give their hooks a placeholder for an empty reply."""
    return Answered("" if said in ("[no response text]", "(empty content)") else said)


def attached(files: tuple[str, ...], event: Json) -> Iterator[ToolCall]:
    """The call that stands for the files that go out with a prompt."""
    if files:
        yield ToolCall(tool="@mention", reads=files, cwd=text(event.get("cwd")) or None, attached=True)
