"""The Agent Client Protocol, which several clients speak to an editor or another host: JSON-RPC, a message a line."""

import json
from collections.abc import Iterator, Sequence
from urllib.parse import unquote, urlsplit

from prespawn import Agent, Answered, ApiError, Event, Finished, Launch, Prompt, Stop
from prespawn_builtin.agents.kit.fields import Json, http_status, object_at, objects_in, prose, text
from prespawn_builtin.agents.kit.outputs import cut_off

_INTERNAL_ERROR = -32603  # the one code whose message every host shows
_ANSWER_KEPT = 16 * 1024  # characters
_ENDINGS = {
    "max_tokens": cut_off(),
    "max_turn_requests": Finished(ok=False, out_of_rounds=True),
    "cancelled": Finished(ok=False, cause=Stop("agent-unfinished", "the host cancelled the turn")),
    "refusal": Finished(ok=False, cause=Stop("agent-unfinished", "the model refused to go on")),
}


class JsonRpc(Agent):
    """Reads a session. One process may hold several conversations, so it has finished when none has a turn open."""

    reports_answers = True

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self.open_prompts: set[str] = set()  # the ids of the host's requests that have no response yet
        self.folders: dict[str, str] = {}  # by the id of each conversation

    @classmethod
    def wrote(cls, record: Json) -> bool:
        return "method" in record or "id" in record

    def host_error(self, launch: Launch, reason: str, request: Json) -> Sequence[Json]:
        self.open_prompts.discard(id_of(request))
        if "id" not in request:
            return []
        return [{"jsonrpc": "2.0", "id": request["id"], "error": {"code": _INTERNAL_ERROR, "message": reason}}]

    def closes_a_prompt(self, record: Json) -> bool:
        """The client numbers its own requests, so only a response counts."""
        if "method" in record or id_of(record) not in self.open_prompts:
            return False
        self.open_prompts.remove(id_of(record))
        return True


class Acp(JsonRpc):
    name = "acp"
    stream_markers = (b'"agent_message_chunk"', b'"tool_call"', b'"result"', b'"error"')

    def __init__(self, addendum: str = "") -> None:
        super().__init__(addendum)
        self._new_folders: dict[str, str] = {}  # by the id of the request that opens a conversation there
        self._said = ""  # since the last call; it comes in pieces
        self.last_piece = ""

    def read_host(self, message: Json) -> Prompt | None:
        params = object_at(message, "params")
        conversation = text(params.get("sessionId"))
        match message.get("method"):
            case "session/new" | "session/fork":
                self._new_folders[id_of(message)] = text(params.get("cwd"))
            case "session/load" | "session/resume":
                self.folders[conversation] = text(params.get("cwd"))
            case "session/set_model":
                self.reported_model = text(params.get("modelId")) or self.reported_model
            case "session/set_config_option" if params.get("configId") == "model":
                self.reported_model = text(params.get("value")) or self.reported_model
            case "session/prompt":
                self.open_prompts.add(id_of(message))
                blocks = tuple(objects_in(params.get("prompt")))
                said = "\n".join(filter(None, [prose(list(blocks)), *map(_linked_file, blocks)]))
                return Prompt(text=said, blocks=blocks, cwd=self.folders.get(conversation) or None)
        return None

    def with_note(self, message: Json, note: str) -> Json | None:
        params = object_at(message, "params")
        blocks = objects_in(params.get("prompt"))
        return message | {"params": params | {"prompt": [*blocks, {"type": "text", "text": f"\n\n{note}"}]}}

    def read_stream(self, record: Json) -> Iterator[Event]:
        update, result = object_at(record, "params", "update"), object_at(record, "result")
        if update.get("sessionUpdate") == "tool_call":
            self._said = self.last_piece = ""
        elif update.get("sessionUpdate") == "agent_message_chunk" and self.open_prompts:  # else it is history
            self.last_piece = prose(update.get("content"))
            self._said = (self._said + self.last_piece)[:_ANSWER_KEPT]
        elif text(result.get("sessionId")):
            self.folders[result["sessionId"]] = self._new_folders.pop(id_of(record), "")
        elif self.closes_a_prompt(record):
            yield from self.end_turn(result, object_at(record, "error"))

    def end_turn(self, result: Json, error: Json) -> Iterator[Event]:
        said, self._said, self.last_piece = self._said, "", ""
        yield api_error(error) if error else Answered(said)
        if not self.open_prompts:
            yield _ENDINGS.get(text(result.get("stopReason")), Finished(ok=not error))


def id_of(message: Json) -> str:
    """An id may be a number or a string."""
    return json.dumps(message.get("id"))


def api_error(error: Json) -> ApiError:
    details = text(error.get("data")) or text(object_at(error, "data").get("details"))
    return ApiError(message=f"{text(error.get('message'))} {details}".strip(), status=http_status(error.get("code")))


def _linked_file(block: Json) -> str:
    """A link only points at a file, as a name in the text does."""
    address = text(block.get("uri"))
    if block.get("type") != "resource_link" or not address.startswith("file:"):
        return ""
    return f'"{unquote(urlsplit(address).path)}"'
