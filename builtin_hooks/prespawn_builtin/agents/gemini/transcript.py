"""Repairing Gemini CLI's transcript.

That has a row for each version of each message or, in older releases, one object that holds them all.
"""

from collections.abc import Callable, Collection, Sequence

from prespawn import repair_history
from prespawn_builtin.agents.kit.fields import Json, object_at, text
from prespawn_builtin.agents.kit.structure import Restructured, repair_parts
from prespawn_builtin.agents.kit.transcripts import Repaired, strip_field


def repair(rows: Sequence[Json], modalities: Collection[str]) -> Repaired:
    if not any("projectHash" in row or row.get("type") == "gemini" for row in rows):
        return None
    chat = _Chat(modalities)
    return [_each_message(row, chat.repair) for row in rows], chat.count


class _Chat:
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
        calls = _whole_list(row, "toolCalls")
        if calls:
            row = row | {"toolCalls": [self._strip(call, "result", self.in_calls) for call in calls]}
        for part in _whole_list(row, "content"):
            self.answered.add(str(object_at(part, "functionResponse").get("id", "")))
        row = strip_field(row, "displayContent", self.modalities)[0]
        return self._strip(row, "content", self.in_messages)

    def _strip(self, holder: Json, key: str, counts: dict[str, int]) -> Json:
        repaired, count = strip_field(holder, key, self.modalities)
        if count:
            counts[str(holder.get("id", id(holder)))] = count
        return repaired


def restructure(rows: Sequence[Json], error: object) -> Restructured:
    structure = _Structure(error)
    for row in rows:
        _each_message(row, structure.learn)
    return [[_each_message(row, structure.repair)] for row in rows], sum(structure.counts.values())


class _Structure:
    """A call's result is kept with the call, in a later message, or both. A call has none only if no version has."""

    def __init__(self, error: object) -> None:
        self.error = error
        self.counts: dict[tuple[str, str], int] = {}  # by what was repaired, so that each version does not count anew
        self._called: set[str] = set()
        self._answered: set[str] = set()

    def learn(self, message: Json) -> Json:
        calls, parts = _whole_list(message, "toolCalls"), _whole_list(message, "content")
        self._called.update(text(call.get("id")) for call in calls)
        self._called.update(text(object_at(part, "functionCall").get("id")) for part in parts)
        self._answered.update(text(call.get("id")) for call in calls if call.get("result"))
        self._answered.update(text(object_at(part, "functionResponse").get("id")) for part in parts)
        return message

    def repair(self, message: Json) -> Json:
        calls = _whole_list(message, "toolCalls")
        if calls:
            message = message | {"toolCalls": [self._call(call) for call in calls]}
        name, content = text(message.get("id")), message.get("content")
        if isinstance(content, str) and content.strip():
            (part,) = self._parts([{"text": content}], (name, "content"))
            return message | {"content": part["text"]}
        parts = [new for part in _whole_list(message, "content") for new in self._unless_stray(part)]
        return message | {"content": self._parts(parts, (name, "content"))} if parts else message

    def _call(self, call: Json) -> Json:
        name = text(call.get("id"))
        made = {"id": name, "name": call.get("name"), "args": call.get("args")}
        if name and name not in self._answered:
            added = self._paired({"role": "model", "parts": [{"functionCall": made}]}, (name, "result"))[1:]
            if added:
                call = call | {"result": added[0]["parts"], "status": "error"}
        elif _whole_list(call, "result"):
            call = call | {"result": self._parts(call["result"], (name, "result"))}
        if "args" not in call:
            return call
        (part,) = self._parts([{"functionCall": made}], (name, "args"))
        return call | {"args": part["functionCall"]["args"]}

    def _unless_stray(self, part: Json) -> list[Json]:
        name = text(object_at(part, "functionResponse").get("id"))
        if not name or name in self._called:
            return [part]
        parts: list[Json] = self._paired({"role": "user", "parts": [part]}, (name, "stray"))[0]["parts"]
        return parts

    def _paired(self, message: Json, subject: tuple[str, str]) -> list[Json]:
        messages, count = repair_history([message], error=self.error)
        self._note(subject, count)
        return messages

    def _parts(self, parts: list[Json], subject: tuple[str, str]) -> list[Json]:
        repaired, count = repair_parts(parts, self.error)
        self._note(subject, count)
        return repaired

    def _note(self, subject: tuple[str, str], count: int) -> None:
        self.counts[subject] = max(count, self.counts.get(subject, 0))


def _each_message(row: Json, edit: Callable[[Json], Json]) -> Json:
    """`row` with `edit` applied to each message in it, and to each change to a message."""
    for key in ("$set", "$patch"):
        if object_at(row, key):
            return row | {key: _each_message(row[key], edit)}
    for key in ("messages", "updates"):
        if _whole_list(row, key):
            row = row | {key: [_each_message(message, edit) for message in row[key]]}
    return edit(row)


def _whole_list(holder: Json, key: str) -> list[Json]:
    """The list at `key` if all of its items are objects. It is written back, so no item may be skipped."""
    value = holder.get(key)
    return value if isinstance(value, list) and all(isinstance(item, dict) for item in value) else []
