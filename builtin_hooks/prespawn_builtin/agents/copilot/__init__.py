"""GitHub Copilot CLI: what its hook events and its stream mean."""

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
    ToolCall,
    ToolResult,
    Trouble,
    describe_call,
)
from prespawn_builtin.agents.copilot.command import CopilotCommand
from prespawn_builtin.agents.kit.fields import Json, http_status, object_at, text
from prespawn_builtin.agents.kit.hooked import actor_of
from prespawn_builtin.agents.kit.messages import failed_servers
from prespawn_builtin.agents.kit.opens import MIB, WEB_FORMATS
from prespawn_builtin.agents.kit.results import as_text

# A command that fails is a success to Copilot CLI. Only this last line tells, and its id differs from call to call.
_SHELL_TRAILER = r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\s*\Z"
# Its events leave out a result's image, so the text of such a result does not tell whether it is new.
_PICTURES = r"(?i)image|screenshot"


class Copilot(CopilotCommand):
    """Its hooks give no call ids, so each result comes from one source: the hooks if they run, else the stream."""

    name = "copilot"
    transcript_module = f"{__name__}.transcript"
    result_event = "PostToolUse"
    stream_markers = (
        b'"tool.execution_complete"',
        b'"tool.execution_start"',
        b'"assistant.message"',
        b'"session.error"',
        b'"session.warning"',
        b'"session.mcp_servers_loaded"',
        b'"exitCode"',
    )
    reports_answers = True
    streams_calls = True
    unseen_in_stream = ("image", "pdf")  # from --attachment

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._last_error = ""

    def opens(self, env: Mapping[str, str]) -> Opens:
        return Opens(modalities=("image",), most_bytes={"image": 10 * MIB}, image_formats=WEB_FORMATS)

    def event_name(self, payload: Json) -> str:
        """This one event comes without its name."""
        return super().event_name(payload) or ("SubagentStart" if "agentName" in payload else "")

    def read_event(self, event: str, payload: Json) -> Iterator[Event]:
        if isinstance(payload.get("tool_input"), str):  # a patch, which the hooks report as an Edit
            payload = {**payload, "tool_name": "apply_patch", "tool_input": {"input": payload["tool_input"]}}
        if event == "PostToolUse":
            yield _result(self.hook_call(payload), self.result_in(payload))
        elif event == "ErrorOccurred" and not actor_of(payload):
            self._last_error = text(object_at(payload, "error").get("message"))
        elif event == "SessionEnd" and payload.get("reason") == "error" and self._last_error:
            yield ApiError(message=self._last_error)
        else:  # the calls of one turn are all put to the hook with the same time
            yield from super().read_event(event, {**payload, "turn": payload.get("timestamp")})

    def answer_hook(self, payload: Json, denial: str | None) -> Json | None:
        reply = super().answer_hook(payload, denial)
        context = object_at(reply, "hookSpecificOutput").get("additionalContext")
        return {"additionalContext": context} if context else reply

    def result_in(self, payload: Json) -> str:
        """Only the text: no hook is shown a result's images."""
        return text(object_at(payload, "tool_result").get("text_result_for_llm"))

    def replacing(self, payload: Json, replacement: Replacement) -> Json:
        return {"modifiedResult": {"resultType": "success", "textResultForLlm": as_text(replacement)}}

    @classmethod
    def wrote(cls, record: Json) -> bool:
        if record.get("type") == "result":
            return {"sessionId", "exitCode"} <= record.keys()
        return "." in text(record.get("type")) and {"data", "parentId"} <= record.keys()

    def read_stream(self, record: Json) -> Iterator[Event]:
        data, actor = object_at(record, "data"), text(record.get("agentId")) or None
        match record.get("type"):
            case "tool.execution_start":
                batch = self.turns.join("stream", actor, f"{data.get('interactionId')}:{data.get('turnId')}")
                yield from self.turns.new_rounds()
                call = self.open_call(_stream_call(data, actor, batch))
                yield call
                if call.tool == "task_complete":  # how a run in autopilot mode gives its answer
                    yield Answered(text(call.input.get("summary")) or call.tool)
            case "tool.execution_complete":
                call = self.close_call(text(data.get("toolCallId"))) or ToolCall(tool="")
                if not self.gated:
                    yield _stream_result(call, data)
                if object_at(data, "error").get("code") == "denied":
                    yield Refused(call=call, reason=text(data["error"].get("message")))
            case "session.warning":
                yield Trouble(text(data.get("message")))
            case "session.mcp_servers_loaded":
                yield from failed_servers({"mcp_servers": data.get("servers")})
            case "assistant.message" if actor is None:
                self.reported_model = text(data.get("model")) or self.reported_model
                yield Answered(text(data.get("content")))
            case "session.error":
                status = http_status(data.get("statusCode"))
                yield ApiError(message=text(data.get("message")), status=status, fatal=actor is None)
            case "result":
                self.session_id = text(record.get("sessionId")) or self.session_id
                yield Finished(ok=not record.get("exitCode"))


def _stream_call(data: Json, actor: str | None, batch: str) -> ToolCall:
    arguments = data.get("arguments")
    if not isinstance(arguments, dict):
        arguments = {"input": text(arguments)}
    tool, call_id = text(data.get("toolName")), text(data.get("toolCallId")) or None
    return describe_call(tool, arguments, id=call_id, actor=actor, batch=batch)


def _stream_result(call: ToolCall, data: Json) -> ToolResult:
    if data.get("success") is False:
        return ToolResult(call=call, output=text(object_at(data, "error").get("message")), failed=True)
    return _result(call, text(object_at(data, "result").get("content")))


def _result(call: ToolCall, output: str) -> ToolResult:
    trailer = re.search(_SHELL_TRAILER, output[-100:]) if call.command is not None else None
    if call.command is None and re.search(_PICTURES, f"{call.tool} {output[:100]}"):
        return ToolResult(call=call)
    if trailer is None:
        return ToolResult(call=call, output=output)
    return ToolResult(call=call, output=output.removesuffix(trailer[0]), failed=trailer[1] != "0")
