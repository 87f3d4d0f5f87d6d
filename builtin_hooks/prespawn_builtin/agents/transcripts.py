"""Where each client keeps media in its transcript. The functions here answer `Agent.repair`.

Clients store several copies of what they send. Every copy is replaced, and each file is counted once. No row is ever
removed: the clients link and number their rows.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from prespawn import strip_media

Json = dict[str, Any]
Repaired = tuple[list[Json | None], int] | None

# The "type" of a file that Claude Code attached for an @ mention -> that of the block which it is sent as.
_CLAUDE_ATTACHED = {"image": "image", "pdf": "document"}
_CODEX_ROWS = ("session_meta", "response_item", "compacted")


def repair_claude(rows: Sequence[Json], modalities: Collection[str]) -> Repaired:
    """Claude Code: a row for each message, or for each block of the model's."""
    if not any(_is_claude_message(row) for row in rows):
        return None
    # Older versions keep sub-agents' rows in the same file, and an edit there leaves the main agent's thinking valid.
    threads = defaultdict(list)
    for number, row in enumerate(rows):
        threads[bool(row.get("isSidechain")), str(row.get("agentId"))].append(number)
    repaired: list[Json | None] = list(rows)
    total = 0
    for numbers in threads.values():
        sent = [_claude_sends(rows[number]) for number in numbers]
        messages, count = strip_media(sent, modalities=modalities)
        total += count
        for number, old, new in zip(numbers, sent, messages, strict=True):
            repaired[number] = _claude_copy(rows[number], modalities) if new is old else _claude_row(rows[number], new)
    return repaired, total


def _is_claude_message(row: Json) -> bool:
    return row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)


def _claude_sends(row: Json) -> Json:
    """The message that a row becomes, as far as media and thinking go."""
    if _is_claude_message(row):
        return _object(row, "message")
    attachment = _object(row, "attachment")
    if block_type := _CLAUDE_ATTACHED.get(str(_object(attachment, "content").get("type"))):
        return {"content": [{"type": block_type}]}
    return {"content": attachment.get("prompt")}  # typed or pasted while the model was busy


def _claude_row(row: Json, message: Json) -> Json:
    """`row`, changed to send `message`."""
    if _is_claude_message(row):
        # For a failed tool the client keeps a string here, in place of its own copy of the file.
        copy = {"toolUseResult": "Error: the media was removed"} if "toolUseResult" in row else {}
        return row | {"message": message} | copy
    attachment = _object(row, "attachment")
    if "prompt" in attachment:
        return row | {"attachment": attachment | {"prompt": message["content"]}}
    lines = {"numLines": 1, "startLine": 1, "totalLines": 1}
    file = {"filePath": attachment.get("filename"), "content": message["content"][0]["text"], **lines}
    return row | {"attachment": attachment | {"content": {"type": "text", "file": file}}}


def _claude_copy(row: Json, modalities: Collection[str]) -> Json:
    return _strip_field(row, "message", modalities)[0] if row.get("type") == "api-request-blob" else row


def repair_codex(rows: Sequence[Json], modalities: Collection[str]) -> Repaired:
    """Codex: a row for each item of the Responses API. A compaction's row repeats the items that it keeps."""
    if not any(row.get("type") in _CODEX_ROWS and "payload" in row for row in rows):
        return None
    repaired: list[Json | None] = []
    counted: set[str] = set()
    total = 0
    for row in rows:
        payload = _object(row, "payload")
        if row.get("type") == "response_item":
            (stripped,), count = strip_media([payload], modalities=modalities)
            counted.update([_codex_content(payload)] if count else [])
            total += count
        else:
            stripped, count = _strip_field(payload, "replacement_history", modalities)
            kept = {_codex_content(item): item for item in _objects(payload, "replacement_history") if count}
            total += strip_media([kept[content] for content in kept.keys() - counted], modalities=modalities).count
            counted.update(kept)
        repaired.append(_padded(row | {"payload": stripped}, like=row) if count else row)
    return repaired, total


def _padded(row: Json, like: Json) -> Json:
    """Codex indexes its transcript by byte offset, and adds no more turns to the index once the file has shrunk."""
    old, new = (len(json.dumps(each, separators=(",", ":"))) for each in (like, row | {"padding": ""}))
    return row | {"padding": " " * (old - new)} if old >= new else row


def _codex_content(item: Json) -> str:
    return json.dumps(item.get("content") or item.get("output"), sort_keys=True)


def repair_gemini(rows: Sequence[Json], modalities: Collection[str]) -> Repaired:
    """Gemini CLI: a row for each version of each message or, in older releases, one object that holds them all."""
    if not any("projectHash" in row or row.get("type") == "gemini" for row in rows):
        return None
    chat = _GeminiChat(modalities)
    return [chat.repair(row) for row in rows], chat.count


class _GeminiChat:
    def __init__(self, modalities: Collection[str]) -> None:
        self.modalities = modalities
        self.in_messages: dict[str, int] = {}  # files replaced, by id: a later version takes an earlier one's place
        self.in_calls: dict[str, int] = {}
        self.answered: set[str] = set()  # calls whose result is also in a message

    @property
    def count(self) -> int:
        only_in_calls = [count for call, count in self.in_calls.items() if call not in self.answered]
        return sum(self.in_messages.values()) + sum(only_in_calls)

    def repair(self, row: Json) -> Json:
        for key in ("$set", "$patch"):
            if update := _object(row, key):
                return row | {key: self.repair(update)}
        for key in ("messages", "updates"):
            if messages := _objects(row, key):
                row = row | {key: [self.repair(message) for message in messages]}
        if calls := _objects(row, "toolCalls"):
            row = row | {"toolCalls": [self._strip(call, "result", self.in_calls) for call in calls]}
        self.answered.update(str(_object(part, "functionResponse").get("id", "")) for part in _objects(row, "content"))
        row = _strip_field(row, "displayContent", self.modalities)[0]
        return self._strip(row, "content", self.in_messages)

    def _strip(self, holder: Json, key: str, counts: dict[str, int]) -> Json:
        repaired, count = _strip_field(holder, key, self.modalities)
        if count:
            counts[str(holder.get("id", id(holder)))] = count
        return repaired


def _strip_field(holder: Json, key: str, modalities: Collection[str]) -> tuple[Json, int]:
    """`holder` without the media in one field, which may be a message, a block or a list of either."""
    (message,), count = strip_media([{"content": holder.get(key)}], modalities=modalities)
    return holder | {key: message["content"]} if count else holder, count


def _object(holder: Json, key: str) -> Json:
    value = holder.get(key)
    return value if isinstance(value, dict) else {}


def _objects(holder: Json, key: str) -> list[Json]:
    value = holder.get(key)
    return value if isinstance(value, list) and all(isinstance(item, dict) for item in value) else []
