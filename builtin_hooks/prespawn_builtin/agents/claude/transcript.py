"""Repairing Claude Code's transcript, which has a row for each message or each block of the model's."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from prespawn import strip_media
from prespawn_builtin.agents.kit.fields import Json, object_at
from prespawn_builtin.agents.kit.structure import ChainedRows
from prespawn_builtin.agents.kit.transcripts import Repaired, strip_field

# The "type" of a file that was attached for an @ mention -> that of the block which it is sent as.
_ATTACHED = {"image": "image", "pdf": "document"}
# What a new row takes from the row before it.
_SHARED_FIELDS = ("isSidechain", "agentId", "timestamp", "userType", "entrypoint", "cwd", "sessionId", "version")


def repair(rows: Sequence[Json], modalities: Collection[str]) -> Repaired:
    if not any(_is_message(row) for row in rows):
        return None
    repaired: list[Json | None] = list(rows)
    total = 0
    for numbers in _threads(rows):
        sent = [_message_of(rows[number]) for number in numbers]
        messages, count = strip_media(sent, modalities=modalities)
        total += count
        for number, old, new in zip(numbers, sent, messages, strict=True):
            repaired[number] = _without_copy(rows[number], modalities) if new is old else _sending(rows[number], new)
    return repaired, total


class ClaudeRows(ChainedRows):
    id_key = "uuid"
    parent_key = "parentUuid"

    def message_of(self, row: Json) -> Json | None:
        return row["message"] if _is_message(row) else None

    def edited(self, row: Json, message: Json) -> Json:
        return row | {"message": message}

    def added(self, previous: Json, message: Json) -> Json:
        return {"type": "user", "message": message} | {key: previous[key] for key in _SHARED_FIELDS if key in previous}

    def threads(self, rows: Sequence[Json]) -> list[list[int]]:
        return _threads(rows)


def _threads(rows: Sequence[Json]) -> list[list[int]]:
    """The numbers of each agent's rows. Older versions keep those of sub-agents in the same file."""
    threads = defaultdict(list)
    for number, row in enumerate(rows):
        threads[bool(row.get("isSidechain")), str(row.get("agentId"))].append(number)
    return list(threads.values())


def _is_message(row: Json) -> bool:
    return row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)


def _message_of(row: Json) -> Json:
    """The message that a row becomes, as far as media and thinking go."""
    if _is_message(row):
        return object_at(row, "message")
    attachment = object_at(row, "attachment")
    block_type = _ATTACHED.get(str(object_at(attachment, "content").get("type")))
    if block_type:
        return {"content": [{"type": block_type}]}
    return {"content": attachment.get("prompt")}  # typed or pasted while the model was busy


def _sending(row: Json, message: Json) -> Json:
    """`row`, changed to send `message`."""
    if _is_message(row):
        # For a failed tool the client keeps a string here, in place of its own copy of the file.
        copy = {"toolUseResult": "Error: the media was removed"} if "toolUseResult" in row else {}
        return row | {"message": message} | copy
    attachment = object_at(row, "attachment")
    if "prompt" in attachment:
        return row | {"attachment": attachment | {"prompt": message["content"]}}
    lines = {"numLines": 1, "startLine": 1, "totalLines": 1}
    file = {"filePath": attachment.get("filename"), "content": message["content"][0]["text"], **lines}
    return row | {"attachment": attachment | {"content": {"type": "text", "file": file}}}


def _without_copy(row: Json, modalities: Collection[str]) -> Json:
    return strip_field(row, "message", modalities)[0] if row.get("type") == "api-request-blob" else row


restructure = ClaudeRows().restructure
