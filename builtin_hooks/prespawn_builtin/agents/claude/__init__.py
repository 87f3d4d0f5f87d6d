"""Claude Code: what its hook events and its stream mean."""

from collections import Counter
from collections.abc import Iterator, Mapping

from prespawn import Answered, Event, Finished, Opens, Replacement, Replied, ToolResult, Trouble, Waiting
from prespawn_builtin.agents.claude.addendum import MOST_CHARACTERS, length, with_headings
from prespawn_builtin.agents.claude.command import ClaudeCommand
from prespawn_builtin.agents.claude.errors import Errors, drops_in, failed_request
from prespawn_builtin.agents.claude.mentions import submitted_with
from prespawn_builtin.agents.claude.opens import opens_in
from prespawn_builtin.agents.claude.results import Usage, cause_in, never_asked
from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, text
from prespawn_builtin.agents.kit.following import Follower
from prespawn_builtin.agents.kit.hooked import actor_of, attached
from prespawn_builtin.agents.kit.messages import calls_in, failed_servers, refusals_in, result_of, results_in
from prespawn_builtin.agents.kit.outputs import looks_refused, output_of

_CUT_SHORT = (
    f"prespawn: Claude Code shows the model only the beginning of the addendum, since a hook may send at most "
    f"{MOST_CHARACTERS:,} characters. Shorten it, or start Claude Code with `prespawn run`, which sends it in parts."
)


class Claude(ClaudeCommand):
    name = "claude"
    transcript_module = f"{__name__}.transcript"
    vendor = "anthropic"
    result_event = "PostToolUse"
    warning_events = ("PostToolUse", "PostToolUseFailure", "PostToolBatch")
    ends_turns = True
    stream_markers = (
        b'"tool_result"',
        b'"tool_use"',
        b'"result"',
        b'"init"',
        b'"error"',
        b"API Error",
        b'"resetsAt"',
        b'"background_tasks_changed"',
        b'"task_notification"',
        b'"type":"message"',
    )
    reports_answers = True

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._errors = Errors()
        self._marks_batches = False
        self._answered_calls: set[str | None] = set()  # calls of the open batches that have a result
        self._usage = Usage()
        self._jobs: tuple[str, ...] = ()  # that run in the background
        self._has_had_a_turn = self._is_waiting = False
        self._transcripts: dict[str | None, Follower] = {}  # by actor
        self._streaming = False
        self._answer = ""
        self._reply, self._reply_has_calls = "", False  # the id of the main agent's latest reply in this turn
        self._parts_sent: Counter[str | None] = Counter()  # of the addendum, by actor

    def opens(self, env: Mapping[str, str]) -> Opens:
        return opens_in(env)

    def lacks_addendum(self, *, resumed: bool) -> bool:
        # A resumed session reuses the system prompt that it began with, whatever the flags say now.
        return not self.transcript_has_addendum() if resumed else not self.addendum_in_prompt

    def transcript_has_addendum(self) -> bool:
        return all(map(self.transcript_has, self.addendum_parts))

    def addendum_for(self, payload: Json) -> str:
        """The next part: a start calls one hook for each."""
        if not super().addendum_for(payload):
            return ""
        actor = actor_of(payload)
        parts = with_headings(self.addendum_parts)
        part = parts[self._parts_sent[actor] % len(parts)]
        self._parts_sent[actor] += 1
        return part

    def read_event(self, event: str, payload: Json) -> Iterator[Event]:
        actor = actor_of(payload)
        yield from self._catch_up(event, actor, text(payload.get("transcript_path")))
        # PostToolBatch is older than prompt_id. Without it, the best sign that a turn is over is a result.
        self._marks_batches |= event == "PostToolBatch" or "prompt_id" in payload
        for happened in super().read_event(event, payload):
            yield happened
            if isinstance(happened, ToolResult):
                self._note_answered(happened.call.id, actor)
        if event == "PostToolBatch":
            yield from self._close_batch(payload)
        elif event == "StopFailure" and not (actor or self._streaming):
            yield failed_request(payload)
        elif event == "UserPromptSubmit":
            self.turns.end("hooks")
            yield from attached(submitted_with(payload, self.expand_home), payload)
        if event in ("Stop", "UserPromptSubmit") and not (actor or self._streaming):
            yield from self._waiting_for(_jobs_in(payload.get("background_tasks")))

    def poll(self) -> Iterator[Event]:
        """It writes its transcript late, so the last rows may come after the last hook."""
        for actor, transcript in () if self._streaming else self._transcripts.items():
            yield from drops_in(transcript, actor)

    def _catch_up(self, event: str, actor: str | None, path: str) -> Iterator[Event]:
        """Without stream-json, only the transcript tells of a file that the provider refused."""
        is_first_sight = event == "UserPromptSubmit" and actor not in self._transcripts  # the SDKs have no SessionStart
        if path and (event in ("SessionStart", "SubagentStart") or is_first_sight):
            own = f"{path.removesuffix('.jsonl')}/subagents/agent-{actor}.jsonl" if actor else path
            self._transcripts[actor] = Follower(own)
        elif actor in self._transcripts and not self._streaming:
            yield from drops_in(self._transcripts[actor], actor)

    def answer_hook(self, payload: Json, denial: str | None) -> Json | None:
        if denial is not None:
            self._note_answered(text(payload.get("tool_use_id")), actor_of(payload))
        reply = super().answer_hook(payload, denial)
        context = text(object_at(reply, "hookSpecificOutput").get("additionalContext"))
        if reply and length(context) > MOST_CHARACTERS:
            reply["systemMessage"] = _CUT_SHORT
        return reply

    def typed_prompt(self, payload: Json) -> str | None:
        prompt = super().typed_prompt(payload)
        return None if prompt and prompt.startswith("<task-notification>") else prompt  # a background task's report

    def replacing(self, payload: Json, replacement: Replacement) -> Json:
        output = replacement.output
        if isinstance(output, str) and not isinstance(self.result_in(payload), str):
            output = _shaped_for(text(payload.get("tool_name")), output)
        return super().replacing(payload, Replacement(output))

    def _note_answered(self, call_id: str | None, actor: str | None) -> None:
        self._answered_calls.add(call_id)
        if not self._marks_batches:
            self.turns.end("hooks", actor)

    def _close_batch(self, payload: Json) -> Iterator[Event]:
        """Report the calls that Claude Code refused by itself, such as an Edit of absent text: no other hook does."""
        actor = actor_of(payload)
        calls = objects_in(payload.get("tool_calls"))
        if self._answered_calls.isdisjoint(text(made.get("tool_use_id")) for made in calls):
            self.turns.join("hooks", actor)
            yield from self.turns.new_rounds()
        for made in calls:
            call = self.hook_call({**payload, **made, "tool_input": object_at(made, "tool_input")})
            if call.id not in self._answered_calls:
                output = output_of(made.get("tool_response"))
                yield result_of(call, output, failed=looks_refused(output))
            self._answered_calls.discard(call.id)
        self.turns.end("hooks", actor)

    @classmethod
    def wrote(cls, record: Json) -> bool:
        match record.get("type"):
            case "result":
                return "subtype" in record or "is_error" in record
            case "rate_limit_event":
                return "rate_limit_info" in record
            case "system":
                return "subtype" in record
            case "assistant" | "user":
                return "content" in object_at(record, "message")
        return False

    def read_stream(self, record: Json) -> Iterator[Event]:
        self._streaming = True
        # With `--output-format json` there is only the result.
        self.streams_calls |= record.get("type") == "assistant" or record.get("subtype") == "init"
        match record.get("type"), record.get("subtype"):
            case "assistant", _:
                name = text(object_at(record, "message").get("model"))
                if name not in ("", "<synthetic>") and not record.get("parent_tool_use_id"):
                    self.reported_model = name
                    yield from self._replies_before(object_at(record, "message"))
                yield from self._errors.read_message(record)
                yield from calls_in(record, self)
            case "user", _:
                yield from results_in(record, self)
            case "system", "init":
                if record.get("session_id") != self.session_id:
                    self._usage = Usage()
                self.reported_model = text(record.get("model")) or self.reported_model
                yield from self.start(record.get("session_id"), record.get("cwd"))
                if "claude_code_version" in record:  # other agents begin alike, and end in ways of their own
                    yield Answered("")
                yield from _troubles_at_start(record)
                yield from self._waiting_for(())
            case "system", "background_tasks_changed":
                self._jobs = _jobs_in(record.get("tasks"))
            case "system", "task_notification" if record.get("status") == "failed":
                yield Trouble(f"a background job failed: {text(record.get('summary'))}")
            case "rate_limit_event", _:
                self._errors.read_limit(record)
            case "system", "api_retry":
                yield self._errors.read_retry(record)
            case "result", _:
                yield from self._stream_end(record)

    def _replies_before(self, message: Json) -> Iterator[Replied]:
        """A reply comes as a record for each block, so only the next reply shows that it had no call."""
        reply = text(message.get("id"))
        if reply != self._reply:
            if self._reply and not (self._reply_has_calls or self.gated):  # its hooks tell of that too
                yield Replied()
            self._reply, self._reply_has_calls = reply, False
        self._reply_has_calls |= any(block.get("type") == "tool_use" for block in objects_in(message.get("content")))

    def _stream_end(self, record: Json) -> Iterator[Event]:
        self._reply = ""
        self.session_id = text(record.get("session_id")) or self.session_id
        yield from self._usage.since_last(record)
        yield from refusals_in(record)
        cause = cause_in(record) or (None if self._has_had_a_turn else never_asked(record))
        self._has_had_a_turn |= record.get("num_turns") != 0
        yield from self._waiting_for(self._jobs)
        if record.get("subtype") == "error_max_turns" or record.get("terminal_reason") == "max_turns":
            yield Finished(ok=False, out_of_rounds=True)
            return
        for event in self._errors.read_result(record):
            if event == Finished(ok=True):
                yield from self._answer_in(record)
            yield Finished(ok=False, cause=cause) if cause and isinstance(event, Finished) else event

    def _waiting_for(self, jobs: tuple[str, ...]) -> Iterator[Waiting]:
        """It reports success at the end of a turn, then waits for its jobs, and begins another turn as each ends."""
        if jobs or self._is_waiting:
            self._is_waiting = bool(jobs)
            yield Waiting(jobs)

    def _answer_in(self, result: Json) -> Iterator[Answered]:
        """A background task's report begins one more turn, in which the model may have nothing to add."""
        if result.get("structured_output") is not None:
            self._answer = text(result.get("result")) or "(structured output)"
        elif "result" in result:
            self._answer = text(result["result"]) or self._answer
        else:
            return
        yield Answered(self._answer)


def _jobs_in(tasks: object) -> tuple[str, ...]:
    """An ambient task is Claude Code's own, and no work of the agent's."""
    own = [task for task in objects_in(tasks) if not task.get("ambient")]
    return tuple(text(task.get("description")) or "a background task" for task in own)


def _troubles_at_start(init: Json) -> Iterator[Trouble]:
    yield from failed_servers(init)
    for error in objects_in(init.get("plugin_errors")):
        yield Trouble(f'the plugin "{text(error.get("plugin"))}" did not load: {text(error.get("message"))}')


def _shaped_for(tool: str, words: str) -> object:
    """Claude Code sends the original result if a replacement is not in the shape that its own tool gives."""
    if tool == "Bash":
        return {"stdout": words, "stderr": "", "interrupted": False}
    if tool == "Read":
        lines = words.count("\n") + 1
        file = {"filePath": "", "content": words, "startLine": 1, "numLines": lines, "totalLines": lines}
        return {"type": "text", "file": file}
    return [{"type": "text", "text": words}]
