"""Codex: what its hook events and its stream mean."""

import re
from collections.abc import Iterator, Mapping

from prespawn import (
    Answered,
    ApiError,
    Event,
    Finished,
    Opens,
    Refused,
    Replacement,
    Tokens,
    ToolCall,
    ToolResult,
    Trouble,
    describe_call,
    script_of,
)
from prespawn_builtin.agents.codex.command import CodexCommand
from prespawn_builtin.agents.codex.rollout import CallEnding, Rollout, Script
from prespawn_builtin.agents.kit.fields import Json, http_status, object_at, objects_in, text, total
from prespawn_builtin.agents.kit.hooked import actor_of
from prespawn_builtin.agents.kit.opens import MIB, WEB_FORMATS
from prespawn_builtin.agents.kit.outputs import looks_failed, output_of
from prespawn_builtin.agents.kit.results import as_text

_TOOL_ITEMS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call")
_ITEMS = (*_TOOL_ITEMS, "agent_message")
_INSTANT_TOOLS = ("apply_patch", "view_image")  # no hook follows one of these that fails
_OPENINGS = ("SessionStart", "SubagentStart", "UserPromptSubmit")  # a review is a thread that begins with its prompt


class Codex(CodexCommand):
    """Its hooks give no exit code and no end of a turn, and its stream has neither their ids nor all of the calls.

    So results come from the rollout, its transcript, which has all of that. The stream serves when there is none.
    """

    name = "codex"
    transcript_module = f"{__name__}.transcript"
    vendor = "openai"
    result_event = "PostToolUse"
    warning_events = ("PreToolUse", "PostToolUse")
    ends_turns = True
    stream_markers = (b'"thread.started"', b'"turn.', b'"error"', *(f'"{item}"'.encode() for item in _ITEMS))
    reports_answers = True
    streams_calls = True
    unseen_in_stream = ("image",)  # from view_image or --image

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._rollouts: dict[str | None, Rollout] = {}  # by actor
        self._told: set[str] = set()  # the threads that have been given the addendum, by their rollouts
        self._streaming = False
        self._scripts: dict[str, Script] = {}  # by the ids of their calls, until they end
        self._calls_of_turn: dict[str | None, list[ToolCall]] = {}  # by actor: those that the hooks have seen
        self._running: dict[str, str] = {}  # the commands of the stream's open items, by id
        self._returned: set[str | None] = set()  # calls that have ended; the rollout gives their results later

    def opens(self, env: Mapping[str, str]) -> Opens:
        return Opens(
            modalities=("image",),
            image_formats=WEB_FORMATS,
            resizes_images=True,
            shrunk_side=6000,
            prompt_characters=MIB,
        )

    def read_event(self, event: str, payload: Json) -> Iterator[Event]:
        actor, path = actor_of(payload), text(payload.get("transcript_path"))
        yield from self._catch_up(actor)
        followed = self._rollouts[actor].path if actor in self._rollouts else ""
        if event in _OPENINGS and path not in ("", followed):
            self._rollouts[actor] = Rollout(path)
        if event == "PostToolUse":
            yield from self._after_tool(payload)
            return
        if isinstance(payload.get("tool_input"), str):  # a free-form tool
            payload = {**payload, "tool_input": {"input": payload["tool_input"]}}
        for happened in super().read_event(event, payload):
            if isinstance(happened, ToolCall):
                self._calls_of_turn.setdefault(actor, []).append(self.open_call(happened))
            yield happened

    def poll(self) -> Iterator[Event]:
        for actor in self._rollouts:
            yield from self._catch_up(actor)

    def answer_hook(self, payload: Json, denial: str | None) -> Json | None:
        if denial is not None:
            self.close_call(text(payload.get("tool_use_id")))
            self._end_turn_without_rollout(actor_of(payload))
        return super().answer_hook(payload, denial)

    def replacing(self, payload: Json, replacement: Replacement) -> Json:
        return self.refusal("PostToolUse", as_text(replacement))

    def may_be_running(self, call: ToolCall) -> bool:
        return call.tool not in _INSTANT_TOOLS and call.id not in self._returned

    def addendum_for(self, payload: Json) -> str:
        event, thread = self.event_name(payload), text(payload.get("transcript_path"))
        if event not in _OPENINGS:
            return ""
        is_new = thread not in self._told
        self._told.add(thread)
        if event == "UserPromptSubmit" and is_new and not actor_of(payload):
            payload = {**payload, "hook_event_name": "SessionStart"}
        return super().addendum_for(payload)

    def _follows_rollout(self, actor: str | None) -> bool:
        return actor in self._rollouts and self._rollouts[actor].has_calls

    def _end_turn_without_rollout(self, actor: str | None) -> None:
        if not self._follows_rollout(actor):
            self.turns.end("hooks", actor)

    def _catch_up(self, actor: str | None) -> Iterator[Event]:
        if actor not in self._rollouts:
            return
        for ending in self._rollouts[actor].read_on():
            if isinstance(ending, Script):
                self._scripts[ending.call_id] = ending
                continue
            if ending.call_id in self._scripts:
                yield from self._after_script(self._scripts.pop(ending.call_id), ending, actor)
            if ending.ends_turn:
                self.turns.end("hooks", actor)
                if not self._scripts:
                    self._calls_of_turn.pop(actor, None)
            if ending.failed is None:
                continue
            call = self.close_call(ending.call_id)
            if call:
                yield ToolResult(call=call, output=ending.output, failed=ending.failed)

    def _after_script(self, script: Script, ending: CallEnding, actor: str | None) -> Iterator[Event]:
        """A script that has made no call is a call itself. One that has failed may have failed in its last call."""
        calls = self._calls_of_turn.get(actor)
        if not calls:
            batch = self.turns.join("hooks", actor)
            yield from self.turns.new_rounds()
            call = ToolCall(tool="exec_script", input={"source": script.source}, actor=actor, batch=batch)
            self._calls_of_turn[actor] = [call]
            yield ToolResult(call=call, output=ending.output, failed=bool(ending.failed))
        elif ending.failed and calls[-1].id not in self._returned and self.close_call(calls[-1].id or ""):
            yield ToolResult(call=calls[-1], output=ending.output, failed=True)

    def _after_tool(self, payload: Json) -> Iterator[ToolResult]:
        actor = actor_of(payload)
        self._end_turn_without_rollout(actor)
        call = self.hook_call({**payload, "tool_input": object_at(payload, "tool_input")})
        output = output_of(payload.get("tool_response"))
        self._returned.add(call.id)
        if self._follows_rollout(actor):
            if call.command is None and self.close_call(call.id or ""):
                yield ToolResult(call=call, output=output)
            return
        self.close_call(call.id or "")
        if call.command is None:
            yield ToolResult(call=call, output=output)
        elif actor or not self._streaming:
            yield ToolResult(call=call, output=output, failed=looks_failed(output))

    @classmethod
    def wrote(cls, record: Json) -> bool:
        kind = text(record.get("type"))
        bare_error = kind == "error" and record.keys() == {"type", "message"}
        return bare_error or kind.startswith(("thread.", "turn.", "item."))

    def read_stream(self, record: Json) -> Iterator[Event]:
        self._streaming = True
        item = object_at(record, "item")
        match record.get("type"):
            case "thread.started":
                yield from self.start(record.get("thread_id"))
            case "item.started" | "item.completed" if item.get("type") in _TOOL_ITEMS:
                yield from self._stream_item(item, completed=record["type"] == "item.completed")
            case "turn.started":
                yield Answered("")
            case "item.completed" if item.get("type") == "agent_message":
                yield Answered(text(item.get("text")))
            case "item.completed" if item.get("type") == "error":
                yield _error(item, fatal=False)
                yield Trouble(text(item.get("message")))
            case "error":
                yield _error(record, fatal=not text(record.get("message")).startswith("Reconnecting"))
            case "turn.failed":
                yield _error(object_at(record, "error") or {"message": record.get("error")}, fatal=True)
                yield Finished(ok=False)
            case "turn.completed":
                usage = object_at(record, "usage")
                if usage:
                    yield Tokens(total(usage, "input_tokens"), total(usage, "output_tokens"))
                for command in self._running.values():
                    yield Trouble(f"a command was still running when the turn ended: {command}")
                self._running.clear()
                yield Finished(ok=True)

    def _stream_item(self, item: Json, *, completed: bool) -> Iterator[Event]:
        item_id = text(item.get("id"))
        call = self.close_call(item_id)
        if call is None:
            call = _item_call(item, self.turns.current("hooks") if self.gated else self.turns.join("stream"))
            yield from self.turns.new_rounds()
            yield call
        if not completed:
            self.open_call(call)
            if call.command:
                self._running[item_id] = call.command
            return
        self._running.pop(item_id, None)
        if item.get("status") == "declined":
            yield Refused(call=call, reason="it needed an approval")
        self.turns.end("stream")
        if not self.gated or (call.command is not None and not self._follows_rollout(None)):
            output = text(item.get("aggregated_output")) or text(object_at(item, "error").get("message"))
            yield ToolResult(
                call=call,
                output=output or output_of(object_at(item, "result").get("content")),
                failed=bool(item.get("exit_code")) or item.get("status") in ("failed", "declined"),
            )


def _item_call(item: Json, batch: str) -> ToolCall:
    item_id = text(item.get("id")) or None
    if item["type"] == "command_execution":
        return describe_call("Bash", {"command": script_of(text(item.get("command")))}, id=item_id, batch=batch)
    if item["type"] == "file_change":
        paths = [change.get("path") for change in objects_in(item.get("changes"))]
        return describe_call("apply_patch", {"paths": paths}, id=item_id, batch=batch)
    if item["type"] == "collab_tool_call":
        return ToolCall(tool=text(item.get("tool")), id=item_id, batch=batch)
    tool = f"mcp__{text(item.get('server'))}__{text(item.get('tool'))}"
    return describe_call(tool, object_at(item, "arguments"), id=item_id, batch=batch)


def _error(error: Json, *, fatal: bool) -> ApiError:
    message = text(error.get("message"))
    status = re.search(r"(?:unexpected|last) status:? (\d{3})\b", message)
    return ApiError(
        message=message,
        status=http_status(status[1]) if status else None,
        type=text(error.get("code")) or None,
        fatal=fatal,
    )
