"""Pi: what its events and its stream mean. It has no command hooks, so extension.js sends the events."""

import os
import re
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from prespawn import (
    Answered,
    ApiError,
    Event,
    Finished,
    Opens,
    Replacement,
    Spent,
    Tokens,
    ToolCall,
    ToolResult,
    describe_call,
)
from prespawn_builtin.agents.kit.fields import Json, amount, http_status, object_at, objects_in, prose, text, total
from prespawn_builtin.agents.kit.hooked import attached
from prespawn_builtin.agents.kit.opens import WEB_FORMATS
from prespawn_builtin.agents.kit.outputs import cut_off, output_of
from prespawn_builtin.agents.kit.results import as_text
from prespawn_builtin.agents.pi.command import PiCommand


class Pi(PiCommand):
    name = "pi"
    transcript_module = f"{__name__}.transcript"
    result_event = "PostToolUse"
    stream_markers = (b'"message_end"', b'"session"', b'"success":false')
    reports_answers = True
    streams_calls = True

    def opens(self, env: Mapping[str, str]) -> Opens:
        return Opens(modalities=("image",), image_formats=(*WEB_FORMATS, "bmp"), resizes_images=True, shrunk_side=2000)

    def read_event(self, event: str, payload: Json) -> Iterator[Event]:
        yield from super().read_event(event, payload)
        if event == "UserPromptSubmit":
            yield from attached(tuple(filter(os.path.isfile, _files_in(text(payload.get("prompt"))))), payload)
        elif event == "CutOff":
            yield cut_off()
        elif event == "InvalidToolUse":
            batch = self.turns.join("hooks", name=text(payload.get("turn")))
            yield from self.turns.new_rounds()
            call = self.hook_call({**payload, "tool_input": object_at(payload, "tool_input")}, batch)
            yield ToolResult(call=call, output=prose(payload.get("tool_response")), failed=True)
        elif event == "ApiError":  # Pi may go on to retry; the stream or the exit code says whether it was the end
            yield _error(text(payload.get("error")), fatal=False)
            yield Answered("")

    def result_to_screen(self, payload: Json) -> tuple[ToolCall, object] | None:
        """The result of a tool that failed may hold media too, and can be replaced as well."""
        if self.event_name(payload) == "PostToolUseFailure":
            payload = {**payload, "hook_event_name": self.result_event}
        return super().result_to_screen(payload)

    def replacing(self, payload: Json, replacement: Replacement) -> Json:
        if not isinstance(replacement.output, list):
            replacement = Replacement([{"type": "text", "text": as_text(replacement)}])
        return super().replacing(payload, replacement)

    def hook_call(self, payload: Json, batch: str | None = None) -> ToolCall:
        call = super().hook_call(payload, batch)
        return replace(call, reads=self._as_pi_opens(call.reads), writes=self._as_pi_opens(call.writes))

    def _as_pi_opens(self, paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(self.expand_home(path.removeprefix("@")) for path in paths)

    @classmethod
    def wrote(cls, record: Json) -> bool:
        if record.get("type") == "session":
            return {"version", "id", "cwd"} <= record.keys()
        if record.get("type") == "response":
            return {"command", "success"} <= record.keys()
        return record.get("type") == "message_end" and "role" in object_at(record, "message")

    def read_stream(self, record: Json) -> Iterator[Event]:
        message = object_at(record, "message")
        match record.get("type"), message.get("role"):
            case "session", _:
                yield from self.start(record.get("id"))
            case "response", _ if record.get("command") == "prompt" and record.get("success") is False:
                yield _error(text(record.get("error")), fatal=True)
                yield Finished(ok=False)
            case "message_end", "user" if not self.gated:
                yield from attached(_files_in(prose(message.get("content"))), {})
            case "message_end", "assistant":
                yield from self._stream_reply(message)
            case "message_end", "toolResult":
                self.turns.end("stream")
                call = self.close_call(text(message.get("toolCallId"))) or ToolCall(tool=text(message.get("toolName")))
                output = output_of(message.get("content"))
                yield ToolResult(call=call, output=output, failed=message.get("isError") is True)

    def _stream_reply(self, message: Json) -> Iterator[Event]:
        self.reported_model = text(message.get("responseModel")) or text(message.get("model")) or self.reported_model
        cost = amount(object_at(message, "usage", "cost").get("total"))
        if cost:
            yield Spent(cost)
        usage = object_at(message, "usage")
        if "input" in usage:
            yield Tokens(total(usage, "input", "cacheRead", "cacheWrite"), total(usage, "output"))
        if message.get("stopReason") in ("error", "aborted"):  # in JSON mode, Pi then exits 0 all the same
            yield _error(text(message.get("errorMessage")), fatal=True)
            yield Finished(ok=False)
            return
        blocks = [block for block in objects_in(message.get("content")) if block.get("type") == "toolCall"]
        for block in blocks:
            tool, call_id = text(block.get("name")), text(block.get("id")) or None
            call = describe_call(tool, object_at(block, "arguments"), id=call_id, batch=self.turns.join("stream"))
            yield from self.turns.new_rounds()
            yield self.open_call(call)
        if not blocks:
            yield Answered(prose(message.get("content")))
            yield cut_off() if message.get("stopReason") == "length" else Finished(ok=True)


def _files_in(prompt: str) -> tuple[str, ...]:
    return tuple(re.findall(r'(?m)<file name="(.+?)">', prompt))


def _error(message: str, *, fatal: bool) -> ApiError:
    """Pi puts the status before the provider's reply: `401 {"error": ...}`."""
    return ApiError(message=message, status=http_status(message.partition(" ")[0].rstrip(":")), fatal=fatal)
