"""OpenCode. It has no command hooks: plugin.js forwards its plugin events to the gate."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from prespawn import (
    Answered,
    ApiError,
    Event,
    Finished,
    Opens,
    Replacement,
    Replied,
    Spent,
    Tokens,
    ToolCall,
    ToolResult,
    describe_call,
)
from prespawn_builtin.agents.kit.fields import Json, amount, http_status, object_at, objects_in, text, texts, total
from prespawn_builtin.agents.kit.hooked import actor_of, attached
from prespawn_builtin.agents.kit.opens import WEB_FORMATS
from prespawn_builtin.agents.kit.outputs import cut_off, output_of
from prespawn_builtin.agents.opencode.command import OpenCodeCommand

_LAST_STEPS = ("stop", "length", "content-filter", "error")  # after any other reason it asks the model again


class OpenCode(OpenCodeCommand):
    name = "opencode"
    transcript_module = f"{__name__}.transcript"
    before_tool = "tool.execute.before"
    result_event = "tool.execute.after"
    warning_events = ("tool.execute.after",)
    stream_markers = (b'"tool_use"', b'"step_finish"', b'"error"', b'"text"')
    reports_answers = True
    streams_calls = True
    unseen_in_stream = ("text", "image", "pdf")  # from --file

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._has_spoken = self._step_has_calls = False

    def opens(self, env: Mapping[str, str]) -> Opens:
        return Opens(
            modalities=("image", "pdf"),
            image_formats=WEB_FORMATS,
            resizes_images=True,
            shrunk_side=2000,
            drops_rotation=True,
        )

    def read_event(self, event: str, payload: Json) -> Iterator[Event]:
        payload, output = _with_usual_keys(payload), object_at(payload, "output")
        yield from super().read_event(event, payload)
        if event in ("tool.execute.after", "tool.execute.error"):
            yield _result(self.hook_call({**payload, "tool_input": object_at(payload, "tool_input")}), output)
        elif event == "session.error":  # text output leaves out the status; the exit code says whether it was the end
            yield _error(object_at(payload, "error"), fatal=False)
        elif event == "session.idle":
            yield Answered(text(payload.get("answer")))
            if payload.get("reason") == "length":
                yield cut_off()
        elif event == "step.finish":  # of a step that no stream shows
            yield from _end_of_step(object_at(payload, "part"), bool(payload.get("has_calls")), actor_of(payload))
        elif event == "chat.message":
            yield from attached(describe_call("read", {"files": texts(payload.get("files"))}).reads, payload)

    def result_to_screen(self, payload: Json) -> tuple[ToolCall, object] | None:
        return super().result_to_screen(_with_usual_keys(payload))

    def result_in(self, payload: Json) -> object:
        """An MCP tool gives `content`. OpenCode's own give `output`, and media as `attachments`."""
        return {key: value for key, value in object_at(payload, "output").items() if key != "metadata"}

    def replacing(self, payload: Json, replacement: Replacement) -> Json:
        result = replacement.output
        if isinstance(result, str) and "content" in object_at(payload, "output"):
            result = {"content": [{"type": "text", "text": result}]}
        elif isinstance(result, str):
            result = {"output": result, "attachments": []}
        attachments = objects_in(result.get("attachments"))
        if attachments:  # they can only be files, so the notes among them join the output
            notes = [text(each.get("text")) for each in attachments if "url" not in each]
            files = [each | {"type": "file"} for each in attachments if "url" in each]
            result = result | {"output": "\n".join([text(result.get("output")), *notes]), "attachments": files}
        return super().replacing(payload, Replacement(result))

    def hook_call(self, payload: Json, batch: str | None = None) -> ToolCall:
        call = super().hook_call(payload, batch)
        return replace(call, reads=()) if _is_mcp_parser(call) else call

    @classmethod
    def wrote(cls, record: Json) -> bool:
        return ("type" in record and "sessionID" in record) or {"name", "data"} <= object_at(record, "error").keys()

    def read_stream(self, record: Json) -> Iterator[Event]:
        part = object_at(record, "part")
        match record.get("type"):
            case "tool_use":
                state, batch = object_at(part, "state"), self.turns.join("stream", name=text(part.get("messageID")))
                call_id = text(part.get("callID")) or None
                call = describe_call(text(part.get("tool")), object_at(state, "input"), id=call_id, batch=batch)
                self._step_has_calls = True
                yield from self.turns.new_rounds()
                yield call
                yield _result(call, state)
            case "text" if text(part.get("text")).strip():
                self._has_spoken = True
                yield Answered(part["text"])
            case "step_finish":
                self.turns.end("stream")
                yield from _end_of_step(part, self._step_has_calls)
                self._step_has_calls = False
                if part.get("reason") == "length":
                    yield cut_off()
                elif part.get("reason") == "stop":
                    if not self._has_spoken:
                        yield Answered("")
                    yield Finished(ok=True)
            case "error":
                yield _error(object_at(record, "error"), fatal=True)
                yield Finished(ok=False)


def _end_of_step(part: Json, has_calls: bool, actor: str | None = None) -> Iterator[Event]:
    cost = amount(part.get("cost"))
    if cost:
        yield Spent(cost)
    used = object_at(part, "tokens")
    if used:
        taken = total(used, "input") + total(used.get("cache"), "read", "write")
        yield Tokens(taken, total(used, "output", "reasoning"))
    if not has_calls and part.get("reason") not in _LAST_STEPS:
        yield Replied(actor)


def _with_usual_keys(payload: Json) -> Json:
    given = object_at(payload, "input")
    arguments = object_at(payload, "output").get("args", given.get("args"))
    return {**payload, "tool_name": given.get("tool"), "tool_input": arguments, "tool_use_id": given.get("callID")}


def _is_mcp_parser(call: ToolCall) -> bool:
    """Whether this is an MCP tool that returns a document's text. OpenCode names those SERVER_TOOL, with no "mcp"."""
    server, _, tool = call.tool.partition("_")
    if not tool:
        return False
    # The first word may be a part of the tool's own name, as in a project's `read_file`, so both readings must agree.
    readings = (f"mcp__{server}__{tool}", f"mcp_{call.tool}")
    return not any(describe_call(name, call.input).reads for name in readings)


def _result(call: ToolCall, state: Json) -> ToolResult:
    error, details = text(state.get("error")), object_at(state, "metadata")
    # The ids of attachments are left out, since they differ between results that are the same.
    files = [{"type": "file", "url": file.get("url")} for file in objects_in(state.get("attachments"))]
    output = error or output_of({"output": state.get("output"), "content": state.get("content") or files})
    return ToolResult(
        call=call,
        output="" if output == "(no output)" else output,
        failed=bool(error or details.get("exit") or call.tool == "invalid"),  # it redirects malformed calls there
        interrupted=bool(details.get("interrupted")) or error == "Tool execution aborted",
    )


def _error(error: Json, *, fatal: bool) -> ApiError:
    data = object_at(error, "data")
    message = text(data.get("message")) or text(error.get("message")) or text(error.get("name"))
    body, headers = text(data.get("responseBody")), object_at(data, "responseHeaders")
    too_large = '"request_too_large"' in body  # OpenCode calls that an overflow of the context, and drops its status
    return ApiError(
        message=message if body in message else f"{message}\n{body}",
        status=413 if too_large else http_status(data.get("statusCode")),
        type=None if too_large else text(error.get("name")) or None,
        retry_after=amount(headers.get("retry-after")),
        headers={name: text(value) for name, value in headers.items() if "ratelimit" in name},
        fatal=fatal,
    )
