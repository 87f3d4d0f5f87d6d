"""Qwen Code: what its hook events and its stream mean. Both are much like Claude Code's."""

import re
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from prespawn import Answered, ApiError, Event, Finished, Opens, Replacement, Tokens, ToolCall, ToolResult
from prespawn_builtin.agents.kit.fields import Json, http_status, object_at, text, texts, total
from prespawn_builtin.agents.kit.hooked import actor_of, attached
from prespawn_builtin.agents.kit.mentions import mentioned_files
from prespawn_builtin.agents.kit.messages import calls_in, failed_servers, refusals_in, results_in
from prespawn_builtin.agents.kit.opens import MIB, USUAL_RECORDINGS, WEB_FORMATS
from prespawn_builtin.agents.kit.results import as_text
from prespawn_builtin.agents.qwen.command import QwenCommand
from prespawn_builtin.agents.qwen.drops import Drops

# What a command printed, within the report that Qwen Code makes of it.
_SHELL_REPORT = r"(?s)\ACommand: .*?\nDirectory: [^\n]*\nOutput: (.*)\nError: .*?\nExit Code: "
_INLINED_FILES = "\n--- Content from referenced files ---"


class Qwen(QwenCommand):
    name = "qwen"
    transcript_module = f"{__name__}.transcript"
    result_event = "PostToolUse"
    ends_turns = True
    stream_markers = (b'"tool_result"', b'"tool_use"', b'"result"', b'"init"')
    reports_answers = True
    streams_calls = True

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._told: set[str] = set()  # the sub-agents that have been given the addendum
        self._drops: Drops | None = None

    def opens(self, env: Mapping[str, str]) -> Opens:
        return Opens(
            modalities=("image", "pdf", "audio", "video"),
            most_bytes=dict.fromkeys(("pdf", "audio", "video"), int(9.9 * MIB * 3 / 4)),  # 9.9 MB in base64
            image_formats=WEB_FORMATS,
            recording_formats=(*USUAL_RECORDINGS, "m4a", "mkv", "avi"),
            resizes_images=True,
            shrunk_side=1568,
        )

    def read_hook(self, payload: Json) -> Iterable[Event]:
        """Of a call's two ids, the stream has the provider's."""
        return super().read_hook({**payload, "tool_use_id": payload.get("tool_call_id") or payload.get("tool_use_id")})

    def read_event(self, event: str, payload: Json) -> Iterator[Event]:
        actor = actor_of(payload)
        if self.transcript_path and not self._drops:
            self._drops = Drops(self.transcript_path)
        yield from self.poll()
        if event == "UserPromptSubmit":  # it comes before each of the main agent's requests
            self.turns.end("hooks")
            typed, inlines, _ = text(payload.get("prompt")).partition(_INLINED_FILES)
            if inlines:
                yield from attached(mentioned_files(typed, text(payload.get("cwd"))), payload)
        for happened in super().read_event(event, {**payload, "tool_response": self.result_in(payload)}):
            if isinstance(happened, ToolCall) and self._drops:
                self._drops.note(happened)
            elif isinstance(happened, ToolResult):
                happened = _without_report(happened)
                if actor:  # nothing else marks the end of a sub-agent's turn
                    self.turns.end("hooks", actor)
            yield happened

    def poll(self) -> Iterable[Event]:
        return self._drops.new() if self._drops else ()

    def answer_hook(self, payload: Json, denial: str | None) -> Json | None:
        """Qwen Code drops what SubagentStart answers, so a sub-agent is told with its first result or denial."""
        actor = actor_of(payload)
        reaches_model = denial is not None or self.event_name(payload) in self.warning_events
        if actor and actor not in self._told and reaches_model and self.addendum:
            self._told.add(actor)
            self.warnings.append(self.addendum)
        return super().answer_hook(payload, denial)

    def result_in(self, payload: Json) -> object:
        return object_at(payload, "tool_response").get("llmContent")

    def answer_result(self, payload: Json, replacement: Replacement) -> Json:
        """A block would keep the media. This reply puts its text in place of the whole result, and the run goes on."""
        warnings = object_at(self.answer_hook(payload, None), "hookSpecificOutput").get("additionalContext")
        return {"continue": False, "stopReason": "\n\n".join(texts([as_text(replacement), warnings]))}

    @classmethod
    def wrote(cls, record: Json) -> bool:
        return record.get("type") == "system" and "qwen_code_version" in record

    def read_stream(self, record: Json) -> Iterator[Event]:
        match record.get("type"), record.get("subtype"):
            case "system", "init":
                self.reported_model = text(record.get("model")) or self.reported_model
                yield from self.start(record.get("session_id"), record.get("cwd"))
                yield from failed_servers(record)
            case "assistant", _:
                yield from calls_in(record, self)
            case "user", _:
                yield from map(_without_report, results_in(record, self))
            case "result", _:
                yield from _ending(record)


def _without_report(result: ToolResult) -> ToolResult:
    report = re.match(_SHELL_REPORT, result.output) if result.call.command is not None else None
    return replace(result, output=report[1].removeprefix("(empty)")) if report else result


def _ending(record: Json) -> Iterator[Event]:
    if object_at(record, "usage"):
        yield Tokens(total(record["usage"], "input_tokens"), total(record["usage"], "output_tokens"))
    yield from refusals_in(record)
    failed = record.get("is_error") is True
    out_of_rounds = record.get("subtype") == "error_max_turns"
    message = text(object_at(record, "error").get("message"))
    if failed and message and not out_of_rounds:
        status = re.match(r"\[API Error: (\d{3}) ", message)
        yield ApiError(message=message, status=http_status(status[1]) if status else None)
    if not failed:
        yield Answered(text(record.get("result")))
    yield Finished(ok=not failed, out_of_rounds=out_of_rounds)
