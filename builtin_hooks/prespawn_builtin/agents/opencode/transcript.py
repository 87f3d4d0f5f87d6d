"""Repairing a session of OpenCode, as `opencode export` and our plugin write it: one object of messages."""

from collections.abc import Callable, Collection, Sequence

from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, text
from prespawn_builtin.agents.kit.structure import Restructured, repair_parts
from prespawn_builtin.agents.kit.transcripts import Repaired, take_out

_PART_IDS = ("id", "sessionID", "messageID")


def repair(rows: Sequence[Json], modalities: Collection[str]) -> Repaired:
    messages = objects_in(rows[0].get("messages")) if len(rows) == 1 else []
    if not messages or not all({"info", "parts"} <= message.keys() for message in messages):
        return None
    session, count = _each_part(rows[0], lambda part: _strip(part, modalities))
    return [session], count


def restructure(rows: Sequence[Json], error: object) -> Restructured:
    """One part holds both a call and its result, so only text can be at fault."""
    session, count = _each_part(rows[0], lambda part: _with_sound_text(part, error))
    return [[session]], count


def _each_part(session: Json, edit: Callable[[Json], tuple[Json, int]]) -> tuple[Json, int]:
    messages = []
    total = 0
    for message in objects_in(session["messages"]):
        edits = [edit(part) for part in objects_in(message["parts"])]
        messages.append(message | {"parts": [part for part, _ in edits]})
        total += sum(count for _, count in edits)
    return session | {"messages": messages}, total


def _with_sound_text(part: Json, error: object) -> tuple[Json, int]:
    if part.get("type") == "text" and text(part.get("text")).strip():
        (repaired,), count = repair_parts([{"text": part["text"]}], error)
        return part | repaired, count
    state = object_at(part, "state")
    call = {"functionCall": {"name": "", "args": state.get("input")}}
    result = {"functionResponse": {"name": "", "response": state.get("output")}}
    (call, result), count = repair_parts([call, result], error)
    if not count:
        return part, 0
    fields = {"input": call["functionCall"]["args"], "output": result["functionResponse"]["response"]}
    return part | {"state": state | {key: value for key, value in fields.items() if key in state}}, count


def _strip(part: Json, modalities: Collection[str]) -> tuple[Json, int]:
    """A file is a part of its own if it came with a prompt, and else an attachment of a tool's part."""
    if part.get("type") == "file":
        _, notes = take_out([part], modalities)
        if not notes:
            return part, 0
        return {key: part.get(key) for key in _PART_IDS} | {"type": "text", "text": notes[0]}, 1
    state = object_at(part, "state")
    kept, notes = take_out(state.get("attachments"), modalities)
    if not notes:
        return part, 0
    output = "\n".join([text(state.get("output")), *notes])
    return part | {"state": state | {"attachments": kept, "output": output}}, len(notes)
