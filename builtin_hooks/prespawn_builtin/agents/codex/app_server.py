"""What `codex app-server` and its host say to each other."""

from collections.abc import Iterator

from prespawn import Answered, ApiError, Event, Finished, Prompt, Stop, Tokens
from prespawn_builtin.agents.kit.acp import JsonRpc, api_error, id_of
from prespawn_builtin.agents.kit.fields import Json, http_status, object_at, objects_in, prose, text, total


class AppServer(JsonRpc):
    name = "codex app-server"
    stream_markers = (b'"agentMessage"', b'"turn/', b'"result"', b'"error"', b'"thread/tokenUsage/updated"')

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._models: dict[str, str] = {}  # by thread
        self._busy: set[str] = set()  # the threads that are in a turn

    def read_host(self, message: Json) -> Prompt | None:
        if message.get("method") not in ("turn/start", "turn/steer"):
            return None
        params = object_at(message, "params")
        thread, items = text(params.get("threadId")), objects_in(params.get("input"))
        self._note_settings(thread, params)
        self.reported_model = self._models.get(thread) or self.reported_model
        starts_turn = message["method"] == "turn/start"
        if starts_turn:
            self.open_prompts.add(id_of(message))
        return Prompt(
            text=prose(items),
            attachments=tuple(text(item.get("path")) for item in items if item.get("type") == "localImage"),
            blocks=tuple(items),
            cwd=self.folders.get(thread) or None,
            starts_turn=starts_turn,
        )

    def read_stream(self, record: Json) -> Iterator[Event]:
        params, result = object_at(record, "params"), object_at(record, "result")
        thread, item = text(params.get("threadId")), object_at(params, "item")
        is_the_hosts = thread in self.folders  # and not a sub-agent's
        match record.get("method"):
            case None if "thread" in result:
                self._note_settings(text(object_at(result, "thread").get("id")), result)
            case None if self.closes_a_prompt(record) and "error" in record:
                yield api_error(object_at(record, "error"))
                yield from self._end_turn(Finished(ok=False))
            case "turn/started" if is_the_hosts:
                self._busy.add(thread)
                yield Answered("")
            case "item/completed" if is_the_hosts and item.get("type") == "agentMessage":
                yield Answered(text(item.get("text")))
            case "thread/tokenUsage/updated" if thread in self._busy:  # a resumed thread repeats its last count
                usage = object_at(params, "tokenUsage", "last")
                yield Tokens(total(usage, "inputTokens"), total(usage, "outputTokens"))
            case "turn/completed" if is_the_hosts:
                self._busy.discard(thread)
                yield from self._completed(object_at(params, "turn"))

    def _note_settings(self, thread: str, settings: Json) -> None:
        self.folders[thread] = text(settings.get("cwd")) or self.folders.get(thread, "")
        self._models[thread] = text(settings.get("model")) or self._models.get(thread, "")

    def _completed(self, turn: Json) -> Iterator[Event]:
        error = object_at(turn, "error")
        if error:
            details = [object_at(each) for each in object_at(error, "codexErrorInfo").values()]
            status = http_status(details[0].get("httpStatusCode")) if details else None
            yield ApiError(message=text(error.get("message")), status=status)
        cause = Stop("agent-unfinished", "the turn was interrupted") if turn.get("status") == "interrupted" else None
        yield from self._end_turn(Finished(ok=turn.get("status") == "completed", cause=cause))

    def _end_turn(self, ending: Finished) -> Iterator[Finished]:
        if not self._busy:
            yield ending
