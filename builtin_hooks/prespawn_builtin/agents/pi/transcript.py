"""The structure of Pi's transcript, whose messages are put in the shape of Chat Completions and back."""

from collections.abc import Collection, Sequence

from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, text
from prespawn_builtin.agents.kit.structure import ChainedRows
from prespawn_builtin.agents.kit.transcripts import Repaired, strip_messages


class PiRows(ChainedRows):
    id_key = "id"
    parent_key = "parentId"

    def __init__(self) -> None:
        self._tools: dict[str, object] = {}  # the name of each call's tool, which its result must give too

    def message_of(self, row: Json) -> Json | None:
        message = object_at(row, "message")
        match message.get("role"):
            case "user":
                return {"role": "user", "content": message.get("content")}
            case "toolResult":
                return {"role": "tool", "tool_call_id": message.get("toolCallId"), "content": message.get("content")}
            case "assistant" if message.get("stopReason") not in ("error", "aborted"):  # Pi does not send those
                blocks = objects_in(message.get("content"))
                calls = [{"id": block.get("id"), "function": _untyped(block)} for block in blocks if _is_call(block)]
                self._tools |= {text(call["id"]): object_at(call, "function").get("name") for call in calls}
                said = [_with_signature(block) for block in blocks if not _is_call(block)]
                return {"role": "assistant", "content": said, "tool_calls": calls}
        return None

    def edited(self, row: Json, message: Json) -> Json:
        content = message["content"]
        if message["role"] == "assistant":
            said = [{key: value for key, value in block.items() if key != "signature"} for block in content or ()]
            content = said + [{"type": "toolCall", **call["function"]} for call in message["tool_calls"]]
        return row | {"message": row["message"] | {"content": content}}

    def added(self, previous: Json, message: Json) -> Json:
        content = message["content"]
        new = {
            "role": "user",
            "content": [{"type": "text", "text": content}] if isinstance(content, str) else content,
            "timestamp": object_at(previous, "message").get("timestamp"),
        }
        if message["role"] == "tool":
            call_id = text(message.get("tool_call_id"))
            new |= {"role": "toolResult", "toolCallId": call_id, "toolName": self._tools.get(call_id), "isError": True}
        return {"type": "message", "timestamp": previous.get("timestamp"), "message": new}


def _is_call(block: Json) -> bool:
    return block.get("type") == "toolCall"


def _untyped(block: Json) -> Json:
    return {key: value for key, value in block.items() if key != "type"}


def _with_signature(block: Json) -> Json:
    """Pi itself turns thinking that has no signature into text, so none is at fault until the provider says so."""
    return block | {"signature": "unchecked"} if block.get("type") == "thinking" else block


def repair(rows: Sequence[Json], modalities: Collection[str]) -> Repaired:
    if not any(row.get("type") == "session" and "cwd" in row for row in rows):
        return None
    return strip_messages(rows, modalities)


restructure = PiRows().restructure
