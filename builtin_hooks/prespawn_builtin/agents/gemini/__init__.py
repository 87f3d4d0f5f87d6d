"""Gemini CLI: what its hook events and its stream mean."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from prespawn import (
    Answered,
    ApiError,
    Event,
    Finished,
    Opens,
    Refused,
    Replacement,
    Stop,
    Tokens,
    ToolCall,
    ToolResult,
    describe_call,
)
from prespawn_builtin.agents.gemini.command import GeminiCommand
from prespawn_builtin.agents.gemini.delegations import DELEGATING_TOOL, Delegations
from prespawn_builtin.agents.gemini.mentions import inlined_in
from prespawn_builtin.agents.kit.fields import Json, http_status, object_at, prose, text, total
from prespawn_builtin.agents.kit.hooked import actor_of, answered, attached
from prespawn_builtin.agents.kit.opens import MIB, USUAL_RECORDINGS, WEB_FORMATS
from prespawn_builtin.agents.kit.outputs import looks_failed, output_of
from prespawn_builtin.agents.kit.results import as_text

# A key by which each type of record in the stream is known to be Gemini's.
_OWN_KEYS = {
    "init": "model",
    "message": "delta",
    "tool_use": "tool_name",
    "tool_result": "tool_id",
    "error": "severity",
    "result": "status",
}
# Calls that fail like this are refused before any hook is asked.
_UNHOOKED_ERRORS = ("invalid_tool_params", "tool_not_registered")
_TOOLS_THAT_ASK = ("run_shell_command", "write_file", "replace", "web_fetch")
_ANSWER_KEPT = 16 * 1024  # characters; no error that passes for an answer is longer
_SHELL_TRAILER = r"(?m)^(?:</?untrusted_context>|(?:Exit Code|Signal|Process Group PGID|Background PIDs): .*)$\n?"
_MEDIA = ("image", "pdf", "audio", "video")


class Gemini(GeminiCommand):
    """Its hooks give no call ids, so each result comes from one source: the hooks if they run, else the stream."""

    name = "gemini"
    transcript_module = f"{__name__}.transcript"
    vendor = "google"
    exits_with_status = True
    before_tool = "BeforeTool"
    result_event = "AfterTool"
    warning_events = ("AfterTool",)
    ends_turns = True
    stream_markers = (b'"tool_result"', b'"tool_use"', b'"result"', b'"init"', b'"error"', b'"assistant"')
    reports_answers = True
    streams_calls = True

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._delegations = Delegations()
        self._said = ""  # since the last call; the stream gives it in pieces
        self._cause: Stop | None = None  # of an early end, after which it reports success all the same

    def opens(self, env: Mapping[str, str]) -> Opens:
        return Opens(
            modalities=_MEDIA,
            most_bytes=dict.fromkeys(_MEDIA, 20 * MIB),
            image_formats=(*WEB_FORMATS, "heic", "avif", "bmp", "tiff"),
            recording_formats=USUAL_RECORDINGS,
        )

    @classmethod
    def sidecar_folder(cls, payload: Json) -> Path | None:
        """It may always read in its temporary folder for the project, which has the transcripts under `chats`."""
        transcript = Path(text(payload.get("transcript_path")))
        chats = next((folder for folder in transcript.parents if folder.name == "chats"), None)
        return chats.with_name("prespawn") if chats and chats.is_absolute() else None

    def read_hook(self, payload: Json) -> Iterable[Event]:
        actor = self._delegations.actor(self.event_name(payload), text(payload.get("tool_name")))
        return super().read_hook({**payload, "agent_id": actor})

    def read_event(self, event: str, payload: Json) -> Iterator[Event]:
        yield from super().read_event(event, payload)
        if event == "BeforeModel":
            self.turns.end("hooks", actor_of(payload))
            if not actor_of(payload):
                self.reported_model = text(object_at(payload, "llm_request").get("model")) or self.reported_model
        elif event == "AfterTool":
            yield _hook_result(self.hook_call(payload), object_at(payload, "tool_response"))
        elif event == "AfterAgent" and not actor_of(payload):
            yield answered(text(payload.get("prompt_response")))
        elif event == "BeforeAgent":
            yield from attached(inlined_in(text(payload.get("prompt")), text(payload.get("cwd"))), payload)

    def answer_hook(self, payload: Json, denial: str | None) -> Json | None:
        delegates = (self.event_name(payload), payload.get("tool_name")) == (self.before_tool, DELEGATING_TOOL)
        if delegates and denial is None:
            self._delegations.begin()
        return super().answer_hook(payload, denial)

    def refusal(self, event: str, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def result_in(self, payload: Json) -> object:
        return object_at(payload, "tool_response").get("llmContent")

    def replacing(self, payload: Json, replacement: Replacement) -> Json:
        """It could be made to read a copy at once (`tailToolCallRequest`), but would then drop the result's text."""
        return self.refusal("AfterTool", as_text(replacement))

    @classmethod
    def wrote(cls, record: Json) -> bool:
        kind = text(record.get("type"))
        return kind in _OWN_KEYS and _OWN_KEYS[kind] in record

    def read_stream(self, record: Json) -> Iterator[Event]:
        match record.get("type"):
            case "init":
                self.reported_model = self.reported_model or text(record.get("model")) or None
                yield from self.start(record.get("session_id"))
                yield Answered("")
            case "message" if record.get("role") == "assistant" and len(self._said) < _ANSWER_KEPT:
                self._said += prose(record.get("content"))
                yield Answered(self._said)
            case "tool_use":
                self._said = ""
                tool, call_id = text(record.get("tool_name")), text(record.get("tool_id")) or None
                call = describe_call(tool, object_at(record, "parameters"), id=call_id, batch=self.turns.join("stream"))
                yield from self.turns.new_rounds()
                yield self.open_call(call)
            case "tool_result":
                self.turns.end("stream")
                call = self.close_call(text(record.get("tool_id"))) or ToolCall(tool="")
                error = object_at(record, "error")
                if not self.gated or error.get("type") in _UNHOOKED_ERRORS:
                    yield _stream_result(call, record)
                if _is_refusal(call, text(error.get("type"))):
                    yield Refused(call=call, reason=text(error.get("message")))
            case "error":
                message = text(record.get("message"))
                self._cause = self._cause_in(message) or self._cause
                yield ApiError(message=message, fatal=record.get("severity") == "error")
            case "result":
                yield from _ending(record, self._cause)

    def _cause_in(self, message: str) -> Stop | None:
        if message.startswith("Loop detected"):
            return Stop("agent-loop", message)
        if message.startswith("Maximum session turns"):
            return Stop("agent-max-rounds", message)
        has_replied = self._said or self.turns.has_begun
        if message.startswith("Agent execution blocked") and not has_replied:
            return Stop("agent-setup", f"the model was never asked: {message}")
        return None


def _is_refusal(call: ToolCall, error_type: str) -> bool:
    """Where nobody can be asked for approval, it does not offer the tools that would need one."""
    is_left_out = error_type == "tool_not_registered" and call.tool in _TOOLS_THAT_ASK
    return is_left_out or error_type in ("policy_violation", "path_not_in_workspace", "sandbox_expansion_required")


def _hook_result(call: ToolCall, response: Json) -> ToolResult:
    error = text(object_at(response, "error").get("message"))
    output = output_of(response.get("llmContent"))
    if call.command is None:
        return ToolResult(call=call, output=error or output, failed=bool(error))
    return ToolResult(
        call=call,
        output=re.sub(_SHELL_TRAILER, "", output).removeprefix("Output: ").removeprefix("(empty)").strip() or error,
        failed=bool(error or re.search(r"(?m)^(Exit Code|Signal): (?!0$|\(none\))", output[-200:])),
        interrupted="Command was cancelled by user" in output[:100],
    )


def _stream_result(call: ToolCall, record: Json) -> ToolResult:
    output = text(object_at(record, "error").get("message")) or text(record.get("output"))
    failed = record.get("status") == "error" or (call.command is not None and looks_failed(output))
    if call.command is None and not failed:
        return ToolResult(call=call)  # the stream has only a caption for the user, such as "Read image file"
    return ToolResult(call=call, output=output, failed=failed)


def _ending(record: Json, cause: Stop | None) -> Iterator[Event]:
    stats = object_at(record, "stats")
    if "input_tokens" in stats:  # only its total has the tokens of reasoning
        taken = total(stats, "input_tokens")
        yield Tokens(taken, max(total(stats, "output_tokens"), total(stats, "total_tokens") - taken))
    error = object_at(record, "error")
    kind = text(error.get("type"))
    out_of_rounds = kind == "FatalTurnLimitedError"
    if error and not out_of_rounds:
        code = kind if kind not in ("", "Error") else None  # the name of a JavaScript class
        yield ApiError(message=text(error.get("message")), status=http_status(error.get("code")), type=code)
    yield Finished(ok=not (error or cause or record.get("status") == "error"), out_of_rounds=out_of_rounds, cause=cause)
